//! A context in a snapshot: its partitions, oldest first, each with its properties and what it waits for.

use foldhash::HashMap;

use super::partitions::Partition;
use super::source_at;
use crate::collections::NONE;
use crate::snapshot::{Loaded, Reader, Writer};
use crate::{Engine, Sink, StatementId};

impl Engine {
    pub(crate) fn save_context(&self, statement: StatementId, to: &mut Writer) {
        let controller = self.controller(statement);
        let partitions = &self.world.contexts[controller.context];
        to.put(&partitions.opened_so_far);
        to.put_all(partitions.all(), |to, number| {
            let Partition { serial, id, parent, depth, timer, ref key, ref properties } =
                partitions.open[number as usize];
            to.put_plain(&(serial, id, partitions.serial(parent), depth));
            to.put(key);
            to.put(properties);
            to.put(&timer.map(|timer| self.services.timers.describe(timer)));
            let Some(watch) = controller.watches.get(number) else { return };
            to.put(&watch.next_id);
            for (port, state) in (0..).zip(&watch.sources) {
                if let Some(source) = source_at(&controller.levels, depth as usize, port) {
                    source.save_input(state, to, &self.services);
                }
            }
        });
    }

    /// Gives the context's number, and the number that each partition's serial has been given.
    pub(crate) fn load_context(
        &mut self,
        statement: StatementId,
        from: &mut Reader,
        sink: &mut dyn Sink,
    ) -> Loaded<(usize, HashMap<u64, u32>)> {
        let (mut control, mut numbers) = (self.control(statement, sink), HashMap::default());
        let context = control.context;
        control.engine.world.contexts[context].opened_so_far = from.get()?;
        from.get_all::<(), ()>(|from| {
            let ((serial, id, parent, depth), (key, properties)): ((u64, _, u64, _), (crate::collections::Key, _)) =
                (from.get_plain()?, from.get()?);
            let parent = numbers.get(&parent).copied().unwrap_or(NONE);
            let partition = Partition { serial, id, parent, depth, timer: None, key: key.clone(), properties };
            let number = control.engine.world.contexts[context].open.insert(partition) as u32;
            numbers.insert(serial, number);
            let target = control.end_target(number);
            control.partition(number).timer =
                from.get::<Option<_>>()?.map(|timer| control.engine.services.timers.set_again(timer, None, target));
            control.watches().get_mut(parent).map(|watch| watch.children.find_or_insert(&key, || number));
            let ports = control.watch(number);
            if let Some(watch) = control.watches().get_mut(number) {
                watch.next_id = from.get()?;
            }
            (0..ports).try_for_each(|port| {
                control
                    .with_source(number, port, |source, state, turn| source.load_input(state, port, from, turn))
                    .unwrap_or(Ok(()))
            })
        })?;
        Ok((context, numbers))
    }
}
