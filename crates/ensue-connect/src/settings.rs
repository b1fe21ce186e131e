//! One connector's table in the configuration file.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt};

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use toml::{Table, Value};

/// Anything shorter may well be a plain word, such as `Bearer`.
const SHORTEST_HIDDEN_PART: usize = 8;

thread_local! {
    /// Those that have been read since they were last taken. Serde gives a value no other way to report.
    static READ: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// The keys that are the connector's own.
pub struct Settings<'a> {
    pub name: &'a str,
    /// That of the configuration file.
    pub folder: &'a Path,
    /// The user has named a table's columns, so no line needs to.
    pub has_columns: bool,
    pub(crate) table: Table,
}

/// A value that can only come from the environment, written `{ env = "VARIABLE" }`.
#[derive(Clone)]
pub struct Secret(String);

/// A value that is written out, or else a [`Secret`].
#[derive(Clone, Debug)]
pub struct Text {
    value: Secret,
    pub is_written_out: bool,
}

/// Every value that the configuration took from the environment.
#[derive(Clone, Default)]
pub struct Secrets(Vec<String>);

impl Settings<'_> {
    /// `T` should deny unknown fields, or a misspelt key would be ignored.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, String> {
        self.table.clone().try_into().map_err(|why: toml::de::Error| why.to_string().trim().replace('\n', " "))
    }

    /// Takes a key out, for those that all connectors share.
    pub(crate) fn take<T: DeserializeOwned>(&mut self, key: &str) -> Result<Option<T>, String> {
        let value = self.table.remove(key).map(Value::try_into).transpose();
        value.map_err(|why: toml::de::Error| format!("`{key}`: {}", why.message()))
    }

    pub fn path(&self, written: impl AsRef<Path>) -> PathBuf {
        self.folder.join(written)
    }
}

impl Secret {
    pub fn reveal(&self) -> &str {
        &self.0
    }

    fn from_environment<E: Error>(value: &Value) -> Result<Self, E> {
        let variable = value.as_table().filter(|table| table.len() == 1).and_then(|table| table.get("env")?.as_str());
        let variable =
            variable.ok_or_else(|| E::custom(r#"a secret comes from the environment: write { env = "VARIABLE" }"#))?;
        let secret = env::var(variable).map_err(|_| E::custom(format!("the variable {variable} is not set")))?;
        READ.with_borrow_mut(|read| read.push(secret.clone()));
        Ok(Self(secret))
    }
}

impl Text {
    pub fn reveal(&self) -> &str {
        self.value.reveal()
    }
}

impl Secrets {
    pub(crate) fn take() -> Self {
        let mut secrets = READ.take();
        secrets.retain(|secret| !secret.is_empty());
        // A service may quote only the token of "Bearer TOKEN", or of a URL.
        let parts = secrets.iter().flat_map(|secret| secret.split([' ', ':', '/', '@', '?', '&', '=']));
        let parts: Vec<_> = parts.filter(|part| part.len() >= SHORTEST_HIDDEN_PART).map(str::to_owned).collect();
        secrets.extend(parts);
        // One may be part of another.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self(secrets)
    }

    /// A client's or a service's message may quote what it was given.
    pub fn hide(&self, message: &str) -> String {
        self.0.iter().fold(message.to_owned(), |message, secret| message.replace(secret, "[secret]"))
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::from_environment(&Value::deserialize(deserializer)?)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self { value: Secret(text), is_written_out: true }),
            other @ Value::Table(_) => {
                Secret::from_environment(&other).map(|value| Self { value, is_written_out: false })
            }
            _ => Err(D::Error::custom(r#"expected a string, or { env = "VARIABLE" }"#)),
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}

/// A length of time, such as "1m 30s".
#[derive(Deserialize)]
pub struct Span(#[serde(with = "jiff::fmt::serde::unsigned_duration::friendly::compact::required")] pub Duration);

/// Of a source whose messages are text.
#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    #[default]
    Json,
    Csv,
}
