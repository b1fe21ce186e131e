//! Points and rectangles on a plane, and distances on the Earth.

use super::call::{check_copies, strict};
use super::coerce::widen;
use super::compare::{and, compare, unless_null};
use super::refusal::require;
use super::table::{Entry, built, function};
use super::{Checked, Refusal, arithmetic};
use crate::plan::Comparison::{GreaterOrEqual, Less, LessOrEqual};
use crate::plan::{Arithmetic, Expr, ExprKind};
use crate::{Calendar, Fault, Field, Schema, Type, Value};

/// The mean radius, as the IUGG defines it.
const EARTH_RADIUS_METRES: f64 = 6_371_008.8;

const POINT: [&str; 2] = ["x", "y"];
const RECTANGLE: [&str; 4] = ["x", "y", "width", "height"];

pub(super) const FUNCTIONS: &[Entry] = &[
    built!("point", [Any, Any], "The point (x, y).", |parts, _| shape("point", &POINT, parts)),
    built!(
        "rectangle",
        [Any, Any, Any, Any],
        "The rectangle with a corner (x, y), a width and a height.",
        |parts, _| shape("rectangle", &RECTANGLE, parts)
    ),
    built!("polygon", [List], "The polygon with the corners `{x1, y1, x2, y2, …}`.", polygon),
    function!(
        "distance_metres",
        Double,
        "The great-circle distance between two places, each a latitude and a longitude in degrees.",
        |lat1: Double, lon1: Double, lat2: Double, lon2: Double| haversine(lat1, lon1, lat2, lon2)
    ),
];

pub(super) const SHAPE_METHODS: &[Entry] = &[
    built!("inside", [Any, Any], "Whether a point is in a rectangle (without its upper edges) or a polygon.", inside),
    built!("intersects", [Any, Any], "Whether two rectangles overlap or touch.", intersects),
];

pub(super) fn is_shape(target: &Expr) -> bool {
    parts::<2>(target, "point").is_some() || parts::<4>(target, "rectangle").is_some()
}

fn shape(name: &str, fields: &[&str], parts: Vec<Expr>) -> Checked {
    require(&parts, Type::is_number, &format!("`{name}` needs numbers"))?;
    parts.iter().try_for_each(|part| check_copies(part, 3))?;
    let schema = Schema::named(name, fields.iter().map(|&field| Field::new(field, Type::Double)).collect());
    let parts = parts.into_iter().map(|part| widen(part, Type::Double)).collect();
    Ok(Expr::new(ExprKind::NewRow(schema, parts), Type::Event(schema)))
}

fn parts<const N: usize>(shape: &Expr, name: &str) -> Option<[Expr; N]> {
    let ExprKind::NewRow(schema, parts) = &shape.kind else { return None };
    parts.clone().try_into().ok().filter(|_| schema.name == name)
}

fn polygon(mut arguments: Vec<Expr>, _: &Calendar) -> Checked {
    let corners = arguments.swap_remove(0);
    require([&corners], |ty| ty.element().is_some_and(Type::is_number), "`polygon` needs an array of numbers")?;
    if let Some(coordinates) = corners.as_constant().and_then(Value::as_list) {
        encloses(coordinates, 0.0, 0.0).map_err(|fault| Refusal::from(fault).at(0))?;
    }
    let schema = Schema::named("polygon", vec![Field::new("corners", corners.ty)]);
    Ok(Expr::new(ExprKind::NewRow(schema, vec![corners]), Type::Event(schema)))
}

/// As plain comparisons, which the engine can index.
fn inside(arguments: Vec<Expr>, _: &Calendar) -> Checked {
    let [x, y] = parts(&arguments[0], "point").ok_or_else(|| Refusal::new("`inside` is a method of `point(…)`"))?;
    if let Some([corners]) = parts(&arguments[1], "polygon") {
        return Ok(strict("inside", Type::Bool, vec![corners, x, y], |values| {
            let [x, y] = [&values[1], &values[2]].map(|coordinate| coordinate.as_double().unwrap_or(f64::NAN));
            Ok(encloses(values[0].as_list().unwrap_or_default(), x, y)?.into())
        }));
    }
    let area = edges(&arguments[1]).ok_or_else(|| Refusal::new("`inside` needs a rectangle or a polygon").at(0))?;
    let tests = [x, y]
        .into_iter()
        .zip(area)
        .flat_map(|(at, (low, high))| [compare(GreaterOrEqual, at.clone(), low), compare(Less, at, high)]);
    all_hold(tests, &arguments)
}

fn intersects(arguments: Vec<Expr>, _: &Calendar) -> Checked {
    let (own, other) = edges(&arguments[0])
        .zip(edges(&arguments[1]))
        .ok_or_else(|| Refusal::new("`intersects` needs two rectangles"))?;
    let tests = own.into_iter().zip(other).flat_map(|((low, high), (other_low, other_high))| {
        [compare(GreaterOrEqual, high, other_low), compare(LessOrEqual, low, other_high)]
    });
    all_hold(tests, &arguments)
}

/// Null if a part of one of the shapes is.
fn all_hold(tests: impl Iterator<Item = Checked>, shapes: &[Expr]) -> Checked {
    let parts =
        shapes.iter().flat_map(|shape| if let ExprKind::NewRow(_, parts) = &shape.kind { &parts[..] } else { &[] });
    Ok(unless_null(and(tests.collect::<Result<_, _>>()?)?, parts.cloned()))
}

/// A rectangle's low and high edge on each axis.
fn edges(rectangle: &Expr) -> Option<[(Expr, Expr); 2]> {
    let [x, y, width, height] = parts(rectangle, "rectangle")?;
    Some([(x, width), (y, height)].map(|(low, size)| (low.clone(), arithmetic::compute(Arithmetic::Add, low, size))))
}

/// Whether a ray from the point crosses an odd number of sides.
fn encloses(coordinates: &[Value], x: f64, y: f64) -> Result<bool, Fault> {
    let (corners, odd) = coordinates.as_chunks::<2>();
    if corners.len() < 3 || !odd.is_empty() || coordinates.iter().any(Value::is_null) {
        return Err(Fault::new("a polygon needs an x and a y for each of three or more corners"));
    }
    let corners =
        corners.iter().map(|corner| corner.each_ref().map(|coordinate| coordinate.as_double().unwrap_or(f64::NAN)));
    let sides = corners.clone().zip(corners.cycle().skip(1));
    let crossed =
        sides.filter(|&([x1, y1], [x2, y2])| (y1 > y) != (y2 > y) && x < x1 + (y - y1) / (y2 - y1) * (x2 - x1));
    Ok(crossed.count() % 2 == 1)
}

fn haversine(lat1: f64, lon1: f64, lat2: f64, lon2: f64) -> f64 {
    let half_sine_squared = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
    let chord = half_sine_squared(lat2 - lat1)
        + lat1.to_radians().cos() * lat2.to_radians().cos() * half_sine_squared(lon2 - lon1);
    2.0 * EARTH_RADIUS_METRES * chord.clamp(0.0, 1.0).sqrt().asin()
}
