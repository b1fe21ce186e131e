//! Parquet and Arrow.
//!
//! ```text
//! open ─► record batches ─► column ─► cell ─► table ─► rows ─► arrays ─► record batches ─► files
//! ```
//!
//! Only `open` and `files` know of files. What lies between them takes and gives any record batches.

mod arrays;
mod cell;
mod column;
mod files;
mod open;
mod table;

pub use self::arrays::{Gatherer, Heading};
pub use self::files::{FileFormat, Files};
pub(crate) use self::open::open;
