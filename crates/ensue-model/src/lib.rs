//! What every part of Ensue agrees on: types, values, rows, time, diagnostics, and the plan that rules compile to.
//!
//! This crate knows no syntax and keeps no rule state.

pub mod assist;
pub mod builtin;
mod convert;
mod diagnostic;
mod diverted;
pub mod function;
mod intern;
mod lent;
pub mod monitor;
pub mod origin;
pub mod plan;
pub mod prefetch;
mod row;
mod schema;
mod serde_support;
mod short_decimal;
mod text;
pub mod time;
mod types;
mod value;
pub mod view;

pub use convert::Mismatch;
pub use diagnostic::{Diagnostic, Severity, Span};
pub use diverted::Diverted;
pub use function::Fault;
pub use lent::{Lent, LentRow};
pub use origin::{Causes, Header, Origin};
pub use row::Row;
pub use schema::{Field, Representation, Schema, SchemaDefinition};
pub use text::Text;
pub use time::{Calendar, Resolution, Time};
pub use types::{DateClass, Type};
pub use value::{BigDecimal, BigInt, Map, Value};
