//! Where Esper draws the line between a rule and a mistake, with a statement on each side of it.

use ensue_epl::Parameters;
use ensue_model::plan::{Action, Body, Change, ExprKind, Origin};

use crate::{catalog, diagnostics, select, statement};

/// The text is accepted with `good` in place of its `$`, and refused with `bad`.
fn assert_lines(lines: &[(&str, &str, &str)]) {
    for (text, good, bad) in lines {
        statement(&text.replace('$', good));
        let text = text.replace('$', bad);
        assert!(catalog().compile("test", &text, &Parameters::default()).is_err(), "{text}: {:?}", diagnostics(&text));
    }
}

#[test]
fn indexes_and_their_hints() {
    let tree = "create index Near on Open((fare, at) pointregionquadtree($))";
    let hinted =
        "create index BySeats on Open(seats); @Hint('index(BySeats, bust)') on Refund delete from Open where $";
    let filter = "expression area {$quadtree(0, 0, 9, 9)}
        select * from Ride(point(1, 2, filterindex: area).inside(rectangle(fare, at, seats, seats)))";
    assert_lines(&[
        (tree, "0, 0, 5, 5, 1, 2", "0, 0, 0, 5"),
        (tree, "0, 0, 5, 5, 8", "0, 0, 5, 5, 8.5"),
        ("create unique index Spot on Open($)", "(fare, at) pointregionquadtree(0, 0, 5, 5)", "fare btree"),
        ("create index One on Open(at, fare); create index Two on Open($)", "fare, at", "at, fare"),
        ("create index Own on Spend($)", "rider", "total"),
        (hinted, "seats = 2", "seats > 2"),
        (filter, "pointregion", "mxcif"),
        ("@Hint('exclude_plan($)') select * from Open, Refund#lastevent", "opname = \"equals\"", "to_streamnum"),
    ]);
}

#[test]
fn subqueries() {
    assert_lines(&[
        ("select (select fare from Open where fare = $) from Refund r", "r.amount", "amount"),
        ("select Open(fare = $).countOf() from Refund r", "r.amount", "amount"),
        ("select (select sum(fare) from Open having sum(fare) > $) from Refund", "max(seats)", "seats"),
        ("select (select sum(fare) from Open group by $) from Refund", "rider", "rollup(rider)"),
        ("select (select last($) from Open o) from Refund", "o.*", "*"),
        ("select (select $ as trip, fare from Open o) from Refund", "o", "o.*"),
    ]);
}

#[test]
fn tables() {
    assert_lines(&[
        (
            "into table Spend select window(*) as recent from Ride where $ > 0 group by rider",
            "cap",
            "Spend[rider].total",
        ),
        ("create table T(s stddev(int)); into table T select stddev($) as s from Ride", "seats", "at"),
        (
            "expression paid alias for {$} into table Spend select paid as total from Refund group by rider",
            "sum(amount)",
            "sum(amount) + 1",
        ),
        ("select Spend[rider].recent.first($) from Refund", "fare", "amount"),
        ("on Refund update Spend set total.reset($)", "", "1"),
        ("select * from Ride#unique($)", "rider", "Spend[rider].total"),
        ("create window Copy#keepall as $", "Open", "Spend"),
        ("create variable int $", "budget", "Spend"),
    ]);
}

#[test]
fn selects_and_windows() {
    assert_lines(&[
        ("@Name('a') @Name($) select * from Ride", "'b'", "label = 'b'"),
        ("select $, r.* from Ride r", "*", "r.*"),
        ("select fare as paid from Ride for grouped_delivery($)", "paid", "fare"),
        ("select count(*) from Ride group by $", "seats + cap", "cap"),
        ("select count(*) from Ride group by rollup($)", "(at, seats)", "(at, at)"),
        ("select * from Ride#length($)", "2", "2L"),
        ("select * from Ride#time($)", "1500 usec", "0"),
        ("select * from Ride(seats in (1, $))", "2", "2L"),
        ("select $.countOf() from Ride#length(2)", "prev(fare)", "prior(1, fare)"),
        ("select new $[] {null} from Ride", "Integer", "int"),
        ("create schema Seated(seats long); insert into Seated select $ from Ride r", "*", "r.*"),
        ("context PerRider create window Own#keepall as $", "Ride", "(rider string)"),
        ("create variable int[] counts; on Ride set $ = 1", "(counts[seats])", "(counts[seats] = 2)"),
    ]);
}

#[test]
fn patterns() {
    let rows = "select * from Ride match_recognize(measures A.fare as first pattern ($))";
    assert_lines(&[
        ("select * from pattern[f=Refund -> every-distinct($) (a=Ride -> b=Ride)]", "rider", "f.rider"),
        ("select * from pattern[f=Ride -> Ride(seats = f.$)]", "seats", "fare"),
        (rows, "A B | C A", "A B A"),
        ("select * from Ride match_recognize(measures sum(A.fare + B.fare) as due pattern (A$ B+))", "", "+"),
    ]);
}

#[test]
fn a_query_that_inserts_a_select_list_stores_it() {
    let query = |text| catalog().compile_query(text, &Parameters::default());
    let Body::On { trigger: None, action } = query("insert into Open select 2 as seats").unwrap().body else {
        panic!()
    };
    let Action::Merge(merge) = *action else { panic!() };
    assert!(matches!(merge.unmatched[0].changes[..], [(None, Change::Insert { .. })]));
    assert!(query("insert into Open select 2 as seats from Open").is_err());
}

#[test]
fn an_on_select_that_shows_its_trigger_gives_a_result_for_each_row() {
    for (column, expected) in [("amount", true), ("max(amount)", false)] {
        let text = format!("on Refund select count(*), {column} from Open");
        let Body::On { action, .. } = statement(&text).body else { panic!() };
        assert!(matches!(*action, Action::Select { projection, .. } if projection.per_row == expected), "{text}");
    }
}

#[test]
fn a_spatial_filter_is_comparisons_that_can_be_indexed() {
    let select = select("select * from Ride(point(1.5, 2).inside(rectangle(seats, fare, 3, 3)))");
    let Origin::Stream(filter) = &select.sources[0].origin else { panic!() };
    let tests = filter.condition.as_ref().unwrap().conjuncts();
    assert_eq!(tests.iter().filter(|test| matches!(test.kind, ExprKind::Compare(..))).count(), 4);
}

#[test]
fn columns_are_named_as_in_esper() {
    let text = "select (select max(fare) as top from Open), (select * from Open).countOf(), fmax(amount, true), sum(amount, group_by: ()), rider as after from Refund";
    let names: Vec<_> = statement(text).output.unwrap().definition().fields.iter().map(|field| &field.name).collect();
    assert_eq!(names, ["top", "subselect_2.countOf()", "max(amount,true)", "sum(amount,group_by:)", "after"]);
}

#[test]
fn membership_of_a_subquery_is_a_look_up_by_key_unless_it_aggregates() {
    for (column, is_keyed) in [("fare", true), ("max(fare)", false)] {
        let subqueries =
            statement(&format!("select * from Refund where amount not in (select {column} from Open)")).subqueries;
        let key_test = subqueries[0].condition.as_ref().filter(|test| matches!(test.kind, ExprKind::Is(..)));
        assert_eq!(key_test.is_some(), is_keyed, "{column}");
    }
}
