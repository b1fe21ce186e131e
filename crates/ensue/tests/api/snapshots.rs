//! What a restore replaces, and the bytes that it refuses.

use ensue::{Engine, Error};

use crate::{engine_with, held, send, taken, watch};

fn busy_engine() -> Engine {
    let mut engine = engine_with(
        "@name('s') select sum(n) from T#time(10 sec);
         select * from pattern [every a=T -> (timer:interval(5 sec) and not T(n = a.n))];
         select n, median(n) from T#length(2) group by n output last every 1 sec",
    );
    (1..=3).for_each(|n| send(&mut engine, n));
    engine
}

#[test]
fn a_restore_replaces_rules_state_and_clock() {
    let mut original = busy_engine();
    original.advance_to(4000).unwrap();
    let mut engine = engine_with("@name('other') select n from T");
    let (id, (_, values)) = (engine.statement("other").unwrap().id, watch(&mut engine, "other"));
    let event_type = engine.event_type("T").unwrap();

    engine.restore(&original.snapshot()).unwrap();
    assert_eq!((engine.now(), engine.next_timer()), (4000, original.next_timer()));
    assert!(engine.statement("other").is_err() && matches!(engine.rows(id), Err(Error::Undeployed)));
    engine.send(event_type, &event_type.event([4.into()]).unwrap()).unwrap();
    assert_eq!((held(&mut engine, "s"), taken(&values)), (vec![10.into()], vec![]));
}

#[test]
fn a_cut_or_damaged_snapshot_is_refused_and_changes_nothing() {
    let (snapshot, mut engine) = (busy_engine().snapshot(), engine_with("@name('s') select n from T#keepall"));
    send(&mut engine, 7);
    for at in 0..snapshot.len() {
        let mut damaged = snapshot.clone();
        damaged[at] ^= 1 << (at % 8);
        assert!(matches!(engine.restore(&damaged), Err(Error::Snapshot(_))), "byte {at} changed");
        assert!(matches!(engine.restore(&snapshot[..at]), Err(Error::Snapshot(_))), "cut to {at} bytes");
    }
    assert_eq!(held(&mut engine, "s"), [7.into()]);
}

#[test]
fn a_snapshot_of_a_later_format_says_so() {
    let mut snapshot = Engine::new().snapshot();
    snapshot[8..12].copy_from_slice(&999_u32.to_le_bytes());
    let refusal = Engine::new().restore(&snapshot).unwrap_err().to_string();
    assert_eq!(refusal, "cannot restore: the snapshot has format version 999, which needs a later release");
}
