//! A function's arguments, a key's parts and a tuple's rows must lie side by side. Cloning them there would count each long
//! string, list and row up and down again, atomically.

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, forget, replace};

use crate::{Row, Value};

/// A few values side by side. Those that exist elsewhere are borrowed rather than cloned.
pub struct Lent<'a> {
    values: ManuallyDrop<[Value; Lent::ROOM]>,
    /// A bit for each value that must be dropped.
    owned: u8,
    lenders: PhantomData<&'a Value>,
}

impl Default for Lent<'_> {
    #[inline(always)]
    fn default() -> Self {
        Self { values: ManuallyDrop::new([const { Value::Null }; Lent::ROOM]), owned: 0, lenders: PhantomData }
    }
}

#[allow(unsafe_code)]
impl<'a> Lent<'a> {
    pub const ROOM: usize = 4;

    #[inline(always)]
    pub fn lend(&mut self, at: usize, value: &'a Value) {
        let place = &mut self.values[at];
        self.owned &= !(1 << at);
        // SAFETY: the original outlives the copy, which is never dropped and is only given out by shared reference.
        unsafe { std::ptr::copy_nonoverlapping(value, place, 1) }
    }

    #[inline(always)]
    pub fn lend_row(&mut self, at: usize, row: &'a Row) {
        let place = &mut self.values[at];
        self.owned &= !(1 << at);
        // SAFETY: as in `lend`.
        unsafe { std::ptr::write(place, Value::Row(std::ptr::read(row))) }
    }

    /// A null, for the caller to replace with a value that it has made.
    #[inline(always)]
    pub fn own(&mut self, at: usize) -> &mut Value {
        forget(replace(&mut self.values[at], Value::Null));
        self.owned |= 1 << at;
        &mut self.values[at]
    }

    #[inline(always)]
    pub fn first(&self, count: usize) -> &[Value] {
        &self.values[..count]
    }

    #[inline(never)]
    fn drop_owned(&mut self) {
        let owned = self.values.iter_mut().enumerate().filter(|(at, _)| self.owned >> at & 1 == 1);
        owned.for_each(|(_, value)| value.set(Value::Null));
    }
}

impl Drop for Lent<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.owned != 0 {
            self.drop_owned();
        }
    }
}

/// A row whose slots borrow other rows, as a join's tuple does while partners are tried. A clone of it owns them.
pub struct LentRow<'a>(&'a mut Row);

/// Empties the slot again, even after a panic.
struct Loan<'a>(&'a mut Row, usize);

impl<'a> LentRow<'a> {
    /// The row is all nulls now, and again afterwards.
    #[inline(always)]
    pub fn new(room: &'a mut Row) -> Self {
        room.edit(|slots| slots.iter_mut().for_each(|slot| slot.set(Value::Null)));
        Self(room)
    }

    #[inline(always)]
    pub fn get(&self) -> &Row {
        self.0
    }

    /// Has `member` in that slot while `read` runs.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn with<R>(&mut self, slot: usize, member: &Row, read: impl FnOnce(&mut LentRow) -> R) -> R {
        // SAFETY: the copy is forgotten before this returns. If the row has been cloned by then, `edit` first counts every
        // member up for a duplicate. Those counts stay with the clone, and it is the duplicate's copies that are forgotten.
        self.0.edit(|slots| unsafe { std::ptr::write(&raw mut slots[slot], Value::Row(std::ptr::read(member))) });
        let loan = Loan(self.0, slot);
        read(&mut LentRow(loan.0))
    }
}

impl Drop for Loan<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.edit(|slots| forget(replace(&mut slots[self.1], Value::Null)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Field, Schema, Type};

    #[test]
    fn a_lent_row_counts_its_members_only_for_a_clone() {
        let [left, right, other] = [(); 3].map(|()| Row::nulls(Schema::anonymous(Vec::new())));
        let mut room = Row::nulls(Schema::anonymous(["a", "b"].map(|name| Field::new(name, Type::Any)).into()));
        let kept = LentRow::new(&mut room).with(0, &left, |tuple| {
            tuple.with(1, &other, |_| assert!(left.is_unique() && other.is_unique()));
            let kept = tuple.with(1, &right, |tuple| tuple.get().clone());
            tuple.with(1, &other, |tuple| drop(tuple.get().clone()));
            kept
        });
        assert_eq!([&left, &right, &other].map(Row::is_unique), [false, false, true]);
        assert_eq!(kept.values()[1].as_row().map(Row::identity), Some(right.identity()));
        assert!(room.values().iter().all(Value::is_null));
        drop(kept);
        assert!(left.is_unique() && right.is_unique());
    }

    #[test]
    fn drops_what_it_owns_and_leaves_what_it_borrows() {
        let [borrowed, owned] = [(); 2].map(|()| Row::nulls(Schema::anonymous(Vec::new())));
        let text = Value::from("a string that is too long to be inline");
        let mut lent = Lent::default();
        lent.lend_row(0, &borrowed);
        *lent.own(1) = owned.clone().into();
        lent.lend(2, &text);
        assert_eq!((borrowed.is_unique(), owned.is_unique()), (true, false));

        let kept = lent.first(3).to_vec();
        drop(lent);
        assert_eq!((borrowed.is_unique(), &kept[2]), (false, &text));
        drop(kept);
        assert!(borrowed.is_unique() && owned.is_unique());
    }
}
