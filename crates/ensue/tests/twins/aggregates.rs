//! Aggregates that are kept up as events come and go, against computing them from what the window holds.

use std::collections::{BTreeMap, BTreeSet};

use ensue::{Engine, Time, Value};
use fastrand::Rng;

use crate::{nullable, send};

const COLUMNS: [&str; 13] = [
    "count(*)",
    "count(x)",
    "sum(x)",
    "avg(x)",
    "min(x)",
    "max(x)",
    "median(x)",
    "stddev(x)",
    "avedev(x)",
    "count(distinct x)",
    "sum(distinct x)",
    "first(x)",
    "last(x)",
];

struct Event {
    time: Time,
    id: i32,
    group: i32,
    x: Option<i32>,
}

/// A value for each of [`COLUMNS`].
fn recompute(held: &[Option<i32>]) -> [Option<f64>; 13] {
    let mut known: Vec<_> = held.iter().flatten().map(|&x| f64::from(x)).collect();
    known.sort_by(f64::total_cmp);
    let distinct: BTreeSet<_> = held.iter().flatten().collect();
    let (count, sum) = (known.len(), known.iter().sum::<f64>());
    let (mean, any) = (sum / count as f64, count > 0);
    let distance = |power| known.iter().map(|x| (x - mean).abs().powi(power)).sum::<f64>();
    [
        Some(held.len() as f64),
        Some(count as f64),
        any.then_some(sum),
        any.then_some(mean),
        known.first().copied(),
        known.last().copied(),
        any.then(|| (known[(count - 1) / 2] + known[count / 2]) / 2.0),
        (count > 1).then(|| (distance(2) / (count - 1) as f64).sqrt()),
        any.then(|| distance(1) / count as f64),
        Some(distinct.len() as f64),
        any.then(|| distinct.iter().map(|&&x| f64::from(x)).sum()),
        held[0].map(f64::from),
        held[held.len() - 1].map(f64::from),
    ]
}

/// `expel` takes out of the events, oldest first, those that the window no longer holds at that time.
fn compare(window: &str, expel: fn(&mut Vec<Event>, Time)) {
    for (seed, (kind, spread)) in
        [("int", 4), ("double", 4), ("long", 1 << 30), ("double", 1000)].into_iter().enumerate()
    {
        let (mut engine, mut random, mut events) = (Engine::new(), Rng::with_seed(seed as u64), Vec::new());
        let rules = format!(
            "create schema E(id int, g int, x {kind}); @name('s') select g, {} from E#{window} group by g order by g",
            COLUMNS.join(", ")
        );
        engine.deploy("rules", &rules).unwrap();
        for round in 0..600 {
            let time = engine.now() + if random.u8(..80) == 0 { 400 } else { random.i64(0..8) };
            engine.advance_to(time).unwrap();
            let (id, group, x) = (
                random.i32(0..40),
                random.i32(0..6) / 2 % random.i32(1..4),
                nullable(&mut random, |it| it.i32(-spread..spread)),
            );
            send(&mut engine, "E", [id.into(), group.into(), x.into()]);
            events.push(Event { time, id, group, x });
            expel(&mut events, time);
            if round % 97 == 0 {
                engine.restore(&engine.snapshot()).unwrap();
            }

            let mut groups = BTreeMap::<_, Vec<_>>::new();
            events.iter().for_each(|event| groups.entry(event.group).or_default().push(event.x));
            let rows = engine.rows(engine.statement("s").unwrap().id).unwrap();
            assert_eq!(rows.len(), groups.len(), "{kind}, round {round}");
            for (row, (group, held)) in rows.iter().zip(groups) {
                assert_eq!(row.values()[0], group.into());
                let found = row.values()[1..].iter().map(Value::as_double);
                for ((found, expected), column) in found.zip(recompute(&held)).zip(COLUMNS) {
                    let is_close = found.zip(expected).is_some_and(|(a, b)| (a - b).abs() <= 1e-9 * b.abs().max(1.0));
                    assert!(
                        found == expected || is_close,
                        "{column} of {kind}s {held:?} is {expected:?}, not {found:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn over_a_length_window() {
    compare("length(25)", |events, _| drop(events.drain(..events.len().saturating_sub(25))));
}

#[test]
fn over_a_time_window() {
    compare("time(300 msec)", |events, now| events.retain(|event| now - event.time < 300));
}

#[test]
fn over_a_unique_window() {
    compare("unique(id)", |events, _| {
        let newest = events.pop().unwrap();
        events.retain(|event| event.id != newest.id);
        events.push(newest);
    });
}
