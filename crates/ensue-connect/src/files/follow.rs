//! Follows a file of records through rotation, whether the file is renamed or copied and emptied.
//!
//! A file is known by what has been read of it, not by its name or inode, which change or are given to others. When the file at
//! the path is no longer the one being read, that one is looked for among its namesakes (`trades.jsonl.1`), and finished.
//! Then come the namesakes that were written after it, and then the file at the path. The last few that were finished stay
//! open, since a writer may be slow to leave one.

mod namesakes;
mod place;

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use ensue_io::MessageFormat;
use serde::Deserialize;

use self::namesakes::{Kind, Namesake, namesakes};
use self::place::{Found, Layout, Place, Rest};
use super::cannot;
use crate::settings::Format;
use crate::{Delivery, Intake, Marks, Outcome, Parcel, Settings, Source, Trouble};

const PLACE: &str = "place";
const FINISHED: &str = "finished";
const POLL: Duration = Duration::from_millis(50);
/// A writer may go on with a file for a moment after it has been renamed, or pause within a line.
const GRACE: Duration = Duration::from_secs(1);
const MOST_FINISHED: usize = 4;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    path: PathBuf,
    #[serde(default)]
    format: Format,
    /// For CSV: whether each file has a line that names the columns.
    header: Option<bool>,
    /// Go on with the next file if the one being read is gone.
    #[serde(default)]
    skip_missing: bool,
}

struct Follower {
    path: PathBuf,
    has_header: bool,
    skips_missing: bool,
}

/// One run of a follower.
struct Walk<'a> {
    follower: &'a Follower,
    intake: &'a mut dyn Intake,
    layout: Layout,
    place: Place,
    /// The place's file, which can thus be finished even if it is deleted.
    held: Option<Found>,
    /// Since when the file being read has not been the one at the path.
    rotated: Option<Instant>,
    /// The oldest first.
    finished: Vec<(Found, Place)>,
    stored: Marks,
    /// The namesakes that the user has been told of.
    doubted: HashSet<PathBuf>,
}

pub fn source(settings: Settings) -> Result<Box<dyn Source>, String> {
    let Written { path, format, header, skip_missing } = settings.parse()?;
    if header.is_some() && format != Format::Csv {
        return Err("`header` is for format = \"csv\"".to_owned());
    }
    let has_header = header.unwrap_or(format == Format::Csv && !settings.has_columns);
    Ok(Box::new(Follower { path: settings.path(path), has_header, skips_missing: skip_missing }))
}

impl Source for Follower {
    fn run(&mut self, intake: &mut dyn Intake) -> Outcome {
        let mut walk = Walk::resume(self, intake)?;
        loop {
            let late = walk.read_finished()?;
            let (lag, has_more) = walk.read_on()?;
            walk.intake.report(Some(late + lag), if late + lag > 0 { &[""] } else { &[] })?;
            if !has_more {
                std::thread::sleep(POLL);
            }
        }
    }
}

impl Follower {
    fn namesakes(&self) -> Outcome<Vec<Namesake>> {
        namesakes(&self.path).map_err(cannot("look for", &self.path))
    }
}

impl<'a> Walk<'a> {
    fn resume(follower: &'a Follower, intake: &'a mut dyn Intake) -> Outcome<Self> {
        let (options, stored, namesakes) = (&intake.reading().options, intake.marks().clone(), follower.namesakes()?);
        if options.encoding.is_some_and(|encoding| !encoding.is_ascii_compatible()) {
            return Err(Trouble::new("a file in that `encoding` cannot be followed; convert it to UTF-8"));
        }
        let layout = Layout {
            is_table: intake.reading().format == MessageFormat::Table,
            header: follower.has_header.then(|| intake.column_names()).transpose()?,
            options: options.clone(),
        };
        let place = match stored.get(PLACE) {
            Some(mark) => serde_json::from_str(mark)?,
            // What was rotated before the source's time is not its to read.
            None => Place::after(namesakes.iter().map(|namesake| namesake.modified).max()),
        };
        let finished: Vec<Place> = stored.get(FINISHED).map_or(Ok(Vec::new()), |mark| serde_json::from_str(mark))?;
        let reopen = |place: Place| {
            let namesake = namesakes.iter().find(|it| it.inode == place.inode && it.kind != Kind::Packed)?;
            Some((Found::open(&namesake.path).ok()?, place))
        };
        let (finished, held, rotated, doubted) =
            (finished.into_iter().filter_map(reopen).collect(), None, None, HashSet::new());
        let mut walk = Self { follower, intake, layout, place, held, rotated, finished, stored, doubted };
        walk.deliver(None).map(|()| walk)
    }

    /// Gives the lag, and whether there is more to read at once.
    fn read_on(&mut self) -> Outcome<(u64, bool)> {
        let (found, is_rotated) = self.locate()?;
        self.rotated = is_rotated.then(|| self.rotated.unwrap_or_else(Instant::now));
        let is_left = self.rotated.is_some_and(|seen| seen.elapsed() > GRACE);
        let is_last = (is_left || self.intake.is_finite()) && found.is_quiet_for(GRACE);
        let (parcel, rest) = self.place.read(&found, &self.layout, is_last).map_err(cannot("read", &found.path))?;
        let unread = found.bytes.saturating_sub(self.place.offset);
        if is_left && is_last && rest == Rest::Nothing {
            let next = Place::after(self.place.modified.max(Some(found.modified)));
            self.finished.push((found, std::mem::replace(&mut self.place, next)));
            self.finished.drain(..self.finished.len().saturating_sub(MOST_FINISHED));
            return self.deliver(Some(parcel)).map(|()| (1, true));
        }
        self.held = Some(found);
        self.deliver(Some(parcel))?;
        let is_behind = is_rotated || rest.is_awaited(self.intake.is_finite());
        Ok((if is_behind { unread.max(1) } else { 0 }, rest == Rest::More))
    }

    /// Takes what has been added to the finished files, and gives the lag in them.
    fn read_finished(&mut self) -> Outcome<u64> {
        let mut lag = 0;
        for at in (0..self.finished.len()).rev() {
            let (found, place) = &mut self.finished[at];
            found.refresh().map_err(cannot("read", &found.path))?;
            let is_unchanged = found.bytes == place.offset && place.modified == Some(found.modified);
            if (found.is_deleted && found.bytes == place.offset) || !(is_unchanged || place.is_in(found)?) {
                self.finished.remove(at);
            } else if found.bytes > place.offset {
                let read = place.read(found, &self.layout, found.is_quiet_for(GRACE));
                let (parcel, _) = read.map_err(cannot("read", &found.path))?;
                lag += found.bytes.saturating_sub(place.offset);
                self.deliver(Some(parcel))?;
            }
        }
        Ok(lag)
    }

    /// With the marks that have changed. Even those of an empty file matter, since it may be rotated unseen.
    fn deliver(&mut self, parcel: Option<Parcel>) -> Outcome {
        let finished = Vec::from_iter(self.finished.iter().map(|(_, place)| place));
        let marks = [(PLACE, serde_json::to_string(&self.place)?), (FINISHED, serde_json::to_string(&finished)?)];
        let changed = marks.into_iter().filter(|(key, mark)| self.stored.get(*key) != Some(mark));
        let marks: Marks = changed.map(|(key, mark)| (key.to_owned(), mark)).collect();
        if marks.is_empty() {
            return Ok(());
        }
        self.stored.extend(marks.clone());
        self.intake.deliver(Delivery { parcels: Vec::from_iter(parcel.filter(|parcel| !parcel.is_empty())), marks })
    }

    /// The file that the place is in, and whether that is no longer the one at the path.
    fn locate(&mut self) -> Outcome<(Found, bool)> {
        let (path, held) = (&self.follower.path, self.held.take());
        if self.place.is_at_start() {
            return self.choose_next();
        }
        let current = match Found::open(path) {
            Ok(found) if found.inode == self.place.inode && self.place.is_in(&found)? => return Ok((found, false)),
            Err(why) if why.kind() == io::ErrorKind::NotFound => None,
            opened => Some(opened.map_err(cannot("read", path))?),
        };
        let (is_fresh, namesakes) = (current.as_ref().is_none_or(|it| it.bytes == 0), self.follower.namesakes()?);
        let plain = namesakes.iter().filter(|it| it.kind != Kind::Packed).filter_map(|it| Found::open(&it.path).ok());
        let mut alike = Vec::new();
        for found in plain.chain(current) {
            alike.extend(self.place.is_in(&found)?.then_some(found));
        }
        // A copy has another inode, as has any file on a disk that was restored.
        if let Some(found) = alike.into_iter().max_by_key(|found| (found.inode == self.place.inode, found.modified)) {
            if namesakes.iter().any(|it| it.path == found.path && it.kind == Kind::Other) {
                self.doubt(&found.path, "is taken for the rotated file, so the new one is read from its start");
            }
            let is_rotated = found.path != *path;
            return Ok((found, is_rotated));
        }
        if let Some(mut found) = held {
            found.refresh()?;
            // An editor, too, deletes a file, but what it leaves has the same records.
            let is_packed = |it: &Namesake| it.kind == Kind::Packed && Some(it.modified) >= self.place.modified;
            let is_rotated = !found.is_deleted || is_fresh || self.rotated.is_some() || namesakes.iter().any(is_packed);
            if is_rotated && self.place.is_in(&found)? {
                return Ok((found, true));
            }
        }
        self.give_up().and_then(|()| self.choose_next())
    }

    /// While no record has been read of a file, only its inode and the times of writing tell which is next.
    fn choose_next(&mut self) -> Outcome<(Found, bool)> {
        let (path, mut namesakes) = (&self.follower.path, self.follower.namesakes()?);
        let is_own = |it: &Namesake| it.inode == self.place.inode && it.kind != Kind::Packed;
        let is_later = |it: &Namesake| it.bytes > 0 && Some(it.modified) > self.place.modified;
        namesakes.retain(|it| self.finished.iter().all(|(found, _)| found.inode != it.inode));
        let (rotated, others): (Vec<_>, Vec<_>) = namesakes
            .into_iter()
            .filter(|it| is_own(it) || is_later(it))
            .partition(|it| is_own(it) || it.kind == Kind::Rotated);
        for other in others {
            self.doubt(&other.path, "is not read, since it is compressed or is not named as a rotated file is");
        }
        let next = rotated.iter().min_by_key(|it| it.modified).map_or(path, |it| &it.path);
        let found = Found::open(next).map_err(cannot("read", next))?;
        let is_same = found.inode == self.place.inode && found.bytes >= self.place.bytes && self.place.is_in(&found)?;
        if !is_same && next == path && self.place.bytes > self.place.offset {
            self.give_up()?;
        } else if !is_same {
            self.place = Place::after(self.place.modified);
        }
        Ok((found, next != path))
    }

    /// The place's file is nowhere to be found, so it is not known what more it had.
    fn give_up(&mut self) -> Outcome {
        let (path, lines) = (self.follower.path.display(), self.place.lines);
        let gone =
            format!("the file that was read up to line {lines} as {path} has been edited, compressed or removed");
        if !self.follower.skips_missing {
            return Err(Trouble::new(format!(
                "{gone}; put it back beside {path}, or set skip-missing to lose its rest and read the next from its start"
            )));
        }
        self.intake.warn(&format!("{gone}; any rest of it is lost, and the next is read from its start"));
        self.place = Place::after(self.place.modified);
        Ok(())
    }

    fn doubt(&mut self, namesake: &Path, what: &str) {
        if self.doubted.insert(namesake.to_owned()) {
            self.intake.warn(&format!("{} {what}", namesake.display()));
        }
    }
}
