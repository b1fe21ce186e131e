//! Functions and aggregates that the host registers.

use ensue::{Engine, Error, Fault, HostAggregate, Type, Value};

use crate::{deployed, held, send};

#[derive(Debug)]
struct SumOfSquares;

fn add_square(state: &mut Value, arguments: &[Value], sign: i64) -> Result<(), Fault> {
    *state = (state.as_int().unwrap() + sign * arguments[0].as_int().unwrap().pow(2)).into();
    Ok(())
}

impl HostAggregate for SumOfSquares {
    fn start(&self) -> Value {
        0.into()
    }

    fn enter(&self, state: &mut Value, arguments: &[Value]) -> Result<(), Fault> {
        add_square(state, arguments, 1)
    }

    fn leave(&self, state: &mut Value, arguments: &[Value]) -> Result<(), Fault> {
        add_square(state, arguments, -1)
    }

    fn value(&self, state: &Value) -> Value {
        state.clone()
    }
}

fn host() -> Engine {
    let mut engine = Engine::new();
    engine.register_aggregate("squares", &[Type::Long], Type::Long, SumOfSquares);
    engine.register_function("half", &[Type::Long], Type::Long, |arguments| match arguments[0].as_int() {
        Some(n) if n % 2 != 0 => Err(Fault::new("it is odd")),
        even => Ok(even.map(|n| n / 2).into()),
    });
    engine
}

#[test]
fn a_restored_engine_goes_on_with_the_hosts_functions() {
    let mut engine = deployed(host(), "@name('s') select squares(half(n)) from T#length(2)");
    [2, 4].into_iter().for_each(|n| send(&mut engine, n));
    assert!(matches!(Engine::new().restore(&engine.snapshot()), Err(Error::Rules(_))));

    let mut later = host();
    later.restore(&engine.snapshot()).unwrap();
    assert_eq!(held(&mut later, "s"), [5.into()]);
    send(&mut later, 6);
    assert_eq!(held(&mut later, "s"), [13.into()]);
}

#[test]
fn a_hosts_fault_is_a_failure_of_the_rule() {
    let mut engine = deployed(host(), "@name('s') select half(n) from T");
    send(&mut engine, 3);
    let failures = engine.take_failures();
    assert!(matches!(&failures[..], [it] if it.statement == "s" && it.cause.to_string().ends_with("it is odd")));
}

#[test]
fn arguments_are_checked_when_compiling() {
    for call in ["half('two')", "half()", "squares('two')", "squares(n, n)"] {
        let refusal = host().deploy("m", &format!("create schema T(n long); select {call} from T"));
        assert!(matches!(refusal, Err(Error::Rules(_))), "{call}");
    }
}
