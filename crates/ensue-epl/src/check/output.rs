//! The `output` clause.

use ensue_model::Type;
use ensue_model::plan::{After, Expr, OutputRate, OutputTrigger, When};

use super::Checker;
use super::errors::{Checked, invalid};
use super::scope::Scope;
use crate::ast::{self, Every};

const COUNTERS: [(&str, Type); 5] = [
    ("count_insert", Type::Int),
    ("count_remove", Type::Int),
    ("count_insert_total", Type::Int),
    ("count_remove_total", Type::Int),
    ("last_output_timestamp", Type::Long),
];

impl Checker<'_> {
    pub(super) fn output(&mut self, output: &ast::Output) -> Checked<OutputRate> {
        let scope = &Scope::empty("`output`");
        let after = match &output.after {
            Some(Every::Events(count)) => {
                let events = i64::try_from(self.constant_count(count, "`output after`")?);
                Some(After::Events(events.map_err(|_| invalid(count.span, "this number is too large"))?))
            }
            Some(Every::Period(period)) => Some(After::Period(self.period(period, scope)?)),
            None => None,
        };
        let trigger = match &output.trigger {
            Some(ast::OutputTrigger::Every(Every::Events(count))) => {
                Some(OutputTrigger::Events(self.size(count, scope)?))
            }
            Some(ast::OutputTrigger::Every(Every::Period(period))) => {
                Some(OutputTrigger::Period(self.positive_period(period, scope)?))
            }
            Some(ast::OutputTrigger::At(crontab)) => {
                Some(OutputTrigger::Schedule(self.short_crontab(crontab, &scope.without_tables())?))
            }
            Some(ast::OutputTrigger::When(when)) => Some(OutputTrigger::When(self.when(when)?)),
            None => None,
        };
        let at_termination = output.at_termination.as_ref().map(|when| self.when(when)).transpose()?;
        let incremental = self.statement.settings.hint("disable_outputlimit_opt").is_none();
        Ok(OutputRate { after, mode: output.mode, trigger, at_termination, incremental })
    }

    fn when(&mut self, when: &ast::When) -> Checked<When> {
        let scope = &Scope::empty("`output when`").with_slots(COUNTERS);
        let condition = self
            .condition(when.condition.as_ref(), &scope.without_tables())?
            .unwrap_or(Expr::constant(true, Type::Bool));
        Ok(When { condition, then: self.assignments(&when.then, None, scope)? })
    }
}
