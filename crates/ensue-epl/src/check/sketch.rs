//! The count-min sketch: how often each string was seen, never too low, in a bounded space.
//!
//! A string counts in one cell of each row, and its frequency is the least of those cells. The state is a map of the
//! cells that are not zero.

use std::sync::Arc;

use ensue_model::plan::{AggregateFunction, Expr, HostAggregate};
use ensue_model::{Fault, Map, Type, Value};

use super::Checker;
use super::aggregate::Written;
use super::errors::{Checked, bad_arguments, unsupported};
use super::scope::{Scope, call, null};
use crate::ast::{self, Call, ExprKind};

#[derive(Clone, Copy, Debug)]
struct Sketch {
    width: u64,
    depth: u64,
}

impl Checker<'_> {
    /// `countMinSketch(settings)` in a table's declaration, and `countMinSketchAdd(text)` in `into table`.
    pub(super) fn sketch(
        &mut self,
        name: &str,
        written: &Written,
        scope: &Scope,
    ) -> Checked<(AggregateFunction, Vec<Expr>, Type)> {
        let (sketch, text) = match (name, &written.values[..], &self.statement.filling) {
            ("countminsketch", [] | [_], _) if scope.types_are_values => {
                (Sketch::declared(written.call)?, null(Type::String))
            }
            ("countminsketchadd", [text], Some(declared)) if declared.name.is("countMinSketch") => {
                (Sketch::declared(declared)?, self.typed(text, scope, |ty| ty == Type::String, "a string")?)
            }
            _ => {
                return Err(bad_arguments(
                    written.call.span,
                    "a table declares `countMinSketch()`, and `into table` fills it with `countMinSketchAdd(text)`",
                ));
            }
        };
        Ok((AggregateFunction::Host(Arc::new(sketch)), vec![text], Type::Any))
    }

    /// `state.countMinSketchFrequency(text)`
    pub(super) fn frequency(&mut self, state: Expr, declared: &Call, method: &Call, scope: &Scope) -> Checked<Expr> {
        let ([text], true) = (&method.arguments[..], method.name.is("countMinSketchFrequency")) else {
            return Err(unsupported(
                method.span,
                "a sketch gives only frequencies",
                "use `countMinSketchFrequency(text)`, or `group by` with `order by` and `limit`",
            ));
        };
        let (sketch, text) =
            (Sketch::declared(declared)?, self.typed(text, scope, |ty| ty == Type::String, "a string")?);
        Ok(call("frequency", Type::Long, vec![state, text], move |values| match values {
            [Value::Map(cells), Value::Text(text)] => {
                sketch.cells(text).map(|cell| cells.get(&cell).cloned().unwrap_or(Value::Int(0))).min().into()
            }
            _ => Value::Null,
        }))
    }
}

impl Sketch {
    fn declared(call: &Call) -> Checked<Self> {
        let (mut error, mut confidence) = (0.0001, 0.99);
        let settings = match call.arguments.first() {
            Some(ast::Expr { kind: ExprKind::Struct(settings), .. }) => &settings[..],
            Some(other) => return Err(bad_arguments(other.span, "expected settings, such as `{confidence: 0.9}`")),
            None => &[],
        };
        for (name, value) in settings {
            let number = if let ExprKind::Literal(number, _) = &value.kind { number.as_double() } else { None };
            match (&*name.text, number) {
                ("epsOfTotalCount", Some(number @ 1e-9..1.0)) => error = number,
                ("confidence", Some(number @ 1e-9..1.0)) => confidence = number,
                // The hash is fixed, and asking for the most frequent strings is refused.
                ("seed" | "topk", Some(_)) => {}
                _ => {
                    return Err(bad_arguments(
                        name.span,
                        "the settings are `epsOfTotalCount` and `confidence`, each between 0 and 1",
                    ));
                }
            }
        }
        Ok(Self { width: (2.0 / error).ceil() as u64, depth: (-(1.0 - confidence).log2()).ceil() as u64 })
    }

    /// Snapshots hold the cells, so the hash must never change: FNV-1a, then a step of SplitMix64 for each row.
    fn cells(self, text: &str) -> impl Iterator<Item = Value> {
        let hash = text
            .bytes()
            .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
        (0..self.depth).map(move |row| {
            let mixed = hash.wrapping_add(row.wrapping_mul(0x9e37_79b9_7f4a_7c15));
            let mixed = (mixed ^ (mixed >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
            Value::Int((row * self.width + (mixed ^ (mixed >> 31)) % self.width) as i64)
        })
    }

    fn count(self, state: &mut Value, text: &Value, change: i64) -> Result<(), Fault> {
        if let (Value::Map(cells), Some(text)) = (state, text.as_str()) {
            for cell in self.cells(text) {
                let count = Arc::make_mut(cells).entry(cell).or_default();
                *count = Value::Int(count.as_int().unwrap_or(0) + change);
            }
        }
        Ok(())
    }
}

impl HostAggregate for Sketch {
    fn start(&self) -> Value {
        Map::default().into()
    }

    fn enter(&self, state: &mut Value, arguments: &[Value]) -> Result<(), Fault> {
        self.count(state, &arguments[0], 1)
    }

    fn leave(&self, state: &mut Value, arguments: &[Value]) -> Result<(), Fault> {
        self.count(state, &arguments[0], -1)
    }

    fn value(&self, state: &Value) -> Value {
        state.clone()
    }
}
