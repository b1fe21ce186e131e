//! What stands only in lists of arguments: lambdas, named parameters, wildcards, periods and crontab fields.

use ensue_model::builtin::TimeUnit;

use super::{Parsed, Parser, syntax};
use crate::ast::{Expr, ExprKind, Name};
use crate::lexer::Kind;

const UNITS: &[(&[&str], TimeUnit)] = &[
    (&["year", "years"], TimeUnit::Year),
    (&["month", "months"], TimeUnit::Month),
    (&["week", "weeks"], TimeUnit::Week),
    (&["day", "days"], TimeUnit::Day),
    (&["hour", "hours"], TimeUnit::Hour),
    (&["min", "minute", "minutes"], TimeUnit::Minute),
    (&["sec", "second", "seconds"], TimeUnit::Second),
    (&["msec", "millisecond", "milliseconds"], TimeUnit::Millisecond),
    (&["usec", "microsecond", "microseconds"], TimeUnit::Microsecond),
];

impl Parser<'_> {
    pub(super) fn arguments(&mut self) -> Parsed<Vec<Expr>> {
        self.list("(", ")", Self::argument)
    }

    /// An argument of a function, window, observer or crontab.
    pub(super) fn argument(&mut self) -> Parsed<Expr> {
        let start = self.span();
        let kind = if let Some(parameters) = self.lambda_parameters()? {
            ExprKind::Lambda(parameters, Box::new(self.expr()?))
        } else if self.sees_name(0) && self.sees(1, ":") {
            let name = self.name()?;
            self.advance();
            ExprKind::Named(name, self.named_values()?)
        } else if self.at("[") {
            ExprKind::Choices(self.within("[", "]", |parser| parser.separated(",", Self::positional_argument))?)
        } else {
            return self.positional_argument();
        };
        Ok(self.node(start, kind))
    }

    fn named_values(&mut self) -> Parsed<Vec<Expr>> {
        if self.at_tuple() { self.list("(", ")", Self::expr) } else { Ok(vec![self.positional_argument()?]) }
    }

    /// Whether the parentheses that come next are empty or hold a comma of their own.
    pub(super) fn at_tuple(&self) -> bool {
        if !self.at("(") || self.at_subquery() {
            return false;
        }
        let mut depth = 0;
        for token in &self.tokens[self.position..] {
            match token.text {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" if depth > 1 => depth -= 1,
                "," if depth == 1 => return true,
                ")" | "]" | "}" | ";" => break,
                _ => {}
            }
        }
        self.sees(1, ")")
    }

    fn positional_argument(&mut self) -> Parsed<Expr> {
        let start = self.span();
        if self.eat_all(&["*", "/"]) {
            let kind = ExprKind::Frequency(Box::new(self.expr()?));
            return Ok(self.node(start, kind));
        }
        let value = self.expr_or_wildcard()?;
        let kind = if let Some(descending) = self.choose(&[("desc", true), ("asc", false)]) {
            ExprKind::Ordered { key: Box::new(value), descending }
        } else if self.eat(":") {
            ExprKind::Range(Box::new(value), Box::new(self.expr()?))
        } else if self.eat("last") {
            ExprKind::LastOf(Box::new(value))
        } else if self.eat("weekday") {
            ExprKind::NearestWeekday(Box::new(value))
        } else {
            return self.period_from(value);
        };
        Ok(self.node(start, kind))
    }

    pub(super) fn expr_or_wildcard(&mut self) -> Parsed<Expr> {
        let start = self.span();
        let kind = if self.eat("*") {
            ExprKind::Wildcard
        } else if self.sees_name(0) && self.sees(1, ".") && self.sees(2, "*") {
            let name = self.name()?;
            self.position += 2;
            ExprKind::StreamWildcard(name)
        } else {
            return self.expr();
        };
        Ok(self.node(start, kind))
    }

    /// `x =>` or `(x, y) =>`, if one comes next.
    pub(super) fn lambda_parameters(&mut self) -> Parsed<Option<Vec<Name>>> {
        let mut length = 1;
        if self.at("(") {
            while self.sees_name(length) || self.sees(length, ",") {
                length += 1;
            }
            length += 1;
        }
        if !self.sees(length, "=>") && !self.sees(length, "->") {
            return Ok(None);
        }
        let parameters = if self.at("(") { self.list("(", ")", Self::name)? } else { vec![self.name()?] };
        self.advance();
        Ok(Some(parameters))
    }

    pub(super) fn sees_unit(&self, ahead: usize) -> bool {
        UNITS.iter().any(|(words, _)| words.iter().any(|word| self.sees(ahead, word)))
    }

    fn unit(&mut self) -> Option<TimeUnit> {
        let &(_, unit) = UNITS.iter().find(|(words, _)| self.at_any(words))?;
        self.advance();
        Some(unit)
    }

    pub(super) fn period(&mut self) -> Parsed<Expr> {
        let amount = self.path()?;
        let period = self.period_from(amount)?;
        if matches!(period.kind, ExprKind::Period(_)) { Ok(period) } else { Err(self.expected("a unit of time")) }
    }

    /// The period that starts with this amount, or if no unit follows the amount itself.
    pub(super) fn period_from(&mut self, amount: Expr) -> Parsed<Expr> {
        let start = amount.span;
        let Some(mut unit) = self.unit() else { return Ok(amount) };
        let mut parts = vec![(amount, unit)];
        while self.peek(0).kind == Kind::Number || self.at("?") || self.sees_name(0) {
            let before = (self.position, self.parameters);
            let Some((amount, next)) = self.path().ok().and_then(|amount| Some((amount, self.unit()?))) else {
                (self.position, self.parameters) = before;
                break;
            };
            if next <= unit {
                return Err(syntax(
                    self.since(amount.span),
                    "the units of a period go from longest to shortest, each once",
                ));
            }
            unit = next;
            parts.push((amount, unit));
        }
        Ok(self.node(start, ExprKind::Period(parts)))
    }
}
