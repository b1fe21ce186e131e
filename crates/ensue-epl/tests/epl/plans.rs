use ensue_model::plan::{AggregateFunction, ExprKind, Origin, Window, context_slot};

use crate::{select, statement};

fn columns(text: &str) -> String {
    format!("{:?}", statement(text).output.unwrap())
}

#[test]
fn a_column_with_no_alias_is_named_as_esper_prints_it() {
    let cases = [
        ("fare * (seats + 1)", "fare*(seats+1)"),
        ("-seats", "-1*seats"),
        ("SUM(fare) / Count(*)", "(sum(fare))/(count(*))"),
        ("rider <> 'x' AND NOT paid", "rider!=\"x\" and not paid"),
        ("seats in [1:3)", "seats in [1:3)"),
        ("extras('tip')", "extras('tip')"),
        ("r.extras('tip')", "r.extras('tip')"),
        ("rider.concat('!')", "rider.concat(\"!\")"),
        ("legs.sumOf(l => l.km)", "legs.sumOf()"),
        ("legs[0].stop", "legs[0].stop"),
        ("current_timestamp", "current_timestamp()"),
        ("(select * from Open)", "subselect_1"),
    ];
    for (column, name) in cases {
        assert_eq!(statement(&format!("select {column} from Ride r")).output.unwrap().fields[0].name, name);
    }
}

#[test]
fn columns_have_types() {
    let cases = [
        (
            "select sum(seats) a, avg(seats) b, count(*) c, percentile(seats, 99) d from Ride",
            "(a int, b double, c long, d double)",
        ),
        (
            "select window(fare) a, first(*) b, maxby(fare).rider c from Ride#length(3)",
            "(a double[], b Ride, c string)",
        ),
        ("select * from Ride#lastevent r, Refund#lastevent", "(r Ride, stream_1 Refund)"),
        ("select * from pattern [r=Ride -> f=Refund until Ride]", "(r Ride, f Refund[])"),
        ("select * from Ride[select rider, km from legs]", "(rider string, km double)"),
        ("select * from Ride#groupwin(rider)#size", "(size long, rider string)"),
        ("select Spend[rider].total a, Spend[rider].recent.last(seats) b from Refund", "(a double, b int)"),
        ("context PerRider select context.key1 a from Ride", "(a string)"),
        ("insert into Refund(amount) select seats from Ride", "Refund(rider string, amount double)"),
        ("select * from Ride match_recognize (measures sum(A.fare) as a, B as b pattern (A+ B))", "(a double, b Ride)"),
        ("select at, count(*) as count, fare as `order` from Ride", "(at long, count long, order double)"),
        ("create schema com.taxi.Tip(size int); select * from com.taxi.Tip.win:time(1)", "com.taxi.Tip(size int)"),
    ];
    for (text, expected) in cases {
        assert_eq!(columns(text), expected, "{text}");
    }
}

#[test]
fn the_kind_of_query_follows_from_what_is_selected() {
    let cases = [
        ("select fare from Ride", true),
        ("select sum(fare) from Ride", false),
        ("select rider, sum(fare) from Ride", true),
        ("select rider, sum(fare) from Ride group by rider", false),
        ("select rider, seats, sum(fare) from Ride group by rider", true),
        ("select * from Ride group by rider", true),
        ("select r.rider, count(*) from pattern [every r=Ride] group by r.rider", false),
        ("select r.seats, count(*) from pattern [every r=Ride] group by r.rider", true),
        ("select sum(fare, group_by: rider) from Ride", true),
        ("select prior(1, rider), count(*) from Ride group by rider", false),
        ("select prior(1, fare), count(*) from Ride group by rider", true),
        ("context PerRider select rider, count(*) from Ride", false),
    ];
    for (text, per_row) in cases {
        assert_eq!(select(text).projection.per_row, per_row, "{text}");
    }
}

#[test]
fn where_joins_the_filter_only_with_no_window() {
    let conditions = |text| {
        let select = select(text);
        let Origin::Stream(filter) = &select.sources[0].origin else { panic!("{text} reads no stream") };
        (filter.condition.as_ref().unwrap().conjuncts().len(), select.condition.is_some())
    };
    assert_eq!(conditions("select * from Ride(paid) where fare > tax * 2"), (2, false));
    assert_eq!(conditions("select * from Ride(paid)#length(2) where fare > 1"), (1, true));
    assert_eq!(conditions("select * from Ride(paid) where fare > prior(1, fare)"), (1, true));
}

#[test]
fn equal_aggregates_are_kept_once() {
    let aggregates = |text| select(text).projection.aggregates;
    assert_eq!(
        aggregates("select sum(fare), first(fare), last(seats) from Ride#length(9) r having sum(r.fare) > 1").len(),
        2
    );
    assert_eq!(aggregates("select count(instanceof(at, int)) a, count(instanceof(at, long)) b from Ride").len(), 2);
    assert!(matches!(aggregates("select max(fare) from Ride")[0].function, AggregateFunction::Maximum { ever: true }));
}

#[test]
fn a_rollup_has_its_levels_in_order() {
    let levels =
        |keys| select(&format!("select count(*) from Ride group by {keys}")).projection.grouping.unwrap().levels;
    assert_eq!(levels("rollup(rider, seats)"), [vec![0, 1], vec![0], vec![]]);
    assert_eq!(levels("cube(rider, seats)"), [vec![0, 1], vec![0], vec![1], vec![]]);
    assert_eq!(levels("paid, grouping sets((rider, seats), ())"), [vec![0, 1, 2], vec![0]]);
}

#[test]
fn frames_count_from_the_place_of_use() {
    let frames = |expr: &ensue_model::plan::Expr| {
        let mut frames = Vec::new();
        expr.walk(&mut |part, _| {
            frames.extend(if let ExprKind::Field { frame, .. } = part.kind { Some(frame) } else { None })
        });
        frames
    };
    let far = "expression far { r => r.legs.countOf(l => l.km > r.fare) } select far(ride) from Ride ride";
    assert_eq!(frames(&select(far).projection.result), [0, 0, 1]);
    let correlated = statement("select (select count(*) from Open o where o.fare > f.amount) from Refund f");
    assert_eq!(frames(correlated.subqueries[0].condition.as_ref().unwrap()), [0, 1]);
}

#[test]
fn windows_combine() {
    let window = |views| select(&format!("select * from Ride{views}")).sources.remove(0).window.unwrap();
    assert!(matches!(window("#time(1)#length(2)"), Window::Intersection(both) if both.len() == 2));
    assert!(matches!(window(".win:time(1).win:length(2) retain-union"), Window::Union(_)));
    assert!(
        matches!(window("#groupwin(rider)#length(2)#uni(fare)"), Window::Grouped { each, .. } if matches!(*each, Window::Derived { .. }))
    );
}

#[test]
fn strings_have_escapes() {
    let ExprKind::NewRow(_, values) = select(r#"select 'a\'\u00e9\ud83d\ude00\d' from Ride"#).projection.result.kind
    else {
        panic!("no row")
    };
    assert_eq!(values[0].as_constant().unwrap().as_str(), Some("a'é😀d"));
}

#[test]
fn a_fully_aggregated_result_reads_a_context_s_key_from_the_partition() {
    let ExprKind::NewRow(_, values) =
        select("context PerRider select rider, count(*) from Ride").projection.result.kind
    else {
        panic!("no row")
    };
    assert!(matches!(values[0].kind, ExprKind::Context { level: 0, slot: context_slot::FIRST_KEY }));
}
