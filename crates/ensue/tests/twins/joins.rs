//! Joins on indexes, against nested loops.

use std::collections::BTreeSet;
use std::sync::mpsc::channel;

use ensue::{Engine, Value};
use fastrand::Rng;

use crate::{forward, nullable, send};

const LENGTH: usize = 14;

#[derive(Clone, Copy)]
struct Event {
    id: i64,
    k: Option<i64>,
    x: Option<i64>,
    y: Option<i64>,
}

/// The streams differ in their fields' types, so that keys must be converted to be looked up.
const SCHEMAS: &str = "create schema A(id long, k int, x int, y long);
                       create schema B(id long, k long, x double, y int);
                       create schema C(id long, k double, x long, y int)";

/// The inserted and removed rows must add up to the join of what the windows hold.
fn compare(streams: &[&str], condition: &str, holds: fn(&[Event]) -> Option<bool>) {
    let (mut engine, mut random, (sender, rows)) = (Engine::new(), Rng::with_seed(condition.len() as u64), channel());
    let list = |item: fn(&str) -> String| streams.iter().copied().map(item).collect::<Vec<_>>().join(", ");
    let (ids, sources) = (list(|name| format!("{name}.id")), list(|name| format!("{name}#length({LENGTH}) as {name}")));
    engine.deploy("types", SCHEMAS).unwrap();
    engine.deploy("join", &format!("select irstream {ids} from {sources} where {condition}")).unwrap();
    forward(&mut engine, "join", &sender);

    let (mut windows, mut joined, mut changes) = (vec![Vec::new(); streams.len()], BTreeSet::new(), 0);
    for id in 0..250 {
        let [k, x, y] = [3, 8, 8].map(|most| nullable(&mut random, |random| random.i64(-1..most)));
        let stream = random.usize(..streams.len());
        send(&mut engine, streams[stream], [Some(id), k, x, y].map(Value::from));
        windows[stream].insert(0, Event { id, k, x, y });
        windows[stream].truncate(LENGTH);
        for (is_inserted, row) in rows.try_iter() {
            let ids: Vec<_> = row.values().iter().map(|id| id.as_int().unwrap()).collect();
            assert!(if is_inserted { joined.insert(ids) } else { joined.remove(&ids) }, "{condition}: {row:?}");
            changes += 1;
        }
        let mut expected = BTreeSet::new();
        each_combination(&windows, &mut Vec::new(), &mut |events| {
            expected.extend((holds(events) == Some(true)).then(|| events.iter().map(|it| it.id).collect::<Vec<_>>()));
        });
        assert_eq!(joined, expected, "{condition}, after event {id}");
        if id % 60 == 59 {
            engine.restore(&engine.snapshot()).unwrap();
            forward(&mut engine, "join", &sender);
        }
    }
    assert!(changes > 50, "{condition} hardly ever holds");
}

fn each_combination(windows: &[Vec<Event>], chosen: &mut Vec<Event>, visit: &mut impl FnMut(&[Event])) {
    let Some(window) = windows.get(chosen.len()) else { return visit(chosen) };
    for &event in window {
        chosen.push(event);
        each_combination(windows, chosen, visit);
        chosen.pop();
    }
}

#[test]
fn equal_keys() {
    compare(&["A", "B"], "A.k = B.k", |e| Some(e[0].k? == e[1].k?));
    compare(&["A", "B"], "A.k = B.k and B.x = A.x", |e| Some(e[0].k? == e[1].k? && e[0].x? == e[1].x?));
    compare(&["A", "B"], "A.x + 1 = B.y", |e| Some(e[0].x? + 1 == e[1].y?));
    compare(&["A", "B"], "A.k is B.k", |e| Some(e[0].k == e[1].k));
    compare(&["A", "B"], "A.k in (B.x, B.y)", |e| Some([e[1].x, e[1].y].contains(&Some(e[0].k?))));
}

#[test]
fn ranges() {
    fn between(value: i64, from: i64, to: i64) -> bool {
        (from.min(to)..=from.max(to)).contains(&value)
    }
    compare(&["A", "B"], "A.x < B.x", |e| Some(e[0].x? < e[1].x?));
    compare(&["A", "B"], "A.x between B.x and B.y", |e| Some(between(e[0].x?, e[1].x?, e[1].y?)));
    compare(&["A", "B"], "A.k = B.k and B.x >= A.x and B.x < A.y", |e| {
        Some(e[0].k? == e[1].k? && (e[0].x?..e[0].y?).contains(&e[1].x?))
    });
    compare(&["A", "B"], "B.x between A.x - 1 and A.x + 1 and B.y between A.y - 2 and A.y + 2", |e| {
        Some((e[0].x? - e[1].x?).abs() <= 1 && (e[0].y? - e[1].y?).abs() <= 2)
    });
}

#[test]
fn three_streams() {
    compare(&["A", "B", "C"], "A.k = B.k and B.x = C.x", |e| Some(e[0].k? == e[1].k? && e[1].x? == e[2].x?));
    compare(&["A", "B", "C"], "A.k = C.k and B.k = C.k and A.y > B.y + C.y", |e| {
        Some(e[0].k? == e[2].k? && e[1].k? == e[2].k? && e[0].y? > e[1].y? + e[2].y?)
    });
}
