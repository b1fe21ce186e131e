//! What has gone wrong in the turn of one statement, and how much work that turn may still do.
//!
//! An expression that fails notes why here and gives null; whatever would act on its result sees the count go up, and
//! leaves that row alone.
//!
//! Most work is in proportion to the input. Where it multiplies instead (joins, subqueries, lambdas and partial matches)
//! it is [spent](Faults::spend) from a budget, so that one rule cannot hold up or end all the others.

use std::cell::{Cell, RefCell};

use ensue_model::Fault;

#[derive(Default)]
pub(crate) struct Faults {
    count: Cell<usize>,
    first: RefCell<Option<Fault>>,
    steps: Cell<u64>,
    /// Of the turn, which is the limit unless that is [lifted](Self::lift).
    allowed: u64,
    most_steps: u64,
    most_bytes: usize,
    /// What so many bytes count for, such that either limit uses up the budget.
    steps_in_kibibyte: u64,
}

impl Faults {
    pub fn within(most_steps: u64, most_bytes: usize) -> Self {
        let steps_in_kibibyte = (u128::from(most_steps) * 1024 / most_bytes.max(1) as u128).clamp(1, 1 << 40) as u64;
        Self { allowed: most_steps, most_steps, most_bytes, steps_in_kibibyte, ..Self::default() }
    }

    /// State that has grown event by event must be allowed to be rebuilt at once.
    pub fn lift(&mut self, is_lifted: bool) {
        self.allowed = if is_lifted { u64::MAX } else { self.most_steps };
        self.renew();
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count.get()
    }

    #[cold]
    pub fn raise<T>(&self, cause: impl Into<String>) -> Option<T> {
        self.check(Err(Fault::new(cause)))
    }

    /// For an evaluation that the rule did not ask for, and so must not fail by.
    pub fn ignored<T>(&self, evaluate: impl FnOnce() -> T) -> T {
        let (count, first, steps) = (self.count(), self.first.take(), self.steps.get());
        let result = evaluate();
        self.count.set(count);
        self.first.replace(first);
        self.steps.set(steps);
        result
    }

    pub fn check<T>(&self, result: Result<T, Fault>) -> Option<T> {
        let note = |fault| {
            self.count.set(self.count() + 1);
            self.first.borrow_mut().get_or_insert(fault);
        };
        result.map_err(note).ok()
    }

    /// False, with a fault, once the budget is used up.
    #[inline(always)]
    pub fn spend(&self, steps: u64) -> bool {
        self.steps.set(self.steps.get().saturating_add(steps));
        !self.is_overrun() || self.refuse()
    }

    /// Likewise, for memory that the turn goes on holding.
    #[inline(always)]
    pub fn hold(&self, bytes: usize) -> bool {
        self.spend((bytes as u64).saturating_mul(self.steps_in_kibibyte).div_ceil(1024))
    }

    #[inline(always)]
    pub fn is_overrun(&self) -> bool {
        self.steps.get() > self.allowed
    }

    #[cold]
    fn refuse(&self) -> bool {
        self.count.set(self.count() + 1);
        false
    }

    /// Ends the turn.
    #[inline(always)]
    pub fn take(&mut self) -> Option<Fault> {
        let fault = if self.count() == 0 { None } else { self.take_first() };
        self.renew();
        fault
    }

    /// Between the partitions of one statement, whose faults are taken together.
    pub fn renew_unless_overrun(&mut self) {
        if !self.is_overrun() {
            self.renew();
        }
    }

    /// Ends a turn that had no fault.
    #[inline(always)]
    pub fn renew(&mut self) {
        self.steps.set(0);
    }

    #[cold]
    fn take_first(&mut self) -> Option<Fault> {
        self.count.set(0);
        let overrun = self.is_overrun().then(|| {
            let Self { most_steps, most_bytes, .. } = self;
            Fault::new(format!(
                "its joins, subqueries, lambdas or partial matches multiplied past {most_steps} steps or {most_bytes} \
                 bytes at once"
            ))
        });
        overrun.or(self.first.take())
    }
}
