//! Loads a real server from the same machine, over loopback. It reads `/proc`, so it needs Linux.
//!
//! ```sh
//! cargo bench -p ensue-cli --bench server             # all
//! cargo bench -p ensue-cli --bench server -- latency  # or throughput, subscribers, state
//! ```

mod structuring;
#[path = "../tests/server/support.rs"]
mod support;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use structuring::{BATCH_EVENTS, RULES, START, STEP_MS, batch};
use support::{Client, Server};

const WARMING_BATCHES: usize = 500;

type Part = fn(&[String]);

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let parts: [(&str, Part); _] =
        [("throughput", throughput), ("latency", latency), ("subscribers", subscribers), ("state", state)];
    let batches: Vec<_> = (0..8000).map(batch).collect();
    parts
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name))
        .for_each(|(_, run)| run(&batches));
}

fn start(arguments: &str) -> Server {
    let server = Server::start("", arguments);
    server.ok("PUT", "/v1/modules/bank", RULES);
    server
}

fn send(client: &Client, batch: &str) {
    client.ok("POST", "/v1/events/Deposit", batch);
}

/// Gives when each batch was due, which is what a delay is counted from, and how long its reply took from then.
fn pace(client: &Client, batches: &[String], events_a_second: u64, stop: &AtomicBool) -> Vec<(Instant, Duration)> {
    let (began, gap) = (Instant::now(), Duration::from_nanos(1_000_000_000 * BATCH_EVENTS / events_a_second));
    let send_one = |(batch, number): (&String, u32)| {
        let due = began + gap * number;
        sleep(due.saturating_duration_since(Instant::now()));
        send(client, batch);
        (due, due.elapsed())
    };
    batches.iter().zip(0..).take_while(|_| !stop.load(Ordering::SeqCst)).map(send_one).collect()
}

fn throughput(batches: &[String]) {
    for (clock, arguments, senders) in
        [("occurrence time", "--time ts", 1), ("the wall clock", "", 1), ("the wall clock", "", 4)]
    {
        let (server, began) = (start(arguments), Instant::now());
        scope(|scope| {
            for share in batches.chunks(batches.len() / senders) {
                let client = &server.client;
                scope.spawn(move || share.iter().for_each(|batch| send(client, batch)));
            }
        });
        let (events, took) = (batches.len() as u64 * BATCH_EVENTS, began.elapsed());
        let (rows, storage) = (rows(&server), server.ok("GET", "/v1/status", "")["storage"].take());
        let sync_ms = 1000.0 * storage["sync_seconds"].as_f64().unwrap() / storage["syncs"].as_f64().unwrap();
        println!(
            "on {clock} with {senders} sending: {:.0} events a second; {events} events, {rows} rows, {} checkpoints, {sync_ms:.2} ms a sync",
            events as f64 / took.as_secs_f64(),
            storage["checkpoints"],
        );
    }
}

fn rows(client: &Client) -> u64 {
    client.ok("GET", "/v1/statements", "")["statements"][1]["rows_out"].as_u64().unwrap()
}

/// From when a batch was due to be sent until a subscriber has its last row.
fn latency(batches: &[String]) {
    let (mut server, (warming, timed)) = (start("--time ts"), batches.split_at(WARMING_BATCHES));
    warming.iter().for_each(|batch| send(&server, batch));
    let lines = server.follow("/v1/streams/structuring").unwrap();
    let (sent, heard) = scope(|scope| {
        let heard = scope.spawn(|| {
            let mut heard = vec![None; batches.len()];
            for line in lines {
                let time =
                    line.split_once("\"time\":").and_then(|(_, rest)| rest.split_once(',')?.0.parse::<u64>().ok());
                time.into_iter()
                    .for_each(|time| heard[((time - START) / STEP_MS / BATCH_EVENTS) as usize] = Some(Instant::now()));
            }
            heard
        });
        let sent = pace(&server, timed, 250_000, &AtomicBool::new(false));
        sleep(Duration::from_millis(200));
        server.kill();
        (sent, heard.join().unwrap())
    });
    let mut delays: Vec<_> =
        sent.iter().zip(&heard[WARMING_BATCHES..]).filter_map(|((due, _), heard)| Some((*heard)? - *due)).collect();
    delays.sort();
    let [median, p99, most] = [0.5, 0.99, 1.0].map(|share| delays[((delays.len() - 1) as f64 * share) as usize]);
    println!(
        "at 250,000 events a second, to a subscriber: median {median:.2?}, p99 {p99:.2?}, most {most:.2?}, of {} batches",
        delays.len()
    );
}

fn subscribers(batches: &[String]) {
    const SUBSCRIBERS: u64 = 1000;
    let (mut server, (warming, timed)) = (start("--time ts"), batches.split_at(WARMING_BATCHES));
    warming.iter().for_each(|batch| send(&server, batch));
    let (before, heard) = (rows(&server), AtomicU64::new(0));
    scope(|scope| {
        for _ in 0..SUBSCRIBERS {
            let (lines, heard) = (server.follow("/v1/streams/structuring").unwrap(), &heard);
            scope.spawn(move || lines.for_each(|_| _ = heard.fetch_add(1, Ordering::Relaxed)));
        }
        let began = Instant::now();
        pace(&server, &timed[..100], 10_000, &AtomicBool::new(false));
        let wanted = (rows(&server) - before) * SUBSCRIBERS;
        while heard.load(Ordering::Relaxed) < wanted && began.elapsed() < Duration::from_secs(60) {
            sleep(Duration::from_millis(10));
        }
        let (heard, took, memory) = (heard.load(Ordering::Relaxed), began.elapsed(), resident_mb(&server));
        println!(
            "{SUBSCRIBERS} subscribers had {heard} of {wanted} rows {took:.2?} into 10 s of sending; {memory} MB resident"
        );
        server.kill();
    });
}

/// On the wall clock the window keeps every event.
fn state(batches: &[String]) {
    let mut server = start("");
    let mut events = 0;
    for batch in batches.iter().cycle() {
        send(&server, batch);
        events += BATCH_EVENTS;
        if events == 10_000_000 {
            break;
        }
    }
    server.ok("POST", "/v1/checkpoints", "");
    let is_written = AtomicBool::new(false);
    let (replies, took) = scope(|scope| {
        let replies = scope.spawn(|| pace(&server, batches, 100_000, &is_written));
        let began = Instant::now();
        server.ok("POST", "/v1/checkpoints", "");
        is_written.store(true, Ordering::SeqCst);
        (replies.join().unwrap(), began.elapsed())
    });
    let (slowest, storage) =
        (replies.iter().map(|(_, took)| took).max().unwrap(), server.ok("GET", "/v1/status", "")["storage"].take());
    println!(
        "a checkpoint of {} MB took {took:.2?}; at 100,000 events a second the slowest reply took {slowest:.2?}; the longest fork {:.0} ms",
        storage["checkpoint_bytes"].as_u64().unwrap() / 1_000_000,
        storage["longest_stall_seconds"].as_f64().unwrap() * 1000.0,
    );
    batches[..1500].iter().for_each(|batch| send(&server, batch));
    let status = server.ok("GET", "/v1/status", "");
    let began = Instant::now();
    server.restart();
    let (took, received) = (began.elapsed(), server.ok("GET", "/v1/status", "")["events"]["received"].take());
    assert_eq!(received, status["events"]["received"]);
    server.ok("POST", "/v1/checkpoints", "");
    sleep(Duration::from_secs(2));
    println!(
        "after kill -9 with {received} events in the window and {} batches to apply again, it was ready in {took:.2?}; {} MB resident",
        status["storage"]["entries_since_checkpoint"],
        resident_mb(&server),
    );
}

fn resident_mb(server: &Server) -> u64 {
    server.resident_bytes() / 1_000_000
}
