//! The compiler from outside: text in, and diagnostics or a plan out.

mod diagnostics;
mod limits;
mod modules;
mod plans;
mod rules;

use ensue_epl::{Catalog, Parameters};
use ensue_model::Diagnostic;
use ensue_model::plan::{Body, Select, Statement};

const TYPES: &str = "
    create schema Leg(stop string, km double);
    create schema Ride(rider string, fare double, seats int, at long, paid boolean, legs Leg[], extras Map);
    create schema Refund(rider string, amount double);
    create window Open#keepall as Ride;
    create table Spend(rider string primary key, total sum(double), recent window(*) @type(Ride));
    create variable int cap = 4;
    create constant variable double tax = 0.25;
    create context PerRider partition by rider from Ride;
";

fn catalog() -> Catalog {
    let mut catalog = Catalog::default();
    deploy(&mut catalog, "types", TYPES).unwrap();
    catalog
}

fn deploy(catalog: &mut Catalog, name: &str, text: &str) -> Result<(), Vec<Diagnostic>> {
    catalog.compile(name, text, &Parameters::default()).map(|compiled| catalog.add(&compiled))
}

/// The last statement of the text.
fn statement(text: &str) -> Statement {
    let compiled = catalog().compile("test", text, &Parameters::default());
    compiled.unwrap_or_else(|errors| panic!("{text}: {errors:?}")).plan.statements.pop().unwrap()
}

fn select(text: &str) -> Select {
    let Body::Select(select) = statement(text).body else { panic!("{text} is not a select") };
    *select
}

/// Each error or warning as its code and the text that it points at.
fn marks(text: &str) -> Vec<(&'static str, &str)> {
    diagnostics(text).iter().map(|found| (found.code, &text[found.span.range()])).collect()
}

fn diagnostics(text: &str) -> Vec<Diagnostic> {
    catalog().compile("test", text, &Parameters::default()).map_or_else(|errors| errors, |compiled| compiled.warnings)
}
