//! One cycle: every view that may have changed is brought up to date, and then all of them publish.

use std::cmp::Reverse;

use ensue_model::Row;
use ensue_model::origin::Parent;
use ensue_model::plan::monitor::Phase;
use ensue_model::view::Op;
use smallvec::SmallVec;

use super::causes::Prompt;
use super::{RefusedChange, View, Written};
use crate::agenda::{Cause, Job, Urgency};
use crate::expr::Scope;
use crate::filter::Tier;
use crate::pool::Changes;
use crate::statement::BodyCode;
use crate::world::World;
use crate::{Engine, Services, Sink};

impl Engine {
    /// Makes all of the changes to base views, with all that they cause, or else none.
    pub fn apply<'r>(
        &mut self,
        changes: impl IntoIterator<Item = &'r Row>,
        sink: &mut dyn Sink,
    ) -> Result<(), RefusedChange> {
        let changes: SmallVec<[_; 2]> = changes.into_iter().map(|change| (Op::Upsert, change)).collect();
        let first = changes.first().map(|&(_, first)| first);
        self.services.write_block(changes, None, None, &mut self.world)?;
        if let (Some(inquiry), Some(first)) = (&self.world.inquiry, first) {
            inquiry.begin(self.world.now, first);
        }
        self.settle(sink);
        Ok(())
    }

    #[inline(never)]
    pub(crate) fn settle_views(&mut self, sink: &mut dyn Sink) {
        let mut changed = SmallVec::<[_; 8]>::new();
        while let Some(Reverse((_, store))) = self.services.views.unsettled.pop() {
            let mut prompt = Prompt::default();
            let step = self.net_change(store, &mut prompt);
            if self.world.inquiry.is_some() {
                let (stream, _) = self.services.views.get(store).streams[0];
                step.inserted.iter().for_each(|row| self.inquire(stream, row));
            }
            let views = &mut self.services.views;
            let view = views.get(store);
            if self.world.tracks_causes {
                prompt.whole = Some(view.whole_prompt(&step, &prompt, &self.world));
            }
            let (statement, cause, readers) =
                (view.statement, view.cause.take().unwrap_or_default(), view.readers.len());
            for reader in (0..readers).filter(|_| step.any()) {
                let (reader, source) = views.get(store).readers[reader];
                let view = views.get(reader);
                view.note(source, &step.inserted, &step.removed);
                if let Some(whole) = &prompt.whole {
                    view.prompts.push(Parent::Step(whole.clone()));
                }
                views.unsettle(reader, cause);
            }
            changed.push((store, step, prompt, cause));
            self.report_fault(statement, sink);
        }
        changed.into_iter().for_each(|(store, step, prompt, cause)| self.publish(store, step, &prompt, cause, sink));
    }

    /// Brings the view up to date, and gives what has changed since it last was, in order of key.
    fn net_change(&mut self, store: usize, prompt: &mut Prompt) -> Box<Changes> {
        let (Services { views, pool, .. }, world) = (&mut self.services, &mut self.world);
        let (view, mut step) = (views.get(store), pool.changes());
        let code = &self.statements[view.statement.0 as usize].code;
        let query = if let BodyCode::View(code) = &code.body { code.query.as_ref() } else { None };
        let (Some(query), Some(state)) = (query, &mut view.query) else {
            view.take_writes(store, world, &mut step, prompt);
            return step;
        };
        query.step(state, &code.sources, &mut view.noted, &Scope::new(world, 0), pool);
        let mut edits = SmallVec::<[_; 4]>::new();
        state.take_results(
            |key| world.stores[store].row_with_key(key).cloned(),
            world,
            |old, new| edits.push((old, new)),
        );
        for (old, new) in edits {
            world.replace_in_view(store, old.as_ref(), new.as_ref());
            step.removed.extend(old);
            step.inserted.extend(new);
        }
        view.len = view.len + step.inserted.len() - step.removed.len();
        step
    }

    fn publish(&mut self, store: usize, step: Box<Changes>, prompt: &Prompt, cause: Cause, sink: &mut dyn Sink) {
        let Services { views, agenda, filters, pool, .. } = &mut self.services;
        if !step.any() {
            return pool.give_back(step);
        }
        let View { statement, streams: [(rows, _), (changes, schema)], .. } = *views.get(store);
        sink.rows(statement, self.world.now, &step.inserted, &step.removed);

        let phases = [Phase::Ordinary, Phase::Unmatched, Phase::Completed].map(Tier::Monitors);
        let is_awaited =
            |stream| phases.into_iter().chain([Tier::Statements]).any(|tier| filters.is_awaited(stream, tier));
        let mut tell = |stream, event| agenda.queue(Job::Event(stream, event), Urgency::Precedence(0), cause);
        if is_awaited(rows) {
            step.inserted.iter().for_each(|row| tell(rows, row.clone()));
        }
        if is_awaited(changes) {
            prompt.changes(&step, schema, &self.world, |change| tell(changes, change));
        }
        if self.world.stores[store].consumers.is_empty() {
            return pool.give_back(step);
        }
        let partition = self.world.incarnation(None, 0);
        agenda.queue(Job::StoreChanged { store, partition, changes: step }, Urgency::Consumers, cause);
    }
}

impl View {
    fn take_writes(&mut self, store: usize, world: &mut World, step: &mut Changes, prompt: &mut Prompt) {
        self.written.sort_unstable_by(|&one, &other| self.before.key(one).cmp(self.before.key(other)));
        for id in self.written.drain(..) {
            let new = world.stores[store].row_with_key(self.before.key(id)).cloned();
            let Written { old, deleter } = self.before.remove(id);
            if old.as_ref().map(Row::values) == new.as_ref().map(Row::values) {
                // Readers know the old row by identity, and will not hear of its twin.
                world.replace_in_view(store, new.as_ref(), old.as_ref());
            } else {
                if let (Some(deleter), Some(old), None) = (deleter, &old, &new) {
                    prompt.deleters.push((old.clone(), deleter));
                }
                step.removed.extend(old);
                step.inserted.extend(new);
            }
        }
    }
}
