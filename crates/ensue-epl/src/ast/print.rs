//! Prints an expression afresh, as Esper does to name a column that has no alias.
//!
//! That is not always the same expression: `a - (b - c)` is printed `a-b-c`. Lambdas are left out, and a subquery is
//! printed as its first column. `{:#}` leaves less out, so that it can tell whether two expressions are the same.

use std::fmt::{Display, Formatter, Result};

use ensue_model::Value;
use ensue_model::builtin::java_text;
use ensue_model::plan::{Arithmetic, Comparison};

use super::{Call, Column, Expr, ExprKind, Name, Operator, Precedence, Select, Step, TypeName, lone_subquery};

/// Esper puts these in parentheses whenever they are an operand.
const AGGREGATES: &str = "avedev avg count countever first firstever last lastever leaving maxby maxbyever maxever \
    median minby minbyever minever nth rate sorted stddev sum window";

/// Other functions whose names are printed in lower case.
const KEYWORDS: &str = "coalesce current_timestamp exists grouping grouping_id istream max min prev prevcount \
    prevtail prevwindow prior typeof";

/// Prints each part in turn. Unlike `write!`, it passes the formatter's flags on.
macro_rules! put {
    ($f:ident: $($part:expr),+) => {{
        $(Display::fmt(&$part, $f)?;)+
        Ok(())
    }};
}

/// An expression where the operator around it has that precedence.
struct Operand<'a>(&'a Expr, Precedence);

struct Joined<I>(I, &'static str);

impl Expr {
    fn precedence(&self) -> Precedence {
        use ExprKind::*;
        match &self.kind {
            Or(_) => Precedence::Or,
            And(_) => Precedence::And,
            Not(_) => Precedence::Not,
            Concat(_) => Precedence::Concat,
            Negate(_) => Precedence::Product,
            Operators(_, rest) => rest.first().map_or(Precedence::Unary, |(operator, _)| operator.precedence()),
            Quantified { comparison, .. } => Operator::Compare(*comparison).precedence(),
            In { .. } | Between { .. } | Like { .. } | Regexp { .. } => Precedence::Relation,
            Case { .. } => Precedence::Lowest,
            _ if self.as_call().is_some_and(|call| call.name.is_among(AGGREGATES) || call.is_min_or_max_of(1)) => {
                Precedence::Lowest
            }
            _ => Precedence::Unary,
        }
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        use ExprKind::*;
        let level = self.precedence();
        let operand = |expr| Operand(expr, level);
        let not = |negated: &bool| if *negated { " not" } else { "" };
        match &self.kind {
            In { items, .. } | Quantified { items, .. }
                if let Some(select) = lone_subquery(items).filter(|_| !f.alternate()) =>
            {
                subquery(f, select)
            }
            Literal(Value::Text(text), _) => put!(f: '"', text.as_str(), '"'),
            Literal(value, _) => put!(f: java_text(value)),
            Parameter { position, name, .. } if f.alternate() => write!(f, "?{position}{name:?}"),
            Parameter { .. } => put!(f: '?'),
            Path(head, steps) => path(f, head.as_deref(), steps),
            Negate(value) => put!(f: "-1*", operand(value)),
            Not(value) => put!(f: "not ", operand(value)),
            And(parts) => Joined(parts.iter().map(operand), " and ").fmt(f),
            Or(parts) => Joined(parts.iter().map(operand), " or ").fmt(f),
            Concat(parts) => Joined(parts.iter().map(operand), "||").fmt(f),
            Operators(first, rest) => {
                operand(first).fmt(f)?;
                rest.iter().try_for_each(|(operator, right)| put!(f: operator, operand(right)))
            }
            Quantified { value, comparison, all, items } => {
                put!(f: operand(value), Operator::Compare(*comparison), if *all { "all(" } else { "any(" }, commas(items), ')')
            }
            In { value, items, negated } => put!(f: operand(value), not(negated), " in (", commas(items), ')'),
            Between { value, low, high, included: None | Some((true, true)), negated } => {
                put!(f: operand(value), not(negated), " between ", operand(low), " and ", operand(high))
            }
            Between { value, low, high, included: Some(included), negated } => {
                let (open, close) = (if included.0 { '[' } else { '(' }, if included.1 { ']' } else { ')' });
                put!(f: operand(value), not(&(*negated && f.alternate())), " in ", open, operand(low), ':', operand(high), close)
            }
            Like { value, pattern, escape, negated } => {
                put!(f: operand(value), not(negated), " like ", operand(pattern))?;
                escape.iter().try_for_each(|escape| put!(f: " escape ", escape))
            }
            Regexp { value, pattern, negated } => put!(f: operand(value), not(negated), " regexp ", operand(pattern)),
            Case { subject, arms, otherwise } => {
                f.write_str("case")?;
                subject.iter().try_for_each(|subject| put!(f: ' ', subject))?;
                arms.iter().try_for_each(|(when, then)| put!(f: " when ", when, " then ", then))?;
                otherwise.iter().try_for_each(|otherwise| put!(f: " else ", otherwise))?;
                f.write_str(" end")
            }
            Cast { value, ty, format: None } => put!(f: "cast(", value, ',', ty, ')'),
            Cast { value, ty, format: Some(format) } => put!(f: "cast(", value, ',', ty, ",dateformat:", format, ')'),
            InstanceOf(value, types) => put!(f: "instanceof(", value, ',', commas(types), ')'),
            Array(items) => put!(f: '{', commas(items), '}'),
            Struct(fields) => structure(f, fields),
            NewArray { ty, items: Some(items), .. } => put!(f: "new ", ty, ' ', items),
            NewArray { ty, sizes, .. } => put!(f: "new ", ty.name, '[', Joined(sizes.iter(), "]["), ']'),
            NewObject(class, arguments) => put!(f: "new ", class, '(', commas(arguments), ')'),
            Exists(select) if f.alternate() => f.write_str("exists").and_then(|()| subquery(f, select)),
            Subquery(select) | Exists(select) => subquery(f, select),
            Wildcard => put!(f: '*'),
            StreamWildcard(stream) => put!(f: stream, ".*"),
            Lambda(parameters, body) if f.alternate() => put!(f: '(', commas(parameters), ")=>", body),
            Lambda(..) => Ok(()),
            Named(name, values) if values.len() < 2 => put!(f: name, ':', commas(values)),
            Named(name, values) => put!(f: name, ":(", commas(values), ')'),
            Ordered { key, descending } => put!(f: key, if *descending { " desc" } else { "" }),
            Period(parts) => {
                let part = |(amount, unit): &(Self, _)| format!("{amount} {}", format!("{unit:?}s").to_lowercase());
                Joined(parts.iter().map(part), " ").fmt(f)
            }
            Range(low, high) => put!(f: low, ':', high),
            Frequency(step) => put!(f: "*/", step),
            Choices(choices) => put!(f: '[', commas(choices), ']'),
            LastOf(day) => put!(f: day, " last"),
            NearestWeekday(day) => put!(f: day, " weekday"),
        }
    }
}

fn structure(f: &mut Formatter<'_>, fields: &[(Name, Expr)]) -> Result {
    f.write_str("new{")?;
    for (at, (name, value)) in fields.iter().enumerate() {
        put!(f: if at == 0 { "" } else { "," }, name)?;
        if value.span != name.span {
            put!(f: '=', value)?;
        }
    }
    f.write_str("}")
}

fn subquery(f: &mut Formatter<'_>, select: &Select) -> Result {
    match &select.columns[..] {
        columns if f.alternate() => put!(f: "(select ", Joined(columns.iter().map(|column| &column.value), ","), ')'),
        [Column { alias: Some(alias), .. }, ..] => alias.fmt(f),
        [column, ..] if !matches!(column.value.kind, ExprKind::Wildcard | ExprKind::StreamWildcard(_)) => {
            column.value.fmt(f)
        }
        _ => f.write_str("subselect_1"),
    }
}

fn path(f: &mut Formatter<'_>, head: Option<&Expr>, steps: &[Step]) -> Result {
    head.iter().try_for_each(|head| head.fmt(f))?;
    for (at, step) in steps.iter().enumerate() {
        let is_first = at == 0 && head.is_none();
        let dot = if is_first { "" } else { "." };
        match step {
            Step::Property(name) if is_first && name.is("current_timestamp") => f.write_str("current_timestamp()"),
            Step::Property(name) => put!(f: dot, name),
            Step::Call(Call { name, arguments, .. }) if is_first && name.is_among("prev prevtail leaving") => {
                put!(f: name.text.to_lowercase(), '(')?;
                match &arguments[..] {
                    [] => put!(f: "*)"),
                    [value] if !name.is("leaving") => put!(f: u8::from(name.is("prev")), ',', value, ')'),
                    [value, distance @ Expr { kind: ExprKind::Literal(..), .. }] => put!(f: distance, ',', value, ')'),
                    _ => put!(f: commas(arguments), ')'),
                }
            }
            Step::Call(call) if is_first && call.name.is_among("fmin fmax") && !f.alternate() => {
                put!(f: call.name.text[1..].to_lowercase(), '(', commas(&call.arguments), ')')
            }
            Step::Call(call) if is_first && (call.name.is_among(AGGREGATES) || call.name.is_among(KEYWORDS)) => {
                put!(f: call.name.text.to_lowercase(), if call.distinct { "(distinct " } else { "(" }, commas(&call.arguments), ')')
            }
            Step::Call(Call { name, arguments, .. }) => match &arguments[..] {
                // The key of a mapped property keeps its single quotes.
                [key]
                    if let Some(key) =
                        key.as_text().filter(|_| is_first || matches!(steps.get(at + 1), Some(Step::Dynamic))) =>
                {
                    put!(f: dot, name, "('", key, "')")
                }
                [Expr { kind: ExprKind::Lambda(..), .. }, ..] if !f.alternate() => put!(f: dot, name, "()"),
                _ => put!(f: dot, name, '(', commas(arguments), ')'),
            },
            Step::Index(keys, _) => put!(f: '[', commas(keys), ']'),
            Step::Dynamic => put!(f: '?'),
        }?;
    }
    Ok(())
}

fn commas<T>(items: &[T]) -> Joined<std::slice::Iter<'_, T>> {
    Joined(items.iter(), ",")
}

impl<I: Iterator<Item: Display> + Clone> Display for Joined<I> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        self.0.clone().enumerate().try_for_each(|(at, item)| put!(f: if at == 0 { "" } else { self.1 }, item))
    }
}

impl Display for Operand<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let needs_parentheses = self.0.precedence() < self.1 || (f.alternate() && self.0.precedence() == self.1);
        if needs_parentheses { put!(f: '(', self.0, ')') } else { self.0.fmt(f) }
    }
}

impl Display for Name {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(&self.text)
    }
}

impl Display for TypeName {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        self.name.fmt(f)?;
        if !self.parameters.is_empty() {
            put!(f: '<', commas(&self.parameters), '>')?;
        }
        f.write_str(&if self.primitive { "[primitive]" } else { "[]" }.repeat(self.dimensions))
    }
}

impl Display for Operator {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(match self {
            Self::Arithmetic(Arithmetic::Add) => "+",
            Self::Arithmetic(Arithmetic::Subtract) => "-",
            Self::Arithmetic(Arithmetic::Multiply) => "*",
            Self::Arithmetic(Arithmetic::Divide) => "/",
            Self::Arithmetic(Arithmetic::Remainder) => "%",
            Self::Compare(Comparison::Equal) => "=",
            Self::Compare(Comparison::NotEqual) => "!=",
            Self::Compare(Comparison::Less) => "<",
            Self::Compare(Comparison::LessOrEqual) => "<=",
            Self::Compare(Comparison::Greater) => ">",
            Self::Compare(Comparison::GreaterOrEqual) => ">=",
            Self::Is => " is ",
            Self::IsNot => " is not ",
            Self::BitAnd => "&",
            Self::BitOr => "|",
            Self::BitXor => "^",
        })
    }
}
