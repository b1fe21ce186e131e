//! Event expressions and templates.

use ensue_model::plan::Comparison;
use ensue_model::plan::monitor::Phase;

use super::expr::COMPARISONS;
use super::{Parsed, Parser, advised, syntax};
use crate::ast::{Coassignment, Connective, EventExpression, Qualifier, Template, Test, TimeSpec};
use crate::lexer::Kind;

/// Loosest first.
const CONNECTIVES: &[(&str, Connective)] =
    &[("->", Connective::FollowedBy), ("or", Connective::Or), ("xor", Connective::Xor), ("and", Connective::And)];

impl Parser<'_> {
    pub(super) fn event_expression(&mut self) -> Parsed<EventExpression> {
        self.joined(CONNECTIVES)
    }

    fn joined(&mut self, connectives: &[(&str, Connective)]) -> Parsed<EventExpression> {
        let [(keyword, connective), tighter @ ..] = connectives else { return self.nested(Self::event_operand) };
        let mut operands = self.separated(keyword, |parser| parser.joined(tighter))?;
        Ok(if operands.len() == 1 { operands.remove(0) } else { EventExpression::Joined(*connective, operands) })
    }

    fn event_operand(&mut self) -> Parsed<EventExpression> {
        let start = self.span();
        if self.eat("all") {
            return Ok(EventExpression::All(Box::new(self.nested(Self::event_operand)?), self.since(start)));
        }
        if self.eat("not") {
            return Ok(EventExpression::Not(Box::new(self.nested(Self::event_operand)?)));
        }
        let operand = match self.at("(") {
            true => self.within("(", ")", Self::event_expression)?,
            false => self.template_or_timer()?,
        };
        Ok(match self.after("within", |parser| parser.within("(", ")", Self::expr))? {
            Some(seconds) => EventExpression::Within(Box::new(operand), seconds),
            None => operand,
        })
    }

    fn template_or_timer(&mut self) -> Parsed<EventExpression> {
        let start = self.span();
        if self.eat("wait") {
            return Ok(EventExpression::Wait(self.within("(", ")", Self::expr)?));
        }
        if !self.eat("at") {
            return Ok(EventExpression::Template(Box::new(self.operand_template()?), self.coassignment()?));
        }
        let operands = self.list("(", ")", Self::calendar_operand)?;
        if !matches!(operands.len(), 5 | 6) {
            let help = "they are the minute, hour, day, month, weekday and, if wanted, second";
            return Err(advised(self.since(start), "`at` takes five or six operands", help));
        }
        Ok(EventExpression::At(operands))
    }

    fn calendar_operand(&mut self) -> Parsed<Vec<TimeSpec>> {
        if !self.sees(1, "/") && self.eat("*") {
            Ok(Vec::new())
        } else if self.at("[") {
            self.within("[", "]", |parser| parser.separated(",", Self::time_spec))
        } else {
            Ok(vec![self.time_spec()?])
        }
    }

    fn time_spec(&mut self) -> Parsed<TimeSpec> {
        if self.eat("*") {
            self.expect("/")?;
            return self.expr().map(TimeSpec::Step);
        }
        Ok(match (self.expr()?, self.after(":", Self::expr)?) {
            (first, Some(last)) => TimeSpec::Range(first, last),
            (only, None) => TimeSpec::One(only),
        })
    }

    pub(super) fn coassignment(&mut self) -> Parsed<Option<Coassignment>> {
        let declares = self.choose(&[("as", true), (":", false)]);
        declares.map(|declares| Ok(Coassignment { name: self.name()?, declares })).transpose()
    }

    pub(super) fn template(&mut self) -> Parsed<Template> {
        let start = self.span();
        let phase = self.choose(&[("unmatched", Phase::Unmatched), ("completed", Phase::Completed)]);
        if !self.sees_name(0) && !self.at(".") && !self.at_type_keyword() {
            return Err(self.expected("an event type"));
        }
        let ty = self.type_name()?;
        if !self.at("(") {
            return Err(Box::new(self.expected("`(`").with_help("to match every event of the type, write `()`")));
        }
        let qualifiers = self.list("(", ")", Self::qualifier)?;
        Ok(Template {
            phase: phase.unwrap_or(Phase::Ordinary),
            ty,
            qualifiers,
            exclusive: false,
            span: self.since(start),
        })
    }

    /// A template in an event expression, where it may have a policy.
    fn operand_template(&mut self) -> Parsed<Template> {
        let template = self.template()?;
        let exclusive = self.after("@", |parser| parser.expect("exclusive"))?.is_some();
        Ok(Template { exclusive, ..template })
    }

    fn qualifier(&mut self) -> Parsed<Qualifier> {
        let start = self.span();
        let is_named = self.sees(1, "in") || COMPARISONS.iter().any(|(text, _)| self.sees(1, text));
        let field = if is_named && self.peek(0).kind == Kind::Word { Some(self.word()?) } else { None };
        let test = if field.is_some() && self.eat("in") { self.range()? } else { self.test()? };
        Ok(Qualifier { field, test, span: self.since(start) })
    }

    fn test(&mut self) -> Parsed<Test> {
        if self.at_range() {
            return self.range();
        }
        match self.choose(COMPARISONS).unwrap_or(Comparison::Equal) {
            Comparison::NotEqual => {
                let help = "test it with `if` in the listener's body, or join `<` and `>` templates with `or`";
                Err(advised(self.previous(), "a template cannot test with `!=`", help))
            }
            Comparison::Equal if self.eat("*") => Ok(Test::Anything),
            comparison => Ok(Test::Compare(comparison, self.expr()?)),
        }
    }

    /// Whether a bracket opens here with a colon directly inside it.
    fn at_range(&self) -> bool {
        let mut depth = 0_isize;
        for token in &self.tokens[self.position..] {
            match token.text {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                ":" if depth == 1 => return !self.at("{"),
                _ => {}
            }
            if depth <= 0 || token.text == ";" {
                break;
            }
        }
        false
    }

    fn range(&mut self) -> Parsed<Test> {
        let has_low = self.choose(&[("[", true), ("(", false)]);
        let has_low = has_low.ok_or_else(|| syntax(self.span(), "expected a range, such as `[1 : 5]` or `(0 : 9]`"))?;
        let low = self.expr()?;
        self.expect(":")?;
        let high = self.expr()?;
        let has_high = self.choose(&[("]", true), (")", false)]).ok_or_else(|| self.expected("`]` or `)`"))?;
        Ok(Test::Range([(low, has_low), (high, has_high)]))
    }
}
