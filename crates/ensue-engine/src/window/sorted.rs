//! Windows that hold the first events in the order of their values: `#sort` and `#rank`.

use std::sync::Arc;

use ensue_model::Row;
use ensue_model::plan::{Reporting, WindowKind, WindowName, WindowParameter};

use super::unique::RowsByKey;
use super::{Admission, Declared, Near, Pick, Window, WindowCode, size_from};
use crate::collections::SortedRows;
use crate::expr::{Code, KeyCode, Scope, SortCode};
use crate::pool::Changes;
use crate::snapshot::saved_fields;

pub(super) const SORT: Declared = Declared {
    kind: WindowKind {
        name: WindowName {
            namespace: "ext",
            usage: "sort(n, key [desc], …)",
            takes: "a size and one or more sort keys",
            help: "Holds the first `n` events in that order.",
        },
        parameters: &[WindowParameter::Size, WindowParameter::SortKeys],
        reporting: Reporting::AtOnce,
        has_order: true,
        uses_clock: false,
    },
    compile: |arguments, compiler| {
        Ok(top(compiler.int(&arguments.values[0])?, compiler.order(&arguments.order)?, None))
    },
};

/// `#sort`, or with unique keys `#rank`. Of the events that tie for last place, both expel the oldest; but `#sort` lists
/// ties newest first, and `#rank` oldest first.
pub(super) fn top(size: Code<i64>, order: SortCode, unique: Option<KeyCode>) -> WindowCode {
    let code = Arc::new((order, unique));
    WindowCode::of(Admission::AtOnce, move |frame| Top {
        code: code.clone(),
        size: size_from(&size, frame),
        rows: SortedRows::default(),
        by_key: RowsByKey::default(),
    })
}

struct Top {
    code: Arc<(SortCode, Option<KeyCode>)>,
    size: usize,
    rows: SortedRows,
    by_key: RowsByKey,
}

impl Window for Top {
    fn insert(&mut self, row: &Row, scope: &Scope, out: &mut Changes) -> bool {
        let (order, unique) = &*self.code;
        let key = order.eval(&scope.on(row));
        // Once the window is full, most events would come last and leave at once.
        if self.rows.len() >= self.size
            && self.rows.keys().next_back().is_some_and(|last| key > *last)
            && unique.as_ref().is_none_or(|unique| self.by_key.holder(row, unique, scope).is_none())
        {
            out.removed.push(row.clone());
            return true;
        }
        let Some(unique) = unique else {
            self.rows.insert_before_equals(key, row.clone());
            out.removed.extend((self.rows.len() > self.size).then(|| self.rows.pop_last()).flatten());
            return true;
        };
        if let Some(earlier) = self.by_key.claim(row, unique, scope) {
            out.removed.extend(self.rows.remove(&std::mem::replace(earlier, row.clone())));
        }
        self.rows.insert_after_equals(key, row.clone());
        let last_key = self.rows.keys().next_back().filter(|_| self.rows.len() > self.size);
        if let Some(last) = last_key.and_then(|key| self.rows.rows_at(key.clone()).next().cloned()) {
            self.remove(&last, scope);
            out.removed.push(last);
        }
        true
    }

    fn remove(&mut self, row: &Row, scope: &Scope) -> bool {
        if let Some(unique) = &self.code.1 {
            self.by_key.remove(row, unique, scope);
        }
        self.rows.remove(row).is_some()
    }

    fn rows(&self, rows: &mut Vec<Row>, _: &Scope) {
        rows.extend(self.rows.rows().cloned());
    }

    fn each_row(&self, _: &Scope, visit: &mut dyn FnMut(&Row) -> bool) -> bool {
        self.rows.rows().all(visit)
    }

    fn neighbour(&self, _: &Row, pick: Pick, _: &Scope) -> Option<Near<'_>> {
        pick.among(self.rows.rows(), self.rows.len(), 0)
    }

    saved_fields!(size, rows, by_key; &Scope);
}
