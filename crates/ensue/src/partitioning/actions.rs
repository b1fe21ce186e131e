//! The statements that begin with `on` or `update`.

use ensue_model::plan::{Action, Assignment, Change, Destination, Expr, Merge, Source};

use super::judge::{Judge, Judged};
use super::keys::Keys;
use super::sources::Flow;

impl<'a> Judge<'a> {
    pub fn on(&mut self, trigger: Option<&'a Source>, action: &'a Action) -> Judged<Flow> {
        let mut trigger = trigger.map_or(Ok(Flow::Repeated), |trigger| self.source(trigger))?;
        if self.home.is_some() {
            self.require(trigger.is_all_here(), "it reads events that need not have its context's key")?;
            trigger = Flow::Split { keys: trigger.keys().and(&self.outer_keys()), is_own: true };
        }
        match action {
            Action::Set(assignments) => self.assign(assignments, &trigger, &Keys::default(), &trigger.keys())?,
            Action::Split { branches, .. } => {
                for branch in branches {
                    let flow = trigger.map(|keys| keys.within(usize::from(branch.contained.is_some())));
                    self.clear(branch.condition.iter().chain([&branch.row]), &flow.keys())?;
                    self.insert(&branch.insert, &branch.row, &flow)?;
                }
            }
            Action::Select { store, condition, projection, insert, deletes } => {
                let (_, pairs) = self.matching(store, condition.as_ref(), &trigger, *deletes)?;
                let results = self.projection(projection, &pairs)?;
                insert.iter().try_for_each(|insert| self.write(&insert.into, &results))?;
                return Ok(pairs);
            }
            Action::Merge(merge) => return self.merge(merge, &trigger),
        }
        Ok(trigger)
    }

    /// Gives the flow of the stored rows, and that of each with its trigger as frame 1.
    fn matching(
        &mut self,
        store: &str,
        condition: Option<&'a Expr>,
        trigger: &Flow,
        writes: bool,
    ) -> Judged<(Flow, Flow)> {
        let (stored, outer) = (self.store(store)?, trigger.keys().within(1));
        let keys = stored.keys().and(&outer);
        self.clear(condition, &keys)?;
        let pairs = match (trigger, &stored) {
            (Flow::Repeated, _) => stored.clone(),
            (Flow::Split { .. }, _) => {
                let is_here = stored.is_all_here() || stored.keys().are_tied_to(&outer, condition);
                self.require(is_here, "it looks up rows of other keys")?;
                // All that one trigger finds is on its shard.
                Flow::Split { keys, is_own: true }
            }
        };
        if writes {
            self.write(&Destination::Store(store.into()), &pairs.map(|_| stored.keys()))?;
        }
        Ok((stored, pairs))
    }

    fn merge(&mut self, merge: &'a Merge, trigger: &Flow) -> Judged<Flow> {
        let (stored, pairs) = self.matching(&merge.store, merge.condition.as_ref(), trigger, true)?;
        self.require(
            merge.unmatched.is_empty() || pairs.is_all_here(),
            "a shard cannot tell that no other has a match",
        )?;
        let alone = pairs.map(|_| trigger.keys().within(1));
        let clauses = merge.matched.iter().map(|it| (it, &pairs)).chain(merge.unmatched.iter().map(|it| (it, &alone)));
        for (clause, flow) in clauses {
            self.clear(
                clause.changes.iter().flat_map(|(condition, _)| condition).chain(&clause.condition),
                &flow.keys(),
            )?;
            for (_, change) in &clause.changes {
                match change {
                    Change::Insert { row, insert } => {
                        self.clear([row], &flow.keys())?;
                        self.insert(insert, row, flow)?;
                    }
                    Change::Update(assignments) => self.assign(assignments, flow, &stored.keys(), &flow.keys())?,
                    Change::Delete => {}
                }
            }
        }
        Ok(pairs)
    }

    pub fn rewrite(
        &mut self,
        stream: &Destination,
        condition: Option<&'a Expr>,
        assignments: &'a [Assignment],
    ) -> Judged<Flow> {
        let flow = match stream {
            Destination::Stream(schema) => self.stream(*schema)?,
            Destination::Store(name) => self.store(name)?,
        };
        self.require(self.home.is_none(), "it rewrites events for the whole engine, from within a partition")?;
        self.clear(condition, &flow.keys())?;
        self.assign(assignments, &flow, &flow.keys(), &flow.keys()).map(|()| flow)
    }
}
