use ensue_epl::{Catalog, Parameters, RemoveError, schema_text, undeclared_types};
use ensue_model::{Field, Schema, Type};

use crate::{catalog, deploy};

fn code(catalog: &mut Catalog, name: &str, text: &str) -> Option<&'static str> {
    deploy(catalog, name, text).err().map(|errors| errors[0].code)
}

#[test]
fn a_deployment_stays_while_another_uses_it() {
    let mut catalog = catalog();
    deploy(&mut catalog, "rules", "select cap from Ride").unwrap();
    assert_eq!(catalog.remove("types"), Err(RemoveError::InUse { deployment: "types".into(), user: "rules".into() }));
    assert_eq!((catalog.remove("rules"), catalog.remove("types")), (Ok(()), Ok(())));
    assert_eq!(
        (catalog.remove("types"), catalog.event_types()),
        (Err(RemoveError::Unknown("types".into())), Vec::new())
    );
}

#[test]
fn visibility_decides_who_sees_a_name() {
    let catalog = &mut catalog();
    deploy(catalog, "a", "module fleet; @private create variable int own; @protected create variable int kin").unwrap();
    assert_eq!(code(catalog, "b", "module fleet; select kin from Ride"), None);
    assert_eq!(code(catalog, "c", "module fleet; select own from Ride"), Some("unknown-property"));
    assert_eq!(code(catalog, "d", "select kin from Ride"), Some("unknown-property"));
}

#[test]
fn uses_settles_a_tie() {
    let catalog = &mut catalog();
    deploy(catalog, "a", "module north; create variable int rate").unwrap();
    deploy(catalog, "b", "module south; create variable string rate").unwrap();
    assert_eq!(code(catalog, "c", "select rate from Ride"), Some("ambiguous-name"));
    assert_eq!(code(catalog, "d", "uses south; select rate.length() from Ride"), None);
    assert_eq!(code(catalog, "e", "module south; create variable int rate"), Some("duplicate-name"));
}

#[test]
fn only_public_schemas_accept_events() {
    let mut catalog = catalog();
    deploy(&mut catalog, "more", "@private create schema Hidden(); insert into Made select * from Ride").unwrap();
    let names: Vec<_> = catalog.event_types().iter().map(|schema| schema.name.clone()).collect();
    assert_eq!(names, ["Leg", "Refund", "Ride"]);
    assert_eq!(catalog.event_type("Open"), None);
}

#[test]
fn statements_get_distinct_names() {
    let text = "select * from Ride; @name('x') select * from Ride; @Name('x') select * from Ride";
    let plan = catalog().compile("test", text, &Parameters::default()).unwrap().plan;
    let names: Vec<_> = plan.statements.iter().map(|statement| (&*statement.name, statement.named)).collect();
    assert_eq!(names, [("stmt-0", false), ("x", true), ("x-1", true)]);
}

#[test]
fn parameters_take_their_declared_type_or_their_value_s() {
    let parameters = Parameters { positional: vec![1.into(), 2.into()], named: [("who".into(), "ann".into())].into() };
    let query = catalog().compile_query("select ? a, ?::double b, ?:who c from Open", &parameters).unwrap();
    assert_eq!(format!("{:?}", query.output.unwrap()), "(a int, b double, c string)");
    assert_eq!(
        catalog().compile_query("select ?:who:int from Open", &parameters).unwrap_err()[0].code,
        "type-mismatch"
    );
}

#[test]
fn a_query_reads_only_what_is_stored() {
    let compiles = |text| catalog().compile_query(text, &Parameters::default()).is_ok();
    assert!(compiles("delete from Open where paid") && compiles("insert into Spend(rider) values ('a'), ('b')"));
    assert!(!compiles("select * from Ride") && !compiles("create schema Tip()") && !compiles(""));
}

#[test]
fn a_host_function_is_checked_like_any_other() {
    let catalog = &mut catalog();
    catalog.register_function("surge", &[Type::Double], Type::Double, |values| {
        Ok(values[0].as_double().map(|fare| fare * 2.0).into())
    });
    assert_eq!(code(catalog, "a", "select Surge(seats) + 1 from Ride"), None);
    assert_eq!(code(catalog, "b", "select surge(rider) from Ride"), Some("type-mismatch"));
    assert_eq!(code(catalog, "c", "select surge() from Ride"), Some("bad-arguments"));
}

#[test]
fn undeclared_types_are_those_that_are_only_read() {
    let text = "create schema A(); insert into B select * from A, x.C; select * from pattern [B -> D -> x.C]";
    assert_eq!(undeclared_types(text), ["x.C", "D"]);
}

#[test]
fn a_schema_s_text_declares_it_again() {
    let names = ["plain", "order", "two words", "a.b", "tick`", r"back\", "9", "größe", "every-distinct"];
    let mut fields: Vec<_> = names.iter().map(|&name| Field::new(name, Type::Long)).collect();
    fields.push(Field::new("list", Type::String.array()));
    let (schema, mut catalog) = (Schema::named("my-file", fields), Catalog::default());
    deploy(&mut catalog, "inferred", &schema_text(schema)).unwrap();
    assert_eq!(catalog.event_type("my-file"), Some(schema));
}
