use super::*;
use crate::plan::Arithmetic::{self, Add, Divide, Multiply, Remainder};
use crate::{Field, Schema};

fn compute(left: impl Operand, operator: Arithmetic, right: impl Operand) -> Checked {
    arithmetic(operator, left.expr(), right.expr())
}

fn converted(value: impl Operand, to: Type) -> String {
    shown(cast(varying(value), to, &Calendar::default()))
}

#[test]
fn numbers_meet_in_the_wider_type() {
    assert_eq!(arithmetic_type(Type::Byte, Type::Short), Some(Type::Int));
    assert_eq!(arithmetic_type(Type::Float, Type::Int), Some(Type::Double));
    assert_eq!(arithmetic_type(Type::BigInt, Type::Float), Some(Type::Decimal));
    assert_eq!(shown(compute(9, Divide, 4)), "2.25");
    assert_eq!(shown(compute(1.5f32, Multiply, 3f32)), "4.5");
    assert_eq!(compute("a", Add, "b").unwrap_err().help.unwrap(), "strings are joined with `||`");
}

#[test]
fn constants_fold_unless_they_fault() {
    assert_eq!(compute(2_000_000_000, Multiply, 3).unwrap().as_constant(), Some(&6_000_000_000_i64.into()));
    for faulty in [compute(i64::MAX, Add, 1), compute(1, Remainder, 0), negate(i64::MIN.expr())] {
        assert_eq!(shown(faulty), "fault");
    }
}

#[test]
fn tests_that_an_index_serves_stay_native() {
    let field = Expr::new(ExprKind::Field { frame: 0, slot: 0 }, Type::Double);
    let ExprKind::Compare(_, left, right) = compare(Comparison::Less, field.clone(), 3.expr()).unwrap().kind else {
        panic!()
    };
    assert!(matches!(left.kind, ExprKind::Field { .. }));
    assert_eq!(right.as_constant(), Some(&3.0.into()));
    let ExprKind::In(_, items) = in_list(field, operands![[1, 2], 5]).unwrap().kind else { panic!() };
    assert_eq!(call::constants(&items).unwrap(), [1.0.into(), 2.0.into(), 5.0.into()]);
}

#[test]
fn decimals_keep_the_scales_that_java_gives() {
    assert_eq!(shown(compute(decimal("1.10"), Multiply, decimal("1.0"))), "1.100");
    assert_eq!(shown(compute(decimal("0.00"), Add, 7)), "7.00");
    assert_eq!(shown(compute(decimal("6.00"), Divide, 2)), "3.00");
    assert_eq!(shown(compute(decimal("1"), Divide, 8)), "0.125");
    assert_eq!(shown(compute(decimal("1"), Divide, 3)), "fault");
    assert_eq!(shown(compute(decimal("1e999999999"), Add, 1)), "fault");
}

#[test]
fn any_and_all_treat_null_and_nothing_by_their_form() {
    use Comparison::{Equal, Greater};
    use Quantifier::{All, Any};
    let nothing = || Expr::constant(Vec::new(), Type::Int.array());
    assert_eq!(shown(quantified(Equal, Any, 4.expr(), operands![None, 4])), "true");
    assert_eq!(shown(quantified(Equal, Any, 4.expr(), operands![None, 5])), "null");
    assert_eq!(shown(quantified(Greater, Any, 4.expr(), operands![None, 5])), "false");
    assert_eq!(shown(quantified(Greater, All, 4.expr(), operands![[1.5, 3.5], 2])), "true");
    assert_eq!(shown(quantified(Greater, All, 4.expr(), operands![nothing()])), "null");
    assert_eq!(shown(quantified_results(Greater, All, 4.expr(), nothing())), "true");
    assert_eq!(shown(quantified_results(Greater, All, 4.expr(), [Some(1), None].expr())), "null");
    assert_eq!(shown(quantified_results(Comparison::Equal, Quantifier::Any, None.expr(), nothing())), "false");
    assert_eq!(shown(in_list(4.expr(), operands![varying([Some(1), None])])), "null");
}

#[test]
fn any_value_but_null_is_outside_a_range_with_a_null_bound() {
    let range = Range { low_included: true, high_included: true, negated: true };
    let outside = |value: Option<i32>, low: Option<i32>| shown(between(value.expr(), varying(low), 9.expr(), range));
    assert_eq!([outside(Some(5), None), outside(None, Some(1)), outside(Some(5), Some(1))], ["true", "false", "false"]);
}

#[test]
fn casts_narrow_and_print_as_java_does() {
    assert_eq!(converted(200, Type::Byte), "-56");
    assert_eq!(converted(-3e12, Type::Int), "-2147483648");
    assert_eq!(converted(decimal("4294967298.9"), Type::Int), "2");
    assert_eq!(converted(" 42L ", Type::Long), "42");
    assert_eq!(converted("inf", Type::Double), "fault");
    assert_eq!(shown(cast("4.5".expr(), Type::Int, &Calendar::default())), "refused");
    let printed = [1e7, 9999999.0, 0.001, 0.00012, -0.0, f64::INFINITY].map(|number| converted(number, Type::String));
    assert_eq!(printed, ["1.0E7", "9999999.0", "0.001", "1.2E-4", "-0.0", "Infinity"]);
    assert_eq!(
        ["1e3", "0.0000001", "-0.050"].map(|text| converted(decimal(text), Type::String)),
        ["1E+3", "1E-7", "-0.050"]
    );
}

#[test]
fn assignment_widens_and_checks_what_was_computed() {
    assert_eq!(shown(assign(3.expr(), Type::Double)), "3.0");
    assert_eq!(shown(assign(3_i64.expr(), Type::Int)), "refused");
    assert_eq!(shown(assign(compute(varying(1 << 30), Multiply, 4).unwrap(), Type::Int)), "fault");
    assert_eq!(shown(assign(widen("x".expr(), Type::Any), Type::Int)), "fault");

    let given = Schema::anonymous(vec![Field::new("weight", Type::Int)]);
    let declared = Schema::named("Crate", vec![Field::new("label", Type::String), Field::new("weight", Type::Double)]);
    let row = Expr::new(ExprKind::NewRow(given, operands![8]), Type::Event(given));
    for form in [row.clone(), varying(row)] {
        assert_eq!(shown(assign(form, Type::Event(declared))), "{label=null, weight=8.0}");
    }
}

#[test]
fn like_agrees_for_constant_and_computed_patterns() {
    let cases = [
        ("abcab", "ab%ab", true),
        ("ab", "ab%ab", false),
        ("a\né", "a__", true),
        ("5%", r"5\%", true),
        ("5x", r"5\%", false),
        ("a.c", "%.%", true),
        ("abc", "_.c", false),
    ];
    for (text, pattern, matches) in cases {
        for pattern in [pattern.expr(), varying(pattern)] {
            assert_eq!(shown(like(text.expr(), pattern, None)), matches.to_string(), "{text}");
        }
    }
}

#[test]
fn regular_expressions_match_whole_strings_in_bounded_time() {
    let matches = |text: &str, pattern: &str| shown(regexp(text.expr(), pattern.expr()));
    assert_eq!(matches("ab", "a|ab"), "true");
    assert_eq!(matches("٣", r"\d"), "false");
    assert_eq!(matches("a+1", r"\Qa+\E[\d_]"), "true");
    assert_eq!(matches("x", "a)(b"), "refused");
    assert_eq!(matches(&"a".repeat(5000), "(a*)*b"), "false");
    assert_ne!(matches(&"a".repeat(100), r"(a|aa)+(?=b)\1"), "true");
}

#[test]
fn arrays_are_made_within_a_limit() {
    assert_eq!(shown(new_array(Type::Double, true, operands![2, 1])), "[[0.0], [0.0]]");
    assert_eq!(shown(new_array(Type::Int, false, operands![2])), "[null, null]");
    assert_eq!(shown(new_array(Type::Int, true, operands![100_000, 100_000])), "fault");
    assert_eq!(shown(with_element([1, 2].expr(), 1.expr(), 9.expr())), "[1, 9]");
    assert_eq!(shown(with_element([1, 2].expr(), 2.expr(), 9.expr())), "fault");
    assert_eq!(shown(index([1, 2].expr(), 2.expr())), "null");
}

#[test]
fn a_dynamic_property_exists_even_as_null() {
    let map = || Expr::constant(crate::Map::from_iter([("note".into(), Value::Null)]), Type::Map);
    assert_eq!(["note", "other"].map(|name| shown(Ok(exists(dynamic_property(map(), name))))), ["true", "false"]);
}

#[test]
fn nested_cases_cannot_grow_without_bound() {
    let nest = |value, _| case_of(value, vec![(1.expr(), 2.expr()); 3], None);
    assert_eq!((0..40).try_fold(varying(1), nest).unwrap_err().message, "this expression is too complex");
}
