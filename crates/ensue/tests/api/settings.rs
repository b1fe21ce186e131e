//! The clock's unit and zone.

use ensue::{Calendar, Engine, Error, Resolution, Settings};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::{deployed, send, taken, watch};

#[test]
fn a_clock_of_microseconds() {
    let calendar = Calendar { resolution: Resolution::Microseconds, ..Calendar::default() };
    let engine = Engine::with(Settings { calendar, ..Settings::default() });
    let mut engine = deployed(engine, "@name('s') select rstream current_timestamp from T#time(1 msec 250 usec)");
    let (_, times) = watch(&mut engine, "s");
    engine.advance_to(7).unwrap();
    send(&mut engine, 1);
    engine.advance_to(1_000_000).unwrap();
    assert_eq!(taken(&times), [1257.into()]);
    assert!(matches!(Engine::new().restore(&engine.snapshot()), Err(Error::Snapshot(_))));
}

#[test]
fn a_crontab_keeps_the_local_hour_across_summer_time() {
    let time = |date: &str| date.parse::<Timestamp>().unwrap().as_millisecond();
    let calendar = Calendar { zone: TimeZone::get("Europe/Paris").unwrap(), ..Calendar::default() };
    let engine = Engine::with(Settings { start: time("2026-03-28T00:00Z"), calendar, ..Settings::default() });
    let mut engine =
        deployed(engine, "@name('s') select current_timestamp from pattern [every timer:at(0, 9, *, *, *)]");
    let (_, times) = watch(&mut engine, "s");
    engine.advance_to(time("2026-03-30T00:00Z")).unwrap();
    assert_eq!(taken(&times), ["2026-03-28T08:00Z", "2026-03-29T07:00Z"].map(|date| time(date).into()));
}
