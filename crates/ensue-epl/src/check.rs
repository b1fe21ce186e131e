//! From a tree to a plan.

use ensue_model::{Diagnostic, Span, plan};

use crate::{Catalog, Compiled, Parameters, parse};

pub fn module(_: &Catalog, _: &str, text: &str, _: &Parameters) -> Result<Compiled, Vec<Diagnostic>> {
    Err(refusal(text))
}

pub fn query(_: &Catalog, text: &str, _: &Parameters) -> Result<plan::Statement, Vec<Diagnostic>> {
    Err(refusal(text))
}

fn refusal(text: &str) -> Vec<Diagnostic> {
    let (_, mut errors) = parse::module(text);
    errors.push(Diagnostic::error("unsupported", Span::default(), "statements are parsed, but not yet checked"));
    errors
}
