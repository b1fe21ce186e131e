//! A row pattern as positions, each of which takes one event for one variable, and the positions that may follow each.

use ensue_model::plan::RowTerm;
use ensue_model::{Row, Value};
use smallvec::SmallVec;

use crate::expr::{Compiled, Unsupported};

/// Counted repeats are written out, so this bounds their product.
const MOST_INSTRUCTIONS: usize = 20_000;

pub(super) struct Automaton {
    /// From each position, the preferred first.
    moves: Vec<Box<[Move]>>,
    /// The variables under a quantifier, left to right, and whether it is greedy.
    quantified: Vec<(usize, bool)>,
}

/// Taking one event for a variable.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub to: u32,
    pub variable: u32,
    /// Whether that makes a match, and whether more may follow.
    pub is_final: bool,
    pub goes_on: bool,
}

#[derive(Default)]
struct Position {
    variable: usize,
    /// The preferred first.
    after: Vec<u32>,
    is_final: bool,
}

/// Thompson's construction, from which the positions are read off.
#[derive(Clone, Copy)]
enum Instruction {
    Take { variable: usize, then: usize },
    Fork(usize, usize),
    Finish,
}

impl Automaton {
    /// The position before any event.
    pub const START: u32 = 0;

    pub fn new(term: &RowTerm) -> Compiled<Self> {
        let mut program = vec![Instruction::Finish];
        let entry = emit(term, 0, &mut program)?;
        let takes = program.iter().map(|instruction| {
            if let Instruction::Take { variable, then } = *instruction { Some((variable, then)) } else { None }
        });
        // A position has its instruction's number; the start takes that of the finish, which is no position.
        let position = |take: Option<(usize, usize)>| {
            take.map(|(variable, then)| Position { variable, ..reachable(then, &program) }).unwrap_or_default()
        };
        let mut positions: Vec<_> = takes.map(position).collect();
        positions[Self::START as usize] = reachable(entry, &program);
        let mut quantified = Vec::new();
        find_quantified(term, None, &mut quantified);
        let arrival = |&to: &u32| {
            let Position { variable, ref after, is_final } = positions[to as usize];
            Move { to, variable: variable as u32, is_final, goes_on: !after.is_empty() }
        };
        Ok(Self {
            moves: positions.iter().map(|position| position.after.iter().map(arrival).collect()).collect(),
            quantified,
        })
    }

    #[inline(always)]
    pub fn moves(&self, position: u32) -> &[Move] {
        &self.moves[position as usize]
    }

    /// Of two matches with the same start, the one for which this is less suits the quantifiers better.
    pub fn dislike(&self, bindings: &Row) -> SmallVec<[i64; 4]> {
        let count = |bound: &Value| bound.as_list().map_or(i64::from(!bound.is_null()), |events| events.len() as i64);
        self.quantified
            .iter()
            .map(|&(variable, greedy)| count(&bindings.values()[variable]) * if greedy { -1 } else { 1 })
            .collect()
    }
}

/// Adds instructions that match the term and go on to `then`, and gives the first.
fn emit(term: &RowTerm, then: usize, program: &mut Vec<Instruction>) -> Compiled<usize> {
    let add = |instruction, program: &mut Vec<Instruction>| {
        program.push(instruction);
        let too_long = || {
            Unsupported(format!(
                "a row pattern may have at most {MOST_INSTRUCTIONS} steps once its repeats are written out"
            ))
        };
        Some(program.len() - 1).filter(|&at| at < MOST_INSTRUCTIONS).ok_or_else(too_long)
    };
    match *term {
        RowTerm::Variable(variable) => add(Instruction::Take { variable, then }, program),
        RowTerm::Sequence(ref terms) => terms.iter().rev().try_fold(then, |then, term| emit(term, then, program)),
        RowTerm::Either(ref terms) => {
            let entries = terms.iter().map(|term| emit(term, then, program)).collect::<Compiled<Vec<_>>>()?;
            let Some((&last, preferred)) = entries.split_last() else { return Ok(then) };
            preferred.iter().rev().try_fold(last, |rest, &entry| add(Instruction::Fork(entry, rest), program))
        }
        RowTerm::Repeat { ref body, low, high, greedy } => {
            let fork = |again| if greedy { Instruction::Fork(again, then) } else { Instruction::Fork(then, again) };
            let optional = match high {
                Some(high) => (low..high).try_fold(then, |rest, _| add(fork(emit(body, rest, program)?), program))?,
                None => {
                    let choice = add(Instruction::Finish, program)?;
                    program[choice] = fork(emit(body, choice, program)?);
                    choice
                }
            };
            (0..low.min(MOST_INSTRUCTIONS)).try_fold(optional, |rest, _| emit(body, rest, program))
        }
    }
}

/// What can be reached from an instruction without taking an event.
fn reachable(from: usize, program: &[Instruction]) -> Position {
    let (mut position, mut pending, mut seen) = (Position::default(), vec![from], foldhash::HashSet::default());
    while let Some(at) = pending.pop() {
        match program[at] {
            _ if !seen.insert(at) => {}
            Instruction::Take { .. } => position.after.push(at as u32),
            Instruction::Fork(preferred, other) => pending.extend([other, preferred]),
            Instruction::Finish => position.is_final = true,
        }
    }
    position
}

fn find_quantified(term: &RowTerm, greedy: Option<bool>, found: &mut Vec<(usize, bool)>) {
    match term {
        RowTerm::Variable(variable) => found.extend(greedy.map(|greedy| (*variable, greedy))),
        RowTerm::Sequence(terms) | RowTerm::Either(terms) => {
            terms.iter().for_each(|term| find_quantified(term, greedy, found))
        }
        RowTerm::Repeat { body, greedy, .. } => find_quantified(body, Some(*greedy), found),
    }
}
