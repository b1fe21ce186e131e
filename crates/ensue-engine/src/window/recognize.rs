use ensue_model::plan::RowPattern;

use super::WindowCode;
use crate::expr::{Compiled, Compiler, Unsupported};

pub(crate) fn recognize(_: &RowPattern, _: Option<WindowCode>, _: &mut Compiler) -> Compiled<WindowCode> {
    Err(Unsupported("match_recognize is not supported yet".into()))
}
