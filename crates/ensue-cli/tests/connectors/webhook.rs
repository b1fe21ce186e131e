//! The receiver here stands for the user's own program, which is all that a webhook's other side is.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::support::TOKEN;
use super::{assert_same, await_drained, eventually, lines, report, rows_of, start, totals};

struct Post {
    headers: IndexMap<String, String>,
    body: Value,
    at: Instant,
}

type Posts = Arc<Mutex<Vec<Post>>>;

/// `answer` gives the status line and any headers, or `None` to drop the connection once the request has been taken.
fn receiver(answer: impl Fn(&Post, usize) -> Option<String> + Send + Sync + 'static) -> (String, Posts) {
    let (listener, posts, answer) = (TcpListener::bind("127.0.0.1:0").unwrap(), Posts::default(), Arc::new(answer));
    let (url, kept) = (format!("http://{}/hook", listener.local_addr().unwrap()), posts.clone());
    let converse = move |mut stream: TcpStream| {
        let mut reader = BufReader::new(stream.try_clone().ok()?);
        loop {
            let head = reader.by_ref().lines().map_while(Result::ok).skip(1).take_while(|line| !line.is_empty());
            let headers: IndexMap<_, _> = head
                .filter_map(|line| line.split_once(": ").map(|(name, value)| (name.to_owned(), value.to_owned())))
                .collect();
            let mut body = vec![0; headers.get("content-length")?.parse().ok()?];
            reader.read_exact(&mut body).ok()?;
            let (post, mut posts) = (
                Post { headers, body: serde_json::from_slice(&body).unwrap(), at: Instant::now() },
                kept.lock().unwrap(),
            );
            let reply = answer(&post, posts.len());
            posts.push(post);
            stream
                .write_all(format!("HTTP/1.1 {}\r\ncontent-length: {}\r\n\r\n{TOKEN}", reply?, TOKEN.len()).as_bytes())
                .ok()?;
        }
    };
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let converse = converse.clone();
            std::thread::spawn(move || -> Option<()> { converse(stream.ok()?) });
        }
    });
    (url, posts)
}

fn sink(url: &str) -> String {
    format!("[sinks.totals]\nkind = 'webhook'\nurl = '{url}'\nheaders.x-secret = {{ env = 'ENSUE_TOKEN' }}\n")
}

#[test]
fn every_row_arrives_in_order_with_one_id_whoever_fails() {
    for batch in ["", "batch = 7"] {
        let (url, posts) = receiver(|_, count| match count % 41 {
            17 => None,
            30 => Some("503 Busy".to_owned()),
            _ => Some("200 OK".to_owned()),
        });
        let mut server = start(&(sink(&url) + batch));
        for round in 0..6 {
            server.ok("POST", "/v1/events/Pay", &lines(round * 50..(round + 1) * 50));
            std::thread::sleep(Duration::from_millis(round * 5));
            server.restart();
        }
        await_drained(&server, "totals");
        let mut by_id = IndexMap::new();
        for Post { headers, body, .. } in posts.lock().unwrap().iter() {
            assert!(headers["x-secret"] == TOKEN && !headers.contains_key("X-Evil"));
            assert_eq!(headers.get("idempotency-key").map(String::as_str), body["id"].as_str());
            for line in body.as_array().cloned().unwrap_or_else(|| vec![body.clone()]) {
                assert_eq!(*by_id.entry(line["id"].to_string()).or_insert(line.clone()), line);
            }
        }
        assert_same(&rows_of(by_id.into_values()), &totals(300));
    }
}

#[test]
fn a_refused_row_is_set_aside_and_the_secret_stays_hidden() {
    let has_second = |body: &Value| body.as_array().unwrap().iter().any(|line| line["row"]["id"] == 2);
    let (url, _) = receiver(move |post, _| Some(if has_second(&post.body) { "422 No" } else { "200 OK" }.to_owned()));
    let server = start(&(sink(&url) + "batch = 10"));
    server.ok("POST", "/v1/events/Pay", &lines(0..6));
    await_drained(&server, "totals");
    let [row] = &rows_of(server.published("Undelivered"))[..] else { panic!("there is not one row") };
    assert_eq!(
        (&row["sink"], &row["seq"], &report(&server, "totals")["count"]),
        (&json!("totals"), &json!(3), &json!(5))
    );
    let shown = [row.to_string(), report(&server, "totals").to_string(), server.log()];
    assert!(
        shown.iter().all(|text| text.contains("422") && text.contains("[secret]") && !text.contains(TOKEN)),
        "{shown:?}"
    );
}

#[test]
fn it_pauses_for_as_long_as_it_is_asked() {
    let (url, posts) =
        receiver(|_, count| Some(if count == 0 { "429 Slow\r\nretry-after: 1" } else { "200 OK" }.to_owned()));
    let server = start(&sink(&url));
    server.ok("POST", "/v1/events/Pay", &lines(0..1));
    await_drained(&server, "totals");
    let posts = posts.lock().unwrap();
    assert!(posts[1].at - posts[0].at >= Duration::from_secs(1));
}

#[test]
fn a_sink_that_is_far_behind_holds_input_up_and_loses_nothing_to_trimming() {
    let is_up = Arc::new(Mutex::new(false));
    let seen = is_up.clone();
    let (url, posts) = receiver(move |_, _| Some(if *seen.lock().unwrap() { "200 OK" } else { "502 Down" }.to_owned()));
    let mut server = start(&format!("retention.streams = '1 KB'\n{}batch = 500\nbacklog = '20 KB'", sink(&url)));
    let mut sent = 0;
    while server.call("POST", "/v1/events/Pay", &lines(sent..sent + 200)).status == 200 {
        sent += 200;
        assert!(sent < 20_000, "input was never held up");
        server.ok("POST", "/v1/checkpoints", "");
    }
    server.kill();
    *is_up.lock().unwrap() = true;
    posts.lock().unwrap().clear();
    server.restart();
    await_drained(&server, "totals");
    let got = rows_of(posts.lock().unwrap().iter().flat_map(|post| post.body.as_array().unwrap().clone()));
    assert_same(&got, &totals(sent));
    eventually("input was taken again", || server.call("POST", "/v1/events/Pay", &lines(0..1)).status == 200);
}

#[test]
fn a_refused_row_of_a_view_is_set_aside_and_the_others_keep_their_ids() {
    let (url, posts) = receiver(|post, count| {
        let status = if count == 1 {
            "503 Busy"
        } else if post.body["row"]["name"] == "b" {
            "400 No"
        } else {
            "200 OK"
        };
        Some(status.to_owned())
    });
    let mut server = start("");
    server.ok("PUT", "/v1/modules/m", "create view Names(name string) key (name)");
    server.ok("POST", "/v1/events/Names", "{\"name\":\"a\"}\n{\"name\":\"b\"}\n{\"name\":\"c\"}");
    std::fs::write(server.folder.path().join("ensue.toml"), sink(&url) + "stream = 'Names'").unwrap();
    server.restart();
    eventually("the last row was posted", || posts.lock().unwrap().len() == 4);
    let posts = posts.lock().unwrap();
    assert_eq!(Vec::from_iter(posts.iter().map(|post| &post.body["row"]["name"])), ["a", "b", "b", "c"]);
    let ids = Vec::from_iter(posts.iter().map(|post| &post.body["id"]));
    assert!(ids[1] == ids[2] && ids[0] != ids[1] && ids[0] != ids[3] && ids[1] != ids[3], "{ids:?}");
    assert!(server.published("Undelivered")[0]["row"]["text"].as_str().unwrap().contains(r#""name":"b""#));
}

#[test]
fn a_part_of_a_secret_is_hidden_too() {
    let (url, _) = receiver(|_, _| Some("401 No".to_owned()));
    let mut server = super::prepare(&sink(&url).replace("ENSUE_TOKEN", "LOGIN"));
    let mut command = server.serve_command();
    command.env("LOGIN", format!("Bearer {TOKEN}"));
    server.spawn(command);
    server.wait_until_ready().unwrap();
    server.ok("POST", "/v1/events/Pay", &lines(0..1));
    eventually("the refusal was reported", || report(&server, "totals")["errors"] != 0);
    assert_eq!(report(&server, "totals")["last_error"], "it answered 401 Unauthorized: [secret]");
}

#[test]
fn the_backlog_counts_rows_that_are_still_in_memory() {
    let server = start(&(sink(&receiver(|_, _| Some("502 Down".to_owned())).0) + "backlog = '20 KB'"));
    let taken = (0..100).take_while(|_| server.call("POST", "/v1/events/Pay", &lines(10..210)).status == 200).count();
    assert!((2..20).contains(&taken), "{taken}");
}
