//! Code for integers, doubles and booleans. Each operator gets a closure of its own, so none is chosen per event.

use std::cmp::Ordering;

use ensue_model::function::Body;
use ensue_model::plan::{Arithmetic, Comparison, Expr, ExprKind, Read, context_slot};
use ensue_model::{Type, Value};

use super::call::CallCode;
use super::{Closure, Code, Compiled, Compiler, Frame, NULL, Path, Root, Scalar, ValueCode};

type Compile<C, T> = fn(&mut C, &Expr) -> Compiled<Code<T>>;

/// Gives `$read` a type of its own for each kind of code, so that a closure made in `$body` reads it in line.
macro_rules! for_each_kind {
    ($code:expr, $read:ident => $body:expr) => {
        match $code {
            Code::Slot(slot) => {
                let $read = move |frame: &Frame| frame.scalar::<T>(slot);
                $body
            }
            Code::Member(slot, member) => {
                let $read = move |frame: &Frame| frame.member::<T>(slot, member);
                $body
            }
            Code::Constant(Some(constant)) => {
                let $read = move |_: &Frame| Some(constant);
                $body
            }
            other => {
                let $read = other.into_closure();
                $body
            }
        }
    };
}

impl<T: Scalar> Code<T> {
    /// The common paths each get a closure that knows their kind.
    fn of(path: Path) -> Self {
        let slot = path.slot;
        match (path.root, &*path.members) {
            (Root::Frame(0), []) => Self::Slot(slot),
            (Root::Frame(0), &[member]) => Self::Member(slot, member),
            (Root::Frame(1), []) => Self::new(move |frame| T::read(frame.outer?.slots.get(slot)?)),
            (Root::Frame(1), &[member]) => Self::new(move |frame| frame.outer?.member(slot, member)),
            (Root::Preceding(distance), []) => {
                Self::new(move |frame| T::read(Root::Preceding(distance).slot(slot, frame)?))
            }
            (Root::Bound(variable), []) => Self::new(move |frame| T::read(Root::Bound(variable).slot(slot, frame)?)),
            _ => Self::new(move |frame| T::read(path.follow(frame)?)),
        }
    }

    pub(super) fn into_closure(self) -> Closure<Option<T>> {
        match self {
            Self::Closure(closure) => closure,
            Self::Constant(None) => Box::new(|_| None),
            simple => for_each_kind!(simple, read => Box::new(read)),
        }
    }
}

/// Null if either operand is.
fn binary<T: Scalar, R: Scalar>(
    left: Code<T>,
    right: Code<T>,
    operator: impl Fn(T, T, &Frame) -> Option<R> + Send + Sync + 'static,
) -> Code<R> {
    for_each_kind!(left, left => for_each_kind!(right, right => {
        Code::new(move |frame| operator(left(frame)?, right(frame)?, frame))
    }))
}

impl ValueCode {
    /// Tests the value where it lies, by a closure that knows the commonest kinds of place.
    fn tested(self, test: impl Fn(&Value) -> Option<bool> + Send + Sync + 'static) -> Code<bool> {
        match self {
            Self::Slot(slot) => Code::new(move |frame| test(frame.slots.get(slot).unwrap_or(&NULL))),
            Self::Path(Path { root: Root::Frame(0), slot, ref members }) if let [member] = members[..] => {
                Code::new(move |frame| {
                    let row = frame.slots.get(slot).and_then(Value::as_row);
                    test(row.and_then(|row| row.values().get(member)).unwrap_or(&NULL))
                })
            }
            _ => Code::new(move |frame| self.with(frame, &test)),
        }
    }
}

fn compare<T: Scalar + PartialOrd>(
    comparison: Comparison,
    left: Code<T>,
    right: Code<T>,
    equal: impl Fn(T, T) -> bool + Send + Sync + 'static,
) -> Code<bool> {
    match comparison {
        Comparison::Equal => binary(left, right, move |left, right, _| Some(equal(left, right))),
        Comparison::NotEqual => binary(left, right, move |left, right, _| Some(!equal(left, right))),
        Comparison::Less => binary(left, right, |left, right, _| Some(left < right)),
        Comparison::LessOrEqual => binary(left, right, |left, right, _| Some(left <= right)),
        Comparison::Greater => binary(left, right, |left, right, _| Some(left > right)),
        Comparison::GreaterOrEqual => binary(left, right, |left, right, _| Some(left >= right)),
    }
}

/// The result of the first arm of a `case` whose condition is true.
#[inline(always)]
pub(super) fn chosen<'c, T>(arms: &'c [(Code<bool>, T)], otherwise: &'c T, frame: &Frame) -> &'c T {
    arms.iter().find(|(condition, _)| condition.eval(frame) == Some(true)).map_or(otherwise, |(_, result)| result)
}

/// It looks at them all, so there is no branch to mispredict.
#[inline(always)]
fn is_among<T: Copy + Eq>(wanted: Option<T>, few: &[T]) -> bool {
    wanted.is_some_and(|wanted| few.iter().fold(false, |is_found, &item| is_found | (item == wanted)))
}

/// As Java's `Double.equals`, which is what Esper uses: NaN equals itself, and the two zeros differ.
fn same_double(left: f64, right: f64) -> bool {
    left.to_bits() == right.to_bits() || (left.is_nan() && right.is_nan())
}

#[derive(Clone, Copy)]
struct Range {
    low_included: bool,
    high_included: bool,
    negated: bool,
}

impl Range {
    #[inline(always)]
    fn holds<T: PartialOrd>(self, value: T, low: T, high: T) -> bool {
        let (low, high) = if low > high { (high, low) } else { (low, high) };
        let above = if self.low_included { value >= low } else { value > low };
        let below = if self.high_included { value <= high } else { value < high };
        (above & below) != self.negated
    }

    fn of<T: Scalar + PartialOrd>(self, value: Code<T>, low: Code<T>, high: Code<T>) -> Code<bool> {
        let test = move |frame: &Frame| Some(self.holds(value.eval(frame)?, low.eval(frame)?, high.eval(frame)?));
        Code::new(move |frame| Some(test(frame) == Some(true)))
    }
}

#[cold]
fn overflow(left: i64, sign: char, right: i64, frame: &Frame) -> Option<i64> {
    frame.fail(format!("{left} {sign} {right} does not fit in 64 bits"))
}

fn is_whole(ty: Type) -> bool {
    ty.is_integer() || matches!(ty, Type::Date(_))
}

impl Compiler<'_> {
    pub fn int(&mut self, expr: &Expr) -> Compiled<Code<i64>> {
        if expr.ty.is_floating() {
            let number = self.double(expr)?;
            return Ok(Code::new(move |frame| Some(number.eval(frame)? as i64)));
        }
        let (operator, left, right) = match &expr.kind {
            ExprKind::Arithmetic(operator, left, right) => (operator, left, right),
            ExprKind::Case { arms, otherwise } if expr.ty.is_integer() => return self.case(arms, otherwise, Self::int),
            ExprKind::Coalesce(choices) if expr.ty.is_integer() => return self.coalesce(choices, Self::int),
            ExprKind::Widen(operand) if expr.ty.is_integer() => return self.int(operand),
            _ => return self.unboxed(expr),
        };
        let (left, right) = (self.int(left)?, self.int(right)?);
        Ok(match operator {
            Arithmetic::Add => {
                binary(left, right, |a, b, frame| a.checked_add(b).or_else(|| overflow(a, '+', b, frame)))
            }
            Arithmetic::Subtract => {
                binary(left, right, |a, b, frame| a.checked_sub(b).or_else(|| overflow(a, '-', b, frame)))
            }
            Arithmetic::Multiply => {
                binary(left, right, |a, b, frame| a.checked_mul(b).or_else(|| overflow(a, '*', b, frame)))
            }
            Arithmetic::Divide => binary(left, right, |a, b, frame| match b {
                0 => None,
                _ => a.checked_div(b).or_else(|| overflow(a, '/', b, frame)),
            }),
            Arithmetic::Remainder => binary(left, right, |a, b, frame| match b {
                0 => frame.fail(format!("{a} % 0 has no value")),
                _ => Some(a.wrapping_rem(b)),
            }),
        })
    }

    pub fn double(&mut self, expr: &Expr) -> Compiled<Code<f64>> {
        let exact = match &expr.kind {
            ExprKind::Widen(operand) if expr.ty.is_floating() => self.double(operand)?,
            ExprKind::Case { arms, otherwise } if expr.ty == Type::Double => {
                self.case(arms, otherwise, Self::double)?
            }
            ExprKind::Coalesce(choices) if expr.ty == Type::Double => self.coalesce(choices, Self::double)?,
            ExprKind::Arithmetic(..) | ExprKind::Case { .. } | ExprKind::Coalesce(_) if expr.ty.is_integer() => {
                let number = self.int(expr)?;
                Code::new(move |frame| Some(number.eval(frame)? as f64))
            }
            ExprKind::Arithmetic(operator, left, right) => {
                let (left, right) = (self.double(left)?, self.double(right)?);
                match operator {
                    Arithmetic::Add => binary(left, right, |left, right, _| Some(left + right)),
                    Arithmetic::Subtract => binary(left, right, |left, right, _| Some(left - right)),
                    Arithmetic::Multiply => binary(left, right, |left, right, _| Some(left * right)),
                    Arithmetic::Divide => binary(left, right, |left, right, _| Some(left / right)),
                    Arithmetic::Remainder => binary(left, right, |left, right, _| Some(left % right)),
                }
            }
            ExprKind::Call { function, arguments, .. }
                if let (&Body::Unary(body), [only]) = (&function.body, &**arguments) =>
            {
                let only = self.double(only)?;
                Code::new(move |frame| only.eval(frame).map(body))
            }
            ExprKind::Call { function, arguments, .. }
                if let (&Body::Binary(body), [a, b]) = (&function.body, &**arguments) =>
            {
                binary(self.double(a)?, self.double(b)?, move |a, b, _| Some(body(a, b)))
            }
            ExprKind::Call { function, arguments, .. } if let Body::Formula(body) = &function.body => {
                let (body, operands) = (body.clone(), self.each(arguments, Self::double)?);
                Code::new(move |frame| {
                    let mut numbers = [f64::NAN; Body::MOST_NUMBERS];
                    numbers
                        .iter_mut()
                        .zip(&operands)
                        .for_each(|(number, it)| *number = it.eval(frame).unwrap_or(f64::NAN));
                    Some(body(&numbers))
                })
            }
            _ => return self.unboxed(expr),
        };
        // A double holds a float operation's result closely enough that rounding it gives the float's own.
        Ok(if expr.ty == Type::Float {
            Code::new(move |frame| Some(f64::from(exact.eval(frame)? as f32)))
        } else {
            exact
        })
    }

    pub fn bool(&mut self, expr: &Expr) -> Compiled<Code<bool>> {
        Ok(match &expr.kind {
            ExprKind::Compare(comparison, left, right) => self.comparison(*comparison, left, right)?,
            ExprKind::Is(value, null) if null.as_constant().is_some_and(Value::is_null) => {
                let value = if let ExprKind::Widen(number) = &value.kind { number } else { value };
                self.value(value)?.tested(|value| Some(value.is_null()))
            }
            ExprKind::Is(left, right) if left.ty.is_integer() && right.ty.is_integer() => {
                let (left, right) = (self.int(left)?, self.int(right)?);
                Code::new(move |frame| Some(left.eval(frame) == right.eval(frame)))
            }
            ExprKind::Case { arms, otherwise } => self.case(arms, otherwise, Self::bool)?,
            ExprKind::Is(value, constant) if let Some(constant) = constant.as_constant().cloned() => {
                self.value(value)?.tested(move |value| Some(*value == constant))
            }
            ExprKind::Is(left, right) => {
                let (left, right) = (self.value(left)?, self.value(right)?);
                Code::new(move |frame| Some(left.with(frame, |left| right.with(frame, |right| left == right))))
            }
            &ExprKind::Between { ref value, ref low, ref high, low_included, high_included, negated } => {
                self.between(Range { low_included, high_included, negated }, [value, low, high])?
            }
            ExprKind::Call { function, arguments, .. } if let Body::TextTest(test) = &function.body => {
                let test = test.clone();
                self.value(&arguments[0])?.tested(move |text| text.as_str().map(&*test))
            }
            ExprKind::In(value, items) => self.membership(value, items)?,
            ExprKind::And(parts) => self.connective::<false>(parts)?,
            ExprKind::Or(parts) => self.connective::<true>(parts)?,
            ExprKind::Not(operand) => {
                let operand = self.bool(operand)?;
                Code::new(move |frame| Some(!operand.eval(frame)?))
            }
            _ => self.unboxed(expr)?,
        })
    }

    fn case<T: Scalar>(
        &mut self,
        arms: &[(Expr, Expr)],
        otherwise: &Expr,
        compile: Compile<Self, T>,
    ) -> Compiled<Code<T>> {
        let arms = arms.iter().map(|(condition, result)| Ok((self.bool(condition)?, compile(self, result)?)));
        let (arms, otherwise) = (arms.collect::<Compiled<Box<[_]>>>()?, compile(self, otherwise)?);
        Ok(Code::new(move |frame| chosen(&arms, &otherwise, frame).eval(frame)))
    }

    fn coalesce<T: Scalar>(&mut self, choices: &[Expr], compile: Compile<Self, T>) -> Compiled<Code<T>> {
        let choices = self.each(choices, compile)?;
        Ok(Code::new(move |frame| choices.iter().find_map(|choice| choice.eval(frame))))
    }

    fn each<T>(&mut self, exprs: &[Expr], compile: Compile<Self, T>) -> Compiled<Box<[Code<T>]>> {
        exprs.iter().map(|expr| compile(self, expr)).collect()
    }

    /// Reads a scalar from an expression that has no code of its own for that type.
    fn unboxed<T: Scalar>(&mut self, expr: &Expr) -> Compiled<Code<T>> {
        if let Some(path) = Path::of(expr, self.context) {
            return Ok(Code::of(path));
        }
        Ok(match expr.kind {
            ExprKind::Constant(ref constant) => Code::Constant(T::read(constant)),
            ExprKind::Aggregate { index, read: Read::Value } => {
                Code::new(move |frame| frame.accumulator(index)?.scalar(frame.scope.world))
            }
            ExprKind::Member(ref row, slot) if let Some(earlier) = self.earlier_event(row) => {
                Code::new(move |frame| T::read(earlier.before(frame.row?, frame)?.values().get(slot)?))
            }
            ExprKind::Variable(ref name) => {
                let variable = self.world.variable_named(name)?;
                Code::new(move |frame| T::read(frame.scope.world.variables[variable].get(frame.scope.partition)))
            }
            ExprKind::Context { level, slot: context_slot::ID } if let Some(context) = self.context => {
                Code::new(move |frame| {
                    T::from_plain(frame.scope.world.contexts[context].id(frame.scope.partition, level)?)
                })
            }
            ExprKind::Call { ref function, ref arguments, ref lambdas } if let Body::General(body) = &function.body => {
                let call = CallCode::new(&function.name, body, [arguments, lambdas], self)?;
                Code::new(move |frame| call.with(frame, |result| T::read(result)))
            }
            _ => {
                let value = self.value(expr)?;
                Code::new(move |frame| value.with(frame, T::read))
            }
        })
    }

    fn comparison(&mut self, comparison: Comparison, left: &Expr, right: &Expr) -> Compiled<Code<bool>> {
        if is_whole(left.ty) && is_whole(right.ty) {
            return Ok(compare(comparison, self.int(left)?, self.int(right)?, |left, right| left == right));
        }
        if left.ty.is_floating() && right.ty.is_floating() {
            return Ok(compare(comparison, self.double(left)?, self.double(right)?, same_double));
        }
        if let (Comparison::Equal | Comparison::NotEqual, Some(wanted)) =
            (comparison, right.as_constant().and_then(Value::short_bits))
        {
            let (left, is_equal) = (self.value(left)?, comparison == Comparison::Equal);
            return Ok(left.tested(move |left| match left.short_bits() {
                Some(text) => Some((text == wanted) == is_equal),
                None => (!left.is_null()).then_some(!is_equal),
            }));
        }
        let (left, right) = (self.value(left)?, self.value(right)?);
        let test: fn(&Value, &Value) -> bool = match comparison {
            Comparison::Equal => Value::eq,
            Comparison::NotEqual => Value::ne,
            Comparison::Less => |left, right| left.cmp(right) == Ordering::Less,
            Comparison::LessOrEqual => |left, right| left.cmp(right) != Ordering::Greater,
            Comparison::Greater => |left, right| left.cmp(right) == Ordering::Greater,
            Comparison::GreaterOrEqual => |left, right| left.cmp(right) != Ordering::Less,
        };
        let test = move |left: &Value, right: &Value| (!left.is_null() && !right.is_null()).then(|| test(left, right));
        Ok(Code::new(move |frame| left.with(frame, |left| right.with(frame, |right| test(left, right)))))
    }

    fn between(&mut self, range: Range, [value, low, high]: [&Expr; 3]) -> Compiled<Code<bool>> {
        let types = [value.ty, low.ty, high.ty];
        if types.into_iter().all(is_whole) {
            return Ok(range.of(self.int(value)?, self.int(low)?, self.int(high)?));
        }
        if types.into_iter().all(Type::is_floating) {
            return Ok(range.of(self.double(value)?, self.double(low)?, self.double(high)?));
        }
        let operands = [self.value(value)?, self.value(low)?, self.value(high)?];
        Ok(Code::new(move |frame| {
            let [value, low, high] = operands.each_ref().map(|operand| operand.borrow(frame));
            Some(!value.is_null() && !low.is_null() && !high.is_null() && range.holds(value, low, high))
        }))
    }

    fn membership(&mut self, value: &Expr, items: &[Expr]) -> Compiled<Code<bool>> {
        const WORTH_HASHING: usize = 8;
        let value = self.value(value)?;
        let constants: Option<foldhash::HashSet<_>> = items.iter().map(|item| item.as_constant().cloned()).collect();
        if let Some(mut constants) = constants {
            let missing = (!constants.remove(&Value::Null)).then_some(false);
            let verdict =
                move |is_among, value: &Value| if is_among { Some(true) } else { missing.filter(|_| !value.is_null()) };
            let texts: Option<Box<[_]>> = constants.iter().map(Value::short_bits).collect();
            let numbers: Option<Box<[_]>> = constants.iter().map(Value::as_int).collect();
            return Ok(match (texts, numbers) {
                (Some(texts), _) if texts.len() < WORTH_HASHING => {
                    value.tested(move |value| verdict(is_among(value.short_bits(), &texts), value))
                }
                (_, Some(numbers)) if numbers.len() < WORTH_HASHING => {
                    value.tested(move |value| verdict(is_among(value.as_int(), &numbers), value))
                }
                _ => value.tested(move |value| verdict(constants.contains(value), value)),
            });
        }
        let items = self.values(items)?;
        Ok(Code::new(move |frame| {
            let value = Some(value.borrow(frame)).filter(|value| !value.is_null())?;
            let mut missing = Some(false);
            for item in &items {
                match item.borrow(frame) {
                    item if item == value => return Some(true),
                    item if item.is_null() => missing = None,
                    _ => {}
                }
            }
            missing
        }))
    }

    /// `and`, which one false part decides, or `or`, which one true part does.
    fn connective<const DECISIVE: bool>(&mut self, parts: &[Expr]) -> Compiled<Code<bool>> {
        let parts = parts.iter().map(|part| Ok(self.bool(part)?.into_closure())).collect::<Compiled<Box<[_]>>>()?;
        Ok(match <Box<[_; 2]>>::try_from(parts) {
            Ok(pair) => {
                let pair = *pair;
                Code::new(move |frame| decided::<DECISIVE>(&pair, frame))
            }
            Err(parts) => Code::new(move |frame| decided::<DECISIVE>(&parts, frame)),
        })
    }
}

#[inline(always)]
pub(super) fn decided<const DECISIVE: bool>(parts: &[Closure<Option<bool>>], frame: &Frame) -> Option<bool> {
    let mut result = Some(!DECISIVE);
    for part in parts {
        match part(frame) {
            Some(value) if value == DECISIVE => return Some(DECISIVE),
            Some(_) => {}
            None => result = None,
        }
    }
    result
}
