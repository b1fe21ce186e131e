//! Derived values (`#size`, `#uni`, `#linest`, `#correl`, `#weighted_avg`), as ordinary aggregates and a row of formulas.

use std::sync::Arc;

use ensue_model::function::{Body, Function};
use ensue_model::plan::{Aggregate, AggregateFunction, Arithmetic, Expr, ExprKind, Read, Window};
use ensue_model::{Field, Schema, Span, Type, builtin};

use super::Checker;
use super::columns::members;
use super::errors::{Checked, Errors, Placed, all};
use super::held::is_present;
use super::scope::{Scope, new_row};
use super::window::require_varying;
use crate::ast::{self, View};

/// The aggregates of one derived value.
struct Statistics {
    aggregates: Vec<Aggregate>,
}

/// What is known of one series of numbers.
struct Series {
    sum: Expr,
    average: Expr,
    sample_deviation: Expr,
    population_deviation: Expr,
    variance: Expr,
}

impl Checker<'_> {
    /// The row also holds the last event's values of any further arguments, and of the `passed` keys.
    pub(super) fn derived(
        &mut self,
        name: &str,
        view: &View,
        over: Option<Window>,
        passed: &[ast::Expr],
        event: &Scope,
        misuse: impl FnOnce() -> Errors,
    ) -> Checked<(Window, Schema)> {
        let count = usize::from(name != "size") + usize::from(!matches!(name, "size" | "uni"));
        let (numbers, extras) = view.arguments.split_at_checked(count).ok_or_else(misuse)?;
        let numbers = all(numbers.iter().map(|number| require_varying(self.double(number, event)?, number)))?;
        let counts = Expr::all(all(numbers.iter().map(|number| is_present(number.clone(), view.span)))?);
        let mut statistics = Statistics { aggregates: Vec::new() };
        let columns = statistics.columns(name, &numbers, view.span)?;
        let mut columns: Vec<_> = columns.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        for extra in extras.iter().chain(passed.iter().filter(|key| is_property(key))) {
            let value = self.event_or_value(extra, event)?;
            let is_wildcard = matches!(extra.kind, ast::ExprKind::Wildcard);
            for (name, value) in if is_wildcard { members(&value) } else { vec![(extra.to_string(), value)] } {
                if columns.iter().all(|(taken, _)| *taken != name) {
                    columns.push((name, value));
                }
            }
        }
        let schema = Schema::anonymous(columns.iter().map(|(name, value)| Field::new(name, value.ty)).collect());
        let row = new_row(schema, columns.into_iter().map(|(_, value)| value).collect());
        Ok((Window::Derived { over: over.map(Box::new), counts, aggregates: statistics.aggregates, row }, schema))
    }
}

impl Statistics {
    fn columns(&mut self, name: &str, numbers: &[Expr], span: Span) -> Checked<Vec<(&'static str, Expr)>> {
        let n = self.add(AggregateFunction::Count { ever: false }, None, Type::Long);
        let [x, rest @ ..] = numbers else { return Ok(vec![("size", n)]) };
        let [y] = rest else {
            let Series { sum, average, sample_deviation, population_deviation, variance } = self.series(x, &n);
            let spread = [("stddev", sample_deviation), ("stddevpa", population_deviation), ("variance", variance)];
            return Ok([("datapoints", n), ("total", sum), ("average", average)].into_iter().chain(spread).collect());
        };
        let product =
            |left: &Expr, right: &Expr| builtin::arithmetic(Arithmetic::Multiply, left.clone(), right.clone()).at(span);
        let xy = self.sum(&product(x, y)?);
        if name == "weighted_avg" {
            return Ok(vec![("average", formula([&xy, &self.sum(y)], |[xy, weight]| ratio(xy, weight)))]);
        }
        let (xx, yy) = (self.sum(&product(x, x)?), self.sum(&product(y, y)?));
        if name == "correl" {
            let correlation = formula([&n, &self.sum(x), &self.sum(y), &xx, &yy, &xy], |[n, x, y, xx, yy, xy]| {
                ratio(xy - x * y / n, ((xx - x * x / n) * (yy - y * y / n)).sqrt())
            });
            return Ok(vec![("correlation", correlation)]);
        }
        let (x, y) = (self.series(x, &n), self.series(y, &n));
        let slope = formula([&n, &x.sum, &y.sum, &xx, &xy], |[n, x, y, xx, xy]| ratio(xy - x * y / n, xx - x * x / n));
        let intercept = formula([&slope, &x.average, &y.average], |[slope, x, y]| y - slope * x);
        Ok(vec![
            ("slope", slope),
            ("YIntercept", intercept),
            ("XAverage", x.average),
            ("XStandardDeviationPop", x.population_deviation),
            ("XStandardDeviationSample", x.sample_deviation),
            ("XSum", x.sum.clone()),
            ("XVariance", x.variance),
            ("YAverage", y.average),
            ("YStandardDeviationPop", y.population_deviation),
            ("YStandardDeviationSample", y.sample_deviation),
            ("YSum", y.sum.clone()),
            ("YVariance", y.variance),
            ("dataPoints", n.clone()),
            ("n", n),
            ("sumX", x.sum),
            ("sumXSq", xx),
            ("sumXY", xy),
            ("sumY", y.sum),
            ("sumYSq", yy),
        ])
    }

    fn series(&mut self, numbers: &Expr, n: &Expr) -> Series {
        let sum = self.sum(numbers);
        let deviation = self.add(AggregateFunction::StandardDeviation, Some(numbers), Type::Double);
        Series {
            average: formula([&sum, n], |[sum, n]| ratio(sum, n)),
            sample_deviation: formula([&deviation], |[deviation]| deviation),
            population_deviation: formula([&deviation, n], |[deviation, n]| {
                if n == 1.0 { 0.0 } else { deviation * ((n - 1.0) / n).sqrt() }
            }),
            variance: formula([&deviation], |[deviation]| deviation * deviation),
            sum,
        }
    }

    /// Zero for nothing.
    fn sum(&mut self, numbers: &Expr) -> Expr {
        let sum = self.add(AggregateFunction::Sum, Some(numbers), Type::Double);
        Expr::new(ExprKind::Coalesce(vec![sum, Expr::constant(0.0, Type::Double)]), Type::Double)
    }

    fn add(&mut self, function: AggregateFunction, argument: Option<&Expr>, ty: Type) -> Expr {
        let arguments = argument.into_iter().cloned().collect();
        self.aggregates.push(Aggregate {
            function,
            arguments,
            distinct: false,
            filter: None,
            local_keys: None,
            inner: Vec::new(),
        });
        Expr::new(ExprKind::Aggregate { index: self.aggregates.len() - 1, read: Read::Value }, ty)
    }
}

/// These statistics are NaN, not null, where they are undefined.
fn formula<const N: usize>(numbers: [&Expr; N], body: fn([f64; N]) -> f64) -> Expr {
    const { assert!(N <= Body::MOST_NUMBERS) };
    let body = Body::Formula(Arc::new(move |numbers| body(std::array::from_fn(|at| numbers[at]))));
    let function = Function { name: "statistic".into(), result: Type::Double, body };
    Expr::new(
        ExprKind::Call { function, arguments: numbers.map(Expr::clone).into(), lambdas: Vec::new() },
        Type::Double,
    )
}

fn ratio(dividend: f64, divisor: f64) -> f64 {
    if divisor == 0.0 { f64::NAN } else { dividend / divisor }
}

fn is_property(key: &ast::Expr) -> bool {
    key.as_path().is_some_and(|steps| !steps.iter().any(|step| matches!(step, ast::Step::Call(_))))
}
