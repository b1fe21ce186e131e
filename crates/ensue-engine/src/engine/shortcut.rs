//! Most streams have the same listeners for one event after another. For the commonest such cases the outcome of the
//! search is remembered, until a listener comes or goes.

use ensue_model::Row;

use super::Engine;
use crate::context::END_PORT;
use crate::filter::{Candidate, Gate, StreamId};
use crate::{Sink, StatementId};

#[derive(Default)]
#[repr(u8)]
pub(crate) enum Shortcut {
    #[default]
    Unknown,
    /// The listeners depend on the event. This stays when they change, since they then mostly change at every event.
    Search,
    Sole {
        listener: Candidate,
        is_direct: bool,
    },
    /// A keyed context, and direct statements in it that take every event. If the event's partition is open, the
    /// context has nothing to do, and one lookup serves them all.
    Keyed {
        context: usize,
        statements: Box<[StatementId]>,
    },
}

impl Engine {
    /// Asks for the memory that these events will need, where the shortcut tells what that is.
    pub fn foresee<'r>(&self, stream: StreamId, events: impl Iterator<Item = &'r Row> + Clone) {
        events.clone().for_each(crate::prefetch::row);
        if let Shortcut::Sole { listener: Candidate { target, .. }, is_direct: true } =
            self.services.filters.shortcut(stream)
        {
            self.statements[target.statement.0 as usize].foresee(target.partition, events);
        }
    }

    /// Whether an event from outside is certain to concern nobody.
    #[inline(always)]
    pub(super) fn is_barred(&mut self, stream: StreamId, event: &Row) -> bool {
        match self.services.filters.gate(stream) {
            Gate::Open => false,
            Gate::Unknown => {
                self.services.filters.build_gate(stream, self.prepares || self.monitors.hear_any_type());
                false
            }
            ranges => ranges.bars(event),
        }
    }

    #[inline(always)]
    pub(super) fn take_shortcut(&mut self, stream: StreamId, event: &Row, sink: &mut dyn Sink) {
        match *self.services.filters.shortcut(stream) {
            Shortcut::Sole { listener: Candidate { target, has_residual, .. }, is_direct: true, .. } => {
                if !has_residual || self.passes_residual(target, event, sink) {
                    self.notify_directly(target.statement, target.partition, event, sink);
                }
            }
            Shortcut::Sole { listener, .. } => self.notify_one(&listener, event, sink),
            Shortcut::Search => self.dispatch(stream, event, None, sink),
            Shortcut::Keyed { .. } => self.notify_keyed(stream, event, sink),
            Shortcut::Unknown => self.find_shortcut(stream, event, sink),
        }
    }

    #[inline(never)]
    fn notify_keyed(&mut self, stream: StreamId, event: &Row, sink: &mut dyn Sink) {
        let Shortcut::Keyed { context, statements } = self.services.filters.shortcut(stream) else { return };
        let route = self.statements[statements[0].0 as usize].code.route.as_ref();
        let Some(partition) = route.and_then(|route| self.partition_keyed(*context, &route.key, event)) else {
            return self.dispatch(stream, event, None, sink);
        };
        // A direct statement's turn neither adds a listener nor removes one, so the shortcut stays.
        for at in 0..statements.len() {
            if let Shortcut::Keyed { statements, .. } = self.services.filters.shortcut(stream) {
                self.notify_directly(statements[at], partition, event, sink);
            }
        }
    }

    #[inline(never)]
    fn find_shortcut(&mut self, stream: StreamId, event: &Row, sink: &mut dyn Sink) {
        let shortcut = match self.services.filters.regulars(stream).as_deref_mut() {
            Some(&mut [listener]) => Shortcut::Sole {
                listener,
                is_direct: self.statements[listener.target.statement.0 as usize].is_direct(),
            },
            Some(listeners) if listeners.iter().all(|listener| !listener.has_residual) => {
                listeners.sort_by(|one, other| self.turn_order((one.target, one.serial), (other.target, other.serial)));
                self.keyed_shortcut(listeners).unwrap_or(Shortcut::Search)
            }
            _ => Shortcut::Search,
        };
        self.services.filters.remember(stream, shortcut);
        self.dispatch(stream, event, None, sink);
    }

    fn keyed_shortcut(&self, listeners: &[Candidate]) -> Option<Shortcut> {
        let (opener, members) = listeners.split_first()?;
        let statement = |listener: &Candidate| &self.statements[listener.target.statement.0 as usize];
        let context = statement(members.first()?).context?;
        let is_routed = |member| {
            let member = statement(member);
            let has_plain_key = member.code.route.as_ref().is_some_and(|route| route.key.cannot_fail());
            member.context == Some(context) && member.code.is_direct && has_plain_key && !member.drops
        };
        let opens = opener.target.statement == self.world.contexts[context].statement && opener.target.port != END_PORT;
        let statements = members.iter().map(|member| member.target.statement).collect();
        (opens && members.iter().all(is_routed)).then_some(Shortcut::Keyed { context, statements })
    }
}
