use std::io::{BufRead, BufReader, Write};
use std::process::Child;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::json;

use super::*;

/// A run whose standard input stays open.
pub struct Live {
    child: Child,
    lines: Receiver<String>,
    _folder: Folder,
}

impl Live {
    pub fn start(rules: &str, options: &str) -> Self {
        let folder = Folder::with(&[("r.epl", rules)]);
        let mut command = folder.command(&format!("run r.epl --input - {options}"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, (sender, lines)) = (BufReader::new(child.stdout.take().unwrap()), mpsc::channel());
        std::thread::spawn(move || stdout.lines().try_for_each(|line| sender.send(line.unwrap())));
        Self { child, lines, _folder: folder }
    }

    pub fn write(&mut self, text: &str) {
        self.child.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }

    pub fn line(&self) -> Value {
        serde_json::from_str(&self.lines.recv_timeout(Duration::from_secs(20)).unwrap()).unwrap()
    }

    #[cfg(unix)]
    fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn end(self) -> (Option<i32>, String) {
        let output = self.child.wait_with_output().unwrap();
        (output.status.code(), String::from_utf8(output.stderr).unwrap())
    }
}

#[test]
fn rows_come_while_the_pipe_is_open_and_a_step_back_is_late() {
    let mut live = Live::start("select v from E", "--time t");
    live.write("t,v\n5,a\n");
    assert_eq!(live.line()["row"], json!({"v": "a"}));
    live.write("4,b\n6,c\n");
    assert_eq!(live.line()["row"]["payload"], json!({"t": 4, "v": "b"}));
    assert_eq!(live.line()["row"], json!({"v": "c"}));
    let (status, stderr) = live.end();
    assert!(
        status == Some(1) && stderr.contains("standard input, record 2: the event is out of time order"),
        "{stderr}"
    );
}

#[test]
fn with_no_lateness_a_date_in_the_future_harms_no_other_event() {
    const HOUR: i64 = 3_600_000;
    let (mut live, now) = (Live::start("select v from E", "--time t"), jiff::Timestamp::now().as_millisecond());
    // A long gap needs no witness if it ends in the past.
    for (time, name) in [(now - 900 * HOUR, "old"), (now, "a")] {
        live.write(&format!("{{\"t\":{time},\"v\":\"{name}\"}}\n"));
        assert_eq!(live.line()["row"], json!({"v": name}));
    }
    for (time, name) in [(now + HOUR, "wrong zone"), (now + 1, "b"), (now + 2, "c"), (now + 3, "d")] {
        live.write(&format!("{{\"t\":{time},\"v\":\"{name}\"}}\n"));
    }
    assert_eq!([live.line()["row"].take(), live.line()["row"].take()], [json!({"v": "b"}), json!({"v": "c"})]);
    assert!(live.line()["row"]["text"].as_str().unwrap().contains("wrong zone"));
    assert_eq!(live.line()["row"], json!({"v": "d"}));
    assert!(live.end().1.contains("1 rejected, 5 rows out"));
}

#[test]
fn a_pipe_that_is_wholly_in_the_future_is_believed() {
    for rows in [
        "2099-01-01,1\n",
        "2099-01-01,1\n2099-01-09,2\n",
        "2099-01-01,1\n2199-01-01,2\n2199-01-01,3\n",
        "2099-01-01,1\n2099-03-01,2\n2099-06-01,3\n2100-01-01,4\n",
    ] {
        let mut live = Live::start("select v from E", "--time t");
        live.write(&format!("t,v\n{rows}"));
        let (status, stderr) = live.end();
        assert!(status == Some(0) && stderr.contains(&format!("0 rejected, {} row", rows.lines().count())), "{stderr}");
    }
}

#[test]
fn timers_fire_on_the_wall_clock_while_the_pipe_is_idle() {
    let rules = "create schema E(v int); select 0 as v from pattern [timer:interval(20 msec)];
        select e.v as v from pattern [every e=E -> timer:interval(100 msec)]";
    let mut live = Live::start(rules, "");
    assert_eq!(live.line()["row"], json!({"v": 0}));
    let sent = jiff::Timestamp::now().as_millisecond();
    live.write("{\"v\":7}\n");
    let line = live.line();
    assert_eq!(line["row"], json!({"v": 7}));
    assert!((sent + 100..=jiff::Timestamp::now().as_millisecond()).contains(&line["time"].as_i64().unwrap()));
    assert_eq!(live.end().0, Some(0));
}

#[cfg(unix)]
#[test]
fn a_signal_is_the_end_of_input_and_half_a_line_is_rejected() {
    for (signal, more, status, rejected) in [("INT", "", 0, 0), ("TERM", "9500,1", 1, 1)] {
        let mut live = Live::start("create schema E(v int); select v from E", "--time t --lateness 5s --idle never");
        live.write(&format!("t,v\n1000,1\n9000,2\n{more}"));
        assert_eq!(live.line()["row"], json!({"v": 1}));
        live.signal(signal);
        assert!(live.lines.iter().any(|line| line.contains(r#"{"v":2}"#)));
        let _still_open = live.child.stdin.take();
        let (ended, stderr) = live.end();
        let accounts = format!("2 processed + 0 waiting + 0 late + {rejected} rejected");
        assert!(ended == Some(status) && stderr.contains(&accounts), "{stderr}");
    }
}

#[cfg(unix)]
#[test]
fn a_second_signal_ends_the_process() {
    let rules = "create schema E(v int); select v from E; insert into Tick select * from pattern [every timer:interval(1 msec)]";
    let mut live = Live::start(rules, "--time t --until 2999-01-01T00:00:00Z");
    live.write("t,v\n1000,1\n");
    live.line();
    live.signal("TERM");
    while live.child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(300));
        live.signal("TERM");
    }
    assert_eq!(live.end().0, None);
}

#[test]
fn a_closed_output_ends_the_run_quietly() {
    let folder = Folder::with(&[("r.epl", "select * from E"), ("e.csv", &format!("v\n{}", "1\n".repeat(50_000)))]);
    let mut child =
        folder.command("run r.epl --input e.csv").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}
