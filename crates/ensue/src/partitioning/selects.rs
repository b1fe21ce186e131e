//! Joins, aggregates and output clauses.

use ensue_model::plan::{
    Aggregate, Destination, Expr, ExprKind, Join, JoinKind, Neighbour, Origin, OutputTrigger, Projection, Select,
    Source, Window,
};

use super::expressions::has_part;
use super::judge::{Judge, Judged};
use super::keys::Keys;
use super::sources::Flow;

impl<'a> Judge<'a> {
    /// Gives the flow of its results.
    pub fn select(&mut self, select: &'a Select) -> Judged<Flow> {
        let flows = match self.of_one_key(select)? {
            Some(flow) => vec![flow],
            None => select.sources.iter().map(|source| self.source(source)).collect::<Judged<Vec<_>>>()?,
        };
        let flow = match &select.join {
            _ if self.home.is_some() => {
                self.require(
                    flows.iter().all(Flow::is_all_here),
                    "it reads events that need not have its context's key",
                )?;
                let own = if let [only] = &flows[..] { only.keys() } else { Keys::default() };
                Flow::Split { keys: own.and(&self.outer_keys()), is_own: true }
            }
            Some(join) => self.join(select, join, &flows)?,
            None => flows.into_iter().next().unwrap_or(Flow::Repeated),
        };
        let Select { condition, projection, rate, insert, into_table, .. } = select;
        self.clear(condition, &flow.keys())?;
        if let [Source { window: Some(Window::Grouped { .. }), recognize: None, .. }] = &select.sources[..] {
            self.allow_neighbours(condition.iter().chain([&projection.result]).filter(|expr| !has_prior(expr)));
        }
        let results = self.projection(projection, &flow)?;
        if !flow.is_all_here() {
            self.emptied_groups(select)?;
        }
        if let Some(rate) = rate {
            self.require(flow.is_all_here(), "its `output` clause gathers the rows of all keys")?;
            let when = if let Some(OutputTrigger::When(when)) = &rate.trigger { Some(when) } else { None };
            for when in when.into_iter().chain(&rate.at_termination) {
                self.assign(&when.then, &flow, &Keys::default(), &self.outer_keys())?;
            }
        }
        if let Some(insert) = insert {
            self.write(&insert.into, &results)?;
        }
        if let Some(into) = into_table {
            let groups = projection.grouping.as_ref().map_or(&[][..], |grouping| &grouping.keys);
            let slots = self.table(&into.table).map_or(&[][..], |table| &table.primary_key);
            let of_rows = |keys: &Keys| {
                Keys::of_slots(slots.iter().zip(groups).filter(|(_, group)| keys.include(group)).map(|(&slot, _)| slot))
            };
            self.write(&Destination::Store(into.table.clone()), &flow.map(of_rows))?;
        }
        Ok(results)
    }

    /// A select whose filter names the key has all its events on one shard. On the others it must stay silent.
    fn of_one_key(&mut self, select: &'a Select) -> Judged<Option<Flow>> {
        use Window::{Declared, KeepAll, Length, LengthBatch, Time};
        let ([Source { origin: Origin::Stream(filter), window, recognize: None, .. }], None, None, None) =
            (&select.sources[..], &select.rate, &self.statement.context, &select.into_table)
        else {
            return Ok(None);
        };
        let is_silent = matches!(window, None | Some(KeepAll | Length(_) | LengthBatch(_) | Time(_)))
            || matches!(window, Some(Declared(kind, _)) if !kind.uses_clock);
        let keys = self.filter(filter, &Keys::default())?.keys();
        let key = keys.constant_in(filter.condition.as_ref()).filter(|_| is_silent);
        self.verdict.only_key = key.map(crate::key_hash);
        Ok(key.map(|_| Flow::Split { keys, is_own: true }))
    }

    /// The sources that are split must be joined by their keys. The others have all their rows everywhere.
    fn join(&mut self, select: &'a Select, join: &'a Join, flows: &[Flow]) -> Judged<Flow> {
        let is_split = |source: &usize| matches!(flows[*source], Flow::Split { .. });
        let mut rest = Vec::from_iter((0..flows.len()).filter(is_split));
        if rest.is_empty() {
            return Ok(Flow::Repeated);
        }
        // It would be right, but is no gain: reference data is the smaller side.
        let is_stored = |source: &usize| matches!(select.sources[*source].origin, Origin::Store { .. });
        let spreads_events = !rest.iter().all(is_stored) || (0..flows.len()).all(|source| is_stored(&source));
        self.require(spreads_events, "it joins events of several keys")?;

        let (first, keys_of) = (rest.remove(0), |source: usize| flows[source].keys().in_slot(source));
        let (mut keys, otherwise) = (keys_of(first), "its sources are not joined by the key");
        if join.steps.iter().all(|(kind, _)| *kind == JoinKind::Inner) {
            let conditions = || join.steps.iter().map(|(_, on)| on.as_ref()).chain([select.condition.as_ref()]);
            let is_tied = |source, keys: &Keys| conditions().any(|it| keys_of(source).are_tied_to(keys, it));
            while let Some(at) = rest.iter().position(|&source| is_tied(source, &keys)) {
                keys = keys.and(&keys_of(rest.remove(at)));
            }
            self.require(rest.is_empty(), otherwise)?;
        } else {
            // A shard cannot tell that a row which every shard has is without a partner on all of them.
            self.require(first == 0, "its outer join keeps rows that every shard has")?;
            for (source, (kind, on)) in (1..).zip(&join.steps) {
                let keeps_left = matches!(kind, JoinKind::Left | JoinKind::Inner);
                self.require(keeps_left || (flows.len() == 2 && is_split(&source)), otherwise)?;
                self.require(!is_split(&source) || keys_of(source).are_tied_to(&keys, on.as_ref()), otherwise)?;
                keys = if keeps_left { keys } else { Keys::default() };
            }
        }
        Ok(Flow::Split { keys, is_own: false })
    }

    /// Gives the flow of its results.
    pub fn projection(&mut self, projection: &'a Projection, flow: &Flow) -> Judged<Flow> {
        let (Projection { result, aggregates, grouping, having, distinct, order, limit, .. }, keys) =
            (projection, flow.keys());
        let is_plainly_grouped = grouping.as_ref().is_some_and(|grouping| grouping.levels.is_empty());
        // A total has no row of its own to read a key from.
        let has_rows = is_plainly_grouped || (grouping.is_none() && aggregates.is_empty());
        let known = if has_rows { keys.clone() } else { self.outer_keys() };
        self.clear(having.iter().chain([result]), &known)?;
        self.clear(aggregates.iter().flat_map(|aggregate| aggregate.arguments.iter().chain(&aggregate.filter)), &keys)?;
        let results = flow.map(|_| known.of_row(result));
        if !flow.is_all_here() {
            let is_by_key = grouping.as_ref().is_none_or(|it| it.reclaim.is_none() && keys.are_among(&it.keys));
            let are_by_key = aggregates.iter().all(|aggregate| counts_by_key(aggregate, &keys));
            self.require(has_rows && is_by_key && are_by_key, "its aggregates take in events of several keys")?;
            self.require(order.is_empty() && limit.is_none(), "`order by` and `limit` compare the rows of all keys")?;
            let shows_key =
                result.ty.schema().is_some_and(|it| (0..it.fields.len()).any(|slot| results.keys().include_slot(slot)));
            self.require(!distinct || shows_key, "`distinct` compares the rows of all keys")?;
        }
        Ok(results)
    }
}

fn counts_by_key(aggregate: &Aggregate, keys: &Keys) -> bool {
    aggregate.local_keys.as_ref().is_none_or(|local| keys.are_among(local))
        && aggregate.inner.iter().all(|inner| counts_by_key(inner, keys))
}

/// `prior` counts arrivals, whatever their group.
fn has_prior(expr: &Expr) -> bool {
    has_part(expr, |part, _| matches!(part.kind, ExprKind::Neighbour { which: Neighbour::Prior(_), .. }))
}
