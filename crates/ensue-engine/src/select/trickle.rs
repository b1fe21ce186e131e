//! A step of an aggregation whose rows are only lent, one after another, as a join's tuples are.

use ensue_model::Row;
use smallvec::SmallVec;

use super::projection::{ProjectionCode, Results};
use super::seen::SeenGroups;
use crate::aggregate::{GroupId, Groups};
use crate::expr::Frame;
use crate::pool::Pool;

/// For a projection that [can trickle](ProjectionCode::can_trickle).
pub(super) struct Trickle {
    seen: SeenGroups,
    /// Each with a copy of its first row.
    touched: SmallVec<[(GroupId, Row); 2]>,
}

impl Trickle {
    #[inline(always)]
    pub fn new() -> Self {
        Self { seen: SeenGroups::new(0, 1), touched: SmallVec::new() }
    }

    /// The row of frame 0. Those that enter must come before those that leave.
    #[inline(always)]
    pub fn take(&mut self, projection: &ProjectionCode, groups: &mut Groups, frame: &Frame, pool: &mut Pool) {
        let Some(row) = frame.row else { return };
        let group = projection.aggregation.apply_apart(groups, frame, row);
        if self.touched.last().is_none_or(|&(latest, _)| latest != group) && self.seen.is_new(group) {
            self.touched.push((group, pool.duplicate(row)));
        }
    }

    pub fn finish(
        &mut self,
        projection: &ProjectionCode,
        groups: &Groups,
        base: &Frame,
        pool: &mut Pool,
        out: &mut Results,
    ) {
        for (group, row) in self.touched.drain(..) {
            projection.aggregation.view(groups, group, base.push(&row), |frame| projection.emit(frame, pool, out));
            pool.recycle(row);
        }
    }
}
