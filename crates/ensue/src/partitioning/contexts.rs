//! Whether a context's partitions are the same on every shard, or each lives on one.

use ensue_model::Schema;
use ensue_model::plan::{Body, Boundary, Context, KeySource, Partitioning, context_slot};

use super::judge::{Judge, Judged, Kind};
use super::keys::Keys;
use super::sources::Flow;

/// What is known within a partition that lives on one shard.
#[derive(Clone, Default)]
pub struct Home {
    pub keys: Keys,
    /// The streams of which it sees only its own key's events.
    narrowed: Vec<Schema>,
}

impl Home {
    pub fn narrows(&self, stream: Schema) -> bool {
        self.narrowed.iter().any(|&narrowed| stream.is_a(narrowed))
    }
}

impl<'a> Judge<'a> {
    pub fn home_of(&mut self, context: Option<&'a str>) -> Judged<Option<Home>> {
        let declaration = context.map(|name| &self.rules.declaration(Kind::Context, name).body);
        let Some(Body::Context(context)) = declaration else { return Ok(None) };
        let own = self.home.take();
        let outcome = self.levels(context);
        let found = std::mem::replace(&mut self.home, own);
        outcome.map(|()| found)
    }

    fn levels(&mut self, context: &'a Context) -> Judged {
        for (level, partitioning) in context.levels.iter().map(|level| &level.partitioning).enumerate() {
            let end = match partitioning {
                Partitioning::Categories { .. } => &None,
                Partitioning::Keyed { sources, openers, end, .. } => {
                    self.keyed(level, sources, openers)?;
                    end
                }
                Partitioning::Spans { at_once, start, end, overlapping, distinct } => {
                    let flow = start.as_ref().map_or(Ok(Flow::Repeated), |start| self.boundary(start))?;
                    if !flow.is_all_here() {
                        let is_by_key = distinct.is_empty() || flow.keys().are_among(distinct);
                        let stands_alone = *overlapping && !at_once && is_by_key && self.home.is_none();
                        self.require(stands_alone, "whether its context opens depends on events of other keys")?;
                        let slot = if let Some(Boundary::Event { slot, .. }) = start { *slot } else { None };
                        let keys = slot.map(|slot| flow.keys().in_property(level, slot)).unwrap_or_default();
                        self.home = Some(Home { keys, narrowed: Vec::new() });
                    }
                    end
                }
            };
            if let Some(end) = end {
                let is_right = self.boundary(end)?.is_all_here();
                self.require(is_right, "its context is ended by events of other keys")?;
            }
        }
        Ok(())
    }

    fn keyed(&mut self, level: usize, sources: &'a [KeySource], openers: &'a [KeySource]) -> Judged {
        let (outer, all) = (self.outer_keys(), || sources.iter().chain(openers));
        let flows = all().map(|source| self.filter(&source.filter, &outer)).collect::<Judged<Vec<_>>>()?;
        if flows.iter().all(Flow::is_all_here) {
            return Ok(());
        }
        let is_key = |part: &usize| {
            all().zip(&flows).all(|(source, flow)| source.keys.get(*part).is_some_and(|key| flow.keys().include(key)))
        };
        let part = (0..sources[0].keys.len()).find(is_key).filter(|_| self.home.is_none());
        self.require(part.is_some(), "its context is not partitioned by the key")?;
        let keys = Keys::of_property(level, context_slot::FIRST_KEY + part.unwrap_or_default());
        self.home = Some(Home { keys, narrowed: sources.iter().map(|source| source.filter.stream).collect() });
        Ok(())
    }

    fn boundary(&mut self, boundary: &'a Boundary) -> Judged<Flow> {
        match boundary {
            Boundary::Event { filter, .. } => self.filter(filter, &self.outer_keys()),
            Boundary::Pattern { pattern, .. } => {
                let flow = self.pattern(pattern)?;
                self.require(flow.is_all_here(), "its context's pattern hears events of several keys").map(|()| flow)
            }
            Boundary::After(_) | Boundary::Schedule(_) => Ok(Flow::Repeated),
        }
    }
}
