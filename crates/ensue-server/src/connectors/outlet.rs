//! Feeds a sink from a stream. Its place is logged after each write, and the stream is not trimmed beyond it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ensue::Row;
use ensue_connect::{Batch, Marks, Opening, Outcome, Sink, SinkWiring, Start, Trouble};

use super::{Connector, Connectors, State};
use crate::machine::entry::{Input, Progress};
use crate::machine::outbox::UNDELIVERED_ROW;
use crate::refusal::Refusal;
use crate::streams::{self, Item, Reader, Stream};

/// The host's own marks: the stream, the number of the next row, and whether a view's present rows are still to be given.
const STREAM: &str = "$stream";
const NEXT: &str = "$next";
const OWES_VIEW: &str = "$owes-view";
/// The service has had rows that this folder never published.
const IS_FORKED: &str = "$forked";
const MOST_BATCH_BYTES: usize = 1 << 20;
const REST: Duration = Duration::from_millis(250);

pub struct Outlet {
    pub(super) connector: Arc<Connector>,
    stream: Arc<Stream>,
    sink: Box<dyn Sink>,
    is_view: bool,
    /// The service can have had no row from this one on.
    unseen: u64,
    /// Kept through trouble, so that the rows keep their ids.
    owed: Option<OwedView>,
}

/// A view's rows, as they were before the row of that number.
struct OwedView {
    items: Vec<Item>,
    next: u64,
    given: usize,
}

/// Leaves a sink its place, but nothing that it knew of its service.
pub fn forget_service(marks: &mut Marks) {
    marks.retain(|key, _| [STREAM, NEXT].contains(&key.as_str()));
    marks.insert(OWES_VIEW.to_owned(), true.to_string());
}

impl Outlet {
    pub(super) fn register(all: &Connectors, connector: Arc<Connector>, wiring: SinkWiring) -> Result<Self, Refusal> {
        let (stream, mut marks) =
            (all.node.shared.streams.find_or_add(&wiring.stream), all.marks_of(&connector.owner)?);
        match marks.get(STREAM) {
            Some(known) if *known != wiring.stream => {
                let (sink, stream) = (&wiring.name, &wiring.stream);
                return Err(Refusal::Conflict(format!(
                    "the sink `{sink}` has been writing `{known}`; for `{stream}`, name it anew"
                )));
            }
            Some(_) => {}
            None => {
                let kept = stream.range();
                let next = if wiring.start == Start::Oldest { kept.start } else { kept.end };
                let own =
                    [(STREAM, wiring.stream.clone()), (NEXT, next.to_string()), (OWES_VIEW, (next > 1).to_string())];
                marks = own.into_iter().map(|(key, mark)| (key.to_owned(), mark)).collect();
                all.store(&connector.owner, marks.clone())?;
            }
        }
        stream.hold(&connector.owner, next_in(&marks));
        Ok(Self { connector, unseen: stream.range().end, stream, sink: wiring.sink, is_view: false, owed: None })
    }

    /// Succeeds only when it has been told to finish, and has.
    pub fn run(&mut self, all: &Connectors) -> Outcome {
        'opening: loop {
            let (marks, columns) = (all.marks_of(&self.connector.owner)?, self.columns(all)?);
            self.is_view = columns.1;
            let opening = Opening {
                stream: &self.stream.name,
                schema: columns.0,
                is_view: self.is_view,
                identity: &all.epoch,
                marks: &marks,
                zone: all.config.reading.time_zone.clone().unwrap_or(jiff::tz::TimeZone::UTC),
            };
            let stored = self.sink.open(&opening)?;
            if stored > Some(self.unseen) || marks.contains_key(IS_FORKED) {
                all.store(&self.connector.owner, [(IS_FORKED.to_owned(), String::new())].into())?;
                return Err(Trouble::new(
                    "the service has later rows than this data folder, which must be an old copy; name the sink anew",
                ));
            }
            let mut next = stored.unwrap_or(0).max(next_in(&marks));
            self.stream.hold(&self.connector.owner, next);
            let is_owed = stored.is_none() && marks.get(OWES_VIEW).is_some_and(|owes| owes == "true");
            if self.is_view && (is_owed || self.sink.has_lost_view()) {
                next = self.give_view(all)?;
            }
            let (mut reader, mut ends) = (Reader::new(self.stream.clone(), next), self.stream.end.subscribe());
            loop {
                let is_finishing = all.sinks_finish.is_cancelled();
                let began = Instant::now();
                let (items, is_all) = self.gather(all, &mut reader)?;
                if self.columns(all)? != columns {
                    continue 'opening;
                }
                items.chunks(self.sink.most_rows()).try_for_each(|items| self.write(all, items))?;
                if items.is_empty() && is_finishing {
                    return self.sink.close();
                } else if items.is_empty() {
                    self.connector.is_running(0);
                    self.sink.rest()?;
                    let more = ends.wait_for(|end| end.is_none_or(|end| end > reader.next));
                    if all.runtime.block_on(async {
                        tokio::time::timeout(REST, more).await.is_ok_and(|end| end.is_ok_and(|end| end.is_none()))
                    }) {
                        return Err(Trouble::new("the stream has been removed; restart the server if it is back"));
                    }
                } else if is_all && !is_finishing {
                    std::thread::sleep(self.sink.pace().saturating_sub(began.elapsed()));
                }
            }
        }
    }

    /// Its schema, and whether it is a view's.
    fn columns(&self, all: &Connectors) -> Outcome<(Option<ensue::Schema>, bool)> {
        let catalog = all.node.shared.catalog.borrow();
        match catalog.streams.get(&self.stream.name) {
            Some(feeder) => Ok((feeder.schema, feeder.is_view)),
            None if catalog.has_monitors || self.stream.range().end > 1 => Ok((None, self.is_view)),
            None => Err(Trouble::new(format!("no stream is named `{}`", self.stream.name))),
        }
    }

    /// Also tells whether they are all that there are.
    fn gather(&self, all: &Connectors, reader: &mut Reader) -> Outcome<(Vec<Item>, bool)> {
        let (mut items, mut bytes) = (Vec::new(), 0);
        while bytes < MOST_BATCH_BYTES && items.len() < self.sink.most_rows() {
            let Some((chunk, from)) = all.runtime.block_on(reader.read())? else { return Ok((items, true)) };
            bytes += chunk.packed.len();
            items.extend(streams::items(&chunk, from)?);
        }
        Ok((items, false))
    }

    /// Gives the number of the row that follows them.
    fn give_view(&mut self, all: &Connectors) -> Outcome<u64> {
        let mut owed = self.owed.take().map_or_else(|| self.present_rows(all), Ok)?;
        self.unseen = self.unseen.max(owed.next);
        if self.sink.is_transactional() {
            let marks = self.offer(all, &owed.items, owed.next, Some(0))?;
            return self.advance(all, owed.next, marks, None).map(|()| owed.next);
        }
        let mut most = self.sink.most_rows();
        while let items @ [first, ..] = &owed.items[owed.given..owed.items.len().min(owed.given + most)] {
            let outcome = match self.offer(all, items, owed.next, Some(owed.given)) {
                Err(trouble) if trouble.is_of_a_row && items.len() > 1 => {
                    most = items.len() / 2;
                    continue;
                }
                Err(trouble) if trouble.is_of_a_row => self.record(all, Marks::new(), Some((first, &trouble))),
                outcome => outcome.map(drop),
            };
            if let Err(trouble) = outcome {
                self.owed = Some(owed);
                return Err(trouble);
            }
            (owed.given, most) = (owed.given + items.len(), (most * 2).min(self.sink.most_rows()));
        }
        self.advance(all, owed.next, Marks::new(), None).map(|()| owed.next)
    }

    fn present_rows(&self, all: &Connectors) -> Outcome<OwedView> {
        let name = self.stream.name.clone();
        let (rows, next, time) =
            all.visit(move |it| Ok((it.rows_of_view(&name), it.end_of(&name), it.engine().now())))?;
        Ok(OwedView { items: rows.into_iter().map(|row| Item::present(time, row)).collect(), next, given: 0 })
    }

    /// If the service refuses a row, the batch is halved until that row is alone.
    fn write(&mut self, all: &Connectors, items: &[Item]) -> Outcome {
        let next = items.last().and_then(|last| last.seq).map_or(0, |last| last + 1);
        self.unseen = self.unseen.max(next);
        match (self.offer(all, items, next, None), items) {
            (Ok(marks), _) => self.advance(all, next, marks, None),
            (Err(trouble), [only]) if trouble.is_of_a_row => {
                self.advance(all, next, Marks::new(), Some((only, &trouble)))
            }
            (Err(trouble), _) if trouble.is_of_a_row => {
                items.chunks(items.len().div_ceil(2)).try_for_each(|half| self.write(all, half))
            }
            (Err(trouble), _) => Err(trouble),
        }
    }

    /// `of_view` is how many of a view's present rows came before, if these are such.
    fn offer(&mut self, all: &Connectors, items: &[Item], next: u64, of_view: Option<usize>) -> Outcome<Marks> {
        let (stream, is_view, identity) = (&*self.stream.name, self.is_view, &*all.epoch);
        let (is_whole_view, earlier) = (of_view.is_some(), of_view.unwrap_or(0));
        let marks = self.sink.write(&Batch { stream, is_view, items, next, is_whole_view, earlier, identity })?;
        self.connector.is_running(items.len());
        Ok(marks)
    }

    fn undelivered(&self, item: &Item, reason: &str) -> Row {
        let (mut text, sink) = (Vec::new(), crate::node::lock(&self.connector.report).name.clone());
        item.write(&self.stream.name, &mut text);
        let (seq, text) = (item.seq.map(u64::cast_signed), String::from_utf8_lossy(&text).into_owned());
        Row::new(
            *UNDELIVERED_ROW,
            [sink.into(), self.stream.name.as_str().into(), seq.into(), reason.into(), text.into()],
        )
    }

    fn advance(&self, all: &Connectors, next: u64, mut marks: Marks, refused: Option<(&Item, &Trouble)>) -> Outcome {
        marks.extend([(NEXT.to_owned(), next.to_string()), (OWES_VIEW.to_owned(), false.to_string())]);
        self.record(all, marks, refused).map(|()| self.stream.hold(&self.connector.owner, next))
    }

    fn record(&self, all: &Connectors, marks: Marks, refused: Option<(&Item, &Trouble)>) -> Outcome {
        let progress = Progress { owner: self.connector.owner.clone(), lanes: Vec::new(), marks };
        let undelivered =
            refused.map(|(item, why)| self.undelivered(item, &all.note(&self.connector, &why.message, State::Running)));
        // A row of that very stream would go round for ever, and is in it already.
        let undelivered = undelivered.filter(|_| self.stream.name != crate::machine::outbox::UNDELIVERED);
        Ok(all.visit(move |machine| {
            undelivered.iter().for_each(|row| machine.set_aside(row));
            machine.apply(Input::Progress(progress))
        })?)
    }
}

fn next_in(marks: &Marks) -> u64 {
    marks.get(NEXT).and_then(|next| next.parse().ok()).unwrap_or(1)
}
