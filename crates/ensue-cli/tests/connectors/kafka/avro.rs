//! The broker is real. The schema registry is not part of Kafka, so its two calls are answered here.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use rdkafka::Message;
use serde_json::{Value, json};

use super::broker::Broker;
use crate::{HOSTILE, await_events, rows_of, start};

const THEIRS: &str = r#"{"type":"record","name":"T","fields":[
    {"name":"name","type":{"type":"enum","name":"E","symbols":["a","b"]}},
    {"name":"price","type":["null",{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}]},
    {"name":"made","type":{"type":"long","logicalType":"timestamp-micros"}}]}"#;
/// In schema 1: `b`, -1.5 and 2,000 microseconds.
const THEIR_MESSAGE: &[u8] = &[0, 0, 0, 0, 1, 2, 2, 4, 0xff, 0x6a, 0xa0, 0x1f];

fn registry() -> String {
    let (listener, mut schemas) = (TcpListener::bind("127.0.0.1:0").unwrap(), vec![json!({"schema": THEIRS})]);
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let mut reader = BufReader::new(&stream);
            let head = Vec::from_iter(reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()));
            let id = head[0]
                .strip_prefix("GET /schemas/ids/")
                .and_then(|rest| rest.split_once('?')?.0.parse::<usize>().ok());
            let (status, answer) = match id.map(|id| schemas.get(id - 1)) {
                Some(Some(schema)) => (200, schema.clone()),
                Some(None) => (404, json!({"error_code": 40403})),
                None => {
                    assert!(head[0].starts_with("POST /subjects/avro-value/versions "));
                    schemas.extend(serde_json::Deserializer::from_reader(reader).into_iter::<Value>().next().unwrap());
                    (200, json!({"id": schemas.len()}))
                }
            };
            write!(stream, "HTTP/1.1 {status} -\r\nconnection: close\r\n\r\n{answer}").unwrap();
        }
    });
    url
}

pub fn rows_come_back_as_they_were_written(broker: &Broker) {
    let avro = format!("format = 'avro'\nregistry.url = '{}'\n", registry());
    let sink = broker.table("sinks.sent", "avro") + "key = 'flag'\n" + &avro;
    let server = start(&(sink + &broker.table("sources.back", "avro") + "type = 'Back'\n" + &avro));
    let fields =
        "name string, price BigDecimal, made java.util.Date, flag boolean, ratio double, marks int[], part Part";
    let rules = format!(
        "create schema Part(n long); create schema Out({fields}); create schema Back({fields});
         @name('sent') select * from Out; @name('back') select * from Back"
    );
    server.ok("PUT", "/v1/modules/m", &rules);
    let full = json!({"name": HOSTILE, "price": 0.1, "made": 1_700_000_000_123_u64, "flag": true, "ratio": "NaN",
        "marks": [1, null, -3], "part": {"n": i64::MIN}});
    server.ok("POST", "/v1/events/Out", &format!("{full}\n{}", json!({"flag": true})));
    await_events(&server, 4);
    assert_eq!(rows_of(server.published("back")), rows_of(server.published("sent")));
    assert_eq!(broker.read("avro", 2)[0].payload().unwrap()[..5], [0, 0, 0, 0, 2]);

    broker.send("avro", [&b"{}"[..], &[0, 0, 0, 0, 9, 0], &THEIR_MESSAGE[..9], THEIR_MESSAGE].map(|it| (0, it)));
    await_events(&server, 8);
    let row = &rows_of(server.published("back"))[2];
    assert_eq!(json!([row["name"], row["price"], row["made"]]), json!(["b", -1.5, 2]));
    let rejected = rows_of(server.published("Rejected"));
    assert!(rejected.len() == 3 && rejected[1].to_string().contains("no Avro schema 9"), "{rejected:?}");
}
