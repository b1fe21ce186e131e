//! Seeded random input, given both to the engine and to a naive twin that works each answer out afresh.

mod aggregates;
mod filters;
mod joins;

use std::sync::mpsc::Sender;

use ensue::{Engine, Row, Value};

fn send(engine: &mut Engine, event_type: &str, values: impl IntoIterator<Item = Value>) {
    let event_type = engine.event_type(event_type).unwrap();
    engine.send(event_type, &event_type.event(values).unwrap()).unwrap();
    let failures = engine.take_failures();
    assert!(failures.is_empty(), "{failures:?}");
}

/// Passes on each row of the module's statements, with `true` if it was inserted.
fn forward(engine: &mut Engine, module: &str, sender: &Sender<(bool, Row)>) {
    for id in engine.statements_of(module).map(|statement| statement.id).collect::<Vec<_>>() {
        let sender = sender.clone();
        let subscription = engine.subscribe(id, move |update| {
            update.inserted.iter().for_each(|row| sender.send((true, row.clone())).unwrap());
            update.removed.iter().for_each(|row| sender.send((false, row.clone())).unwrap());
        });
        subscription.unwrap();
    }
}

/// Null one time in ten.
fn nullable<T>(random: &mut fastrand::Rng, value: impl FnOnce(&mut fastrand::Rng) -> T) -> Option<T> {
    (random.u8(..10) > 0).then(|| value(random))
}
