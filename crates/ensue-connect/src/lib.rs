//! Sources and sinks. A connector knows its service and nothing else: no rules, no log, no threads.
//!
//! Its host runs it on a thread of its own, and does for all connectors alike what they would otherwise each do: it
//! stores their positions, decodes their messages, retries them when they fail, pushes back, and reports on them. So a
//! connector simply returns an error when anything goes wrong, and is called again.
//!
//! To add one, write a module with a function that makes a [`Source`] or a [`Sink`] from its [`Settings`], and list it
//! in [`SOURCES`] or [`SINKS`].

mod encode;
mod files;
#[cfg(feature = "http")]
mod http;
#[cfg(feature = "kafka")]
mod kafka;
#[cfg(feature = "mqtt")]
mod mqtt;
#[cfg(feature = "postgres")]
mod postgres;
mod settings;
mod sink;
mod source;
mod template;
#[cfg(any(feature = "http", feature = "mqtt", feature = "postgres"))]
mod tls;
mod trouble;
#[cfg(feature = "http")]
mod upstream;
#[cfg(feature = "http")]
mod webhook;
mod wiring;

pub use encode::Encoding;
#[cfg(feature = "http")]
pub use http::{agent, is_local};
pub use settings::{Secret, Secrets, Settings, Text};
pub use sink::{Batch, Opening, Sink};
pub use source::{Delivery, Intake, Marks, Parcel, Source};
pub use template::Template;
pub use trouble::{Outcome, Trouble};
pub use wiring::{Reading, SinkWiring, SourceWiring, Start, Wiring};

type Kinds<T> = &'static [(&'static str, fn(Settings) -> Result<Box<T>, String>)];

const SOURCES: Kinds<dyn Source> = &[
    #[cfg(feature = "http")]
    ("ensue", upstream::source),
    ("file", files::follow::source),
    #[cfg(feature = "kafka")]
    ("kafka", kafka::consume::source),
    #[cfg(feature = "mqtt")]
    ("mqtt", mqtt::source),
    #[cfg(feature = "postgres")]
    ("postgres", postgres::source),
];

const SINKS: Kinds<dyn Sink> = &[
    ("file", files::roll::sink),
    #[cfg(feature = "kafka")]
    ("kafka", kafka::produce::sink),
    #[cfg(feature = "mqtt")]
    ("mqtt", mqtt::sink),
    #[cfg(feature = "postgres")]
    ("postgres", postgres::sink),
    #[cfg(feature = "http")]
    ("webhook", webhook::sink),
];

/// Whether the host is this machine. To any other, a secret goes only under TLS unless the user allows otherwise.
pub fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok_and(|it| it.is_loopback())
}
