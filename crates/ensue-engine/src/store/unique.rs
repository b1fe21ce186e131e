//! Primary keys and unique indexes. Edits are checked as a whole before any is made, so a refusal changes nothing.

use ensue_model::Row;
use ensue_model::plan::Window;
use foldhash::HashSet;

use super::{Edit, Holder, Kind, Part, Store};
use crate::collections::Keyed;
use crate::expr::{Compiled, Compiler, KeyBuffer, KeyCode, Scope};

/// The keys by which a window keeps one row of several. A row that will replace its twin does not clash with it.
pub(super) fn replacing_keys(window: &Window, compiler: &mut Compiler) -> Compiled<Vec<KeyCode>> {
    Ok(match window {
        Window::Unique(keys) | Window::FirstUnique(keys) | Window::Rank { unique: keys, .. } => {
            vec![compiler.keys(keys)?]
        }
        Window::Length(size) if size.as_constant() == Some(&1.into()) => vec![KeyCode::default()],
        Window::Intersection(parts) => parts
            .iter()
            .map(|part| replacing_keys(part, compiler))
            .collect::<Compiled<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect(),
        _ => Vec::new(),
    })
}

impl Store {
    /// Whether every row will have keys of its own after the edits. If not, that is a fault.
    pub(super) fn admits(&self, part: &Part, edits: &[Edit], scope: &Scope) -> bool {
        let table = if let (Kind::Table(code), Holder::Table(state)) = (&self.kind, &part.holder) {
            Some((code, state))
        } else {
            None
        };
        let stored =
            |row: &Row| table.and_then(|(code, state)| state.stored(&code.key_of(row))).unwrap_or(row).identity();
        let leaving: HashSet<_> = edits.iter().flat_map(|edit| &edit.old).map(stored).collect();
        let replaces = |new: &Row, twin: &Row| {
            self.replacing.iter().any(|keys| keys.owned(&scope.on(new)) == keys.owned(&scope.on(twin)))
        };
        let clashes = |key_and_twin: &dyn Fn(&Row) -> (KeyBuffer, Option<Row>)| {
            let mut taken = Keyed::default();
            edits.iter().flat_map(|edit| &edit.new).any(|new| {
                let (key, twin) = key_and_twin(new);
                let is_repeat = edits.len() > 1 && std::mem::replace(taken.entry(&key, || false), true);
                is_repeat || twin.is_some_and(|twin| !leaving.contains(&twin.identity()) && !replaces(new, &twin))
            })
        };
        let name = &self.schema.name;
        if table
            .is_some_and(|(code, state)| clashes(&|row| (code.key_of(row), state.stored(&code.key_of(row)).cloned())))
        {
            return scope
                .world
                .faults
                .raise(format!("the table `{name}` already has a row with this primary key"))
                .unwrap_or(false);
        }
        if self.unique.iter().any(|(_, index)| clashes(&|row| part.rows.twin_of(row, index, scope))) {
            return scope
                .world
                .faults
                .raise(format!("a unique index of `{name}` already has a row with these keys"))
                .unwrap_or(false);
        }
        true
    }
}
