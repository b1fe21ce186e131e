//! Expressions other than names and calls. The built-ins give each operator its type and meaning.

use ensue_model::builtin::{self, Bitwise, Quantifier, Range};
use ensue_model::plan::{Comparison, Expr, ExprKind, SubqueryForm, digest};
use ensue_model::{Field, Schema, Span, Type, Value};

use super::Checker;
use super::errors::{Checked, Placed, all, both, error, invalid, mistyped, require_distinct};
use super::scope::{Scope, new_row};
use crate::ast::{self, ExprKind as Written, Name, Operator};

/// Declared expressions are written out where they are used, so the parser's limits alone do not bound a plan. Depth is
/// counted in operators, and an expression within another costs several.
const MOST_DEPTH: usize = 768;
const DEPTH_OF_NESTING: usize = 8;
const MOST_NODES: usize = 1_000_000;

pub fn spans(exprs: &[ast::Expr]) -> impl Iterator<Item = Span> {
    exprs.iter().map(|expr| expr.span)
}

impl Checker<'_> {
    pub(super) fn expr(&mut self, expr: &ast::Expr, scope: &Scope) -> Checked<Expr> {
        let depth = DEPTH_OF_NESTING
            + match &expr.kind {
                Written::Operators(_, rest) => rest.len(),
                Written::Path(_, steps) => steps.len(),
                _ => 0,
            };
        self.statement.nodes += 1;
        if self.statement.depth + depth > MOST_DEPTH || self.statement.nodes > MOST_NODES {
            // Whatever remains of the statement fails at once, with this same error.
            self.statement.nodes = MOST_NODES;
            let help = "compute its parts with `insert into`; a declared expression may not use itself";
            return Err(error("too-complex", self.statement.span, "this statement is too complex").help(help));
        }
        self.statement.depth += depth;
        let constants_before = self.statement.constants;
        let checked = match &expr.kind {
            Written::Path(head, steps) => self.path(head.as_deref(), steps, expr.span, scope),
            Written::Operators(first, rest) => self.operators(first, rest, scope),
            _ => self.compound(expr, scope),
        };
        self.statement.depth -= depth;
        checked.map(|checked| self.with_sense(checked, expr, constants_before)).map(|checked| match &scope.rollup {
            Some(rollup) => rollup.substitute(expr, checked, scope).written_at(expr.span),
            None => checked.written_at(expr.span),
        })
    }

    /// A function may keep names and constants to itself, as `in` does its list, so they are noted beside it.
    fn with_sense(&mut self, mut checked: Expr, written: &ast::Expr, constants_before: u64) -> Expr {
        let constants = &mut self.statement.constants;
        match &checked.kind {
            ExprKind::Constant(value) => *constants = constants.wrapping_add(digest(value)),
            _ if has_bare_call(&checked) => {
                let constants = constants.wrapping_sub(constants_before);
                checked.sense = digest(&(checked.sense, format!("{written:#}"), constants));
            }
            _ => {}
        }
        checked
    }

    pub(super) fn exprs(&mut self, exprs: &[ast::Expr], scope: &Scope) -> Checked<Vec<Expr>> {
        all(exprs.iter().map(|expr| self.expr(expr, scope)))
    }

    /// An expression whose type `fits`, which `wanted` puts in words.
    pub(super) fn typed(
        &mut self,
        expr: &ast::Expr,
        scope: &Scope,
        fits: impl Fn(Type) -> bool,
        wanted: &str,
    ) -> Checked<Expr> {
        let checked = self.expr(expr, scope)?;
        if fits(checked.ty) {
            return Ok(checked);
        }
        Err(mistyped(expr.span, format!("{} needs {wanted} here, but this is {}", scope.place, checked.ty)))
    }

    pub(super) fn boolean(&mut self, expr: &ast::Expr, scope: &Scope) -> Checked<Expr> {
        let checked = self.typed(expr, scope, |ty| matches!(ty, Type::Bool | Type::Null), "a boolean")?;
        Ok(builtin::as_condition(builtin::widen(checked, Type::Bool)).written_at(expr.span))
    }

    pub(super) fn condition(&mut self, expr: Option<&ast::Expr>, scope: &Scope) -> Checked<Option<Expr>> {
        expr.map(|expr| self.boolean(expr, scope)).transpose()
    }

    pub(super) fn integer(&mut self, expr: &ast::Expr, scope: &Scope) -> Checked<Expr> {
        self.typed(expr, scope, Type::is_integer, "an integer")
    }

    /// Any number, without its fraction.
    pub(super) fn truncated(&mut self, expr: &ast::Expr, scope: &Scope, wanted: &str) -> Checked<Expr> {
        let number = self.typed(expr, scope, Type::is_number, wanted)?;
        if number.ty.is_integer() { Ok(number) } else { builtin::cast(number, Type::Long, self.calendar).at(expr.span) }
    }

    /// An integer that is not a `long`.
    pub(super) fn int(&mut self, expr: &ast::Expr, scope: &Scope) -> Checked<Expr> {
        self.typed(expr, scope, |ty| ty.is_integer() && ty != Type::Long, "an int")
    }

    /// An integer that is above zero if it is constant.
    pub(super) fn size(&mut self, expr: &ast::Expr, scope: &Scope) -> Checked<Expr> {
        let size = self.integer(expr, scope)?;
        match size.as_constant() {
            Some(Value::Int(1..)) | None => Ok(size),
            Some(_) => Err(invalid(expr.span, format!("{} needs a number above zero here", scope.place))),
        }
    }

    pub(super) fn constant_count(&mut self, expr: &ast::Expr, place: &'static str) -> Checked<usize> {
        let count = self.integer(expr, &Scope::empty(place))?;
        let count = count.as_constant().and_then(Value::as_int).and_then(|count| usize::try_from(count).ok());
        count.ok_or_else(|| invalid(expr.span, format!("{place} needs a constant here that is not negative")))
    }

    fn operators(&mut self, first: &ast::Expr, rest: &[(Operator, ast::Expr)], scope: &Scope) -> Checked<Expr> {
        let (mut left, mut so_far) = (self.expr(first, scope), first.span);
        for (operator, operand) in rest {
            let whole = so_far.to(operand.span);
            left = both(left, self.expr(operand, scope))
                .and_then(|(left, right)| binary(*operator, left, right).among(whole, [so_far, operand.span]));
            so_far = whole;
        }
        left
    }

    /// Checks the operands, then lets a built-in make the whole of them.
    pub(super) fn apply<'e>(
        &mut self,
        operands: impl IntoIterator<Item = &'e ast::Expr> + Clone,
        span: Span,
        scope: &Scope,
        make: impl FnOnce(Vec<Expr>) -> builtin::Checked,
    ) -> Checked<Expr> {
        let checked = all(operands.clone().into_iter().map(|operand| self.expr(operand, scope)))?;
        make(checked).among(span, operands.into_iter().map(|operand| operand.span))
    }

    fn compound(&mut self, expr: &ast::Expr, scope: &Scope) -> Checked<Expr> {
        let span = expr.span;
        match &expr.kind {
            Written::Literal(value, ty) => Ok(Expr::constant(value.clone(), *ty)),
            Written::Parameter { position, name, ty } => self.parameter(*position, name.as_deref(), ty.as_ref(), span),
            Written::Negate(value) => builtin::negate(self.expr(value, scope)?).at(value.span),
            Written::Not(value) => builtin::not(self.expr(value, scope)?).at(value.span),
            Written::And(parts) => self.apply(parts, span, scope, builtin::and),
            Written::Or(parts) => self.apply(parts, span, scope, builtin::or),
            Written::Concat(parts) => self.apply(parts, span, scope, builtin::concatenate),
            Written::Array(items) => self.apply(items, span, scope, builtin::array),
            Written::Case { subject, arms, otherwise } => {
                self.case(subject.as_deref(), arms, otherwise.as_deref(), span, scope)
            }
            Written::Struct(fields) => self.structure(fields, scope),
            Written::Subquery(select) => self.subquery(select, SubqueryForm::Single, scope),
            Written::Exists(select) => self.subquery(select, SubqueryForm::Exists, scope),
            Written::Period(parts) => Ok(self.written_period(parts, span, scope)?.seconds()),
            Written::Cast { .. } | Written::InstanceOf(..) | Written::NewArray { .. } | Written::NewObject(..) => {
                self.with_type(expr, scope)
            }
            _ => self.test(expr, scope),
        }
    }

    /// The tests that have keywords of their own.
    fn test(&mut self, expr: &ast::Expr, scope: &Scope) -> Checked<Expr> {
        let span = expr.span;
        let (test, negated) = match &expr.kind {
            Written::In { value, items, negated } => (self.search(value, None, items, span, scope)?, *negated),
            Written::Quantified { value, comparison, all, items } => {
                let quantifier = if *all { Quantifier::All } else { Quantifier::Any };
                (self.search(value, Some((*comparison, quantifier)), items, span, scope)?, false)
            }
            Written::Between { value, low, high, included, negated } => {
                let (low_included, high_included) = included.unwrap_or((true, true));
                let range = Range { low_included, high_included, negated: *negated };
                let between = |mut all: Vec<_>| builtin::between(all.remove(0), all.remove(0), all.remove(0), range);
                (self.apply([&**value, low, high], span, scope, between)?, false)
            }
            Written::Like { value, pattern, escape, negated } => {
                let operands = [&**value, pattern].into_iter().chain(escape.as_deref());
                (
                    self.apply(operands, span, scope, |mut all| {
                        builtin::like(all.remove(0), all.remove(0), all.pop())
                    })?,
                    *negated,
                )
            }
            Written::Regexp { value, pattern, negated } => (
                self.apply([&**value, pattern], span, scope, |mut all| builtin::regexp(all.remove(0), all.remove(0)))?,
                *negated,
            ),
            Written::Lambda(..) => return Err(invalid(span, "only an enumeration method takes a lambda")),
            Written::Named(name, _) => {
                return Err(invalid(name.span, format!("there is no parameter `{}` here", name.text)));
            }
            _ => return Err(invalid(span, format!("`{expr}` is not a value"))),
        };
        if negated { builtin::not(test).at(span) } else { Ok(test) }
    }

    /// `in`, or a comparison with `any` or `all`.
    fn search(
        &mut self,
        value: &ast::Expr,
        how: Option<(Comparison, Quantifier)>,
        items: &[ast::Expr],
        span: Span,
        scope: &Scope,
    ) -> Checked<Expr> {
        let Some(select) = ast::lone_subquery(items) else {
            return self.apply([value].into_iter().chain(items), span, scope, |mut items| {
                match (items.remove(0), how) {
                    (value, Some((comparison, quantifier))) => {
                        builtin::quantified(comparison, quantifier, value, items)
                    }
                    (value, None) => builtin::in_list(value, items),
                }
            });
        };
        let (value, results) = both(self.expr(value, scope), self.subquery(select, SubqueryForm::All, scope))?;
        let (comparison, quantifier) = how.unwrap_or((Comparison::Equal, Quantifier::Any));
        let scan = builtin::quantified_results(comparison, quantifier, value.clone(), results.clone()).at(span)?;
        match (comparison, quantifier) {
            (Comparison::Equal, Quantifier::Any) => self.look_up(value, &results).unwrap_or(Ok(scan)),
            (Comparison::NotEqual, Quantifier::All) => {
                self.look_up(value, &results).map_or(Ok(scan), |found| builtin::not(found?))
            }
            how => {
                self.note_decisive(how, value, &results);
                Ok(scan)
            }
        }
        .at(span)
    }

    fn case(
        &mut self,
        subject: Option<&ast::Expr>,
        arms: &[(ast::Expr, ast::Expr)],
        otherwise: Option<&ast::Expr>,
        span: Span,
        scope: &Scope,
    ) -> Checked<Expr> {
        let operands = subject.into_iter().chain(arms.iter().flat_map(|(when, then)| [when, then])).chain(otherwise);
        self.apply(operands, span, scope, |operands| {
            let mut operands = operands.into_iter();
            let subject = subject.and_then(|_| operands.next());
            let arms = arms.iter().filter_map(|_| operands.next().zip(operands.next())).collect();
            match subject {
                Some(subject) => builtin::case_of(subject, arms, operands.next()),
                None => builtin::case(arms, operands.next()),
            }
        })
    }

    fn structure(&mut self, fields: &[(Name, ast::Expr)], scope: &Scope) -> Checked<Expr> {
        require_distinct("a field", fields.iter().map(|(name, _)| name))?;
        let values = all(fields.iter().map(|(_, value)| self.expr(value, scope)))?;
        let fields = fields.iter().zip(&values).map(|((name, _), value)| Field::new(&name.text, value.ty));
        Ok(new_row(Schema::anonymous(fields.collect()), values))
    }

    /// The expressions that name a type.
    fn with_type(&mut self, expr: &ast::Expr, scope: &Scope) -> Checked<Expr> {
        let (span, calendar) = (expr.span, self.calendar);
        match &expr.kind {
            Written::Cast { value, ty, format } => {
                let to = self.type_named(ty)?;
                self.apply([&**value].into_iter().chain(format.as_deref()), span, scope, |mut all| {
                    match (all.remove(0), all.pop()) {
                        (value, Some(format)) => builtin::cast_with_format(value, to, format, calendar),
                        (value, None) => builtin::cast(value, to, calendar),
                    }
                })
            }
            Written::InstanceOf(value, types) => {
                let (value, types) = both(self.expr(value, scope), all(types.iter().map(|ty| self.types_named(ty))))?;
                Ok(builtin::instance_of(value, types.concat()))
            }
            Written::NewArray { ty, items: Some(items), .. } => {
                if let (Written::Array(items), true) = (&items.kind, ty.dimensions == 1 && is_primitive(&ty.name))
                    && let Some(null) = items.iter().find(|item| matches!(item.kind, Written::Literal(Value::Null, _)))
                {
                    return Err(mistyped(null.span, format!("an array of `{}` cannot hold null", ty.name)));
                }
                let ty = self.type_named(ty)?;
                self.array_of(ty, items, scope)
            }
            Written::NewArray { ty, sizes, .. } => {
                let element =
                    self.type_named(&ast::TypeName { dimensions: ty.dimensions - sizes.len(), ..(**ty).clone() })?;
                self.apply(sizes, span, scope, |sizes| builtin::new_array(element, is_primitive(&ty.name), sizes))
            }
            Written::NewObject(class, arguments) => {
                self.apply(arguments, span, scope, |arguments| builtin::construct(&class.text, arguments, calendar))
            }
            _ => self.expr(expr, scope),
        }
    }

    /// Braces whose items take their type from the array's.
    pub(super) fn array_of(&mut self, ty: Type, value: &ast::Expr, scope: &Scope) -> Checked<Expr> {
        let (Written::Array(items), Some(element)) = (&value.kind, ty.element()) else {
            return self.expr(value, scope);
        };
        let checked = all(items.iter().map(|item| self.array_of(element, item, scope)))?;
        builtin::array_of(element, checked).among(value.span, spans(items))
    }

    fn parameter(
        &mut self,
        position: usize,
        name: Option<&str>,
        ty: Option<&ast::TypeName>,
        span: Span,
    ) -> Checked<Expr> {
        let value = name.map_or(self.parameters.positional.get(position), |name| self.parameters.named.get(name));
        let value = value.ok_or_else(|| error("missing-parameter", span, "no value was given for this parameter"))?;
        let ty = ty.map(|ty| self.type_named(ty)).transpose()?.unwrap_or_else(|| builtin::type_of_value(value));
        let value = ty
            .fit(value.clone())
            .map_err(|why| mistyped(span, format!("the parameter's value does not fit: {why}")))?;
        Ok(Expr::constant(value, ty))
    }
}

/// In `new`, `Double` is the primitive too, but `Integer` and `java.lang.Double` are not.
fn is_primitive(name: &Name) -> bool {
    name.is_among("boolean byte short int long float double char")
}

fn binary(operator: Operator, left: Expr, right: Expr) -> builtin::Checked {
    match operator {
        Operator::Arithmetic(operator) => builtin::arithmetic(operator, left, right),
        Operator::Compare(comparison) => builtin::compare(comparison, left, right),
        Operator::Is => builtin::is(left, right),
        Operator::IsNot => builtin::not(builtin::is(left, right)?),
        Operator::BitAnd => builtin::bitwise(Bitwise::And, left, right),
        Operator::BitOr => builtin::bitwise(Bitwise::Or, left, right),
        Operator::BitXor => builtin::bitwise(Bitwise::Xor, left, right),
    }
}

/// Whether it makes a call that no sense covers yet.
fn has_bare_call(expr: &Expr) -> bool {
    let is_covered = expr.sense != 0 && !matches!(expr.kind, ExprKind::Member(..));
    !is_covered && (matches!(expr.kind, ExprKind::Call { .. }) || expr.parts().any(has_bare_call))
}
