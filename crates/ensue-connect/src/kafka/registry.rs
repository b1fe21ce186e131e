//! A schema registry with Confluent's API.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::{Response, StatusCode};
use ureq::{Agent, Body};

use crate::{Outcome, Secret, Settings, Text, Trouble, http};

const CONTENT_TYPE: &str = "application/vnd.schemaregistry.v1+json";
/// In the body of a 404, which could otherwise come of a wrong URL.
const NO_SUCH_SCHEMA: u64 = 40403;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    url: Text,
    username: Option<Text>,
    password: Option<Secret>,
    ca_certificate: Option<PathBuf>,
    #[serde(default)]
    allow_plain_http: bool,
}

pub struct Registry {
    agent: Agent,
    url: String,
    authorization: Option<String>,
}

impl Registry {
    pub fn take(settings: &mut Settings) -> Result<Option<Self>, String> {
        let Some(Written { url, username, password, ca_certificate, allow_plain_http }) = settings.take("registry")?
        else {
            return Ok(None);
        };
        let authorization = match (username, password) {
            (Some(username), Some(password)) => {
                let login = format!("{}:{}", username.reveal(), password.reveal());
                Some(format!("Basic {}", base64::Engine::encode(&base64::prelude::BASE64_STANDARD, login)))
            }
            (None, None) => None,
            _ => return Err("`registry`: to log in, give both `username` and `password`".to_owned()),
        };
        let agent = http::agent(url.reveal(), ca_certificate.map(|it| settings.path(it)).as_deref(), allow_plain_http)?;
        let agent = agent.timeout_global(Some(Duration::from_secs(30))).build().into();
        Ok(Some(Self { agent, url: url.reveal().trim_end_matches('/').to_owned(), authorization }))
    }

    pub fn for_format(registry: Option<Self>, is_avro: bool) -> Result<Option<Self>, String> {
        let fits = registry.is_some() == is_avro;
        fits.then_some(registry).ok_or_else(|| "give both format = \"avro\" and `registry.url`, or neither".to_owned())
    }

    /// With the schemas that it refers to written out. `None` if no Avro schema has that id.
    pub fn schema(&self, id: u32) -> Outcome<Option<String>> {
        let response = self.call("GET", &format!("schemas/ids/{id}?format=resolved"), Vec::new())?;
        if response.status() != StatusCode::NOT_FOUND {
            let answer = answer_of(response)?;
            let text = answer["schema"].as_str().ok_or_else(|| Trouble::new("the schema registry gave no schema"))?;
            return Ok(answer["schemaType"].as_str().is_none_or(|kind| kind == "AVRO").then(|| text.to_owned()));
        }
        match serde_json::from_slice::<Value>(&response.into_body().read_to_vec()?) {
            Ok(answer) if answer["error_code"] == NO_SUCH_SCHEMA => Ok(None),
            _ => Err(Trouble::new("there is no schema registry at `registry.url`")),
        }
    }

    /// Gives its id, which is the same if it is there already.
    pub fn register(&self, subject: &str, schema: &Value) -> Outcome<u32> {
        let body = json!({"schema": schema.to_string()}).to_string().into_bytes();
        let answer = answer_of(self.call("POST", &format!("subjects/{subject}/versions"), body)?)?;
        answer["id"]
            .as_u64()
            .and_then(|id| id.try_into().ok())
            .ok_or_else(|| Trouble::new("the schema registry gave no id"))
    }

    fn call(&self, method: &str, path: &str, body: Vec<u8>) -> Outcome<Response<Body>> {
        let request = ureq::http::Request::builder().method(method).uri(format!("{}/{path}", self.url));
        let request = self.authorization.iter().fold(request, |request, it| request.header("authorization", it));
        let response = if body.is_empty() {
            self.agent.run(request.body(())?)
        } else {
            self.agent.run(request.header("content-type", CONTENT_TYPE).body(body)?)
        };
        response.map_err(Trouble::during("cannot reach the schema registry"))
    }
}

fn answer_of(response: Response<Body>) -> Outcome<Value> {
    if !response.status().is_success() {
        return Err(Trouble::new(format!("the schema registry: {}", http::refusal(response))));
    }
    Ok(serde_json::from_slice(&response.into_body().read_to_vec()?)?)
}
