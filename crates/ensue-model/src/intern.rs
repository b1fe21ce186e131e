//! Types and schemas are interned like symbols: each distinct one is stored once and lives as long as the process.
//!
//! That makes them `Copy` and comparable by address, and lets a row point at its schema without touching a reference
//! count that two threads would fight over. Deploying the same rules again adds nothing.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::{LazyLock, Mutex, PoisonError};

pub(crate) struct Interner<T: 'static>(LazyLock<Mutex<HashSet<&'static T>>>);

impl<T: Eq + Hash> Interner<T> {
    pub(crate) const fn new() -> Self {
        Self(LazyLock::new(Mutex::default))
    }

    pub(crate) fn intern(&self, item: T) -> &'static T {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&found) = known.get(&item) {
            return found;
        }
        let stored = &*Box::leak(Box::new(item));
        known.insert(stored);
        stored
    }
}
