//! Events: who is woken, in what order, and the loop that works off what they cause.

use std::cmp::Ordering;
use std::slice;

use ensue_model::{Fault, Row};

use super::Engine;
use crate::agenda::Job;
use crate::context::END_PORT;
use crate::expr::Scope;
use crate::filter::{Candidate, Gate, StreamId, Tier};
use crate::pool::Changes;
use crate::source::WINDOW_NODE;
use crate::statement::{BodyCode, Holding};
use crate::world::Incarnation;
use crate::{Sink, StatementId, Target};

const STATEMENTS: (Tier, u32) = (Tier::Statements, 0);

impl Engine {
    /// Processes an event, and all that it causes, at the present time. The row must be of the stream's schema.
    #[inline(always)]
    pub fn send(&mut self, stream: StreamId, event: &Row, sink: &mut dyn Sink) {
        match *self.services.filters.gate(stream) {
            Gate::Direct { statement, partition, holding } if event.is_unique() => {
                self.turn_directly::<true>(holding, statement, partition, event, sink)
            }
            ref ranges @ Gate::Ranges { .. } if ranges.bars(event) => {}
            Gate::Unknown => self.find_gate(stream, event, sink),
            _ => self.process(stream, event, sink),
        }
    }

    #[inline(never)]
    pub(super) fn process(&mut self, stream: StreamId, event: &Row, sink: &mut dyn Sink) {
        if self.monitors.any_running() {
            self.send_to_all(stream, event, sink);
        } else {
            self.admit(stream, event, sink);
        }
        self.settle(sink);
    }

    /// Works off the agenda.
    #[inline(always)]
    pub fn settle(&mut self, sink: &mut dyn Sink) {
        if !self.services.agenda.is_idle() {
            self.work_off(sink);
        }
    }

    fn work_off(&mut self, sink: &mut dyn Sink) {
        while let Some(job) = self.services.agenda.pop() {
            match job {
                Job::Event(stream, event) if self.monitors.any_running() => {
                    self.admit_for_all(stream, &event, false, sink)
                }
                Job::Posted(stream, event) => self.tell_statements(stream, &event, sink),
                Job::Monitors(input) => self.machine(sink).take_input(input),
                Job::Event(stream, event) => {
                    self.admit(stream, &event, sink);
                    self.services.pool.recycle(event);
                }
                Job::StoreChanged { store, partition, changes } => {
                    self.tell_consumers(store, partition, &changes, sink);
                    self.services.pool.give_back(changes);
                }
                Job::Stop(id) if self.statements.get(id.0 as usize).is_some_and(|it| it.stopped) => self.halt(id, sink),
                Job::Stop(_) => {}
                Job::Views => self.settle_views(sink),
                Job::VariableChanged(variable, partition) => self.tell_watchers(variable, partition, sink),
            }
            if let Some(runaway) = self.services.agenda.runaway.take() {
                self.stop_runaway(runaway, sink);
            }
        }
    }

    #[cold]
    pub(super) fn stop_runaway(&mut self, id: StatementId, sink: &mut dyn Sink) {
        if self.statements[id.0 as usize].is_monitor() {
            self.machine(sink).end_all(id, "a loop of changes did not settle");
        }
        self.halt(id, sink);
        self.statements[id.0 as usize].stopped = true;
        sink.failure(id, self.world.now, Fault::new(self.services.agenda.why_stopped()), true);
    }

    #[inline(always)]
    fn admit(&mut self, stream: StreamId, event: &Row, sink: &mut dyn Sink) {
        if event.is_unique() && !self.prepares {
            self.take_shortcut(stream, event, sink);
        } else if let Some(event) = self.prepare(stream, event, sink) {
            self.dispatch(stream, &event, None, sink);
        }
    }

    #[inline(never)]
    pub(super) fn notify_one(&mut self, listener: &Candidate, event: &Row, sink: &mut dyn Sink) {
        self.notify(slice::from_ref(listener), slice::from_ref(event), sink);
    }

    /// Applies `update istream`; `None` if that drops the event. Windows tell events apart by identity, so one that may
    /// be in a window already is copied.
    #[inline(never)]
    pub(super) fn prepare(&mut self, stream: StreamId, event: &Row, sink: &mut dyn Sink) -> Option<Row> {
        let mut event = if event.is_unique() { event.clone() } else { event.duplicate() };
        for at in 0..self.rewriters.len() {
            let (id, filters) = (self.rewriters[at], &self.services.filters);
            let statement = &self.statements[id.0 as usize];
            let BodyCode::Rewrite { stream: rewritten, .. } = statement.code.body else { continue };
            let Some(schema) = filters
                .schema(rewritten)
                .filter(|_| rewritten == stream || filters.ancestors(stream).contains(&rewritten))
            else {
                continue;
            };
            let drops = statement.drops;
            let view = if event.schema() == schema { event.clone() } else { event.viewed_as(schema) };
            if let Some(changed) = self.hear(id, 0, sink, |running| running.rewrite(&view, drops)).flatten() {
                if drops {
                    return None;
                }
                event = if view.identity() == event.identity() { changed } else { written_through(&changed, event) };
            }
        }
        self.inquire(stream, &event);
        Some(event)
    }

    /// Hands the event to the listeners that it concerns, of those added after the `since`th.
    #[inline(never)]
    pub(crate) fn dispatch(&mut self, stream: StreamId, event: &Row, since: Option<u64>, sink: &mut dyn Sink) {
        // Opening a context partition dispatches the event again, and then there is no spare.
        let mut found = self.spare_found.take().unwrap_or_default();
        self.services.filters.find(stream, STATEMENTS, &Scope::new(&self.world, 0).on(event), &mut found);
        if !self.services.filters.ancestors(stream).is_empty() {
            self.dispatch_to_lineage(&mut found, stream, event, since, sink);
        } else if !found.is_empty() {
            self.deliver(&mut found, slice::from_ref(event), since, sink);
        }
        self.spare_found = Some(found);
    }

    #[inline(never)]
    fn dispatch_to_lineage(
        &mut self,
        found: &mut Vec<Candidate>,
        stream: StreamId,
        event: &Row,
        since: Option<u64>,
        sink: &mut dyn Sink,
    ) {
        let views =
            self.services.filters.find_in_lineage(stream, STATEMENTS, event, &Scope::new(&self.world, 0), found);
        self.deliver(found, &views, since, sink);
    }

    /// Every filter is checked before any statement acts, as in Esper.
    #[inline(always)]
    fn deliver(&mut self, listeners: &mut Vec<Candidate>, views: &[Row], since: Option<u64>, sink: &mut dyn Sink) {
        if since.is_some() || listeners.iter().any(|listener| listener.has_residual) {
            listeners.retain(|listener| self.accepts(listener, views, since, sink));
        }
        match &listeners[..] {
            [_] => _ = self.notify(listeners, views, sink),
            [one, other] if one.target.statement != other.target.statement => {
                let rank = |listener: &Candidate| self.statements[listener.target.statement.0 as usize].rank;
                let (first, second) = if rank(one) < rank(other) { (one, other) } else { (other, one) };
                if !self.notify(slice::from_ref(first), views, sink) {
                    self.notify(slice::from_ref(second), views, sink);
                }
            }
            &[one, other] if is_same_instance(&one.target, &other.target) => {
                let is_in_order = (one.target.port, one.serial) < (other.target.port, other.serial);
                self.notify(&if is_in_order { [one, other] } else { [other, one] }, views, sink);
            }
            _ => self.notify_in_order(listeners, views, sink),
        }
        listeners.clear();
    }

    #[inline(never)]
    fn notify_in_order(&mut self, listeners: &mut [Candidate], views: &[Row], sink: &mut dyn Sink) {
        listeners
            .sort_unstable_by(|one, other| self.turn_order((one.target, one.serial), (other.target, other.serial)));
        self.notify_all(listeners, views, sink);
    }

    /// The listeners are in their turns' order.
    #[inline(always)]
    pub(super) fn notify_all(&mut self, listeners: &[Candidate], views: &[Row], sink: &mut dyn Sink) {
        for of_instance in listeners.chunk_by(|one, other| is_same_instance(&one.target, &other.target)) {
            if self.notify(of_instance, views, sink) {
                break;
            }
        }
    }

    #[inline(always)]
    fn accepts(&mut self, listener: &Candidate, views: &[Row], since: Option<u64>, sink: &mut dyn Sink) -> bool {
        let (target, event) = (listener.target, &views[listener.generation as usize]);
        let statement = &self.statements[target.statement.0 as usize];
        // The event that opens a partition does not also end it.
        let is_exempt =
            since.is_some_and(|since| listener.serial <= since || (target.port == END_PORT && statement.is_context()));
        !is_exempt && (!listener.has_residual || self.passes_residual(target, event, sink))
    }

    #[inline(never)]
    pub(super) fn passes_residual(&mut self, target: Target, event: &Row, sink: &mut dyn Sink) -> bool {
        let passes = self.statements[target.statement.0 as usize].accepts(target, event, &self.world);
        self.report_fault(target.statement, sink);
        passes
    }

    /// Of two listeners or timers, each with its serial. A window's timer goes before those of the pattern that feeds
    /// it, whenever it was set: a restore sets it afresh.
    #[inline(always)]
    pub(super) fn turn_order(&self, (one, first): (Target, u64), (other, second): (Target, u64)) -> Ordering {
        let statement = |target: Target| &self.statements[target.statement.0 as usize];
        let place = |target: Target, serial| (target.port, target.node != WINDOW_NODE, serial);
        if one.statement != other.statement {
            statement(one).rank.cmp(&statement(other).rank)
        } else if one.partition != other.partition {
            let serial = |target: Target| self.partition_serial(statement(one), target.partition);
            (serial(one), place(one, first)).cmp(&(serial(other), place(other, second)))
        } else {
            place(one, first).cmp(&place(other, second))
        }
    }

    /// Gives one instance its turn; true if it keeps the event from all later ones.
    #[inline(always)]
    fn notify(&mut self, listeners: &[Candidate], views: &[Row], sink: &mut dyn Sink) -> bool {
        let Target { statement: id, mut partition, .. } = listeners[0].target;
        let statement = &self.statements[id.0 as usize];
        // If the partition has ended meanwhile, so have all its listeners.
        if !self.services.filters.still_listens(&listeners[0]) {
            return false;
        }
        let (event, drops) = (&views[listeners[0].generation as usize], statement.drops);
        if statement.code.route.is_some() {
            let Some(keyed) = self.partition_routed(id, event) else { return false };
            partition = keyed;
        }
        if statement.code.is_direct {
            self.notify_directly(id, partition, event, sink);
        } else if statement.code.is_only_pattern {
            self.notify_pattern(listeners, views, sink);
        } else if statement.is_context() {
            by_port(listeners).for_each(|listeners| self.context_hears(listeners, views, sink));
            return false;
        } else {
            self.notify_by_port(partition, listeners, views, sink);
        }
        drops
    }

    #[inline(never)]
    pub(super) fn notify_pattern(&mut self, listeners: &[Candidate], views: &[Row], sink: &mut dyn Sink) {
        let Target { statement, partition, .. } = listeners[0].target;
        self.hear(
            statement,
            partition,
            sink,
            #[inline(always)]
            |running| running.hear_only_pattern(listeners, views),
        );
    }

    #[inline(never)]
    fn notify_by_port(&mut self, partition: u32, listeners: &[Candidate], views: &[Row], sink: &mut dyn Sink) {
        self.hear(
            listeners[0].target.statement,
            partition,
            sink,
            #[inline(always)]
            |running| {
                match listeners {
                    [first, .., last] if first.target.port != last.target.port => {
                        running.hear_together(by_port(listeners), views)
                    }
                    _ => running.hear(listeners, views),
                }
                running.settle();
            },
        );
    }

    #[inline(always)]
    pub(super) fn notify_directly(&mut self, id: StatementId, partition: u32, event: &Row, sink: &mut dyn Sink) {
        self.turn_directly::<false>(self.statements[id.0 as usize].code.holding, id, partition, event, sink);
    }

    /// `SETTLES` if it is all that an event from outside does.
    #[inline(always)]
    fn turn_directly<const SETTLES: bool>(
        &mut self,
        holding: Holding,
        id: StatementId,
        partition: u32,
        event: &Row,
        sink: &mut dyn Sink,
    ) {
        match holding {
            Holding::Nothing => self.turn_holding::<{ Holding::Nothing as usize }, SETTLES>(id, partition, event, sink),
            Holding::Sliding => self.turn_holding::<{ Holding::Sliding as usize }, SETTLES>(id, partition, event, sink),
            Holding::Other => self.turn_holding::<{ Holding::Other as usize }, SETTLES>(id, partition, event, sink),
        }
    }

    #[inline(never)]
    fn turn_holding<const HOLDING: usize, const SETTLES: bool>(
        &mut self,
        id: StatementId,
        partition: u32,
        event: &Row,
        sink: &mut dyn Sink,
    ) {
        self.hear(
            id,
            partition,
            sink,
            #[inline(always)]
            |running| running.hear_directly([Holding::Nothing, Holding::Sliding, Holding::Other][HOLDING], event),
        );
        if SETTLES {
            self.settle(sink);
        }
    }

    /// The turn of a statement that hears the event on just one port, which is a filter.
    #[inline(never)]
    pub(super) fn notify_port(&mut self, target: Target, event: &Row, sink: &mut dyn Sink) {
        self.hear(
            target.statement,
            target.partition,
            sink,
            #[inline(always)]
            |running| {
                running.hear_in_filter(target.port as usize, event);
                running.settle();
            },
        );
    }

    #[inline(never)]
    fn tell_consumers(&mut self, store: usize, partition: Incarnation, changes: &Changes, sink: &mut dyn Sink) {
        let mut next = 0;
        while let Some(&(id, _)) = self.world.stores[store].consumers.get(next) {
            let first = next;
            next += self.world.stores[store].consumers[first..].iter().take_while(|(other, _)| *other == id).count();
            let reached = match self.statements[id.0 as usize].context {
                None => smallvec::smallvec![partition.number],
                Some(_) => self.partitions_reached(id, partition),
            };
            for &reached in &reached {
                self.hear(
                    id,
                    reached,
                    sink,
                    #[inline(always)]
                    |running| {
                        (first..next).for_each(|consumer| running.consume(store, consumer, changes));
                        running.settle();
                    },
                );
            }
            if self.statements[id.0 as usize].drops {
                break;
            }
        }
    }

    #[inline(never)]
    fn tell_watchers(&mut self, variable: usize, partition: Incarnation, sink: &mut dyn Sink) {
        for id in self.world.variables[variable].watchers.clone() {
            for partition in self.partitions_reached(id, partition) {
                self.take_turn(id, partition, sink, |running| running.reconsider());
            }
        }
    }

    /// The statement's partitions that can see a store or a variable in its own `partition`.
    #[inline(never)]
    fn partitions_reached(&self, id: StatementId, partition: Incarnation) -> smallvec::SmallVec<[u32; 1]> {
        match (self.statements[id.0 as usize].context, partition.context) {
            (Some(_), None) => self.partitions_of(id).into(),
            (Some(_), Some(_)) if !self.world.is_open(partition) => smallvec::SmallVec::new(),
            _ => smallvec::smallvec![partition.number],
        }
    }
}

#[inline(always)]
fn by_port(listeners: &[Candidate]) -> impl Iterator<Item = &[Candidate]> {
    listeners.chunk_by(|one, other| one.target.port == other.target.port)
}

#[inline(always)]
pub(super) fn is_same_instance(one: &Target, other: &Target) -> bool {
    one.statement == other.statement && one.partition == other.partition
}

/// The event, with the values that a changed view of it has.
fn written_through(view: &Row, mut event: Row) -> Row {
    for (field, value) in view.schema().fields.iter().zip(view.values()) {
        event.schema().slot(&field.name).into_iter().for_each(|slot| event.set(slot, value.clone()));
    }
    event
}
