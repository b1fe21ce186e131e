//! Enumeration methods: queries over the elements of an array or collection.
//!
//! A lambda takes an element, and optionally its position and then the number of elements. Every method is null for a
//! null list.

use std::cmp::Ordering;
use std::sync::Arc;

use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use smallvec::SmallVec;

use super::arithmetic::{exact, on_values};
use super::call::{Outcome, check_length, strict};
use super::coerce::{common_type, widen, widens_to};

use super::sifted::Sifted;
use super::{Arguments, Checked, Refusal, decimal};
use crate::function::{Body, Function, Lambdas};
use crate::plan::{Arithmetic, Expr, ExprKind, Read, Side};
use crate::{BigDecimal, Map, Type, Value};

/// So many elements are sorted or told apart on the stack.
const FEW: usize = 8;

pub(super) struct Method {
    pub name: &'static str,
    /// How it is called, with `?` after what may be left out.
    pub parameters: &'static [&'static str],
    pub help: &'static str,
    build: fn(Site<'_>) -> Checked,
}

const fn method(
    name: &'static str,
    parameters: &'static [&'static str],
    help: &'static str,
    build: fn(Site<'_>) -> Checked,
) -> Method {
    Method { name, parameters, help, build }
}

pub(super) const METHODS: &[Method] = &[
    method("where", &["test"], "The elements that pass.", filter),
    method("selectFrom", &["value"], "A value for each element, without the nulls.", select_from),
    method("arrayOf", &["value?"], "An array of a value for each element.", array_of),
    method("allOf", &["test"], "Whether the test is true of every element.", |site| quantify(site, true)),
    method("anyOf", &["test"], "Whether the test is true of some element.", |site| quantify(site, false)),
    method("countOf", &["test?"], "How many elements pass.", count_of),
    method("firstOf", &["test?"], "The first element that passes, or null.", |site| find(site, Side::First)),
    method("lastOf", &["test?"], "The last element that passes, or null.", |site| find(site, Side::Last)),
    method("sumOf", &["value?"], "The sum; null if there is no number.", sum_of),
    method("average", &["value?"], "The mean; null if there is no number.", average),
    method("min", &["value?"], "The smallest value.", |site| extreme(site, Ordering::Less, false)),
    method("max", &["value?"], "The largest value.", |site| extreme(site, Ordering::Greater, false)),
    method("minBy", &["value"], "The first element with the smallest value.", |site| {
        extreme(site, Ordering::Less, true)
    }),
    method("maxBy", &["value"], "The first element with the largest value.", |site| {
        extreme(site, Ordering::Greater, true)
    }),
    method("mostFrequent", &["value?"], "The commonest value; the first, in a tie.", |site| by_frequency(site, -1)),
    method("leastFrequent", &["value?"], "The rarest value; the first, in a tie.", |site| by_frequency(site, 1)),
    method("aggregate", &["initial", "step"], "Folds the elements: `(result, element) => …`.", aggregate),
    method("take", &["count"], "So many from the start.", |site| take(site, Side::First)),
    method("takeLast", &["count"], "So many from the end.", |site| take(site, Side::Last)),
    method("takeWhile", &["test"], "From the start, while they pass.", |site| take_while(site, Side::First)),
    method("takeWhileLast", &["test"], "From the end, while they pass; positions count from the end.", |site| {
        take_while(site, Side::Last)
    }),
    method("orderBy", &["value?"], "Sorted upwards; ties keep their order.", |site| order_by(site, false)),
    method("orderByDesc", &["value?"], "Sorted downwards; ties keep their order.", |site| order_by(site, true)),
    method("reverse", &[], "In the opposite order.", reverse),
    method("distinctOf", &["value?"], "The first element with each value.", distinct_of),
    method("groupBy", &["key", "value?"], "A map from each key to the collection of its values.", group_by),
    method("toMap", &["key", "value"], "A map from each key to its last value.", to_map),
    method("union", &["other"], "These elements, then the other's.", union),
    method("intersect", &["other"], "The elements that the other has too; all, if it is empty.", |site| {
        retain(site, true)
    }),
    method("except", &["other"], "The elements that the other lacks.", |site| retain(site, false)),
    method("sequenceEqual", &["other"], "Whether the other has equal elements in the same order.", sequence_equal),
];

/// The methods that read each element once, and so can apply a `where` before them with no list in between.
const SIEVED: [&str; 5] = ["selectFrom", "arrayOf", "countOf", "sumOf", "average"];

impl Method {
    pub(super) fn named(name: &str) -> Option<&'static Self> {
        METHODS.iter().find(|method| method.name.eq_ignore_ascii_case(name))
    }

    pub(super) fn signature(&self) -> String {
        format!("{}({})", self.name, self.parameters.join(", "))
    }

    /// One event counts as a collection of one.
    pub(super) fn call(&'static self, target: Expr, arguments: &mut dyn Arguments) -> Checked {
        let required = self.parameters.iter().filter(|parameter| !parameter.ends_with('?')).count();
        if !(required..=self.parameters.len()).contains(&arguments.count()) {
            return Err(self.misused(format!("`{}` cannot take {} arguments", self.name, arguments.count())));
        }
        let (list, element) =
            as_list(target).ok_or_else(|| Refusal::new(format!("`{}` needs an array or collection", self.name)))?;
        let is_unnumbered = arguments.count() == 0 || arguments.lambda_parameters(0) == Some(1);
        let (list, sieve) = if is_unnumbered && SIEVED.contains(&self.name) { unfiltered(list) } else { (list, None) };
        let (operands, lambdas, arities) = (vec![list], Vec::new(), [0; 2]);
        (self.build)(Site { method: self, element, arguments, operands, lambdas, arities, sieve })
    }

    fn misused(&self, message: String) -> Refusal {
        Refusal::new(message).with_help(format!("write `{}`. {}", self.signature(), self.help))
    }
}

fn as_list(target: Expr) -> Option<(Expr, Type)> {
    match target.ty {
        Type::Array(&element) | Type::Collection(&element) => Some((target, element)),
        event @ Type::Event(_) => {
            Some((strict("singleton", event.collection(), vec![target], |one| Ok(one.to_vec().into())), event))
        }
        _ => None,
    }
}

/// The list and the test of a `where` that reads no position; otherwise the list itself.
fn unfiltered(mut list: Expr) -> (Expr, Option<Expr>) {
    let reads_only_its_element = |test: &Expr| {
        let mut is_so = true;
        test.walk(&mut |part, depth| match part.kind {
            ExprKind::Field { frame, slot } => is_so &= frame != depth || slot == 0,
            ExprKind::Subquery { .. } => is_so = false,
            _ => {}
        });
        is_so
    };
    match &mut list.kind {
        ExprKind::Call { function, arguments, lambdas }
            if &*function.name == "where" && matches!(&lambdas[..], [test] if reads_only_its_element(test)) =>
        {
            (arguments.swap_remove(0), lambdas.pop())
        }
        _ => (list, None),
    }
}

/// The types of a map's keys and values, which are known only for one that was just made.
pub(super) fn entry_types(map: &Expr) -> (Type, Type) {
    let ExprKind::Call { function, arguments, lambdas } = &map.kind else { return (Type::Any, Type::Any) };
    match (&*function.name, &lambdas[..]) {
        ("toMap", [key, value]) => (key.ty, value.ty),
        ("groupBy", [key, value]) => (key.ty, value.ty.collection()),
        ("groupBy", [key]) => (key.ty, arguments[0].ty.element().unwrap_or(Type::Any).collection()),
        _ => (Type::Any, Type::Any),
    }
}

/// A call that is being checked.
struct Site<'a> {
    method: &'static Method,
    element: Type,
    arguments: &'a mut dyn Arguments,
    /// The list, then the arguments that are not lambdas.
    operands: Vec<Expr>,
    lambdas: Vec<Expr>,
    /// How many parameters each lambda takes; 0 where there is none.
    arities: [usize; 2],
    /// The test of a `where` that it has taken over.
    sieve: Option<Expr>,
}

/// A call that is being evaluated.
struct Elements<'a> {
    items: &'a [Value],
    operands: &'a [Value],
    lambdas: &'a dyn Lambdas,
    arities: [usize; 2],
    /// The lambda that each of the items must pass to count.
    sieve: Option<usize>,
}

impl Site<'_> {
    /// Checks the lambda at that position, whose parameters start with `leading`, and gives the type of its result.
    fn lambda(&mut self, at: usize, leading: &[Type]) -> Result<Type, Refusal> {
        let types = [leading, &[self.element, Type::Int, Type::Int]].concat();
        let (fewest, most) = (leading.len() + 1, types.len());
        let arity = self.arguments.lambda_parameters(at).filter(|arity| (fewest..=most).contains(arity));
        let arity = arity
            .ok_or_else(|| self.refuse(at, &format!("a lambda of {fewest} to {most} parameters, such as `x => …`")))?;
        let body = self.arguments.lambda(at, &types[..arity])?;
        let ty = body.ty;
        self.arities[self.lambdas.len()] = arity;
        self.lambdas.push(body);
        Ok(ty)
    }

    /// The type of the values: the lambda's, or with none the elements'.
    fn value(&mut self, at: usize) -> Result<Type, Refusal> {
        match self.element {
            _ if at < self.arguments.count() => self.lambda(at, &[]),
            Type::Event(schema) if at == 0 && !schema.name.is_empty() => {
                Err(self.refuse_whole("a lambda to pick a value from each event"))
            }
            element => Ok(element),
        }
    }

    fn typed_value(&mut self) -> Result<Type, Refusal> {
        let ty = self.value(0)?;
        if ty == Type::Null { Err(self.refuse_whole("values that are not all null")) } else { Ok(ty) }
    }

    fn number(&mut self) -> Result<Type, Refusal> {
        let ty = self.value(0)?;
        if ty.is_number() { Ok(ty) } else { Err(self.refuse_whole(&format!("numbers, but these are {ty}"))) }
    }

    fn test(&mut self) -> Result<(), Refusal> {
        if self.arguments.count() > 0 && self.lambda(0, &[])? != Type::Bool {
            return Err(
                self.refuse(0, &format!("a lambda that gives a boolean, but this gives {}", self.lambdas[0].ty))
            );
        }
        Ok(())
    }

    fn plain(&mut self, at: usize) -> Checked {
        match self.arguments.lambda_parameters(at) {
            Some(_) => Err(self.refuse(at, "a value here, not a lambda")),
            None => Ok(self.arguments.plain(at)?.into_value()),
        }
    }

    /// Checks a second list, and brings both to one type.
    fn other(&mut self) -> Result<(), Refusal> {
        let (other, element) = as_list(self.plain(0)?).ok_or_else(|| self.refuse(0, "an array or collection"))?;
        let shared = common_type(self.element, element);
        self.element = shared
            .ok_or_else(|| self.refuse(0, &format!("elements of type {}, but these are {element}", self.element)))?;
        self.operands.push(other);
        self.operands =
            std::mem::take(&mut self.operands).into_iter().map(|list| widen(list, self.element.collection())).collect();
        Ok(())
    }

    /// The method reads only so many from one end, so an aggregate need not list the rest.
    fn narrow(&mut self, end: Side, count: usize) {
        if let ExprKind::Aggregate { read: read @ Read::Events, .. }
        | ExprKind::TableAggregate { read: read @ Read::Events, .. } = &mut self.operands[0].kind
        {
            *read = Read::EventsAtEnd(end, count.max(1));
        }
    }

    fn refuse(&self, at: usize, needs: &str) -> Refusal {
        self.refuse_whole(needs).at(at)
    }

    fn refuse_whole(&self, needs: &str) -> Refusal {
        self.method.misused(format!("`{}` needs {needs}", self.method.name))
    }

    fn finish(mut self, result: Type, body: impl Fn(&Elements<'_>) -> Outcome + Send + Sync + 'static) -> Checked {
        let (arities, sieve) = (self.arities, self.sieve.as_ref().map(|_| self.lambdas.len()));
        self.lambdas.extend(self.sieve);
        let has_lambdas = !self.lambdas.is_empty();
        let body = Body::General(Arc::new(move |operands, lambdas| match operands[0].as_list() {
            Some(items) => {
                if has_lambdas {
                    crate::prefetch::contents(items);
                }
                body(&Elements { items, operands, lambdas, arities, sieve })
            }
            None => Ok(Value::Null),
        }));
        let function = Function { name: self.method.name.into(), result, body };
        Ok(Expr::new(ExprKind::Call { function, arguments: self.operands, lambdas: self.lambdas }, result))
    }

    /// For a method that gives some of the elements.
    fn finish_subset(self, body: impl Fn(&Elements<'_>) -> Value + Send + Sync + 'static) -> Checked {
        let result = self.element.collection();
        self.finish(result, move |elements| Ok(body(elements)))
    }
}

impl Elements<'_> {
    #[inline(always)]
    fn evaluate(&self, lambda: usize, (at, item): (usize, &Value)) -> Value {
        match self.arities[lambda] {
            0 => item.clone(),
            1 => self.lambdas.call(lambda, std::slice::from_ref(item)),
            _ => self.evaluate_numbered(lambda, at, item),
        }
    }

    #[inline(never)]
    fn evaluate_numbered(&self, lambda: usize, at: usize, item: &Value) -> Value {
        self.lambdas.call(lambda, &[item.clone(), count(at), count(self.items.len())][..self.arities[lambda]])
    }

    /// Those that pass the sieve, if there is one.
    fn numbered(&self) -> Sifted<'_> {
        Sifted::new(self.items, self.sieve, self.lambdas)
    }

    fn values(&self) -> impl Iterator<Item = Value> {
        self.numbered().map(|element| self.evaluate(0, element))
    }

    fn gathered(&self) -> SmallVec<[Value; FEW]> {
        let mut values = SmallVec::<[Value; FEW]>::new();
        values.resize(self.items.len(), Value::Null);
        self.numbered().for_each(|element| values[element.0].take_from(&mut self.evaluate(0, element)));
        values
    }

    fn present(&self) -> impl Iterator<Item = Value> {
        self.values().filter(|value| !value.is_null())
    }

    /// As in Esper, only false fails: an element for which the test is null passes.
    #[inline(always)]
    fn passes(&self, element: (usize, &Value)) -> bool {
        self.arities[0] == 0 || self.test(element) != Some(false)
    }

    #[inline(always)]
    fn test(&self, element: (usize, &Value)) -> Option<bool> {
        match self.arities[0] {
            1 => self.lambdas.test(0, std::slice::from_ref(element.1)),
            _ => self.evaluate(0, element).as_bool(),
        }
    }

    /// For a method that wants them all.
    fn each_passing(&self, mut visit: impl FnMut(&Value)) {
        match (self.sieve, self.arities[0]) {
            (None, 1) => Sifted::new(self.items, Some(0), self.lambdas).for_each(|(_, item)| visit(item)),
            _ => self.numbered().filter(|&element| self.passes(element)).for_each(|(_, item)| visit(item)),
        }
    }

    fn other(&self) -> &[Value] {
        self.operands[1].as_list().unwrap_or_default()
    }

    fn end(&self, end: Side, length: usize) -> Value {
        let length = length.min(self.items.len());
        let start = if end == Side::First { 0 } else { self.items.len() - length };
        self.items[start..start + length].to_vec().into()
    }
}

fn count(number: usize) -> Value {
    Value::Int(number as i64)
}

fn filter(mut site: Site<'_>) -> Checked {
    site.test()?;
    site.finish_subset(|elements| {
        let mut passing = Vec::with_capacity(elements.items.len().min(2 * FEW));
        elements.each_passing(|item| passing.push(item.clone()));
        passing.into()
    })
}

fn select_from(mut site: Site<'_>) -> Checked {
    let ty = site.value(0)?;
    site.finish(ty.collection(), |elements| Ok(elements.present().collect()))
}

fn array_of(mut site: Site<'_>) -> Checked {
    let ty = site.typed_value()?;
    site.finish(ty.array(), |elements| Ok(elements.values().collect()))
}

fn quantify(mut site: Site<'_>, all: bool) -> Checked {
    site.test()?;
    site.finish(Type::Bool, move |elements| {
        Ok((elements.numbered().all(|element| (elements.test(element) == Some(true)) == all) == all).into())
    })
}

fn count_of(mut site: Site<'_>) -> Checked {
    site.test()?;
    site.finish(Type::Int, |elements| {
        if elements.arities[0] == 0 && elements.sieve.is_none() {
            return Ok(count(elements.items.len()));
        }
        let mut passing = 0;
        elements.each_passing(|_| passing += 1);
        Ok(count(passing))
    })
}

fn find(mut site: Site<'_>, end: Side) -> Checked {
    site.test()?;
    if site.lambdas.is_empty() {
        site.narrow(end, 1);
    }
    let ty = site.element;
    site.finish(ty, move |elements| {
        let mut passing = elements.items.iter().enumerate().filter(|&element| elements.passes(element));
        Ok(if end == Side::First { passing.next() } else { passing.next_back() }.map(|(_, item)| item.clone()).into())
    })
}

/// The sum of the values as that type, and how many there are.
fn total(elements: &Elements<'_>, ty: Type) -> Result<(Value, usize), crate::Fault> {
    let parameters = || elements.numbered().map(|(_, item)| std::slice::from_ref(item));
    let (lambdas, has_lambda) = (elements.lambdas, elements.arities[0] == 1);
    match ty {
        Type::Double if elements.arities[0] <= 1 => {
            let numbers =
                parameters().filter_map(|item| if has_lambda { lambdas.double(0, item) } else { item[0].as_double() });
            let (sum, count) = numbers.fold((-0.0, 0), |(sum, count), number| (sum + number, count + 1));
            Ok(((count > 0).then_some(sum).into(), count))
        }
        _ if ty.is_integer() && elements.arities[0] <= 1 => {
            let mut numbers =
                parameters().filter_map(|item| if has_lambda { lambdas.int(0, item) } else { item[0].as_int() });
            let total =
                numbers.try_fold((0_i64, 0), |(sum, count), number| Some((sum.checked_add(number)?, count + 1)));
            exact(total).map(|(sum, count)| ((count > 0).then_some(sum).into(), count))
        }
        _ => boxed_total(elements, ty),
    }
}

fn boxed_total(elements: &Elements<'_>, ty: Type) -> Result<(Value, usize), crate::Fault> {
    let (mut sum, mut count) = (Value::Null, 0);
    for value in elements.present() {
        let value = super::widen_value(&value, ty)?;
        sum = if count == 0 { value } else { on_values(Arithmetic::Add, &sum, &value)? };
        count += 1;
    }
    Ok((sum, count))
}

fn sum_of(mut site: Site<'_>) -> Checked {
    let ty = super::arithmetic_type(site.number()?, Type::Int).unwrap_or(Type::Double);
    site.finish(ty, move |elements| Ok(total(elements, ty)?.0))
}

fn average(mut site: Site<'_>) -> Checked {
    let ty = if matches!(site.number()?, Type::BigInt | Type::Decimal) { Type::Decimal } else { Type::Double };
    site.finish(ty, move |elements| {
        Ok(match total(elements, ty)? {
            (Value::Decimal(sum), count) => decimal::mean(&sum, &BigDecimal::from(count as u64))?.into(),
            (sum, count) => sum.as_double().map(|sum| sum / count as f64).into(),
        })
    })
}

fn extreme(mut site: Site<'_>, wanted: Ordering, gives_element: bool) -> Checked {
    let value = site.typed_value()?;
    let ty = if gives_element { site.element } else { value };
    site.finish(ty, move |elements| {
        let candidates = elements.values().zip(elements.items).filter(|(value, _)| !value.is_null());
        let best = candidates.reduce(|best, next| if next.0.cmp(&best.0) == wanted { next } else { best });
        Ok(best.map(|(value, item)| if gives_element { item.clone() } else { value }).into())
    })
}

/// The first value with the lowest score, where each occurrence scores `weight`.
fn by_frequency(mut site: Site<'_>, weight: i64) -> Checked {
    let ty = site.typed_value()?;
    site.finish(ty, move |elements| {
        let mut scores = IndexMap::<Value, i64, RandomState>::default();
        elements.values().for_each(|value| *scores.entry(value).or_default() += weight);
        Ok(scores.into_iter().min_by_key(|(_, score)| *score).map(|(value, _)| value).into())
    })
}

fn aggregate(mut site: Site<'_>) -> Checked {
    let initial = site.plain(0)?;
    let ty = initial.ty;
    if ty == Type::Null {
        return Err(site.refuse(0, "an initial value that has a type"));
    }
    let step = site.lambda(1, &[ty])?;
    if !widens_to(step, ty) {
        return Err(
            site.refuse(1, &format!("a lambda that gives {ty}, as the initial value is, but this gives {step}"))
        );
    }
    site.lambdas = site.lambdas.into_iter().map(|step| widen(step, ty)).collect();
    site.operands.push(initial);
    site.finish(ty, |elements| {
        Ok(elements.numbered().fold(elements.operands[1].clone(), |result, (at, item)| {
            elements
                .lambdas
                .call(0, &[result, item.clone(), count(at), count(elements.items.len())][..elements.arities[0]])
        }))
    })
}

fn take(mut site: Site<'_>, end: Side) -> Checked {
    let length = site.plain(0)?;
    if !length.ty.is_number() {
        return Err(site.refuse(0, &format!("a number, but this is {}", length.ty)));
    }
    length.as_constant().and_then(Value::as_double).into_iter().for_each(|count| site.narrow(end, count as usize));
    site.operands.push(length);
    site.finish_subset(move |elements| {
        elements.operands[1].as_double().map(|length| elements.end(end, length as usize)).into()
    })
}

fn take_while(mut site: Site<'_>, end: Side) -> Checked {
    site.test()?;
    site.finish_subset(move |elements| {
        let item = |at: usize| &elements.items[if end == Side::First { at } else { elements.items.len() - 1 - at }];
        elements.end(end, (0..elements.items.len()).take_while(|&at| elements.passes((at, item(at)))).count())
    })
}

fn order_by(mut site: Site<'_>, descending: bool) -> Checked {
    site.typed_value()?;
    site.finish_subset(move |elements| {
        let (values, mut order) = (elements.gathered(), SmallVec::<[_; FEW]>::from_iter(0..elements.items.len()));
        order.sort_by(
            |&one, &other| if descending { values[other].cmp(&values[one]) } else { values[one].cmp(&values[other]) },
        );
        order.iter().map(|&at| elements.items[at].clone()).collect()
    })
}

fn reverse(site: Site<'_>) -> Checked {
    site.finish_subset(|elements| elements.items.iter().rev().cloned().collect())
}

fn distinct_of(mut site: Site<'_>) -> Checked {
    site.value(0)?;
    site.finish_subset(|elements| {
        let (values, mut seen) = (elements.gathered(), HashSet::default());
        let mut is_new =
            |at: usize| if values.len() > FEW { seen.insert(&values[at]) } else { !values[..at].contains(&values[at]) };
        elements.numbered().filter(|&(at, _)| is_new(at)).map(|(_, item)| item.clone()).collect()
    })
}

fn group_by(mut site: Site<'_>) -> Checked {
    site.value(0)?;
    site.value(1)?;
    site.finish(Type::Map, |elements| {
        let mut groups = IndexMap::<Value, Vec<Value>, RandomState>::default();
        for element in elements.numbered() {
            groups.entry(elements.evaluate(0, element)).or_default().push(elements.evaluate(1, element));
        }
        Ok(groups.into_iter().map(|(key, group)| (key, group.into())).collect::<Map>().into())
    })
}

fn to_map(mut site: Site<'_>) -> Checked {
    site.value(0)?;
    site.value(1)?;
    site.finish(Type::Map, |elements| {
        let entries = elements.numbered().map(|element| (elements.evaluate(0, element), elements.evaluate(1, element)));
        Ok(entries.collect::<Map>().into())
    })
}

fn union(mut site: Site<'_>) -> Checked {
    site.other()?;
    let ty = site.element.collection();
    site.finish(ty, |elements| {
        check_length(elements.items.len() + elements.other().len())?;
        Ok([elements.items, elements.other()].concat().into())
    })
}

fn retain(mut site: Site<'_>, shared: bool) -> Checked {
    site.other()?;
    site.finish_subset(move |elements| {
        let others: HashSet<_> = elements.other().iter().collect();
        elements.items.iter().filter(|item| others.is_empty() || others.contains(item) == shared).cloned().collect()
    })
}

fn sequence_equal(mut site: Site<'_>) -> Checked {
    site.other()?;
    site.finish(Type::Bool, |elements| Ok((elements.operands[0] == elements.operands[1]).into()))
}
