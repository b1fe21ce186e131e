//! Snapshots: the rules' text and their logical state, in bytes that a later release can open.
//!
//! | bytes | contents |
//! | ----- | -------- |
//! | 8     | `ENSUESNP` |
//! | 4     | the format's version, little-endian |
//! | 4     | the CRC-32 of the rest, little-endian |
//! | rest  | [`Contents`], in postcard's wire format |

use std::collections::BTreeMap;

use ensue_engine::{decode_values, encode_values};
use ensue_epl::Parameters;
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use crate::engine::Deployed;
use crate::intake::{Intake, SavedIntake};
use crate::shards::SavedShards;
use crate::{Engine, Error, Holdings, Statement};

const SNAPSHOT: Format = Format { magic: b"ENSUESNP", version: 1, name: "snapshot" };

/// A kind of bytes that has such a header.
pub(crate) struct Format {
    pub magic: &'static [u8; 8],
    pub version: u32,
    pub name: &'static str,
}

#[derive(Serialize, Deserialize)]
struct Contents<'a> {
    ticks_per_second: i64,
    modules: Vec<SavedModule<'a>>,
    /// One for each shard.
    #[serde(borrow)]
    states: Vec<&'a Bytes>,
    intake: SavedIntake,
    shards: Option<SavedShards>,
}

#[derive(Serialize, Deserialize)]
struct SavedModule<'a> {
    name: &'a str,
    text: &'a str,
    parameter_names: Vec<&'a str>,
    /// The named parameters' values, then the positional ones.
    parameters: Vec<u8>,
}

impl Engine {
    /// The deployed rules, their state, the clock, the accounts, and the events that wait to be ordered.
    ///
    /// ```
    /// let mut engine = ensue::Engine::new();
    /// engine.deploy("count", "create schema Ping(); @name('pings') select count(*) from Ping")?;
    /// let ping = engine.event_type("Ping")?;
    /// engine.send(ping, &ping.event([])?)?;
    ///
    /// let mut later = ensue::Engine::new();
    /// later.restore(&engine.snapshot())?;
    /// let pings = later.statement("pings")?.id;
    /// assert_eq!(later.rows(pings)?[0].values(), [1.into()]);
    /// # Ok::<(), ensue::Error>(())
    /// ```
    pub fn snapshot(&self) -> Vec<u8> {
        self.snapshot_noting(|_, _| {})
    }

    /// As [`snapshot`](Self::snapshot), and tells `note` what each statement holds.
    pub fn snapshot_noting(&self, mut note: impl FnMut(&Statement, Holdings)) -> Vec<u8> {
        let modules = self.modules.iter().map(|Deployed { name, text, parameters, .. }| {
            let values: Vec<_> = parameters.named.values().chain(&parameters.positional).cloned().collect();
            let parameter_names = parameters.named.keys().map(String::as_str).collect();
            SavedModule { name, text, parameter_names, parameters: encode_values(&values) }
        });
        let ticks_per_second = self.settings.calendar.resolution.ticks_per_second();
        let mut holdings = BTreeMap::<_, Holdings>::new();
        let states = Vec::from_iter(
            self.cores().map(|core| core.save(|slot, held| *holdings.entry(slot.0).or_default() += held)),
        );
        for module in &self.modules {
            let slots = self.core.statements_of(&module.name).iter();
            slots.zip(self.statements_of(&module.name)).for_each(|(slot, it)| note(it, holdings[&slot.0]));
        }
        let contents = Contents {
            ticks_per_second,
            modules: modules.collect(),
            states: states.iter().map(|state| Bytes::new(state)).collect(),
            intake: self.intake.save(),
            shards: self.shards.as_ref().map(|shards| shards.save()),
        };
        SNAPSHOT.seal(&contents, states.iter().map(Vec::len).sum())
    }

    /// Replaces this engine's rules, state and clock with a snapshot's. Its settings and registered functions stay, so
    /// register those that the rules use first. Subscribers are dropped: look the statements up and subscribe again.
    /// It is [split](Self::split) as the one that was saved.
    pub fn restore(&mut self, snapshot: &[u8]) -> Result<(), Error> {
        let contents: Contents = SNAPSHOT.open(snapshot)?;
        if contents.ticks_per_second != self.settings.calendar.resolution.ticks_per_second() {
            return Err(Error::Snapshot(format!(
                "its clock has {} ticks a second, unlike this engine's",
                contents.ticks_per_second
            )));
        }
        let damaged = |why: ensue_engine::Damaged| Error::Snapshot(why.to_string());
        let (mut compiler, mut modules) = (self.functions.clone(), Vec::new());
        for SavedModule { name, text, parameter_names, parameters } in contents.modules {
            let mut values = decode_values(&parameters).map_err(damaged)?.into_iter();
            let named = parameter_names.into_iter().map(str::to_owned).zip(values.by_ref()).collect();
            let parameters = Parameters { named, positional: values.collect() };
            let module = Deployed::compile(name, text, parameters, &compiler)?;
            compiler.add(name, &module.compiled);
            modules.push(module);
        }
        let intake = Intake::load(contents.intake, self.settings.calendar.resolution)
            .ok_or_else(|| Error::Snapshot("its waiting events are damaged".into()))?;
        let restore = |state: &&Bytes| {
            ensue_engine::Engine::restore(self.settings.clone(), modules.iter().map(Deployed::named_plan), state)
        };
        let mut cores = contents.states.iter().map(restore);
        let core = cores.next().ok_or_else(|| Error::Snapshot("it holds no state".into()))?.map_err(damaged)?;
        let cores = cores.collect::<Result<_, _>>().map_err(damaged)?;
        let shards = contents.shards.map(|saved| saved.load(&core, cores, &modules)).transpose()?;
        let (shards, resumed) = shards.unzip();
        (self.core, self.shards) = (core, shards);
        (self.compiler, self.modules, self.accepted) = (compiler, Vec::new(), Vec::new());
        (self.intake, self.header_readers) = (intake, 0);
        self.guard_input();
        self.outlets.clear();
        modules.into_iter().for_each(|module| self.record(module));
        resumed.into_iter().for_each(|resumed| self.resume_shards(resumed));
        Ok(())
    }
}

impl Format {
    pub fn seal(&self, contents: &impl Serialize, expected_bytes: usize) -> Vec<u8> {
        let mut sealed = [self.magic, &self.version.to_le_bytes()[..], &[0; 4]].concat();
        let body = sealed.len();
        sealed.reserve(expected_bytes);
        postcard::to_io(contents, &mut sealed).expect("writing to memory cannot fail");
        let checksum = crc32fast::hash(&sealed[body..]);
        sealed[body - 4..body].copy_from_slice(&checksum.to_le_bytes());
        sealed
    }

    pub fn open<'a, T: Deserialize<'a>>(&self, sealed: &'a [u8]) -> Result<T, Error> {
        let header = sealed.strip_prefix(self.magic).and_then(|rest| {
            let (version, rest) = rest.split_first_chunk()?;
            let (checksum, body) = rest.split_first_chunk()?;
            Some((u32::from_le_bytes(*version), u32::from_le_bytes(*checksum), body))
        });
        let name = self.name;
        let contents = match header {
            None => Err(format!("this is not a {name}")),
            Some((version, ..)) if version != self.version => {
                Err(format!("the {name} has format version {version}, which needs a later release"))
            }
            Some((_, checksum, body)) if checksum == crc32fast::hash(body) => {
                postcard::from_bytes(body).map_err(|why| why.to_string())
            }
            Some(_) => Err(format!("the {name} is damaged or cut short")),
        };
        contents.map_err(Error::Snapshot)
    }
}
