//! Files and pipes in, rows out. This crate knows formats and never rules.
//!
//! ```text
//! source ─► window ─► csv | json ─► decoder ─► sort ─► merge ─► feed ═► the caller ─► write
//!                          │           ▲
//!                          └► survey ─► binding: which column feeds which field, and how it is spelt
//! ```
//!
//! Parquet and Arrow stand where `csv` and `json` do.
//! An event file needs no survey and no sort, and goes from its window straight to the merge.
//!
//! Everything left of the double arrow runs on a thread of its own and hands over [`Batch`]es, whose rows come back
//! to be filled again.

mod batch;
mod binding;
#[cfg(feature = "arrow")]
pub mod columnar;
mod conform;
mod container;
mod csv;
mod date;
mod decoder;
mod error;
mod evt;
mod exact_json;
mod feed;
mod identity;
mod infer;
mod json;
mod merge;
mod message;
mod names;
mod number;
mod options;
mod scan;
mod sort;
mod source;
mod survey;
mod token;
mod window;
pub mod write;

pub use batch::{Batch, Cue, Event, Record, Rejected};
pub use csv::{first_record, title_of};
pub use date::{wall_clock, zoned_text};
pub use error::{Error, Problem};
pub use exact_json::exact_json;
pub use feed::{Events, Feed, Input, Lanes, Next};
pub use infer::{Inferred, infer, infer_respelling};
pub use message::{Message, MessageFormat, MessageReader};
pub use names::{near_misses, same_name, type_named};
pub use options::{DecimalMark, Delimiter, Encoding, Options, TimeFormat, TimeUnit};
pub use source::Progress;
pub use token::is_modest;

/// The longest record that is read.
pub const MAX_RECORD_BYTES: usize = 8 << 20;
/// How much of a rejected record's text is kept.
pub const MAX_TEXT_BYTES: usize = 64 << 10;
/// How deep a JSON record's objects and arrays may nest, the record itself included.
pub const MAX_DEPTH: usize = 64;
/// The most columns that a header or an inferred schema may have.
pub const MAX_COLUMNS: usize = 16_384;
