//! A map from keys of several values to entries that have stable numbers and remember the order they were made in.

use std::ops::{Index, IndexMut};

use ensue_model::Value;
use hashbrown::HashTable;

use super::{Key, KeyHasher, Slab};
use crate::snapshot::{Loaded, Persist, Reader, Writer};

pub(crate) struct Keyed<T> {
    table: HashTable<u32>,
    entries: Slab<Entry<T>>,
    hasher: KeyHasher,
    made: u64,
}

struct Entry<T> {
    key: Key,
    serial: u64,
    value: T,
}

impl<T> Default for Keyed<T> {
    fn default() -> Self {
        Self { table: HashTable::new(), entries: Slab::new(), hasher: KeyHasher::default(), made: 0 }
    }
}

impl<T> Keyed<T> {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline(always)]
    pub fn find(&self, key: &[Value]) -> Option<u32> {
        self.find_hashed(self.hasher.hash(key), key)
    }

    #[inline(always)]
    fn find_hashed(&self, hash: u64, key: &[Value]) -> Option<u32> {
        let found = self.table.find(
            hash,
            #[inline(always)]
            |&id| self.has_at(id, key),
        );
        found.copied()
    }

    #[inline]
    pub fn get(&self, key: &[Value]) -> Option<&T> {
        self.find(key).map(|id| &self[id])
    }

    pub fn by_id(&self, id: u32) -> Option<&T> {
        self.entries.get(id as usize).map(|entry| &entry.value)
    }

    /// Whether the entry of that number exists and has that key.
    #[inline(always)]
    pub fn has_at(&self, id: u32, key: &[Value]) -> bool {
        self.entries.get(id as usize).is_some_and(|entry| entry.key.is(key))
    }

    #[inline(always)]
    pub fn prefetch(&self, id: u32) {
        self.entries.prefetch(id);
    }

    #[inline(always)]
    pub fn find_or_insert(&mut self, key: &[Value], make: impl FnOnce() -> T) -> u32 {
        let hash = self.hasher.hash(key);
        match self.find_hashed(hash, key) {
            Some(id) => id,
            None => self.insert_new(hash, key, make),
        }
    }

    #[inline(never)]
    fn insert_new(&mut self, hash: u64, key: &[Value], make: impl FnOnce() -> T) -> u32 {
        self.made += 1;
        let key = Key::new(key);
        let id = self.entries.insert(Entry { key, serial: self.made, value: make() }) as u32;
        self.table.insert_unique(hash, id, |&id| self.hasher.hash(&self.entries[id as usize].key));
        id
    }

    pub fn entry(&mut self, key: &[Value], make: impl FnOnce() -> T) -> &mut T {
        let id = self.find_or_insert(key, make);
        &mut self[id]
    }

    #[inline]
    pub fn key(&self, id: u32) -> &[Value] {
        &self.entries[id as usize].key
    }

    pub fn remove(&mut self, id: u32) -> T {
        let entry = self.entries.remove(id as usize);
        if let Ok(found) = self.table.find_entry(self.hasher.hash(&entry.key), |&other| other == id) {
            found.remove();
        }
        entry.value
    }

    /// Where an entry stands in the order of making.
    pub fn serial(&self, id: u32) -> u64 {
        self.entries[id as usize].serial
    }

    /// Every entry, oldest first.
    pub fn ids(&self) -> Vec<u32> {
        let mut ids: Vec<_> = self.entries.iter().map(|(id, _)| id as u32).collect();
        ids.sort_by_key(|&id| self.serial(id));
        ids
    }

    /// Oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (&[Value], &T)> {
        self.ids().into_iter().map(|id| (self.key(id), &self[id]))
    }

    pub fn save_with(&self, to: &mut Writer, mut save: impl FnMut(&T, &mut Writer)) {
        to.put_all(self.iter(), |to, (key, value)| {
            to.put_all(key, Writer::put);
            save(value, to);
        });
    }

    pub fn load_with(from: &mut Reader, mut load: impl FnMut(&mut Reader) -> Loaded<T>) -> Loaded<Self> {
        let mut map = Self::default();
        from.get_all::<(), ()>(|from| {
            let key: Key = from.get()?;
            let value = load(from)?;
            map.find_or_insert(&key, || value);
            Ok(())
        })?;
        Ok(map)
    }
}

impl<T> Index<u32> for Keyed<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: u32) -> &T {
        &self.entries[id as usize].value
    }
}

impl<T> IndexMut<u32> for Keyed<T> {
    #[inline]
    fn index_mut(&mut self, id: u32) -> &mut T {
        &mut self.entries[id as usize].value
    }
}

impl<T: Persist> Persist for Keyed<T> {
    fn save(&self, to: &mut Writer) {
        self.save_with(to, T::save);
    }

    fn load(from: &mut Reader) -> Loaded<Self> {
        Self::load_with(from, T::load)
    }
}
