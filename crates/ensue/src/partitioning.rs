//! Proves that rules give the same rows when their input is split between several engines, or says what prevents it.
//!
//! Every stream, named window and table is given a [`Placement`]. [`judge`] tells whether one statement is right under
//! such a choice, and [`search`] looks for a choice under which all are.

mod actions;
mod contexts;
mod judge;
mod keys;
mod search;
mod selects;
mod sources;

use std::collections::{HashMap, HashSet};

use ensue_model::{Diagnostic, Schema, Value};

use self::judge::Rules;
use crate::{Diagnostics, Engine, Error, StatementId};

/// Which shards get the events of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// Any one.
    Anywhere,
    /// The one for the [`key_hash`] of the field with this name.
    ByKey(&'static str),
    Everywhere,
}

/// A way to split the input. Every shard must have the same rules, and see the clock.
#[derive(Clone, Debug)]
pub struct Partitioning {
    placements: HashMap<Schema, Placement>,
    repeated: HashSet<StatementId>,
    /// The types that rules read and do not make, by name.
    inputs: Vec<Schema>,
}

impl Partitioning {
    pub fn placement(&self, event_type: Schema) -> Placement {
        self.placements.get(&event_type).copied().unwrap_or(Placement::Anywhere)
    }

    /// The event types that rules read and do not make, in order of name.
    pub fn inputs(&self) -> impl Iterator<Item = (Schema, Placement)> {
        self.inputs.iter().map(|&schema| (schema, self.placement(schema)))
    }

    /// Whether every shard gives all of the statement's rows, so that only one shard's count.
    pub fn is_repeated(&self, statement: StatementId) -> bool {
        self.repeated.contains(&statement)
    }
}

impl Engine {
    /// How the deployed rules can be split. If they cannot, the error shows the statement that prevents it, and why.
    ///
    /// ```
    /// let mut engine = ensue::Engine::new();
    /// engine.deploy("bank", "create schema Deposit(account string, amount int);
    ///                        select sum(amount) from Deposit#time(1 hour) group by account")?;
    /// let deposit = engine.event_type("Deposit")?.schema();
    /// assert_eq!(engine.partitioning()?.placement(deposit), ensue::Placement::ByKey("account"));
    /// # Ok::<(), ensue::Error>(())
    /// ```
    pub fn partitioning(&self) -> Result<Partitioning, Error> {
        let plans =
            || self.modules.iter().flat_map(|it| it.compiled.plan().statements.iter().map(move |plan| (it, plan)));
        let declared = self.modules.iter().flat_map(|module| module.compiled.schemas());
        let rules = Rules::new(plans().map(|(module, plan)| (module.compiled.plan(), plan)), declared);
        let solution = search::solve(&rules).map_err(|conflict| {
            let (module, plan) = plans().nth(conflict.statement).expect("the conflict is in one of the statements");
            let found =
                Diagnostic::error("unsplittable", plan.span, format!("the rules cannot be split: {}", conflict.why));
            Error::Rules(Diagnostics::new(&module.name, &module.text, vec![found]))
        })?;
        let verdicts = self.statements().zip(&solution.verdicts);
        let repeated = verdicts.filter(|(_, verdict)| verdict.is_repeated).map(|(statement, _)| statement.id).collect();
        let mut inputs = Vec::from_iter(solution.inputs(&rules));
        inputs.sort_by_key(|schema| &schema.definition().name);
        Ok(Partitioning { placements: solution.placements, repeated, inputs })
    }
}

/// The same for equal keys, on every machine and in every release.
#[inline]
pub fn key_hash(key: &Value) -> u32 {
    const FNV_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
    const FNV_PRIME: u64 = 0x100_0000_01b3;
    const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;
    let bits = match key {
        Value::Text(text) => {
            text.bytes().fold(FNV_BASIS, |bits, byte| (bits ^ u64::from(byte)).wrapping_mul(FNV_PRIME))
        }
        Value::Int(number) => number.cast_unsigned(),
        Value::Bool(flag) => u64::from(*flag),
        _ => 0,
    };
    ((bits ^ (bits >> 32)).wrapping_mul(GOLDEN_RATIO) >> 32) as u32
}
