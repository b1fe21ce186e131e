//! The ordering stage against a sort.

use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use ensue::{Accounts, Arrival, Engine, SourceId, Time, TimeOrder};
use fastrand::Rng;

const LATENESS: Time = 50;
const WEEKEND: Time = 2 * 86_400_000;

/// An engine, and the number and the clock's reading of each event that its rule sees.
struct Ordered {
    engine: Engine,
    sources: Vec<SourceId>,
    seen: Vec<Receiver<(i64, Time)>>,
}

impl Ordered {
    fn new(order: TimeOrder, sources: usize) -> Self {
        let mut engine = Engine::new();
        engine.deploy("m", "create schema T(n long) check (n >= 0); @name('s') select n from T").unwrap();
        engine.order_by_time(order);
        let sources = (0..sources).map(|source| engine.open_source(&source.to_string())).collect();
        let mut ordered = Self { engine, sources, seen: Vec::new() };
        ordered.restore();
        ordered
    }

    fn restore(&mut self) {
        self.engine.restore(&self.engine.snapshot()).unwrap();
        let ((sender, seen), id) = (channel(), self.engine.statement("s").unwrap().id);
        let subscriber = move |it: ensue::Update| sender.send((it.inserted[0].values()[0].as_int().unwrap(), it.time));
        self.engine.subscribe(id, move |update| subscriber(update).unwrap()).unwrap();
        self.seen.push(seen);
    }

    fn receive(&mut self, source: usize, time: Time, n: i64) {
        let ty = self.engine.event_type("T").unwrap();
        self.engine.receive(Arrival::at(time, self.sources[source]), ty, ty.event([n.into()]).unwrap()).unwrap();
        let Accounts { received, processed, waiting, late, rejected } = self.engine.accounts();
        assert_eq!(received, processed + waiting + late + rejected);
    }

    fn end(mut self) -> (Vec<(i64, Time)>, Accounts) {
        self.sources.iter().for_each(|&source| self.engine.close_source(source).unwrap());
        (self.seen.iter().flat_map(Receiver::try_iter).collect(), self.engine.accounts())
    }
}

fn usual() -> TimeOrder {
    TimeOrder::within(Duration::from_millis(LATENESS.unsigned_abs()))
}

#[test]
fn what_is_not_late_by_its_own_source_comes_out_sorted() {
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let (sources, most_delay) = (random.usize(1..6), [LATENESS, 2 * LATENESS][random.usize(..2)]);
        let (mut ordered, mut clocks, mut expected) = (Ordered::new(usual(), sources), vec![100; sources], Vec::new());
        let mut progress = vec![0; sources];
        for n in 0..200 {
            let source = random.usize(..sources);
            clocks[source] += if random.u8(..30) == 0 { WEEKEND } else { random.i64(0..10) };
            let time = clocks[source] - random.i64(0..=most_delay);
            progress[source] = time.max(progress[source]);
            expected.extend((time >= progress[source] - LATENESS).then_some((time, source, n)));
            ordered.receive(source, time, n);
            if random.u8(..40) == 0 {
                ordered.restore();
            }
        }
        expected.sort_unstable();
        let (seen, accounts) = ordered.end();
        assert_eq!(seen, expected.iter().map(|&(time, _, n)| (n, time)).collect::<Vec<_>>(), "seed {seed}");
        assert_eq!((accounts.late, accounts.waiting), (200 - seen.len() as u64, 0), "seed {seed}");
    }
}

#[test]
fn one_wrong_date_anywhere_costs_only_its_own_event() {
    for wrong in 0..21 {
        let mut ordered = Ordered::new(usual(), 1);
        (0..21).for_each(|n| ordered.receive(0, if n == wrong { Time::MAX } else { n * 30 }, n));
        let (seen, accounts) = ordered.end();
        assert_eq!(seen, (0..21).filter(|&n| n != wrong).map(|n| (n, n * 30)).collect::<Vec<_>>());
        assert_eq!(accounts.rejected, 1);
    }
}

#[test]
fn whatever_comes_is_accounted_for_in_bounded_memory_and_seen_at_its_own_time() {
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let (mut ordered, mut times) = (Ordered::new(TimeOrder { most_waiting: 30, ..usual() }, 3), Vec::new());
        for n in 0..200 {
            let time = match random.u8(..100) {
                0 => [Time::MIN, Time::MAX][random.usize(..2)],
                1..10 => random.i64(-WEEKEND..9 * WEEKEND),
                _ => n + random.i64(0..80),
            };
            times.push(time);
            let source = random.usize(..3);
            ordered.receive(source, time, if random.u8(..20) == 0 { -1 } else { n });
            assert!(ordered.engine.accounts().waiting <= 30, "seed {seed}");
            match random.u8(..60) {
                0 => ordered.engine.listened(Duration::from_millis(random.u64(..3000))),
                1 => ordered.engine.promise(ordered.sources[source], n).unwrap(),
                2 => ordered.restore(),
                _ => {}
            }
        }
        let (seen, accounts) = ordered.end();
        assert!(seen.iter().all(|&(n, time)| times[n as usize] == time), "seed {seed}");
        assert_eq!((accounts.processed, accounts.waiting), (seen.len() as u64, 0), "seed {seed}");
        assert_eq!(accounts.processed + accounts.late + accounts.rejected, 200, "seed {seed}");
    }
}

#[test]
fn a_promise_releases_what_is_before_it() {
    let mut ordered = Ordered::new(usual(), 2);
    [(0, 100), (0, 400)].into_iter().for_each(|(source, time)| ordered.receive(source, time, time));
    ordered.engine.promise(ordered.sources[1], 200).unwrap();
    assert_eq!((ordered.engine.now(), ordered.engine.accounts().processed), (200, 1));
}

#[test]
fn a_closed_source_is_refused_until_it_is_opened_again() {
    let mut ordered = Ordered::new(usual(), 1);
    let source = ordered.sources[0];
    ordered.engine.close_source(source).unwrap();
    assert!(matches!(ordered.engine.promise(source, 1), Err(ensue::Error::SourceClosed)));
    assert_eq!(ordered.engine.open_source("0"), source);
    ordered.receive(0, 5, 1);
    assert_eq!(ordered.end().0, [(1, 5)]);
}

#[test]
fn causes_name_events_by_their_arrival() {
    let mut engine = Engine::with(ensue::Settings { tracks_causes: true, ..Default::default() });
    engine
        .deploy("m", "create schema T(n long); @name('s') select a.n from pattern [a=T(n = 1) -> b=T(n = 2)]")
        .unwrap();
    engine.order_by_time(usual());
    let ((sender, causes), id) = (channel(), engine.statement("s").unwrap().id);
    engine.subscribe(id, move |update| sender.send(update.inserted[0].causes().ids).unwrap()).unwrap();
    let (feed, ty) = (engine.open_source("feed"), engine.event_type("T").unwrap());
    for n in [2, 0, 1] {
        engine.receive(Arrival::at(n, feed), ty, ty.event([n.into()]).unwrap()).unwrap();
    }
    engine.close_source(feed).unwrap();
    assert_eq!(causes.try_recv().unwrap(), [1, 3]);
}
