//! `ensue demo`.

use std::io::{BufRead, BufReader};

use super::*;

#[test]
fn its_link_logs_in_to_dashboards_whose_streams_all_have_rows_and_it_leaves_nothing_behind() {
    let place = Server::prepare("", "");
    let temporary = place.folder.path().join("temporary");
    std::fs::create_dir(&temporary).unwrap();
    let mut command = place.command("demo --listen 127.0.0.1:0 --ships 500");
    command.env_remove("ENSUE_TOKEN").env("TMPDIR", &temporary).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut demo = Running(command.spawn().unwrap());
    let link = BufReader::new(demo.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let (url, code) = link.split_once("/#login=").unwrap();
    let visitor = Client::new(url.to_owned()).using(code);
    let client = visitor.using(visitor.ok("POST", "/login", "")["token"].as_str().unwrap());

    let streams = client.get("/v1/streams");
    for name in ["markets", "payments", "rfid", "ships"] {
        let text = client.get(&format!("/v1/modules/{name}"))["text"].take();
        let model = client.ok("POST", "/v1/models/read", &json!({"text": text}).to_string());
        assert!(model["model"]["blocks"].as_array().unwrap().len() >= 3, "{model}");

        let dashboard = client.get(&format!("/v1/dashboards/{name}"));
        for widget in dashboard["dashboard"]["widgets"].as_array().unwrap().iter().filter(|it| it["kind"] != "form") {
            let stream =
                streams["streams"].as_array().unwrap().iter().find(|it| it["name"] == widget["stream"]).unwrap();
            let fields = pick_each(&stream["fields"], "name").to_string();
            let settings = widget
                .as_object()
                .unwrap()
                .iter()
                .filter(|(key, _)| !["kind", "title", "stream", "unit"].contains(&&***key));
            let values =
                settings.flat_map(|(_, value)| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice));
            assert!(values.filter(|it| it.is_string()).all(|column| fields.contains(&column.to_string())), "{widget}");

            let mut lines = client.subscribe(&format!("{}?from=0", widget["stream"].as_str().unwrap()));
            let first = lines.next().unwrap();
            assert!(
                widget["kind"] != "alerts" || first["causes"].as_array().is_some_and(|it| !it.is_empty()),
                "{first}"
            );
        }
    }
    assert_eq!([client.published("Failures"), client.published("Rejected")], [Vec::<Value>::new(), Vec::new()]);

    assert!(Command::new("kill").arg(demo.0.id().to_string()).status().unwrap().success());
    assert!(demo.0.wait().unwrap().success());
    assert_eq!(std::fs::read_dir(temporary).unwrap().count(), 0);
}

#[test]
fn it_keeps_out_of_a_server_s_folder() {
    let mut server = Server::with(TICKS, "", "");
    server.terminate();
    server.run("demo --listen 127.0.0.1:0 --data data").says(2, "new or empty");
}
