//! Posts rows to a URL, in order, each until it is taken. A row may arrive twice, and then has the same id.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use ureq::Agent;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Request, StatusCode, Uri};

use crate::settings::Span;
use crate::{Batch, Encoding, Marks, Opening, Outcome, Settings, Sink, Text, Trouble, http};

/// They say that this very body is wrong. Any other status may come of the receiver's state or our settings.
const REFUSALS: [StatusCode; 3] =
    [StatusCode::BAD_REQUEST, StatusCode::PAYLOAD_TOO_LARGE, StatusCode::UNPROCESSABLE_ENTITY];

/// A header with one of these in its name must come from the environment.
const CREDENTIALS: [&str; 6] = ["api-key", "authorization", "cookie", "password", "secret", "token"];

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    url: Text,
    #[serde(default)]
    headers: BTreeMap<String, Text>,
    format: Option<Encoding>,
    /// Up to so many rows go in one request, as a JSON array.
    batch: Option<std::num::NonZeroUsize>,
    timeout: Option<Span>,
    ca_certificate: Option<PathBuf>,
    #[serde(default)]
    allow_plain_http: bool,
}

struct Webhook {
    agent: Agent,
    url: Text,
    headers: HeaderMap,
    encoding: Encoding,
    batch: Option<usize>,
}

pub fn sink(settings: Settings) -> Result<Box<dyn Sink>, String> {
    let Written { url, headers, format, batch, timeout, ca_certificate, allow_plain_http } = settings.parse()?;
    let encoding = format.unwrap_or(Encoding::Line);
    if encoding == Encoding::Csv || (encoding == Encoding::Json && batch.is_some()) {
        return Err("`format` is \"line\", or with no `batch` \"json\", so that every row has an id".to_owned());
    }
    let has_login =
        url.reveal().parse::<Uri>().is_ok_and(|uri| uri.authority().is_some_and(|it| it.as_str().contains('@')));
    if has_login && url.is_written_out {
        return Err(r#"a `url` with a login is a secret: write { env = "VARIABLE" }"#.to_owned());
    }
    let header = |(name, value): (String, Text)| {
        if value.is_written_out && CREDENTIALS.iter().any(|word| name.to_ascii_lowercase().contains(word)) {
            return Err(format!(r#"the header {name:?} is a secret: write {{ env = "VARIABLE" }}"#));
        }
        let parsed = HeaderName::try_from(&name).ok().zip(HeaderValue::try_from(value.reveal()).ok());
        parsed.ok_or_else(|| format!("the header {name:?} or its value is not valid"))
    };
    let mut headers: HeaderMap = headers.into_iter().map(header).collect::<Result<_, _>>()?;
    headers.entry("content-type").or_insert(HeaderValue::from_static("application/json"));
    let agent = http::agent(url.reveal(), ca_certificate.map(|file| settings.path(file)).as_deref(), allow_plain_http)?;
    let agent = agent.timeout_global(Some(timeout.map_or(Duration::from_secs(30), |span| span.0))).build().into();
    Ok(Box::new(Webhook { agent, url, headers, encoding, batch: batch.map(usize::from) }))
}

impl Sink for Webhook {
    fn open(&mut self, _: &Opening) -> Outcome<Option<u64>> {
        Ok(None)
    }

    fn write(&mut self, batch: &Batch) -> Outcome<Marks> {
        for first in (0..batch.items.len()).step_by(self.most_rows()) {
            let mut body = Vec::from_iter(self.batch.map(|_| b'['));
            for place in first..batch.items.len().min(first + self.most_rows()) {
                body.extend((place > first).then_some(b','));
                self.encoding.write(batch, place, &mut body);
            }
            body.extend(self.batch.map(|_| b']'));
            // A batch may be cut differently when it is sent again, so only its rows have ids.
            self.post(body, self.batch.is_none().then(|| batch.id(first)))?;
        }
        Ok(Marks::new())
    }

    fn is_transactional(&self) -> bool {
        false
    }

    fn most_rows(&self) -> usize {
        self.batch.unwrap_or(1)
    }
}

impl Webhook {
    fn post(&self, body: Vec<u8>, id: Option<String>) -> Outcome {
        let mut request = Request::post(self.url.reveal()).body(body)?;
        request.headers_mut().clone_from(&self.headers);
        request.headers_mut().extend(
            id.map(HeaderValue::try_from).transpose()?.map(|id| (HeaderName::from_static("idempotency-key"), id)),
        );
        let mut response = self.agent.run(request).map_err(Trouble::during("cannot post"))?;
        if response.status().is_success() {
            // A connection is used again only once its reply has been read.
            _ = response.body_mut().with_config().limit(64 << 10).read_to_vec();
            return Ok(());
        }
        let pause = response.headers().get("retry-after").and_then(|value| pause_of(value.to_str().ok()?));
        Err(Trouble { is_of_a_row: REFUSALS.contains(&response.status()), pause, message: http::refusal(response) })
    }
}

/// `Retry-After` is a number of seconds or a date.
fn pause_of(value: &str) -> Option<Duration> {
    let until_date =
        || jiff::fmt::rfc2822::parse(value).ok()?.timestamp().duration_since(jiff::Timestamp::now()).try_into().ok();
    value.parse().ok().map(Duration::from_secs).or_else(until_date)
}
