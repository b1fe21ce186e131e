//! A rule that the engine runs by a shorter way gives the rows of one that is spelt so that it cannot.

use std::sync::mpsc::channel;

use fastrand::Rng;

use crate::shards::{DECLARATIONS, Event, engine, random_events};
use crate::{forward, send};

/// Each is a rule, and what takes the place of `?` in its quick form and in its plain one. `v` is 2, but being a variable
/// it keeps the engine from assuming anything. `$W` stands for each of the [`WINDOWS`].
const PAIRS: &[(&str, &str, &str)] = &[
    ("select (select sum(n), max(n), count(j), median(n) from B$W b where b.k = a.k ?) from A a", "", "and v = 2"),
    ("select (select avg(n) from B$W b where b.k is a.j and n > 1 and b.n = a.n ?) from A a", "", "and v = 2"),
    ("select (select count(*) + a.n from A$W b where b.k = a.k ? having max(n) > 1) from A a", "", "and v = 2"),
    ("select (select min(n) from B$W ?) from A", "", "where v = 2"),
    ("select (select n from B#unique(k)? b where b.k = a.k and b.n > 0) from A a", "", "#length(99)"),
    ("select exists (select * from A#firstunique(k, n)? b where b.k = a.j and b.n = a.n) from A a", "", "#length(99)"),
    ("select k, maxby(n ?).j, minby(j, n ?).n from A$W group by k", "", "+ 0 * v"),
    ("select k, ? from A$W group by k", "cast(window(*).sumOf(e => e.n), long)", "cast(sum(n), long)"),
    ("select n, count(*), ? from A$W", "window(*).lastOf().j", "last(j)"),
    ("select window(*).where(e => e.j > 'b')?.sumOf(e => e.n) from A$W", "", ".reverse()"),
    ("select window(*).where(e => e.n > 1)?.countOf() from A$W", "", ".reverse()"),
    ("select window(*).where((e, at) => at > 1)?.average(e => e.n) from A$W", "", ".reverse()"),
    ("select window(*).where(e => e.n > 1)?.selectFrom((e, at) => at + e.n) from A$W", "", ".take(99)"),
    ("select sum(n ?), min(n ?) from A#sort(3, n desc)", "", "+ 0 * v"),
    ("select irstream maxever(? n), minever(? n / 2) from A$W", "", "distinct"),
    ("select prior(1, n), prior(3, k) from A? where prior(2, n) > 0", "", "#keepall"),
    ("select prior(2, n), k from A? output every 4 events", "", "#keepall"),
    ("select k, sum(n) from A$W group by k output snapshot every ? msec", "2", "v"),
    ("select k in ('a', 'c' ?), n in (1, 3), j not in ('b', null) from A", "", ", cast(v, string)"),
    ("select b.j, sum(a.n), count(*) from A$W a, B#unique(k) b where a.k = b.k group by b.j ?", "", COLLECTED),
    ("select a.n, b.n, count(*) from A$W a, B#time(30 msec) b group by a.n, b.n ? order by a.n", "", COLLECTED),
    ("select max(a.n), avg(b.n), count(*) from A$W a full outer join B#length(3) b on a.k = b.k ?", "", COLLECTED),
    ("select sum(b.n), window(b.n) from A a unidirectional, B$W b where a.n >= b.n ?", "", COLLECTED),
    ("select count(*) from A$W a, A#length(2) b, B#lastevent c where a.k = b.k and c.n > 0 ?", "", COLLECTED),
    (
        "select a.k, count(*) from A#time(7 msec) a, B#time(7 msec) b, C$W c where a.n <= b.n group by a.k ?",
        "",
        COLLECTED,
    ),
    ("select irstream a.n, b.n from A#time(7 msec) a, B#time(7 msec) b ?", "", "output after 0 events"),
    (
        "select n > all (select n ? from B$W) as x, n <= any (select n ? from B$W) as y, n = all (select n ? from B$W) as z from A",
        "",
        "+ 0 * v",
    ),
    (
        "select n != any (select n * 0.5 ? from B$W b where b.k = a.k), j < all (select j from B$W) from A a",
        "",
        "+ 0 * v",
    ),
    ("select (select sum(b.n) + count(*) from B$W b where b.n > a.n ?) from A a", "", COLLECTED),
    ("select sorted(n desc, j).take(?), sorted(n).takeLast(?), window(*).takeLast(?) from A$W", "2", "v"),
    ("select sorted(n)?.firstOf().j, window(*)?.lastOf().j, sorted(j)?.lastOf().n from A$W", "", ".take(99 * v)"),
    ("select prevwindow(?), prevwindow(?).sumOf(), prevwindow(?).average() from A#length(3)", "n", "n + 0"),
    ("select coalesce(n ?, 7) * 2, coalesce(n / 2 ?, n, 0.5) from A", "", ", cast(null, int)"),
    ("select window(*).countOf(e => e.n > 0 and e.j > 'a' ?) from A$W", "", "or false"),
    ("select (k || j) like ?, (j || k).endsWith(k) from A", "'%a%b'", "case v when 2 then '%a%b' end"),
    ("select (k || j).startsWith(?), (k || j).endsWith(?), (k || j).contains(?) from A", "'a'", "'bca'.substring(v)"),
];

/// It is always true, but a join must then collect its tuples before they are aggregated.
const COLLECTED: &str = "having count(*, group_by:()) > -1";

const WINDOWS: [&str; 5] = ["#time(9 msec)", "#length(4)", "#length_batch(3)", "#unique(j)", "#groupwin(k)#length(2)"];

/// The engine is restored from its own snapshot now and then.
fn rows(rule: &str, events: &[Event]) -> Vec<String> {
    let mut engine = engine(&format!("{DECLARATIONS} {rule}")).unwrap_or_else(|error| panic!("{error}"));
    let (sender, rows) = channel();
    for run in events.chunks(29) {
        let snapshot = engine.snapshot();
        engine.restore(&snapshot).unwrap();
        forward(&mut engine, "rules", &sender);
        for (time, event_type, values) in run {
            engine.advance_to(*time).unwrap();
            send(&mut engine, event_type, values.clone());
        }
    }
    rows.try_iter().map(|(is_inserted, row)| format!("{is_inserted} {:?}", row.values())).collect()
}

#[test]
fn quick_and_plain_spellings_give_the_same_rows() {
    for (rule, quick, plain) in PAIRS {
        for window in &WINDOWS[..if rule.contains("$W") { WINDOWS.len() } else { 1 }] {
            let [quick, plain] = [quick, plain].map(|choice| rule.replace("$W", window).replace('?', choice));
            for seed in 0..4 {
                let events = random_events(&mut Rng::with_seed(seed));
                let expected = rows(&plain, &events);
                assert!(!expected.is_empty(), "{plain}");
                assert_eq!(rows(&quick, &events), expected, "{quick}, with seed {seed}");
            }
        }
    }
}
