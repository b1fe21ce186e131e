//! What a server says of the events that it takes.

use ensue::{Engine, Schema};
use jiff::tz::TimeZone;
use serde::Deserialize;

use crate::failure::Failure;

/// Any other field is passed on as it is written.
const PLAIN_TYPES: [&str; 16] = [
    "boolean",
    "byte",
    "short",
    "int",
    "long",
    "float",
    "double",
    "BigInteger",
    "BigDecimal",
    "string",
    "Date",
    "Calendar",
    "LocalDateTime",
    "ZonedDateTime",
    "LocalDate",
    "LocalTime",
];

#[derive(Deserialize)]
pub struct Types {
    pub types: Vec<Type>,
    clock: String,
    depends_on_time: bool,
    time_zone: String,
    pub most_body_bytes: usize,
}

#[derive(Deserialize)]
pub struct Type {
    name: String,
    pub view: bool,
    pub time: Option<String>,
    fields: Vec<Field>,
}

#[derive(Deserialize)]
struct Field {
    name: String,
    r#type: String,
}

impl Types {
    pub fn names(&self) -> Vec<&str> {
        self.types.iter().map(|it| it.name.as_str()).collect()
    }

    pub fn is_on_occurrence_time(&self) -> bool {
        self.clock == "occurrence"
    }

    /// Whether rules would take events of that type as happening now, and be the worse for it if they did not.
    pub fn minds_arrival_of(&self, type_name: Option<&str>) -> bool {
        let own = type_name.and_then(|name| ensue_io::type_named(name, &self.names()));
        !self.is_on_occurrence_time() && self.depends_on_time && own.is_none_or(|own| !self.types[own].view)
    }

    /// A date with no zone must mean the same, whether this program reads it or the server does. `None` for UTC.
    pub fn zone(&self) -> Result<Option<TimeZone>, Failure> {
        let zone = jiff::fmt::temporal::DateTimeParser::new().parse_time_zone(&self.time_zone);
        let zone = zone.map_err(|why| Failure::call(format!("the server's zone is not known here: {why}")))?;
        Ok(Some(zone).filter(|_| self.time_zone != "UTC"))
    }

    /// Like the server's, for reading files with.
    pub fn schemas(&self) -> Result<Vec<Schema>, Failure> {
        self.types.iter().map(Type::schema).collect()
    }
}

impl Type {
    fn schema(&self) -> Result<Schema, Failure> {
        let Self { name, view, fields, .. } = self;
        let field = |Field { name, r#type }: &Field| {
            let plain = if r#type == "char" { "string" } else { r#type };
            format!("`{name}` {}", if PLAIN_TYPES.contains(&plain) { plain } else { "object" })
        };
        // A view's last field is the `$op` that it gets anyway.
        let fields = Vec::from_iter(fields[..fields.len() - usize::from(*view)].iter().map(field)).join(", ");
        let (mut engine, (kind, key)) = (Engine::new(), if *view { ("view", "key ()") } else { ("schema", "") });
        engine.deploy("types", &format!("create {kind} `{name}`({fields}) {key}"))?;
        Ok(engine.event_type(name)?.schema())
    }
}
