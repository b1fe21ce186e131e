//! The filter index, against trying every condition on every event.

use std::sync::mpsc::{Receiver, channel};

use ensue::{Engine, Row, Value};
use fastrand::Rng;

use crate::{forward, nullable, send};

const SCHEMAS: &str = "create schema Point(k double, x double, y double);
                       create schema Watch(id int, shape int, p0 double, p1 double, p2 double, p3 double, p4 double);
                       create schema Cancel(id int)";
const FIELDS: [&str; 3] = ["k", "x", "y"];
const K: usize = 0;
const X: usize = 1;
const Y: usize = 2;

/// A test of a point's field against operands, which are given by number. Operand 0 is drawn as `k` is.
#[derive(Clone, Copy)]
enum Term {
    Compare(usize, &'static str, usize),
    Among(usize, [usize; 3]),
    Range(usize, char, usize, usize, char),
    Outside(usize, usize, usize),
}

const SHAPES: &[&[Term]] = {
    use Term::{Among, Compare, Outside, Range};
    &[
        &[Range(X, '[', 1, 2, ']'), Range(Y, '[', 3, 4, ']')],
        &[Range(X, '(', 1, 2, ']'), Range(Y, '[', 3, 4, ')')],
        &[Compare(K, "=", 0), Range(X, '[', 1, 2, ']'), Range(Y, '(', 3, 4, ')')],
        &[Range(X, '[', 1, 2, ']')],
        &[Range(Y, '(', 3, 4, ')')],
        &[Compare(X, ">=", 1), Compare(X, "<", 2), Compare(Y, ">", 3), Compare(Y, "<=", 4)],
        &[Compare(X, ">", 1)],
        &[Compare(K, "=", 0), Compare(Y, "<=", 3)],
        &[Compare(K, "=", 0), Compare(X, "=", 1)],
        &[Compare(K, "!=", 0), Range(X, '[', 1, 2, ')')],
        &[Among(X, [1, 2, 3])],
        &[Compare(K, "=", 0), Outside(X, 1, 2)],
    ]
};

type Point = [Option<f64>; 3];
type Operands = [Option<f64>; 5];

struct Listener {
    id: i32,
    shape: usize,
    operands: Operands,
}

impl Term {
    fn text(self, operand: impl Fn(usize) -> String) -> String {
        match self {
            Self::Compare(field, sign, with) => format!("{} {sign} {}", FIELDS[field], operand(with)),
            Self::Among(field, list) => format!("{} in ({})", FIELDS[field], list.map(operand).join(", ")),
            Self::Range(field, open, from, to, close) => {
                format!("{} in {open}{} : {}{close}", FIELDS[field], operand(from), operand(to))
            }
            Self::Outside(field, from, to) => {
                format!("{} not between {} and {}", FIELDS[field], operand(from), operand(to))
            }
        }
    }

    /// `None` where a null decides.
    fn holds(self, point: Point, operands: Operands) -> Option<bool> {
        Some(match self {
            Self::Compare(field, sign, with) => {
                let order = point[field]?.partial_cmp(&operands[with]?)?;
                if sign == "!=" { order.is_ne() } else { sign.contains(['<', '=', '>'][(order as i8 + 1) as usize]) }
            }
            Self::Among(field, list) => list.map(|at| operands[at]).contains(&Some(point[field]?)),
            Self::Range(field, open, from, to, close) => {
                let (value, from, to) = (point[field]?, operands[from]?, operands[to]?);
                let (low, high) = (from.min(to), from.max(to));
                (low < value || open == '[' && low == value) && (value < high || close == ']' && value == high)
            }
            Self::Outside(field, from, to) => {
                point[field]?;
                Self::Range(field, '[', from, to, ']').holds(point, operands) != Some(true)
            }
        })
    }
}

fn condition(shape: usize, operand: impl Fn(usize) -> String) -> String {
    SHAPES[shape].iter().map(|term| term.text(&operand)).collect::<Vec<_>>().join(" and ")
}

/// Draws coordinates from a lattice, so that points often fall exactly on bounds.
struct Draw {
    random: Rng,
    unit: f64,
    /// Few shapes crowd the listeners into few of the index's structures.
    shapes: Vec<usize>,
}

impl Draw {
    fn new(seed: usize) -> Self {
        let (random, unit) = (Rng::with_seed(seed as u64), [1.0, 0.1, 1e-200, 1e200, 1e9][seed % 5]);
        Self { random, unit, shapes: [0, 0, 5].map(|step| (seed + step) % SHAPES.len()).into() }
    }

    fn key(&mut self) -> f64 {
        self.random.u8(..3).into()
    }

    fn near(&mut self, step: i32) -> f64 {
        match self.random.u8(..30) {
            0 => self.random.choice([1e308, -1e308, 5e-300, -5e-300, 1e15]).unwrap(),
            1 => f64::from(self.random.i32(-9000..9000)) * self.unit,
            _ => f64::from(step) * self.unit,
        }
    }

    fn point(&mut self) -> Point {
        let [x, y] = [(); 2].map(|()| self.random.i32(-40..40));
        [self.key(), self.near(x), self.near(y)].map(|value| nullable(&mut self.random, |_| value))
    }

    fn listener(&mut self, id: i32) -> Listener {
        let [x, y, width, height] = [-40..40, -40..40, -4..9, -4..9].map(|steps| self.random.i32(steps));
        let operands = [self.key(), self.near(x), self.near(x + width), self.near(y), self.near(y + height)];
        Listener { id, shape: *self.random.choice(&self.shapes).unwrap(), operands: operands.map(Some) }
    }
}

/// Grows to hundreds of listeners, shrinks to few and grows again, sending points all the while.
fn churn(
    draw: &mut Draw,
    engine: &mut Engine,
    rows: &Receiver<(bool, Row)>,
    mut add: impl FnMut(&mut Engine, &mut Listener, &mut Rng),
    mut remove: impl FnMut(&mut Engine, i32),
) {
    let (mut listeners, mut matches) = (Vec::new(), 0);
    for round in 0..1300 {
        let is_shrinking = (600..1100).contains(&round);
        if listeners.is_empty() || (draw.random.u8(..10) == 0) == is_shrinking {
            let mut listener = draw.listener(round);
            add(engine, &mut listener, &mut draw.random);
            listeners.push(listener);
        } else {
            remove(engine, listeners.remove(draw.random.usize(..listeners.len())).id);
        }
        let point = draw.point();
        send(engine, "Point", point.map(Value::from));
        let concerned =
            |it: &&Listener| SHAPES[it.shape].iter().all(|term| term.holds(point, it.operands) == Some(true));
        let expected: Vec<Value> = listeners.iter().filter(concerned).map(|listener| listener.id.into()).collect();
        let mut found: Vec<_> = rows.try_iter().map(|(_, row)| row.values()[0].clone()).collect();
        found.sort();
        assert_eq!(found, expected, "round {round}, shapes {:?}, unit {:?}, {point:?}", draw.shapes, draw.unit);
        matches += found.len();
    }
    assert!(matches > 100, "shapes {:?} hardly ever match", draw.shapes);
}

#[test]
fn statements() {
    for seed in 0..SHAPES.len() {
        let (mut engine, (sender, rows)) = (Engine::new(), channel());
        engine.deploy("types", SCHEMAS).unwrap();
        let deploy = |engine: &mut Engine, &mut Listener { id, shape, operands }: &mut Listener, _: &mut Rng| {
            let condition = condition(shape, |at| format!("{:?}", operands[at].unwrap()));
            engine.deploy(&id.to_string(), &format!("select {id} from Point({condition})")).unwrap();
            forward(engine, &id.to_string(), &sender);
        };
        churn(&mut Draw::new(seed), &mut engine, &rows, deploy, |engine, id| engine.undeploy(&id.to_string()).unwrap());
    }
}

#[test]
fn pattern_steps() {
    for seed in SHAPES.len()..2 * SHAPES.len() {
        let (mut engine, (sender, rows)) = (Engine::new(), channel());
        let rules = (0..SHAPES.len()).map(|shape| {
            let step = format!("Point({})", condition(shape, |at| format!("w.p{at}")));
            format!(
                "select w.id from pattern [every w=Watch(shape = {shape}) -> (every {step} and not Cancel(id = w.id))];"
            )
        });
        engine.deploy("types", SCHEMAS).unwrap();
        engine.deploy("rules", &rules.collect::<String>()).unwrap();
        forward(&mut engine, "rules", &sender);
        let watch = |engine: &mut Engine, listener: &mut Listener, random: &mut Rng| {
            let operand = &mut listener.operands[random.usize(..5)];
            *operand = nullable(random, |_| *operand).flatten();
            let head = [listener.id, listener.shape as i32].map(Value::from);
            send(engine, "Watch", head.into_iter().chain(listener.operands.map(Value::from)));
        };
        churn(&mut Draw::new(seed), &mut engine, &rows, watch, |engine, id| send(engine, "Cancel", [id.into()]));
    }
}
