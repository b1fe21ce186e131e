//! Allen's interval algebra, on dates and on events that have a start and perhaps an end.

use super::arithmetic::{compute, exact};
use super::call::{check_copies, strict};
use super::coerce::retyped;
use super::compare::{and, compare, unless_null};
use super::date_format::is_date;
use super::datetime::{moved_event, slot};
use super::{Argument, Checked, Refusal, TimeUnit, period};
use crate::plan::{Arithmetic, Comparison, Expr};
use crate::{Calendar, Type, Value};

/// Wide enough that no difference overflows.
#[derive(Clone, Copy)]
struct Interval {
    start: i128,
    end: i128,
}

pub(super) struct Relation {
    pub name: &'static str,
    /// The relation that holds with the intervals swapped.
    pub converse: &'static str,
    /// How many thresholds may follow the other interval.
    pub thresholds: &'static [usize],
    pub help: &'static str,
    signed: bool,
    holds: fn(Interval, Interval, &[i128]) -> bool,
}

pub(super) const RELATIONS: &[Relation] = &[
    Relation {
        name: "before",
        converse: "after",
        thresholds: &[0, 1, 2],
        help: "It ends before the other starts; by at least so much, or by between two amounts.",
        signed: true,
        holds: |a, b, limits| match *limits {
            [least] => b.start - a.end >= least,
            [first, second] => (first.min(second)..=first.max(second)).contains(&(b.start - a.end)),
            _ => a.end < b.start,
        },
    },
    Relation {
        name: "coincides",
        converse: "coincides",
        thresholds: &[0, 1, 2],
        help: "They start and end together; within a tolerance, or one for the start and one for the end.",
        signed: false,
        holds: |a, b, limits| close(a.start, b.start, limits.first()) && close(a.end, b.end, limits.last()),
    },
    Relation {
        name: "during",
        converse: "includes",
        thresholds: &[0, 1, 2, 4],
        help: "It is strictly inside the other; with margins up to one amount, between two, or between two each.",
        signed: true,
        holds: |a, b, limits| {
            let (lead, lag) = (a.start - b.start, b.end - a.end);
            let fits = match *limits {
                [most] => lead <= most && (1..=most).contains(&lag),
                [least, most] => (least..=most).contains(&lead) && (least..=most).contains(&lag),
                [least, most, end_least, end_most] => {
                    (least..=most).contains(&lead) && (end_least..=end_most).contains(&lag)
                }
                _ => lag > 0,
            };
            lead > 0 && fits
        },
    },
    Relation {
        name: "starts",
        converse: "startedBy",
        thresholds: &[0, 1],
        help: "They start together, within a tolerance, and it ends first.",
        signed: false,
        holds: |a, b, limits| close(a.start, b.start, limits.first()) && a.end < b.end,
    },
    Relation {
        name: "finishes",
        converse: "finishedBy",
        thresholds: &[0, 1],
        help: "They end together, within a tolerance, and it starts last.",
        signed: false,
        holds: |a, b, limits| close(a.end, b.end, limits.first()) && a.start > b.start,
    },
    Relation {
        name: "meets",
        converse: "metBy",
        thresholds: &[0, 1],
        help: "It ends as the other starts, within a tolerance.",
        signed: false,
        holds: |a, b, limits| close(a.end, b.start, limits.first()),
    },
    Relation {
        name: "overlaps",
        converse: "overlappedBy",
        thresholds: &[0, 1, 2],
        help: "It starts first and ends inside the other; overlapping by at most so much, or by between two amounts.",
        signed: true,
        holds: |a, b, limits| {
            let fits = match *limits {
                [most] => a.end - b.start <= most,
                [least, most] => (least..=most).contains(&(a.end - b.start)),
                _ => true,
            };
            a.start < b.start && b.start < a.end && a.end < b.end && fits
        },
    },
];

fn close(x: i128, y: i128, tolerance: Option<&i128>) -> bool {
    (x - y).abs() <= tolerance.copied().unwrap_or_default()
}

impl Relation {
    pub(super) fn named(name: &str) -> Option<&'static Self> {
        RELATIONS
            .iter()
            .find(|relation| [relation.name, relation.converse].iter().any(|known| known.eq_ignore_ascii_case(name)))
    }

    pub(super) fn call(
        &'static self,
        name: &str,
        target: Expr,
        arguments: Vec<Argument>,
        calendar: &Calendar,
    ) -> Checked {
        let mut arguments = arguments.into_iter();
        let count = arguments.len();
        let other = arguments.next().filter(|_| self.thresholds.contains(&(count - 1)));
        let other = other
            .ok_or_else(|| Refusal::new(format!("`{name}` cannot take {count} arguments")).with_help(self.help))?;
        let mut pair = [ends(target, true)?, ends(other.into_value(), false).map_err(|refusal| refusal.at(0))?];
        if !name.eq_ignore_ascii_case(self.name) {
            pair.reverse();
        }
        if self.name == "before" && count == 1 {
            return strictly_before(pair);
        }
        let reference = pair[0][usize::from(self.name == "before")].clone();
        let mut operands = pair.concat();
        for (at, threshold) in (1..).zip(arguments) {
            let ticks = ticks(threshold, &reference, calendar).map_err(|refusal| refusal.at(at))?;
            if !self.signed && ticks.as_constant().and_then(Value::as_int).is_some_and(i64::is_negative) {
                return Err(Refusal::new(format!("the tolerance of `{name}` cannot be negative")).at(at));
            }
            operands.push(ticks);
        }
        Ok(strict(name, Type::Bool, operands, move |values| {
            let mut numbers = [0; 8];
            numbers
                .iter_mut()
                .zip(values)
                .for_each(|(number, value)| *number = value.as_int().unwrap_or_default().into());
            let [a, b] = [0, 2].map(|at| Interval { start: numbers[at], end: numbers[at + 1] });
            let limits = &numbers[4..values.len()];
            Ok((self.signed || limits.iter().all(|&limit| limit >= 0)).then(|| (self.holds)(a, b, limits)).into())
        }))
    }
}

/// As a comparison that a join can index. The other two ends must still not be null.
fn strictly_before([[a_start, a_end], [b_start, b_end]]: [[Expr; 2]; 2]) -> Checked {
    let known = strict("known", Type::Bool, vec![a_start, b_end], |_| Ok(true.into()));
    Ok(unless_null(and(vec![compare(Comparison::Less, a_end, b_start)?, known.clone()])?, [known]))
}

/// A receiver that was moved, as in `a.plus(1 sec).during(b)`, keeps its length; an argument becomes an instant.
fn ends(operand: Expr, keeps_length: bool) -> Result<[Expr; 2], Refusal> {
    check_copies(&operand, 8)?;
    let long = |date| retyped(date, Type::Long);
    if is_date(operand.ty) {
        let moved =
            moved_event(&operand).filter(|_| keeps_length).map(|event| ends(event.clone(), false)).transpose()?;
        let start = long(operand);
        let end =
            moved.map(|[from, to]| compute(Arithmetic::Add, start.clone(), compute(Arithmetic::Subtract, to, from)));
        return Ok([start.clone(), end.unwrap_or(start)]);
    }
    match operand.ty.schema().map(|schema| (schema.start_slot, schema.end_slot)) {
        Some((Some(start), end)) => Ok([start, end.unwrap_or(start)].map(|at| long(slot(&operand, at)))),
        Some(_) => Err(Refusal::new(format!("events of type {} have no timestamp", operand.ty))
            .with_help("declare one with `starttimestamp` in `create schema`")),
        None => {
            Err(Refusal::new(format!("an interval must be a long, a date or an event, but this is {}", operand.ty)))
        }
    }
}

/// Months are counted from `reference`. As in Esper, a bare number is of clock ticks.
fn ticks(threshold: Argument, reference: &Expr, calendar: &Calendar) -> Checked {
    let period = match threshold {
        Argument::Period(period) => period,
        Argument::Value(number) if number.ty.is_number() => return super::cast(number, Type::Long, calendar),
        Argument::Value(other) => {
            return Err(Refusal::new(format!("a threshold must be a time period, but this is {}", other.ty)));
        }
    };
    if period.parts.iter().all(|(unit, _)| *unit > TimeUnit::Month) {
        return Ok(period::ticks(period.parts, calendar));
    }
    let (period, calendar) = (period.plan(calendar), calendar.clone());
    let operands = [reference.clone(), period.ticks].into_iter().chain(period.months).collect();
    Ok(strict("threshold", Type::Long, operands, move |values| {
        let [from, ticks, months] = [0, 1, 2].map(|at| values[at].as_int().unwrap_or_default());
        Ok(exact((calendar.add_months(from, months)? - from).checked_add(ticks))?.into())
    }))
}
