//! Where the rows of `Name.Change` come from: the row as it was, and what replaced or deleted it.

use ensue_model::origin::{Parent, Parents};
use ensue_model::view::{self, Op};
use ensue_model::{Origin, Row, Schema};

use super::View;
use crate::pool::Changes;
use crate::world::World;

/// What brought about one step of a view. It is empty unless rows have headers or causes.
#[derive(Default)]
pub(super) struct Prompt {
    /// Of a base view, in order of key, the row of each key that a known event deleted, and that event.
    pub deleters: Vec<(Row, Row)>,
    /// All that changed the view, if causes are tracked.
    pub whole: Option<Origin>,
}

impl View {
    /// A derived view does not know which change of its sources took which row away, so all of them count.
    #[inline(never)]
    pub(super) fn whole_prompt(&mut self, step: &Changes, prompt: &Prompt, world: &World) -> Origin {
        let mut parents = std::mem::take(&mut self.prompts);
        if self.query.is_none() {
            let events = step.inserted.iter().chain(prompt.deleters.iter().map(|(_, deleter)| deleter));
            events.for_each(|event| event.as_parents(&mut |parent| parents.push(parent)));
        }
        Origin::derived(None, world.now, parents, None)
    }
}

impl Prompt {
    /// The step as rows of `schema`, the view's stream of changes.
    pub fn changes(&self, step: &Changes, schema: Schema, world: &World, mut tell: impl FnMut(Row)) {
        let (mut removed, mut deleters) = (step.removed.iter(), self.deleters.iter().peekable());
        for (op, row) in view::changes(&step.inserted, &step.removed) {
            let old = if op == Op::Insert { None } else { removed.next() };
            let by = match op {
                Op::Delete => deleters.next_if(|(gone, _)| gone.identity() == row.identity()).map(|(_, by)| by),
                _ => Some(row),
            };
            let values: Vec<_> = row.values().iter().cloned().chain([op.into()]).collect();
            let mut change = Row::new(schema, values);
            if let Some(old) = old.filter(|_| world.tracks_causes) {
                let mut parents = Parents::new();
                [old].into_iter().chain(by).for_each(|row| row.as_parents(&mut |parent| parents.push(parent)));
                parents.extend(self.whole.iter().filter(|_| by.is_none()).cloned().map(Parent::Step));
                change.set_origin(Some(Origin::derived(None, world.now, parents, by.and_then(Row::origin))));
            } else if let Some(by) = by {
                change = change.with_origin_of(by);
            }
            tell(change);
        }
    }
}
