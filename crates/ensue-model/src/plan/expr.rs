//! Typed expressions.
//!
//! An expression reads a stack of *frames*, each a list of slots. Frame 0 is the innermost. Every place in the plan that
//! holds an expression says what its frames are; lambdas, [`ExprKind::Within`], [`ExprKind::Each`] and subqueries push
//! one, which moves the others out by one.

use super::{Aggregate, Name, Read};
use crate::function::Function;
use crate::{Schema, Span, Type, Value};

#[derive(Clone)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    /// Where it is written, for explanations to quote. Empty for what a front end added.
    pub span: Span,
    /// For a [`Gist`](super::Gist): a digest of the name of the field that it reads, or of all that its calls may have
    /// folded into their functions. Zero if there is neither.
    pub sense: u64,
}

/// Without the span, so that expressions which mean the same look the same. The front end compares them so.
impl std::fmt::Debug for Expr {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { kind, ty, sense, .. } = self;
        match kind {
            _ if !super::gist::wants_gist(f) => f.debug_struct("Expr").field("kind", kind).field("ty", ty).finish(),
            ExprKind::Field { frame, .. } if *sense != 0 => (frame, sense, ty).fmt(f),
            ExprKind::Member(row, _) if *sense != 0 => (row, sense, ty).fmt(f),
            _ => (kind, sense, ty).fmt(f),
        }
    }
}

/// Unless a variant says otherwise, a null operand gives null.
///
/// Operands that meet (in arithmetic, a comparison, or the arms of a `Case`) have one representation: the front end
/// wraps the narrower in [`Widen`](Self::Widen). The integer types share one, so they need none among themselves.
#[derive(Clone, Debug)]
pub enum ExprKind {
    Constant(Value),
    Field {
        frame: usize,
        slot: usize,
    },
    /// The whole row of a frame. The frames of a lambda and of built-in properties have slots only.
    Row {
        frame: usize,
    },
    /// A slot of a nested row.
    Member(Box<Expr>, usize),
    /// A number, as this expression's type: `float` or `double`.
    Widen(Box<Expr>),
    /// On integers, floats or doubles. Integer overflow is a fault. Big numbers use a [`Call`](Self::Call).
    Arithmetic(Arithmetic, Box<Expr>, Box<Expr>),
    Compare(Comparison, Box<Expr>, Box<Expr>),
    /// Equality in which null equals null. Never null.
    Is(Box<Expr>, Box<Expr>),
    /// Never null: false if an operand is, negated or not. Reversed bounds are swapped; their inclusiveness is not.
    Between {
        value: Box<Expr>,
        low: Box<Expr>,
        high: Box<Expr>,
        low_included: bool,
        high_included: bool,
        negated: bool,
    },
    /// True if an item equals the value; otherwise null if one is null. Items are single values, not lists.
    In(Box<Expr>, Vec<Expr>),
    /// Three-valued, left to right.
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Not(Box<Expr>),
    /// The result of the first arm whose condition is true.
    Case {
        arms: Vec<(Expr, Expr)>,
        otherwise: Box<Expr>,
    },
    Coalesce(Vec<Expr>),
    /// Each lambda is evaluated with the parameters that the function passes as frame 0.
    Call {
        function: Function,
        arguments: Vec<Expr>,
        lambdas: Vec<Expr>,
    },
    /// Keeps nulls.
    List(Vec<Expr>),
    /// A value for each of the schema's fields, nulls kept.
    NewRow(Schema, Vec<Expr>),
    /// `body` with the row as frame 0.
    Within {
        row: Box<Expr>,
        body: Box<Expr>,
    },
    /// The list of `body` for each of the rows as frame 0, nulls kept.
    Each {
        rows: Box<Expr>,
        body: Box<Expr>,
    },
    /// An aggregate of each of the rows as frame 0. A null list counts as empty.
    Reduce {
        rows: Box<Expr>,
        aggregate: Box<Aggregate>,
        read: Read,
    },
    /// The clock.
    Now,
    /// Whether the row being made is for the insert stream.
    Inserting,
    Variable(Name),
    /// A property of the context partition: see [`context_slot`](super::context_slot). Level 0 is the outermost.
    Context {
        level: usize,
        slot: usize,
    },
    /// One of the aggregates of the nearest enclosing projection or window.
    Aggregate {
        index: usize,
        read: Read,
    },
    /// Under a rollup, the value of that key of the group; null where it is rolled up.
    GroupKey(usize),
    /// Under a rollup, 1 where that key is rolled up and 0 elsewhere.
    RolledUp(usize),
    /// An event near `of`, which is the present event of that source of the nearest enclosing select or subquery.
    Neighbour {
        source: usize,
        of: Box<Expr>,
        which: Neighbour,
    },
    /// In a row pattern's condition, the event so many before the present one in its partition.
    Preceding(usize),
    /// In a row pattern's condition, what that variable has bound so far. The engine puts it for the bindings' slots.
    Bound(usize),
    Subquery {
        index: usize,
        form: SubqueryForm,
    },
    /// The row with those primary keys; no keys for a table that has none.
    TableRow {
        table: Name,
        keys: Vec<Expr>,
    },
    /// Reads the aggregate in that slot of the row with those primary keys.
    TableAggregate {
        table: Name,
        keys: Vec<Expr>,
        slot: usize,
        read: Read,
    },
    /// The list of every row of a table or named window; null if there are none.
    StoredRows(Name),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    /// On integers it truncates, and gives null for a zero divisor.
    Divide,
    /// A fault for an integer zero divisor.
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Debug)]
pub enum Neighbour {
    /// `prev`: so many back in the window.
    Previous(Box<Expr>),
    /// `prevtail`: so many on from the window's far end.
    FromTail(Box<Expr>),
    /// `prevwindow`: the list of the window's events, newest first.
    Window,
    /// `prevcount`
    Count,
    /// `prior`: so many arrivals earlier, whatever the window holds.
    Prior(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubqueryForm {
    /// The one result; null if there is none or several.
    Single,
    Exists,
    /// The list of results, perhaps empty.
    All,
}

/// A length of time: calendar months, then clock ticks. Both are integers.
#[derive(Clone, Debug)]
pub struct Period {
    pub months: Option<Expr>,
    pub ticks: Expr,
}

impl Comparison {
    /// The same test with its operands swapped.
    pub fn flipped(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            symmetric => symmetric,
        }
    }
}

impl Expr {
    pub fn new(kind: ExprKind, ty: Type) -> Self {
        Self { kind, ty, span: Span::default(), sense: 0 }
    }

    /// That slot of this row, which is of the schema.
    pub fn member(self, schema: Schema, slot: usize) -> Self {
        let kind = match self.kind {
            ExprKind::Row { frame } => ExprKind::Field { frame, slot },
            _ => ExprKind::Member(Box::new(self), slot),
        };
        let field = &schema.fields[slot];
        Self { sense: super::digest(&field.name), ..Self::new(kind, field.ty) }
    }

    pub fn written_at(self, span: Span) -> Self {
        Self { span, ..self }
    }

    /// Its direct operands that see the same frames as it does.
    pub fn parts(&self) -> impl Iterator<Item = &Self> {
        self.operands().into_iter().filter(|(_, pushed)| *pushed == 0).map(|(part, _)| part)
    }

    pub fn constant(value: impl Into<Value>, ty: Type) -> Self {
        Self::new(ExprKind::Constant(value.into()), ty)
    }

    pub fn as_constant(&self) -> Option<&Value> {
        if let ExprKind::Constant(value) = &self.kind { Some(value) } else { None }
    }

    /// The conjunction of the conditions; `None` when there are none.
    pub fn all(conditions: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut conditions: Vec<_> = conditions.into_iter().collect();
        if conditions.len() < 2 { conditions.pop() } else { Some(Self::new(ExprKind::And(conditions), Type::Bool)) }
    }

    /// The conditions that must all hold for this one to.
    pub fn conjuncts(&self) -> Vec<&Self> {
        match &self.kind {
            ExprKind::And(parts) => parts.iter().flat_map(Self::conjuncts).collect(),
            _ => vec![self],
        }
    }

    /// Whether it gives the same value whenever its frames and context partition are the same.
    pub fn is_stable(&self) -> bool {
        use ExprKind::*;
        let mut is_stable = true;
        self.walk(&mut |Self { kind, .. }, _| {
            is_stable &= !matches!(kind, Now | Inserting | Variable(_) | Aggregate { .. } | Neighbour { .. })
                && !matches!(kind, Subquery { .. } | Preceding(_) | Bound(_))
                && !matches!(kind, TableRow { .. } | TableAggregate { .. } | StoredRows(_));
        });
        is_stable
    }

    /// False only if it is certain to raise no fault.
    pub fn may_fail(&self) -> bool {
        use ExprKind::*;
        let may_nest =
            |ty: Type| matches!(ty, Type::Any | Type::Map) || ty.schema().is_some() || ty.element().is_some();
        let mut may_fail = false;
        self.walk(&mut |part, _| {
            may_fail |= match &part.kind {
                Constant(_)
                | Field { .. }
                | Row { .. }
                | Member(..)
                | Now
                | Variable(_)
                | Context { .. }
                | Widen(_) => false,
                Compare(..)
                | Is(..)
                | Between { .. }
                | In(..)
                | And(_)
                | Or(_)
                | Not(_)
                | Case { .. }
                | Coalesce(_) => false,
                Arithmetic(..) => !part.ty.is_floating(),
                NewRow(_, values) => values.iter().any(|value| may_nest(value.ty)),
                _ => true,
            }
        });
        may_fail
    }

    /// Visits this expression and all within it, outermost first, each with the number of frames pushed around it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self, usize)) {
        let mut pending = vec![(self, 0)];
        while let Some((expr, depth)) = pending.pop() {
            visit(expr, depth);
            pending.extend(expr.operands().into_iter().rev().map(|(operand, pushed)| (operand, depth + pushed)));
        }
    }

    /// Like [`walk`](Self::walk), but innermost first and free to change what it visits.
    pub fn rewrite(&mut self, change: &mut impl FnMut(&mut Self, usize)) {
        self.rewrite_at(0, change);
    }

    fn rewrite_at(&mut self, depth: usize, change: &mut impl FnMut(&mut Self, usize)) {
        for (operand, pushed) in self.operands_mut() {
            operand.rewrite_at(depth + pushed, change);
        }
        change(self, depth);
    }
}

/// One list of each variant's operands, for shared and for mutable access. Each comes with the frames pushed around it.
macro_rules! operands {
    ($name:ident, $iter:ident $(, $mut:tt)?) => {
        impl Expr {
            fn $name(&$($mut)? self) -> Vec<(&$($mut)? Self, usize)> {
                use ExprKind::*;
                fn argument(read: &$($mut)? Read) -> Option<&$($mut)? Expr> {
                    match read {
                        Read::Value | Read::Events | Read::EventsAtEnd(..) | Read::Count | Read::KeyCount => None,
                        Read::Event(_, operand) | Read::Key(_, _, operand) | Read::EventsAt(operand) => Some(operand),
                    }
                }
                let (mut here, mut pushed): (Vec<&$($mut)? Self>, Vec<&$($mut)? Self>) = (Vec::new(), Vec::new());
                match &$($mut)? self.kind {
                    Constant(_) | Field { .. } | Row { .. } | Now | Inserting | Variable(_) | Context { .. } => {}
                    GroupKey(_) | RolledUp(_) | Preceding(_) | Bound(_) | Subquery { .. } | StoredRows(_) => {}
                    Member(operand, _) | Widen(operand) | Not(operand) => here.push(operand),
                    Arithmetic(_, left, right) | Compare(_, left, right) | Is(left, right) => {
                        here.extend([left, right].map(|operand| &$($mut)? **operand));
                    }
                    Between { value, low, high, .. } => here.extend([value, low, high].map(|operand| &$($mut)? **operand)),
                    In(value, items) => {
                        here.push(value);
                        here.extend(items);
                    }
                    And(parts) | Or(parts) | Coalesce(parts) | List(parts) | NewRow(_, parts) => here.extend(parts),
                    Case { arms, otherwise } => {
                        here.extend(arms.$iter().flat_map(|(condition, result)| [condition, result]));
                        here.push(otherwise);
                    }
                    Call { arguments, lambdas, .. } => {
                        here.extend(arguments);
                        pushed.extend(lambdas);
                    }
                    Within { row: rows, body } | Each { rows, body } => {
                        here.push(rows);
                        pushed.push(body);
                    }
                    Reduce { rows, aggregate, read } => {
                        here.push(rows);
                        here.extend(argument(read));
                        let super::Aggregate { arguments, filter, .. } = &$($mut)? **aggregate;
                        pushed.extend(arguments.$iter().chain(filter));
                    }
                    Aggregate { read, .. } => here.extend(argument(read)),
                    Neighbour { of, which, .. } => {
                        here.push(of);
                        if let super::Neighbour::Previous(distance) | super::Neighbour::FromTail(distance) = which {
                            here.push(distance);
                        }
                    }
                    TableRow { keys, .. } => here.extend(keys),
                    TableAggregate { keys, read, .. } => here.extend(keys.$iter().chain(argument(read))),
                }
                here.into_iter().map(|operand| (operand, 0)).chain(pushed.into_iter().map(|body| (body, 1))).collect()
            }
        }
    };
}

operands!(operands, iter);
operands!(operands_mut, iter_mut, mut);
