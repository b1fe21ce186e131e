//! Prints an expression afresh, as Esper does to name a column that has no alias.
//!
//! That is not always the same expression: `a - (b - c)` is printed `a-b-c`.

use std::fmt::{Display, Formatter, Result};

use ensue_model::builtin::java_text;
use ensue_model::plan::{Arithmetic, Comparison};
use ensue_model::{Type, Value};

use super::{Call, Expr, ExprKind, Operator, Precedence, Select, Step, TypeName};

/// Esper puts these in parentheses whenever they are an operand.
const AGGREGATES: &[&str] = &[
    "avedev",
    "avg",
    "count",
    "countever",
    "first",
    "firstever",
    "last",
    "lastever",
    "leaving",
    "maxby",
    "maxbyever",
    "maxever",
    "median",
    "minby",
    "minbyever",
    "minever",
    "nth",
    "rate",
    "sorted",
    "stddev",
    "sum",
    "window",
];

/// Other functions whose names are printed in lower case.
const KEYWORDS: &[&str] = &[
    "coalesce",
    "current_timestamp",
    "exists",
    "grouping",
    "grouping_id",
    "istream",
    "max",
    "min",
    "prev",
    "prevcount",
    "prevtail",
    "prevwindow",
    "prior",
    "typeof",
];

/// An expression where the operator around it has that precedence.
struct Operand<'a>(&'a Expr, Precedence);

struct Joined<I>(I, &'static str);

impl Expr {
    fn precedence(&self) -> Precedence {
        match &self.kind {
            ExprKind::Or(_) => Precedence::Or,
            ExprKind::And(_) => Precedence::And,
            ExprKind::Not(_) => Precedence::Not,
            ExprKind::Concat(_) => Precedence::Concat,
            ExprKind::Negate(_) => Precedence::Product,
            ExprKind::Operators(_, rest) => {
                rest.first().map_or(Precedence::Unary, |(operator, _)| operator.precedence())
            }
            ExprKind::Quantified { comparison, .. } => Operator::Compare(*comparison).precedence(),
            ExprKind::In { .. } | ExprKind::Between { .. } | ExprKind::Like { .. } | ExprKind::Regexp { .. } => {
                Precedence::Relation
            }
            ExprKind::Case { .. } => Precedence::Lowest,
            _ if self.as_call().is_some_and(is_aggregate) => Precedence::Lowest,
            _ => Precedence::Unary,
        }
    }
}

fn is_aggregate(call: &Call) -> bool {
    let positional = call.arguments.iter().filter(|argument| !matches!(argument.kind, ExprKind::Named(..))).count();
    AGGREGATES.iter().any(|name| call.name.is(name))
        || ((call.name.is("min") || call.name.is("max")) && positional == 1)
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        let level = self.precedence();
        let operand = |expr| Operand(expr, level);
        let not = |negated: &bool| if *negated { "not " } else { "" };
        match &self.kind {
            ExprKind::In { items, .. } | ExprKind::Quantified { items, .. }
                if let Some(select) = super::lone_subquery(items) =>
            {
                subquery(f, select)
            }
            ExprKind::Literal(Value::Text(text), _) => write!(f, "\"{}\"", text.as_str()),
            ExprKind::Literal(value, Type::Float) => write!(f, "{}f", java_text(value)),
            ExprKind::Literal(value, _) => f.write_str(&java_text(value)),
            ExprKind::Parameter { .. } => f.write_str("?"),
            ExprKind::Path(head, steps) => path(f, head.as_deref(), steps),
            ExprKind::Negate(value) => write!(f, "-1*{}", operand(value)),
            ExprKind::Not(value) => write!(f, "not {}", operand(value)),
            ExprKind::And(parts) => Joined(parts.iter().map(operand), " and ").fmt(f),
            ExprKind::Or(parts) => Joined(parts.iter().map(operand), " or ").fmt(f),
            ExprKind::Concat(parts) => Joined(parts.iter().map(operand), "||").fmt(f),
            ExprKind::Operators(first, rest) => {
                operand(first).fmt(f)?;
                rest.iter().try_for_each(|(operator, right)| write!(f, "{operator}{}", operand(right)))
            }
            ExprKind::Quantified { value, comparison, all, items } => {
                let (operator, quantifier) = (Operator::Compare(*comparison), if *all { "all" } else { "any" });
                write!(f, "{}{operator}{quantifier}({})", operand(value), commas(items))
            }
            ExprKind::In { value, items, negated } => {
                write!(f, "{} {}in ({})", operand(value), not(negated), commas(items))
            }
            ExprKind::Between { value, low, high, included: None | Some((true, true)), negated } => {
                write!(f, "{} {}between {} and {}", operand(value), not(negated), operand(low), operand(high))
            }
            ExprKind::Between { value, low, high, included: Some(included), negated } => {
                let (open, close) = (if included.0 { '[' } else { '(' }, if included.1 { ']' } else { ')' });
                write!(f, "{} {}in {open}{}:{}{close}", operand(value), not(negated), operand(low), operand(high))
            }
            ExprKind::Like { value, pattern, escape, negated } => {
                write!(f, "{} {}like {}", operand(value), not(negated), operand(pattern))?;
                escape.iter().try_for_each(|escape| write!(f, " escape {escape}"))
            }
            ExprKind::Regexp { value, pattern, negated } => {
                write!(f, "{} {}regexp {}", operand(value), not(negated), operand(pattern))
            }
            ExprKind::Case { subject, arms, otherwise } => {
                f.write_str("case")?;
                subject.iter().try_for_each(|subject| write!(f, " {subject}"))?;
                arms.iter().try_for_each(|(when, then)| write!(f, " when {when} then {then}"))?;
                otherwise.iter().try_for_each(|otherwise| write!(f, " else {otherwise}"))?;
                f.write_str(" end")
            }
            ExprKind::Cast { value, ty, format: None } => write!(f, "cast({value},{ty})"),
            ExprKind::Cast { value, ty, format: Some(format) } => write!(f, "cast({value},{ty},dateformat:{format})"),
            ExprKind::InstanceOf(value, types) => write!(f, "instanceof({value},{})", commas(types)),
            ExprKind::Array(items) => write!(f, "{{{}}}", commas(items)),
            ExprKind::Struct(fields) => {
                let field = |(name, value): &(super::Name, Expr)| match value.to_string() {
                    value if value == name.text => value,
                    value => format!("{}={value}", name.text),
                };
                write!(f, "new{{{}}}", Joined(fields.iter().map(field), ","))
            }
            ExprKind::NewArray { ty, items: Some(items), .. } => write!(f, "new {ty} {items}"),
            ExprKind::NewArray { ty, sizes, .. } => write!(f, "new {}[{}]", ty.name.text, Joined(sizes.iter(), "][")),
            ExprKind::NewObject(class, arguments) => write!(f, "new {}({})", class.text, commas(arguments)),
            ExprKind::Subquery(select) | ExprKind::Exists(select) => subquery(f, select),
            ExprKind::Wildcard => f.write_str("*"),
            ExprKind::StreamWildcard(stream) => write!(f, "{}.*", stream.text),
            ExprKind::Lambda(parameters, body) => {
                write!(f, "({})=>{body}", Joined(parameters.iter().map(|parameter| &parameter.text), ","))
            }
            ExprKind::Named(name, values) if values.len() == 1 => write!(f, "{}:{}", name.text, values[0]),
            ExprKind::Named(name, values) => write!(f, "{}:({})", name.text, commas(values)),
            ExprKind::Ordered { key, descending } => write!(f, "{key}{}", if *descending { " desc" } else { "" }),
            ExprKind::Period(parts) => Joined(
                parts.iter().map(|(amount, unit)| format!("{amount} {}", format!("{unit:?}s").to_lowercase())),
                " ",
            )
            .fmt(f),
            ExprKind::Range(low, high) => write!(f, "{low}:{high}"),
            ExprKind::Frequency(step) => write!(f, "*/{step}"),
            ExprKind::Choices(choices) => write!(f, "[{}]", commas(choices)),
            ExprKind::LastOf(day) => write!(f, "{day} last"),
            ExprKind::NearestWeekday(day) => write!(f, "{day} weekday"),
        }
    }
}

fn subquery(f: &mut Formatter<'_>, select: &Select) -> Result {
    match &select.columns[..] {
        [column, ..] if !matches!(column.value.kind, ExprKind::Wildcard) => column.value.fmt(f),
        _ => f.write_str("subselect_1"),
    }
}

fn path(f: &mut Formatter<'_>, head: Option<&Expr>, steps: &[Step]) -> Result {
    head.iter().try_for_each(|head| Operand(head, Precedence::Unary).fmt(f))?;
    for (at, step) in steps.iter().enumerate() {
        let is_first = at == 0 && head.is_none();
        let dot = if is_first { "" } else { "." };
        match step {
            Step::Property(name) if is_first && name.is("current_timestamp") => f.write_str("current_timestamp()")?,
            Step::Property(name) => write!(f, "{dot}{}", name.text)?,
            Step::Call(call) if is_first && call.name.is("prev") && call.arguments.len() == 1 => {
                write!(f, "prev(1,{})", call.arguments[0])?
            }
            Step::Call(call) if is_first && AGGREGATES.iter().chain(KEYWORDS).any(|name| call.name.is(name)) => {
                let distinct = if call.distinct { "distinct " } else { "" };
                write!(f, "{}({distinct}{})", call.name.text.to_lowercase(), commas(&call.arguments))?;
            }
            // A lone string is taken for the key of a mapped property, which keeps its single quotes.
            Step::Call(Call { name, arguments, .. }) => match &arguments[..] {
                [key] if let Some(key) = key.as_text() => write!(f, "{dot}{}('{key}')", name.text)?,
                _ => write!(f, "{dot}{}({})", name.text, commas(arguments))?,
            },
            Step::Index(keys, _) => write!(f, "[{}]", commas(keys))?,
            Step::Dynamic => f.write_str("?")?,
        }
    }
    Ok(())
}

fn commas<T>(items: &[T]) -> Joined<std::slice::Iter<'_, T>> {
    Joined(items.iter(), ",")
}

impl<I: Iterator<Item: Display> + Clone> Display for Joined<I> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        self.0.clone().enumerate().try_for_each(|(at, item)| write!(f, "{}{item}", if at == 0 { "" } else { self.1 }))
    }
}

impl Display for Operand<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        if self.0.precedence() < self.1 { write!(f, "({})", self.0) } else { self.0.fmt(f) }
    }
}

impl Display for TypeName {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        f.write_str(&self.name.text)?;
        if !self.parameters.is_empty() {
            write!(f, "<{}>", commas(&self.parameters))?;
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
