//! PostgreSQL: a table that is loaded into a view, and a table that a stream is written to.
//!
//! Rows travel as JSON both ways, so the database itself converts them from and to its columns' types. Nothing is kept in
//! a session between transactions.

mod catalog;
mod database;
mod load;
mod names;
mod statements;
mod store;

pub use load::source;
pub use store::sink;
