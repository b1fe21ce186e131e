//! `match_recognize`.

use ensue_model::plan::{RowPattern, RowTerm, RowVariable};
use ensue_model::{Field, Schema, Span, Type};

use super::Checker;
use super::errors::{Checked, all, error, invalid, require_distinct, unknown};
use super::scope::{Aggregation, Binding, Frame, Neighbours, Scope};
use crate::ast::{self, Bounds, Name, Recognize};

/// The most variables in a pattern once its permutations and counts are written out.
const MOST_STATES: usize = 10_000;
const MOST_VARIABLES: usize = 256;

/// The variables in order of first appearance, each with whether it can match more than one event.
type Variables<'a> = Vec<(&'a Name, bool)>;

impl Checker<'_> {
    /// The pattern over events of that schema, and the schema of its measures.
    pub(super) fn recognize(
        &mut self,
        written: &Recognize,
        alias: Option<&Name>,
        schema: Schema,
    ) -> Checked<(RowPattern, Schema)> {
        let mut variables = Variables::new();
        let (term, _) = self.row_term(&written.term, false, &mut variables, written.span)?;
        mark_repeats(&term, &mut Vec::new(), &mut variables);
        let event = Type::Event(schema);
        let fields: Vec<_> = variables
            .iter()
            .map(|(name, repeats)| Field::new(&name.text, if *repeats { event.array() } else { event }))
            .collect();
        let frame = Frame::new();
        let bindings: Vec<_> = fields
            .iter()
            .enumerate()
            .map(|(slot, field)| Binding::slot(&field.name, frame, slot, field.ty).stored(slot))
            .collect();

        require_distinct("a definition", written.definitions.iter().map(|(name, _)| name))?;
        let mut conditions: Vec<_> =
            variables.iter().map(|&(_, repeats)| RowVariable { repeats, condition: None }).collect();
        all(written.definitions.iter().map(|(name, condition)| {
            let known = fields.iter().map(|field| field.name.as_str());
            let slot = known.clone().position(|known| known == name.text);
            let slot = slot.ok_or_else(|| unknown("unknown-variable", "variable in the pattern", name, known))?;
            let own_frame = Frame::new();
            let own = Binding::row(Some(name), own_frame, schema).stored(slot);
            let earlier = bindings[..slot].iter().cloned();
            let scope =
                Scope::empty("`define`").with_frame(frame, earlier.clone()).with_frame(own_frame, [own.clone()]);
            let scope = Scope { sources: earlier.chain([own]).collect(), ..scope };
            self.boolean(condition, &Scope { neighbours: Neighbours::InRowPattern, ..scope })
                .map(|condition| conditions[slot].condition = Some(condition))
        }))?;

        if let Some(unnamed) = written.measures.iter().find(|measure| measure.alias.is_none()) {
            return Err(invalid(unnamed.value.span, "a measure needs a name").help("add `as name`"));
        }
        let scope = Scope::empty("`measures`").with_sources(frame, bindings);
        let scope = Scope { aggregation: Aggregation::Variables, neighbours: Neighbours::Refused, ..scope };
        let (measures, output) = self.selection(&written.measures, &scope)?.into_row()?;
        let pattern = RowPattern {
            partition: self.exprs(&written.partition, &Scope::of_row("`partition by`", alias, schema))?,
            bindings: Schema::anonymous(fields),
            variables: conditions,
            term,
            measures,
            all_matches: written.all_matches,
            after_match: written.after_match,
            interval: written
                .interval
                .as_ref()
                .map(|interval| self.period(interval, &Scope::empty("`interval`")))
                .transpose()?,
            or_terminated: written.or_terminated,
        };
        Ok((pattern, output))
    }

    /// The term, and its size when written out.
    fn row_term<'a>(
        &mut self,
        term: &'a ast::RowTerm,
        repeats: bool,
        variables: &mut Variables<'a>,
        span: Span,
    ) -> Checked<(RowTerm, usize)> {
        let mut parts = |terms: &'a [ast::RowTerm]| {
            let parts: Vec<_> =
                terms.iter().map(|term| self.row_term(term, repeats, variables, span)).collect::<Checked<_>>()?;
            let size: usize = parts.iter().map(|(_, size)| size).sum();
            Checked::Ok((parts.into_iter().map(|(term, _)| term).collect::<Vec<_>>(), size))
        };
        let (term, size) = match term {
            ast::RowTerm::Variable(name) => {
                let slot = variables.iter().position(|(known, _)| known.text == name.text).unwrap_or(variables.len());
                match variables.get_mut(slot) {
                    Some((_, known)) => *known |= repeats,
                    None if slot == MOST_VARIABLES => {
                        return Err(error(
                            "too-complex",
                            name.span,
                            format!("a pattern may have at most {MOST_VARIABLES} variables"),
                        ));
                    }
                    None => variables.push((name, repeats)),
                }
                (RowTerm::Variable(slot), 1)
            }
            ast::RowTerm::Sequence(terms) => parts(terms).map(|(terms, size)| (RowTerm::Sequence(terms), size))?,
            ast::RowTerm::Either(terms) => parts(terms).map(|(terms, size)| (RowTerm::Either(terms), size))?,
            ast::RowTerm::Permutation(terms, span) => {
                let (terms, size) = parts(terms)?;
                let size = require_small((1..=terms.len()).fold(size, usize::saturating_mul), *span)?;
                (RowTerm::Either(permutations(&terms).into_iter().map(RowTerm::Sequence).collect()), size)
            }
            ast::RowTerm::Quantified { body, low, high, greedy } => {
                let (body, size) = self.row_term(body, repeats || high.is_none(), variables, span)?;
                (RowTerm::Repeat { body: Box::new(body), low: *low, high: *high, greedy: *greedy }, size)
            }
            ast::RowTerm::Counted(body, bounds) => {
                let (low, high) = self.row_bounds(bounds, span)?;
                let (body, size) = self.row_term(body, repeats || high != Some(1), variables, span)?;
                (
                    RowTerm::Repeat { body: Box::new(body), low, high, greedy: true },
                    size.saturating_mul(high.unwrap_or(low + 1)),
                )
            }
        };
        Ok((term, require_small(size, span)?))
    }

    fn row_bounds(&mut self, bounds: &Bounds, span: Span) -> Checked<(usize, Option<usize>)> {
        let mut count = |count: &ast::Expr| self.constant_count(count, "a quantifier");
        let (low, high) = match bounds {
            Bounds::Exactly(exactly) => count(exactly).map(|count| (count, Some(count)))?,
            Bounds::Range(low, high) => {
                (low.as_ref().map_or(Ok(0), &mut count)?, high.as_ref().map(count).transpose()?)
            }
        };
        if high.is_some_and(|high| high == 0 || high < low) {
            return Err(invalid(span, "a quantifier's upper bound must be above zero, and not below its lower bound"));
        }
        Ok((low, high))
    }
}

/// A variable also repeats if it is among those `seen` before it. As in Esper, each alternative starts afresh.
fn mark_repeats(term: &RowTerm, seen: &mut Vec<usize>, variables: &mut Variables) {
    match term {
        RowTerm::Variable(slot) if seen.contains(slot) => variables[*slot].1 = true,
        RowTerm::Variable(slot) => seen.push(*slot),
        RowTerm::Sequence(terms) => terms.iter().for_each(|term| mark_repeats(term, seen, variables)),
        RowTerm::Repeat { body, .. } => mark_repeats(body, seen, variables),
        RowTerm::Either(terms) => {
            for term in terms {
                let mut own = Vec::new();
                mark_repeats(term, &mut own, variables);
                own.retain(|slot| !seen.contains(slot));
                seen.extend(own);
            }
        }
    }
}

fn require_small(size: usize, span: Span) -> Checked<usize> {
    let message = || format!("written out, this pattern has more than {MOST_STATES} steps");
    if size <= MOST_STATES { Ok(size) } else { Err(error("too-complex", span, message())) }
}

/// In lexicographic order, which is their order of preference.
fn permutations(terms: &[RowTerm]) -> Vec<Vec<RowTerm>> {
    if terms.is_empty() {
        return vec![Vec::new()];
    }
    let starting_with = |at: usize| {
        let rest = permutations(&[&terms[..at], &terms[at + 1..]].concat());
        rest.into_iter().map(move |rest| [&terms[at..=at], &rest].concat())
    };
    (0..terms.len()).flat_map(starting_with).collect()
}
