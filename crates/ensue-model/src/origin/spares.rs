//! The making and unmaking of derivations. One that nothing holds any more is used again while it is still in the cache.

use std::hint::black_box;
use std::ops::BitXor;

use smallvec::smallvec;
use triomphe::{Arc, ArcUnion, ArcUnionBorrow, UniqueArc};

use super::{Causes, DEEPEST, DEEPEST_REVISION, Derivation, Node, Origin, Parent, Parents};
use crate::Time;
use crate::monitor::Symbol;

const MOST_SPARES: usize = 512;

/// None has parents or is a copy.
#[derive(Default)]
pub struct Spares(Vec<UniqueArc<Derivation>>);

impl Spares {
    /// As [`Origin::derived`], with the parents written where they will stay.
    #[inline(always)]
    pub fn derived(
        &mut self,
        rule: Option<Symbol>,
        time: Time,
        copy_of: Option<&Origin>,
        gather: impl FnOnce(&mut Parents),
    ) -> Origin {
        self.at_most(DEEPEST, rule, time, copy_of, gather)
    }

    /// Likewise for [`Origin::revised`].
    #[inline(always)]
    pub fn revised(
        &mut self,
        rule: Option<Symbol>,
        time: Time,
        copy_of: Option<&Origin>,
        gather: impl FnOnce(&mut Parents),
    ) -> Origin {
        self.at_most(DEEPEST_REVISION, rule, time, copy_of, gather)
    }

    #[inline(always)]
    fn at_most(
        &mut self,
        deepest: u32,
        rule: Option<Symbol>,
        time: Time,
        copy_of: Option<&Origin>,
        gather: impl FnOnce(&mut Parents),
    ) -> Origin {
        let mut made = self.0.pop().unwrap_or_else(Derivation::blank);
        gather(&mut made.parents);
        (made.rule, made.time, made.copy_of) = (rule, time, copy_of.and_then(Origin::of_input).cloned());
        made.depth = made.parents.iter().map(Parent::depth).max().unwrap_or(0) + 1;
        if made.depth > deepest {
            made.summarise();
        }
        Origin(ArcUnion::from_second(made.shareable()))
    }

    /// For a maker of many that last. Their memory is cold, and a batch waits for it only once.
    #[inline]
    pub fn stocked(&mut self) -> &mut Self {
        if self.0.is_empty() {
            self.0.resize_with(MOST_SPARES / 16, Derivation::blank);
        }
        self
    }

    /// Keeps the derivation, and the steps behind it, as far as nothing else holds them.
    pub fn recycle(&mut self, origin: Origin) {
        let ArcUnionBorrow::Second(derivation) = origin.0.borrow() else { return };
        if self.0.len() >= MOST_SPARES || !origin.is_unique() {
            return;
        }
        let derivation = derivation.clone_arc();
        drop(origin);
        let Ok(mut spare) = Arc::try_unique(derivation) else { return };
        while let Some(parent) = spare.parents.pop() {
            match parent {
                Parent::Input(_) => {}
                Parent::Step(step) => self.recycle(step),
                other => drop(other),
            }
        }
        spare.copy_of = None;
        self.0.push(spare);
    }
}

impl Derivation {
    #[inline]
    fn blank() -> UniqueArc<Self> {
        UniqueArc::new(Self { rule: None, copy_of: None, depth: 0, parents: Parents::new(), time: 0 })
    }

    #[cold]
    fn summarise(&mut self) {
        let causes = Causes::of(self.parents.drain(..).collect());
        (self.parents, self.depth) = (smallvec![Parent::Summary(causes.into())], 1);
    }
}

impl Origin {
    #[inline(always)]
    fn is_unique(&self) -> bool {
        ArcUnion::strong_count(&self.0) == 1
    }

    /// What it is a revision of, if it is one.
    fn earlier(&self) -> Option<&Self> {
        let Node::Derived(derivation) = self.node() else { return None };
        if let Parent::Step(earlier) = derivation.parents.first()? { Some(earlier) } else { None }
    }
}

/// Reads what letting go of the parents will free, a generation at a time. That way the waits for memory overlap, where a
/// drop would follow one chain of revisions after another, link by link.
pub(super) fn fetch(parents: &[Parent]) {
    let read = |origins: &[&Origin]| {
        let both_ends = |origin: &&Origin| match origin.node() {
            Node::Derived(derivation) => derivation.time ^ i64::from(origin.is_unique()),
            Node::Input(_) => 0,
        };
        black_box(origins.iter().map(both_ends).fold(0, BitXor::bitxor));
    };
    let mut origins: Vec<_> = parents.iter().filter_map(Parent::origin).collect();
    read(&origins);
    origins.retain(|origin| origin.is_unique());
    while !origins.is_empty() {
        origins = origins.into_iter().filter_map(Origin::earlier).collect();
        read(&origins);
    }
}
