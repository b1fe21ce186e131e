//! `distinct`: passes a value to another aggregate when its first copy enters and when its last one leaves.

use ensue_model::Value;

use super::{Accumulator, Summary};
use crate::collections::Keyed;
use crate::snapshot::{Loaded, Reader, Writer};
use crate::world::World;

pub(super) struct Distinct {
    copies: Keyed<u64>,
    inner: Accumulator,
}

impl Distinct {
    pub fn new(inner: Accumulator) -> Self {
        Self { copies: Keyed::default(), inner }
    }
}

impl Summary for Distinct {
    fn enter(&mut self, arguments: &[Value], world: &World) {
        let copies = self.copies.entry(arguments, || 0);
        *copies += 1;
        if *copies == 1 {
            self.inner.update(arguments, true, world);
        }
    }

    fn leave(&mut self, arguments: &[Value], world: &World) {
        let Some(id) = self.copies.find(arguments) else { return };
        self.copies[id] -= 1;
        if self.copies[id] == 0 {
            self.copies.remove(id);
            self.inner.update(arguments, false, world);
        }
    }

    fn value(&self, world: &World) -> Value {
        self.inner.value(world)
    }

    fn save(&self, to: &mut Writer) {
        to.put(&self.copies);
        self.inner.save(to);
    }

    fn load(&mut self, from: &mut Reader) -> Loaded {
        self.copies = from.get()?;
        self.inner.load(from)
    }
}
