use super::*;
use crate::plan::Timer;
use crate::{Field, Row, Schema, SchemaDefinition};

const PATTERN: &str = "yyyy-MM-dd HH:mm XXX";

/// Central Europe, where in 2024 summer time ran from 31 March to 27 October.
fn europe() -> Calendar {
    Calendar { zone: jiff::tz::TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap(), ..Calendar::default() }
}

fn at(text: &str) -> i64 {
    civil::parse_iso(text, &europe()).unwrap()
}

fn printed(date: impl Operand) -> String {
    shown(invoke(date, "format", operands![PATTERN], &europe()))
}

fn period(amount: impl Operand, unit: TimeUnit) -> Written {
    Written::Plain(Argument::Period(TimePeriod::new(vec![(unit, amount.expr())]).unwrap()))
}

/// The next firings after a date.
fn firings<const N: usize>(fields: Vec<CronField>, from: &str) -> [String; N] {
    let (next, mut now) = (crontab(fields, &europe()).unwrap(), Value::Int(at(from)));
    std::array::from_fn(|_| {
        now = evaluate(&next, std::slice::from_ref(&now)).unwrap();
        printed(Expr::constant(now.clone(), Type::Long))
    })
}

fn value(number: i32) -> CronField {
    CronField::Value(number.expr())
}

#[test]
fn a_day_follows_the_calendar_and_an_hour_the_clock() {
    let later = |by| printed(method(at("2024-03-30T12:00").expr(), "plus", &mut vec![by], &europe()));
    assert_eq!(later(period(1, TimeUnit::Day)), "2024-03-31 12:00 +02:00");
    assert_eq!(later(period(24, TimeUnit::Hour)), "2024-03-31 13:00 +02:00");
    assert_eq!(later(period(1.5, TimeUnit::Hour)), "2024-03-30 13:30 +01:00");
    assert_eq!(later(period(-1, TimeUnit::Month)), "2024-02-29 12:00 +01:00");
    assert_eq!(later(period(i64::MAX, TimeUnit::Day)), "fault");
}

#[test]
fn rounding_stays_in_the_repeated_hour_that_it_started_in() {
    let rounded = |date, name, unit: &str| printed(invoke(at(date), name, operands![unit], &europe()));
    assert_eq!(rounded("2024-10-27T02:40+01:00", "roundFloor", "hour"), "2024-10-27 02:00 +01:00");
    assert_eq!(rounded("2024-10-27T02:40+02:00", "roundHalf", "hour"), "2024-10-27 02:00 +01:00");
    assert_eq!(rounded("2024-10-27T09:00", "roundFloor", "days"), "2024-10-27 00:00 +02:00");
    assert_eq!(rounded("2024-10-27T09:00", "roundCeiling", "day"), "2024-10-28 00:00 +01:00");
}

#[test]
fn fields_carry_over_only_after_the_last_is_set() {
    let february = invoke(at("2023-01-31T08:00"), "set", operands!["month", 1], &europe());
    assert_eq!(printed(february.clone()), "2023-03-03 08:00 +01:00");
    assert_eq!(printed(invoke(february, "set", operands!["day", 9], &europe())), "2023-02-09 08:00 +01:00");
    assert_eq!(on!(0_i64, "set", "year", i64::MAX), "fault");
}

#[test]
fn patterns_print_and_read_back() {
    let date = at("2024-12-30T00:07:09.040");
    assert_eq!(
        shown(invoke(date, "format", operands!["EEE d MMMM ''yy, h:mm a 'week' w/Y"], &europe())),
        "Mon 30 December '24, 12:07 AM week 1/2025"
    );
    for pattern in ["yyyyMMddHHmmssSSS", "d MMM yy h:m:s.S a Z", "iso"] {
        let text = invoke(date, "format", operands![pattern], &europe()).unwrap();
        assert_eq!(shown(cast_with_format(text, Type::Long, pattern.expr(), &europe())), date.to_string(), "{pattern}");
    }
    assert_eq!(on!(date, "format", "yyyy-MM-ddTHH"), "refused");
}

#[test]
fn exactly_one_of_the_thirteen_relations_holds() {
    let fields = vec![Field::new("from", Type::Long), Field::new("to", Type::Long)];
    let schema = Schema::new(SchemaDefinition { fields, start_slot: Some(0), end_slot: Some(1), ..Default::default() });
    let span = |from: i32, to: i32| Expr::constant(Row::new(schema, [from.into(), to.into()]), Type::Event(schema));
    let names: indexmap::IndexSet<_> = interval::RELATIONS.iter().flat_map(|it| [it.name, it.converse]).collect();
    for (from, to) in (0..8).flat_map(|from| (from + 1..9).map(move |to| (from, to))) {
        let holds = |name: &&&str| shown(invoke(span(from, to), name, operands![span(2, 6)], &europe())) == "true";
        assert_eq!(names.iter().filter(holds).count(), 1, "{from}..{to}");
    }
    let margins_from_zero = |from, to| on!(span(from, to), "during", span(2, 6), 0, 3);
    assert_eq!([margins_from_zero(3, 6), margins_from_zero(2, 5)], ["true", "false"]);
    let moved = invoke(span(0, 4), "plus", operands![2], &europe());
    assert_eq!([on!(moved, "coincides", span(2, 6)), on!(span(0, 1), "before", span(4, 6), 4)], ["true", "false"]);
}

#[test]
fn crontabs_cross_summer_time() {
    use CronField::{Any, Step};
    let nightly = || vec![value(30), value(2), Any, Any, Any];
    assert_eq!(firings(nightly(), "2024-03-30T12:00"), ["2024-03-31 03:30 +02:00", "2024-04-01 02:30 +02:00"]);
    assert_eq!(firings(nightly(), "2024-10-26T12:00"), ["2024-10-27 02:30 +02:00", "2024-10-28 02:30 +01:00"]);
    let expected =
        ["02:30 +02:00", "02:00 +01:00", "02:30 +01:00", "03:00 +01:00"].map(|time| format!("2024-10-27 {time}"));
    assert_eq!(firings(vec![Step(30.expr()), Any, Any, Any, Any], "2024-10-27T02:10+02:00"), expected);
}

#[test]
fn crontabs_find_days_that_depend_on_the_month() {
    use CronField::{Any, Last, LastOf, LastWeekday, Weekday};
    let next =
        |day, month, weekday| firings::<1>(vec![value(0), value(0), day, month, weekday], "2024-05-20T00:00").concat();
    assert_eq!(next(Last, value(2), Any), "2025-02-28 00:00 +01:00");
    assert_eq!(next(LastWeekday, value(6), Any), "2024-06-28 00:00 +02:00");
    assert_eq!(next(Weekday(1.expr()), Any, Any), "2024-06-03 00:00 +02:00");
    assert_eq!(next(Any, Any, LastOf(varying(2))), "2024-05-28 00:00 +02:00");
    assert_eq!(next(value(30), value(2), Any), "null");
    assert!(crontab(vec![value(60), Any, Any, Any, Any], &europe()).is_err());
    assert!(crontab(vec![Any, Any, value(1), Any, value(1)], &europe()).is_err());
}

#[test]
fn iso_schedules_come_apart() {
    let parts =
        |iso: &str| match schedule(Schedule { iso: Some(iso.expr()), ..Schedule::default() }, &Calendar::default()) {
            Ok(Timer::Schedule { start, period, repetitions }) => {
                let (months, ticks) = period.map(|period| (period.months, period.ticks)).unzip();
                [start, months.flatten(), ticks, Some(repetitions)]
                    .map(|part| part.map_or("-".into(), |part| shown(Ok(part))))
                    .join(" ")
            }
            _ => "refused".into(),
        };
    assert_eq!(parts("R/1970-01-01T01:00:01+01:00/P1Y1MT2S"), "1000 13 2000 -1");
    assert_eq!(parts("R3/P1W"), "- - 604800000 3");
    assert_eq!(parts("1970-01-01T00:00:01Z/PT1M"), "61000 - 60000 null");
    assert_eq!(["", "R2", "P", "PT0S", "R2/1970-01-01T00:00:00Z", "P1D/P1D"].map(parts), ["refused"; 6]);
}

#[test]
fn an_iso_date_with_no_time_is_the_start_of_its_year_month_or_day() {
    let starts = [
        ("2024", "2024-01-01T00:00"),
        ("2024-07", "2024-07-01T00:00"),
        ("2024-07-09Z", "2024-07-09T02:00"),
        ("2024-07-09-03:00", "2024-07-09T05:00"),
    ];
    starts.into_iter().for_each(|(short, long)| assert_eq!(at(short), at(long), "{short}"));
    assert!(civil::parse_iso("2024-13", &europe()).is_err());
}

#[test]
fn microseconds_are_rounded_to_the_tick() {
    let ticks =
        |micros: i32| TimePeriod::new(vec![(TimeUnit::Microsecond, micros.expr())]).unwrap().plan(&europe()).ticks;
    assert_eq!([400, 1700, 3000].map(|micros| shown(Ok(ticks(micros)))), ["0", "2", "3"]);
}

#[test]
fn a_day_chosen_by_a_keyword_fires_once() {
    use CronField::{Any, Last};
    let fired = firings(vec![Any, Any, Last, Any, Any, Any], "2024-01-15T00:00");
    assert_eq!(fired, ["2024-01-31 00:00 +01:00", "2024-02-29 00:00 +01:00"]);
}
