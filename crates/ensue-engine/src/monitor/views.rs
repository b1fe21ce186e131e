//! How monitors read and write [views](crate::view).

use ensue_model::monitor::library::Views;
use ensue_model::view::Op;
use ensue_model::{Row, Schema, Value};

use super::Machine;
use crate::expr::Scope;

impl Views for Machine<'_> {
    fn len(&self, view: Schema) -> usize {
        self.services.views.store_of(view).map_or(0, |store| self.services.views.len_of(store))
    }

    fn rows(&self, view: Schema) -> Vec<Row> {
        let rows = |store: usize| self.world.stores[store].rows(&Scope::new(self.world, 0));
        self.services.views.store_of(view).map(rows).unwrap_or_default()
    }

    fn row(&self, view: Schema, key: &[Value]) -> Option<Row> {
        self.world.stores[self.services.views.store_of(view)?].row_with_key(key).cloned()
    }

    fn write(&mut self, op: Op, mut row: Row) -> Result<(), String> {
        if self.world.tracks_causes {
            self.sign(&mut row);
        }
        self.services
            .write_block([(op, &row)], Some(self.current.monitor), None, self.world)
            .map_err(|refused| refused.cause)
    }
}
