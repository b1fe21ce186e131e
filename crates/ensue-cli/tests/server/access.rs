//! Who may do what.

use super::*;

#[test]
fn every_operation_refuses_a_missing_token_and_each_that_is_too_weak() {
    let server = Server::start("", "");
    let document = server.using("").get("/openapi.json");
    assert_eq!(document, serde_json::from_str::<Value>(&server.run("serve --openapi").stdout).unwrap());
    let holders =
        [&["read"][..], &["send"], &["read", "send"]].map(|rights| (rights, server.holding(&rights.join("-"), rights)));
    let (mut guarded, mut unprivileged) = (0, Vec::new());
    for (path, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let call = |client: &Client| client.call(&method.to_uppercase(), &path.replace(['{', '}'], ""), "");
            let Some(security) = operation["security"].as_array() else {
                let open = [("/health", 200), ("/openapi.json", 200), ("/login", 401)];
                assert!(open.contains(&(path.as_str(), call(&server.using("")).status)), "{path}");
                continue;
            };
            guarded += 1;
            for token in ["", "wrong"] {
                let reply = call(&server.using(token));
                assert!(reply.status == 401 && reply.headers["www-authenticate"] == "Bearer", "{path}: {reply:?}");
            }
            for (rights, holder) in &holders {
                let suffices = security.iter().any(|needs| rights.contains(&needs["token"][0].as_str().unwrap()));
                assert_eq!(call(holder).status == 403, !suffices, "{method} {path} with {rights:?}");
                unprivileged.extend((suffices && method != "get").then_some(path.as_str()));
            }
        }
    }
    unprivileged.retain(|path| !path.starts_with("/v1/explorations"));
    unprivileged.sort();
    unprivileged.dedup();
    // These only look at the text that they are given.
    unprivileged.retain(|path| !path.starts_with("/v1/language/") && !path.starts_with("/v1/models/"));
    let expected = [
        "/v1/acknowledgements/{stream}",
        "/v1/clock",
        "/v1/events",
        "/v1/events/{type}",
        "/v1/logins",
        "/v1/query",
        "/v1/sources/{name}",
        "/v1/tickets",
    ];
    assert!(guarded >= 23 && unprivileged == expected, "{guarded} {unprivileged:?}");
}

#[test]
fn only_an_admin_writes_by_query() {
    let server = Server::with(ORDERS, "", "");
    let reader = server.holding("reader", &["read", "send"]);
    server.query("insert into Orders values (1, 2)");
    for query in ["insert into Orders values (2, 2)", "update Orders set size = 0", "/* select */ delete from Orders"] {
        reader.call("POST", "/v1/query", query).refuses(403, "`admin`");
    }
    assert_eq!(reader.query("select * from Orders"), json!([{"id": 1, "size": 2}]));
}

#[test]
fn a_ticket_opens_subscriptions_only_and_ends_with_its_token() {
    let mut server = Server::with(TICKS, "", "");
    let (screen, kept, nobody) =
        (server.holding("big écran", &["read"]), server.holding("kept", &["read"]), server.using(""));
    let ticket = screen.ok("POST", "/v1/tickets", "")["ticket"].as_str().unwrap().to_owned();
    let subscriptions = [nobody.subscribe(&format!("ticks?ticket={ticket}")), screen.subscribe("ticks")];
    nobody.call("GET", &format!("/v1/status?ticket={ticket}"), "").refuses(401, "give a token");
    nobody.call("GET", &format!("/v1/streams/ticks?ticket=9{ticket}"), "").refuses(401, "not valid");

    server.ok("DELETE", "/v1/tokens/big%20%C3%A9cran", "");
    for lines in subscriptions {
        assert_eq!(pick_each(&lines.collect(), "op error"), json!([["error", "unauthorized"]]));
    }
    nobody.call("GET", &format!("/v1/streams/ticks?ticket={ticket}"), "").refuses(401, "not valid");
    server.call("DELETE", "/v1/tokens/admin", "").refuses(409, "ENSUE_TOKEN");
    server.restart();
    assert_eq!([screen, kept].map(|it| server.using(&it.token).call("GET", "/v1/status", "").status), [401, 200]);
}

#[test]
fn a_page_from_another_origin_is_refused() {
    let server = Server::start("", "");
    let from = |method, origin| server.try_call(method, "/v1/status", &[("origin", origin)], b"").unwrap();
    for (method, origin) in [("GET", "https://example.com"), ("GET", "null"), ("OPTIONS", "http://127.0.0.1:1")] {
        from(method, origin).refuses(403, "another origin");
    }
    let own = from("GET", &server.url);
    assert!(own.status == 200 && !own.headers.contains_key("access-control-allow-origin"));
}

#[test]
fn a_token_is_made_at_the_first_start_and_only_its_owner_can_read_it() {
    use std::os::unix::fs::PermissionsExt;
    let mut server = Server::prepare("", "");
    let mut command = server.serve_command();
    command.env_remove("ENSUE_TOKEN");
    server.spawn(command);
    server.wait_until_ready().unwrap();
    let file = server.data().join("token");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
    assert!(!server.log().contains(std::fs::read_to_string(file).unwrap().trim()));
    server.run("status").says(1, "the token is not known");
    server.run("status --token-file data/token").says(0, "");
}

#[test]
fn plain_http_beyond_this_machine_is_refused_before_anything_is_opened() {
    let server = Server::prepare("", "");
    server.run("serve --data data --listen 0.0.0.0:0").says(2, "--tls-certificate");
    server.run("serve --data data --listen 0.0.0.0:0 --allow-plain-http").says(2, "16 characters or more");
    assert!(!server.data().exists());
}

#[test]
fn clients_talk_tls_to_a_server_whose_certificate_they_trust() {
    let mut server = Server::prepare("tls-certificate = 'own.pem'\ntls-key = 'own.key'", "");
    for name in ["own", "other"] {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        server.write(&format!("{name}.pem"), made.cert.pem());
        server.write(&format!("{name}.key"), made.signing_key.serialize_pem());
    }
    server
        .run("serve --data data --listen 127.0.0.1:0 --tls-certificate own.pem --tls-key other.key")
        .says(2, "cannot be used");
    server.restart();
    assert!(server.url.starts_with("https://"));
    server.write("ticks.epl", TICKS);
    server.write("ticks.jsonl", r#"{"n":7,"note":null}"#);
    server.run("deploy ticks.epl").says(1, "certificate");
    server.run("deploy ticks.epl --ca-certificate other.pem").says(1, "certificate");
    server.run("deploy ticks.epl --ca-certificate own.key").says(2, "holds no certificate");
    server.run("deploy ticks.epl --ca-certificate own.pem").says(0, "deployed");
    server.run("send ticks.jsonl --ca-certificate own.pem").says(0, "1 sent");
    assert!(server.run("tail ticks --from 0 --no-follow --ca-certificate own.pem").says(0, "").contains("{\"n\":7}"));
}

#[test]
fn only_an_admin_explores_a_file_that_can_expand_without_bound() {
    let server = Server::start("", "");
    let reader = server.holding("reader", &["read"]);
    assert_eq!(reader.ok("POST", "/v1/explorations", "n\n1\n")["rows"], 1);
    for start in [&b"PAR1\x15\0"[..], b"ARROW1\0\0", b"\xff\xff\xff\xff\x08\0\0\0"] {
        reader.post("/v1/explorations", &[], start).refuses(403, "`admin`");
        reader.post("/v1/explorations", &[], gzip(start)).refuses(403, "`admin`");
        assert_eq!(server.post("/v1/explorations", &[], start).status, 400);
    }
}
