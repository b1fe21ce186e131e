//! Windows that release each event when the clock reaches a time of its own: `#time_order` and `#timetolive`.

use std::sync::Arc;

use ensue_model::plan::{Reporting, WindowArguments, WindowKind, WindowName, WindowParameter};
use ensue_model::{Row, Time, Type};
use smallvec::smallvec;

use super::{Admission, Declared, Near, Pick, Window, WindowCode, timestamp_from};
use crate::collections::{Ordered, SortedRows};
use crate::expr::{Code, Compiled, Compiler, PeriodCode, Scope};
use crate::pool::Changes;
use crate::snapshot::saved_fields;

pub(super) const TIME_ORDER: Declared = Declared {
    kind: WindowKind {
        name: WindowName {
            namespace: "ext",
            usage: "time_order(t, period)",
            takes: "a timestamp and a period",
            help: "Holds each event until the clock reads `t` plus the period.",
        },
        parameters: &[WindowParameter::Timestamp, WindowParameter::Period],
        reporting: Reporting::AtOnce,
        has_order: true,
        uses_clock: true,
    },
    compile,
};

pub(super) const TIME_TO_LIVE: Declared = Declared {
    kind: WindowKind {
        name: WindowName {
            namespace: "ext",
            usage: "timetolive(t)",
            takes: "a timestamp",
            help: "Holds each event until the clock reads `t`.",
        },
        parameters: &[WindowParameter::Value(Type::Long)],
        ..TIME_ORDER.kind
    },
    compile,
};

fn compile(arguments: &WindowArguments, compiler: &mut Compiler) -> Compiled<WindowCode> {
    let code = Arc::new((compiler.int(&arguments.values[0])?, compiler.optional_period(arguments.periods.first())?));
    Ok(WindowCode::of(Admission::AtOnce, move |_| TimeOrder { code: code.clone(), rows: SortedRows::default() }))
}

struct TimeOrder {
    code: Arc<(Code<i64>, Option<PeriodCode>)>,
    /// By the time they leave.
    rows: SortedRows,
}

impl Window for TimeOrder {
    fn insert(&mut self, row: &Row, scope: &Scope, out: &mut Changes) -> bool {
        let Some(time) = timestamp_from(&self.code.0, row, scope) else { return false };
        let leaves = self.code.1.as_ref().map_or(time, |period| period.after(time, &scope.frame()));
        if leaves <= scope.world.now {
            out.removed.push(row.clone());
        } else {
            self.rows.insert_after_equals(smallvec![Ordered::Ascending(leaves.into())], row.clone());
        }
        true
    }

    fn remove(&mut self, row: &Row, _: &Scope) -> bool {
        self.rows.remove(row).is_some()
    }

    fn deadline(&self) -> Option<Time> {
        self.rows.keys().next()?.first()?.value().as_int()
    }

    fn expire(&mut self, scope: &Scope, out: &mut Changes) {
        while self.deadline().is_some_and(|deadline| deadline <= scope.world.now) {
            out.removed.extend(self.rows.pop_first());
        }
    }

    fn is_as_new(&self) -> bool {
        self.rows.len() == 0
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

    saved_fields!(rows; &Scope);
}
