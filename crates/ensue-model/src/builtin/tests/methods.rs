use super::*;
use crate::plan::Arithmetic;

fn with_lambda(target: impl Operand, name: &str, arity: usize, body: fn(&[Expr]) -> Checked) -> String {
    shown(method(target.expr(), name, &mut vec![Written::Lambda(arity, body)], &Calendar::default()))
}

fn free(name: &str, arguments: Vec<Expr>) -> Checked {
    function(name, arguments, &Calendar::default()).unwrap()
}

#[test]
fn string_positions_count_utf16_units() {
    let text = "é😀xy";
    assert_eq!([on!(text, "length"), on!(text, "indexOf", "x"), on!(text, "substring", 1, 4)], ["5", "3", "😀x"]);
    assert_eq!([on!(text, "substring", 2), on!(text, "substring", 6), on!(text, "charAt", 5)], ["fault"; 3]);
    assert_eq!([on!("Ab1", "toLowerCase"), on!("aß", "toUpperCase"), on!(text, "charAt", 1)], ["ab1", "ASS", "😀"]);
    assert_eq!([on!("abab", "indexOf", "a", 1), on!("abab", "lastIndexOf", "ab", 1)], ["2", "0"]);
    assert_eq!([on!("pear", "compareTo", "peach"), on!("pea", "compareTo", "peach")], ["15", "-2"]);
}

#[test]
fn splitting_and_replacing_follow_java() {
    assert_eq!([on!(",a,,b,,", "split", ","), on!("a,b,,", "split", ",", -1)], ["[, a, , b]", "[a, b, , ]"]);
    assert_eq!([on!("a:b:c", "split", ":", 2), on!("abc", "split", "")], ["[a, b:c]", "[a, b, c]"]);
    assert_eq!(on!("k=v", "replaceAll", r"(\w)=(?<value>\w)", r"${value}\$$10"), "v$k0");
    assert_eq!([on!("a", "replaceAll", "a", "$3"), on!("a", "split", "(")], ["fault", "refused"]);
    assert_eq!(on!("éxxb", "replaceAll", "x*", "-"), "-é--b-");
    assert_eq!(on!("ab", "repeat", i32::MAX), "fault");
}

#[test]
fn format_rounds_the_printed_digits() {
    assert_eq!(
        of!("String", "format", "%.2f %,d %06.1f %-3s| %X %%", 2.675, 1234567, -4.25, "x", -2),
        "2.68 1,234,567 -004.3 x  | FFFFFFFE %"
    );
    assert_eq!(of!("String", "format", "%.1e %2$s %2$+d", 9990.0, 5), "1.0e+04 5 +5");
    assert_eq!([of!("String", "format", "%d"), of!("String", "format", "%999999d", 1)], ["refused"; 2]);
}

#[test]
fn overloads_keep_the_type_of_their_arguments() {
    assert_eq!(
        [of!("Math", "abs", -3), of!("java.lang.Math", "max", 2, 1.5), of!("Math", "abs", None)],
        ["3", "2.0", "null"]
    );
    assert_eq!([of!("Math", "round", -2.5), of!("Math", "round", 0.49999999999999994)], ["-2", "0"]);
    assert_eq!([of!("Math", "floorMod", -7, 3), of!("Math", "floorDiv", -7, 3)], ["2", "-3"]);
    assert_eq!([of!("Math", "min", 1.0, f64::NAN), of!("Math", "max", -0.0, 0.0)], ["NaN", "0.0"]);
    assert_eq!([of!("Integer", "parseInt", "ff", 16), of!("Integer", "parseInt", "3000000000")], ["255", "fault"]);
}

#[test]
fn a_slip_in_a_name_gets_a_hint() {
    let calendar = Calendar::default();
    assert_eq!(invoke("a", "toUppercase", vec![], &calendar).unwrap_err().help.unwrap(), "did you mean `toUpperCase`?");
    assert_eq!(static_constant("Integer", "MAXVALUE").unwrap_err().help.unwrap(), "did you mean `MAX_VALUE`?");
    assert_eq!(invoke("a", "explode", vec![], &calendar).unwrap_err().help, None);
}

#[test]
fn decimals_round_by_every_mode() {
    let mode = |name| static_constant("RoundingMode", name);
    let eighth = |name| on!(decimal("-1"), "divide", 8, 2, mode(name));
    assert_eq!(
        ["UP", "DOWN", "CEILING", "HALF_UP", "HALF_EVEN", "UNNECESSARY"].map(eighth),
        ["-0.13", "-0.12", "-0.12", "-0.13", "-0.12", "fault"]
    );
    let digits = |digits: i32| construct("MathContext", operands![digits], &Calendar::default());
    assert_eq!(
        [on!(decimal("200"), "divide", 3, digits(4)), on!(decimal("9.99"), "round", digits(2))],
        ["66.67", "10"]
    );
    assert_eq!(on!([decimal("1"), decimal("0"), decimal("0")], "average"), format!("0.{}", "3".repeat(34)));
    assert_eq!(on!(decimal("1.0000001"), "divide", 2, 0, mode("HALF_DOWN")), "1");
    assert_eq!([on!(decimal("2"), "setScale", 1_000_000), on!(decimal("2"), "pow", 1_000_000)], ["fault"; 2]);
    assert_eq!(
        [on!(decimal("2.0"), "equals", decimal("2")), on!(decimal("2.0"), "compareTo", decimal("2"))],
        ["false", "0"]
    );
}

#[test]
fn hashes_are_those_of_esper() {
    let bucket = |name, arguments| shown(hash_bucket(free(name, arguments).unwrap(), 10_007));
    let mixed = || operands!["Hello", 7, -100_000_000_000_i64, 2.5, true];
    assert_eq!([bucket("hash_code", operands!["Hello"]), bucket("hash_code", mixed())], ["958", "7636"]);
    let crc = "consistent_hash_crc32";
    assert_eq!(
        [bucket(crc, operands!["é"]), bucket(crc, operands![None, 7]), bucket(crc, mixed())],
        ["4819", "1519", "4054"]
    );
}

#[test]
fn a_null_test_passes_except_in_quantifiers() {
    let (items, large): (_, fn(&[Expr]) -> Checked) =
        ([Some(1), None, Some(8)], |p| compare(Comparison::Greater, p[0].clone(), 5.expr()));
    let results =
        ["where", "countof", "takeWhileLast", "allOf", "anyOf"].map(|name| with_lambda(items, name, 1, large));
    assert_eq!(results, ["[null, 8]", "2", "[null, 8]", "false", "true"]);
}

#[test]
fn lambdas_may_take_the_position_and_the_size() {
    let from_end: fn(&[Expr]) -> Checked = |p| arithmetic(Arithmetic::Subtract, p[2].clone(), p[1].clone());
    assert_eq!(with_lambda(["a", "b", "c"], "selectFrom", 3, from_end), "[3, 2, 1]");
    assert_eq!(with_lambda(["a", "b", "c"], "orderBy", 3, from_end), "[c, b, a]");
    assert_eq!(with_lambda(["a"], "selectFrom", 4, from_end), "refused");
    assert_eq!(with_lambda(["a"], "where", 3, from_end), "refused");
}

#[test]
fn enumerations_without_lambdas_use_the_elements() {
    let items = [4, 2, 2, 4, 9];
    assert_eq!(
        [on!(items, "sumOf"), on!(items, "average"), on!(items, "mostFrequent"), on!(items, "leastFrequent")],
        ["21", "4.2", "4", "9"]
    );
    assert_eq!(
        [on!(items, "distinctOf"), on!(items, "takeLast", 2), on!(items, "except", [2, 9])],
        ["[4, 2, 9]", "[4, 9]", "[4, 4]"]
    );
    assert_eq!([on!([i64::MAX, 1], "sumOf"), on!(["a"], "sumOf")], ["fault", "refused"]);
}

#[test]
fn a_rectangle_holds_its_lower_edges_only() {
    let inside = |x: i32, area| on!(free("point", operands![x, 1]), "inside", area);
    assert_eq!([0, 3, 4].map(|x| inside(x, free("rectangle", operands![0, 0, 4, 4]))), ["true", "true", "false"]);
    let unknown = Expr::constant(Value::Null, Type::Int);
    assert_eq!(inside(-1, free("rectangle", operands![0, 0, 4, unknown])), "null");
    assert_eq!([1, 3].map(|x| inside(x, free("polygon", operands![[0, 0, 3, 0, 0, 3]]))), ["true", "false"]);
    let square = |x: i32| free("rectangle", operands![x, 0, 2, 2]);
    assert_eq!([2, 3].map(|x| on!(square(0), "intersects", square(x))), ["true", "false"]);
}

#[test]
fn the_pole_is_a_quarter_circle_from_the_equator() {
    assert_eq!(of!("Math", "round", free("distance_metres", operands![0, 17, 90, 0])), "10007557");
}
