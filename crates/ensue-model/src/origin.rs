//! Where a row came from: the input, or other rows.
//!
//! Origins make a graph without cycles whose leaves are the ids of input events. Making a row adds one small node to it,
//! however much the row derives from; the graph is walked only when someone asks for the [`Causes`]. A row that no rule
//! gave out, such as the tuple of a join or a partial match, stands for the rows in its slots.

mod members;
mod spares;

use std::sync::Arc;

use foldhash::HashSet;
use smallvec::SmallVec;
use triomphe::{ArcUnion, ArcUnionBorrow};

pub use self::members::{Members, Membership};
pub use self::spares::Spares;
use crate::monitor::Symbol;
use crate::{Row, Text, Time, Value};

/// The ids that a list of causes holds at most.
pub const MOST_CAUSES: usize = 1000;

/// A longer chain of derivations is replaced by the ids at its ends, so that a loop does not keep its whole past alive.
const DEEPEST: u32 = 48;
/// The same for what is made of its own earlier self. It is less, so that all that derives from it need not be replaced.
const DEEPEST_REVISION: u32 = 16;

/// What is known of an input event beside its fields.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    /// Its position in the input, from 1.
    pub id: u64,
    pub source: Text,
    pub occurred: Time,
    pub detected: Time,
}

/// Which kind it is shows in the handle, with no look at the memory behind it.
#[derive(Clone)]
pub struct Origin(ArcUnion<Header, Derivation>);

#[derive(Clone, Copy)]
pub enum Node<'a> {
    Input(&'a Header),
    Derived(&'a Derivation),
}

/// What a look at a parent reads comes first, beside the count of references.
#[repr(C)]
pub struct Derivation {
    /// The statement or monitor that made the row; `None` for a step on the way.
    pub rule: Option<Symbol>,
    /// The origin of the input event that the row is a copy of, whose header it shows.
    pub copy_of: Option<Origin>,
    depth: u32,
    pub parents: Parents,
    pub time: Time,
}

pub type Parents = SmallVec<[Parent; 2]>;

#[derive(Clone)]
pub enum Parent {
    /// The id of an input event.
    Input(u64),
    /// One that a rule made.
    Row(Row),
    /// A derivation whose row is not kept.
    Step(Origin),
    Group(Members),
    /// All that is left of derivations too far back.
    Summary(Arc<Causes>),
}

/// The input events that a row derives from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Causes {
    /// Ascending. Of a list that is cut, they are the latest.
    pub ids: Vec<u64>,
    /// How many more there are. It is an estimate if lists were cut on several ways to the row.
    pub omitted: u64,
}

impl Origin {
    pub fn input(header: Header) -> Self {
        Self(ArcUnion::from_first(triomphe::Arc::new(header)))
    }

    /// `copy_of` is the origin of the row that this one copies, if it copies one.
    #[inline]
    pub fn derived(rule: Option<Symbol>, time: Time, parents: Parents, copy_of: Option<&Self>) -> Self {
        Spares::default().derived(rule, time, copy_of, |own| *own = parents)
    }

    /// Of something that is made again and again from what it was before, such as a stored row that is updated.
    #[inline]
    pub fn revised(rule: Option<Symbol>, time: Time, parents: Parents, copy_of: Option<&Self>) -> Self {
        Spares::default().revised(rule, time, copy_of, |own| *own = parents)
    }

    #[inline(always)]
    pub fn node(&self) -> Node<'_> {
        match self.0.borrow() {
            ArcUnionBorrow::First(header) => Node::Input(header.get()),
            ArcUnionBorrow::Second(derivation) => Node::Derived(derivation.get()),
        }
    }

    /// Where it is in memory, for a prefetch.
    #[inline(always)]
    pub fn address(&self) -> *const u8 {
        match self.node() {
            Node::Input(header) => std::ptr::from_ref(&header.id).cast(),
            Node::Derived(derivation) => std::ptr::from_ref(derivation).cast(),
        }
    }

    /// Tells this origin from an equal one for as long as it lives.
    #[inline]
    pub fn identity(&self) -> usize {
        self.address() as usize
    }

    #[inline]
    fn is_of_a_rule(&self) -> bool {
        matches!(self.node(), Node::Derived(Derivation { rule: Some(_), .. }))
    }

    #[inline]
    pub(crate) fn of_input(&self) -> Option<&Self> {
        if let Node::Derived(derivation) = self.node() { derivation.copy_of.as_ref() } else { Some(self) }
    }

    #[inline]
    fn depth(&self) -> u32 {
        if let Node::Derived(derivation) = self.node() { derivation.depth } else { 0 }
    }
}

impl Parent {
    /// How many derivations lie between it and the furthest input.
    #[inline]
    pub fn depth(&self) -> u32 {
        match self {
            Self::Input(_) | Self::Summary(_) => 0,
            Self::Row(row) => row.origin().map_or(0, Origin::depth),
            Self::Step(origin) => origin.depth(),
            Self::Group(group) => group.depth(),
        }
    }

    /// Of a row or a step.
    #[inline]
    pub fn origin(&self) -> Option<&Origin> {
        match self {
            Self::Row(row) => row.origin(),
            Self::Step(origin) => Some(origin),
            _ => None,
        }
    }
}

impl Row {
    /// Of an input event that has been given one, or a copy of it.
    #[inline]
    pub fn header(&self) -> Option<&Header> {
        if let Node::Input(header) = self.origin()?.of_input()?.node() { Some(header) } else { None }
    }

    /// Of an input event itself, which is then all that a row that derives from it notes.
    #[inline(always)]
    pub fn input_id(&self) -> Option<u64> {
        if let Node::Input(header) = self.origin()?.node() { Some(header.id) } else { None }
    }

    /// The input events that it derives from, if the engine tracks them.
    pub fn causes(&self) -> Causes {
        let mut parents = Vec::new();
        self.as_parents(&mut |parent| parents.push(parent));
        Causes::of(parents)
    }

    /// What a row that derives from this one notes of it.
    #[inline]
    pub fn as_parents(&self, note: &mut impl FnMut(Parent)) {
        match self.input_id() {
            Some(id) => note(Parent::Input(id)),
            None if self.origin().is_some_and(Origin::is_of_a_rule) => note(Parent::Row(self.clone())),
            None => self.parts_as_parents(note),
        }
    }

    fn parts_as_parents(&self, note: &mut impl FnMut(Parent)) {
        self.origin().into_iter().for_each(|step| note(Parent::Step(step.clone())));
        self.values().iter().for_each(|value| value.as_parents(note));
    }
}

impl Value {
    /// As [`Row::as_parents`], for a row or a list of them.
    #[inline]
    pub fn as_parents(&self, note: &mut impl FnMut(Parent)) {
        let items = self.as_list().unwrap_or(std::slice::from_ref(self));
        items.iter().filter_map(Self::as_row).for_each(|row| row.as_parents(note));
    }
}

/// The ids with spaces between. A list that is cut starts with `…`, and ends with how many there are in all.
impl std::fmt::Display for Causes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let ids = self.ids.iter().map(u64::to_string).collect::<Vec<_>>().join(" ");
        if self.omitted == 0 { f.write_str(&ids) } else { write!(f, "… {ids} ({} in all)", self.count()) }
    }
}

impl Causes {
    pub fn of(parents: Vec<Parent>) -> Self {
        let mut causes = Self::uncut(parents);
        let excess = causes.ids.len().saturating_sub(MOST_CAUSES);
        causes.omitted = causes.omitted.saturating_add(causes.ids.drain(..excess).len() as u64);
        causes
    }

    /// With every id that is still known.
    pub fn uncut(mut pending: Vec<Parent>) -> Self {
        let (mut causes, mut seen) = (Self::default(), HashSet::default());
        let mut cut = Vec::new();
        while let Some(parent) = pending.pop() {
            let mut omitted = 0;
            match &parent {
                Parent::Input(id) => causes.ids.push(*id),
                Parent::Row(_) | Parent::Step(_) => {
                    match parent.origin().map(|origin| (origin.identity(), origin.node())) {
                        Some((_, Node::Input(header))) => causes.ids.push(header.id),
                        Some((identity, Node::Derived(derivation))) if seen.insert((identity, 0)) => {
                            pending.extend(derivation.parents.iter().cloned());
                        }
                        _ => {}
                    }
                }
                Parent::Group(group) if seen.insert(group.identity()) => {
                    let members;
                    (members, omitted) = group.parents();
                    pending.extend(members);
                }
                Parent::Group(_) => {}
                Parent::Summary(summary) if summary.omitted > 0 => cut.push(summary.clone()),
                Parent::Summary(summary) => causes.ids.extend(&summary.ids),
            }
            causes.omitted = causes.omitted.saturating_add(omitted);
        }
        causes.add_cut_lists(cut);
        causes.ids.sort_unstable();
        causes.ids.dedup();
        causes
    }

    /// A list that holds the oldest id of a longer one is taken to share its past. In a loop, adding up the two counts
    /// would double them on every lap.
    fn add_cut_lists(&mut self, mut lists: Vec<Arc<Self>>) {
        lists.sort_by_key(|list| std::cmp::Reverse(list.count()));
        let mut oldest = HashSet::default();
        for list in lists {
            let shared = list.ids.iter().position(|id| oldest.contains(id));
            self.ids.extend(&list.ids[shared.unwrap_or(0)..]);
            if shared.is_none() {
                oldest.extend(list.ids.first().copied());
                self.omitted = self.omitted.saturating_add(list.omitted);
            }
        }
    }

    pub fn count(&self) -> u64 {
        self.omitted.saturating_add(self.ids.len() as u64)
    }
}
