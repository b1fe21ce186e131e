//! A map from keys of several values to entries that have stable numbers and remember the order they were made in.

use std::ops::{Index, IndexMut};

use ensue_model::Value;

use super::hash_index::HashIndex;
use super::{Key, KeyHasher, Slab};
use crate::prefetch;
use crate::snapshot::{Loaded, Persist, Reader, Writer};

pub(crate) struct Keyed<T> {
    index: HashIndex,
    entries: Slab<Entry<T>>,
    hasher: KeyHasher,
    made: u64,
}

struct Entry<T> {
    key: Key,
    hash: u32,
    serial: u64,
    value: T,
}

impl<T> Default for Keyed<T> {
    fn default() -> Self {
        Self { index: HashIndex::default(), entries: Slab::new(), hasher: KeyHasher::default(), made: 0 }
    }
}

impl<T> Keyed<T> {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline(always)]
    pub fn find(&self, key: &[Value]) -> Option<u32> {
        self.search(key).1
    }

    /// The key's hash, and its entry. The two commonest kinds of key each get a loop that compares only that kind.
    #[inline(always)]
    fn search(&self, key: &[Value]) -> (u32, Option<u32>) {
        if let [Value::Text(text)] = key
            && let Some(bits) = text.short_bits()
        {
            return self.search_by(
                self.hasher.hash_short(bits),
                #[inline(always)]
                move |own| matches!(own, Key::One(Value::Text(own)) if own.short_bits() == Some(bits)),
            );
        }
        let &[Value::Int(number)] = key else {
            std::hint::cold_path();
            return self.search_for_any(key);
        };
        self.search_by(
            self.hasher.hash(key),
            #[inline(always)]
            move |own| matches!(own, &Key::One(Value::Int(own)) if own == number),
        )
    }

    #[inline(never)]
    fn search_for_any(&self, key: &[Value]) -> (u32, Option<u32>) {
        self.search_by(self.hasher.hash(key), |own| own.is(key))
    }

    #[inline(always)]
    fn search_by(&self, hash: u64, is_it: impl Fn(&Key) -> bool + Copy) -> (u32, Option<u32>) {
        let found = self.index.find(
            hash as u32,
            #[inline(always)]
            move |id| {
                // The rest of a long entry can be on its way while the key is awaited.
                if size_of::<Entry<T>>() > prefetch::CACHE_LINE {
                    self.prefetch(id);
                }
                matches!(self.entries.get(id as usize), Some(entry) if is_it(&entry.key))
            },
        );
        (hash as u32, found)
    }

    #[inline(always)]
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

    /// For the entry's place in the index, once the entry itself has come.
    #[inline]
    pub fn prefetch_removal(&self, id: u32) {
        self.entries.get(id as usize).into_iter().for_each(|entry| self.index.prefetch(entry.hash));
    }

    /// Whether it is unlikely to be in the core's own cache.
    #[inline(always)]
    pub fn is_large(&self) -> bool {
        self.index.capacity() * size_of::<Entry<T>>() >= prefetch::NEAR_BYTES
    }

    /// For a search.
    #[inline]
    pub fn scout(&self, key: &[Value], depth: usize) -> bool {
        if depth > 1 || !self.is_large() {
            return false;
        }
        let hash = self.hasher.hash(key) as u32;
        match depth {
            0 => self.index.prefetch(hash),
            _ => self.index.find(hash, |_| true).into_iter().for_each(|id| self.prefetch(id)),
        }
        true
    }

    #[inline(always)]
    pub fn find_or_insert(&mut self, key: &[Value], make: impl FnOnce() -> T) -> u32 {
        match self.search(key) {
            (_, Some(id)) => id,
            (hash, None) => self.insert_new(hash, key, make),
        }
    }

    #[inline(never)]
    fn insert_new(&mut self, hash: u32, key: &[Value], make: impl FnOnce() -> T) -> u32 {
        self.made += 1;
        let id = self.entries.insert(Entry { key: Key::new(key), hash, serial: self.made, value: make() }) as u32;
        self.index.insert(hash, id);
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
        self.index.remove(entry.hash, id);
        entry.value
    }

    /// Keeps its room if it was well used.
    pub fn clear(&mut self) {
        if self.index.capacity() > 16 * self.len() {
            *self = Self::default();
        }
        self.index.clear();
        self.entries.clear();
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

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// With no sorting, in an order that a restore does not keep.
    pub fn unordered(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().map(|(_, entry)| &entry.value)
    }

    pub fn unordered_mut(&mut self) -> impl Iterator<Item = &mut T> {
        self.entries.items_mut().map(|entry| &mut entry.value)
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
