//! The containers that operators keep rows and keys in. None lets a hash decide an order.

mod keyed;
mod row_queue;
mod sorted_rows;

pub(crate) use keyed::{Key, KeyHasher, Keyed};
pub(crate) use row_queue::RowQueue;
pub(crate) use sorted_rows::{Ordered, SortValues, SortedRows};

/// The end of a list that is linked by positions in a slab.
pub(crate) const NONE: u32 = u32::MAX;
