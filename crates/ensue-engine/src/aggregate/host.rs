//! Aggregates that the host registered.

use std::sync::Arc;

use ensue_model::Value;
use ensue_model::plan::HostAggregate;

use super::Summary;
use crate::snapshot::saved_fields;
use crate::world::World;

pub(super) struct Hosted {
    function: Arc<dyn HostAggregate>,
    state: Value,
}

impl Hosted {
    pub fn new(function: Arc<dyn HostAggregate>) -> Self {
        Self { state: function.start(), function }
    }
}

impl Summary for Hosted {
    fn enter(&mut self, arguments: &[Value], world: &World) {
        world.faults.check(self.function.enter(&mut self.state, arguments));
    }

    fn leave(&mut self, arguments: &[Value], world: &World) {
        world.faults.check(self.function.leave(&mut self.state, arguments));
    }

    fn value(&self, _: &World) -> Value {
        self.function.value(&self.state)
    }

    saved_fields!(state);
}
