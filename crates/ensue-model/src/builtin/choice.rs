//! Operators that choose one of their operands.

use super::call::{check_copies, null};
use super::coerce::{meeting_type, widen, widen_all};
use super::compare::{condition, is_condition};
use super::refusal::require;
use super::{Checked, Refusal, assign};
use crate::Type;
use crate::plan::{Expr, ExprKind};

/// `case when … then … else … end`. Operands count as written, conditions and results alike.
pub fn case(arms: Vec<(Expr, Expr)>, otherwise: Option<Expr>) -> Checked {
    require(arms.iter().map(|(when, _)| when), is_condition, "`when` needs a boolean")
        .map_err(|refusal| renumbered(refusal, |arm| 2 * arm))?;
    let otherwise = otherwise.unwrap_or_else(|| null(Type::Null));
    let results = arms.iter().map(|(_, result)| result.ty).chain([otherwise.ty]);
    let ty = result_type(results).map_err(|refusal| renumbered(refusal, |arm| (2 * arm + 1).min(2 * arms.len())))?;
    if ty == Type::Null {
        return Err(Refusal::new("every result of this `case` is null"));
    }
    let arms = arms.into_iter().map(|(when, result)| Ok((widen(when, Type::Bool), convert(result, ty)?)));
    let (arms, otherwise) = (arms.collect::<Result<_, Refusal>>()?, Box::new(convert(otherwise, ty)?));
    Ok(Expr::new(ExprKind::Case { arms, otherwise }, ty))
}

/// `case value when … then … else … end`, in which null matches null. Operand 0 is the value.
pub fn case_of(value: Expr, arms: Vec<(Expr, Expr)>, otherwise: Option<Expr>) -> Checked {
    let types = std::iter::once(value.ty).chain(arms.iter().map(|(when, _)| when.ty));
    let ty = meeting_type(types, "compare").map_err(|refusal| renumbered(refusal, |at| (2 * at).saturating_sub(1)))?;
    check_copies(&value, arms.len())?;
    let value = Box::new(widen(value, ty));
    let test = |when| condition(ExprKind::Is(value.clone(), Box::new(widen(when, ty))));
    case(arms.into_iter().map(|(when, result)| (test(when), result)).collect(), otherwise)
        .map_err(|refusal| renumbered(refusal, |at| at + 1))
}

/// `coalesce(a, b, …)`
pub fn coalesce(operands: Vec<Expr>) -> Checked {
    if operands.len() < 2 {
        return Err(Refusal::new("`coalesce` needs two or more values"));
    }
    let ty = meeting_type(operands.iter().map(|operand| operand.ty), "mix")?;
    Ok(Expr::new(ExprKind::Coalesce(widen_all(operands, ty)), ty))
}

/// Structs mix if they have the same fields, in any order.
fn result_type(types: impl Iterator<Item = Type> + Clone) -> Result<Type, Refusal> {
    meeting_type(types.clone(), "mix").or_else(|refusal| {
        let mut structs =
            types.filter(|&ty| ty != Type::Null).map(|ty| ty.schema().filter(|schema| schema.name.is_empty()));
        let mut fields = structs.next().flatten().ok_or_else(|| refusal.clone())?.fields.clone();
        for other in structs {
            let other = other.filter(|other| other.fields.len() == fields.len()).ok_or_else(|| refusal.clone())?;
            for field in &mut fields {
                let differs = || Refusal::new(format!("the results disagree about the field `{}`", field.name));
                let theirs = other.fields[other.slot(&field.name).ok_or_else(differs)?].ty;
                let shared = field.ty == theirs || field.ty == Type::Null || theirs == Type::Null;
                field.ty = super::common_type(field.ty, theirs).filter(|_| shared).ok_or_else(differs)?;
            }
        }
        Ok(Type::Event(crate::Schema::anonymous(fields)))
    })
}

fn convert(result: Expr, to: Type) -> Checked {
    if to.schema().is_some() { assign(result, to) } else { Ok(widen(result, to)) }
}

fn renumbered(refusal: Refusal, position: impl Fn(usize) -> usize) -> Refusal {
    Refusal { operand: refusal.operand.map(position), ..refusal }
}
