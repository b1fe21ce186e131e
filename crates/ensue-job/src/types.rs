//! Which type of event an input holds, and the schemas of those that the rules do not declare.

use std::path::Path;

use ensue::{Schema, Type};
use ensue_io::{Input, Options, near_misses};

use crate::rules::Vocabulary;
use crate::{Error, Remark, Rules};

/// Gives a type that has no schema to each input that must be meant for one.
pub(crate) fn assign_undeclared(
    inputs: &mut [Input],
    undeclared: &[String],
    vocabulary: &Vocabulary,
) -> Result<(), Error> {
    let is_spoken_for = |name: &String| inputs.iter().any(|input| input.type_name.as_ref() == Some(name));
    let has_declared = !vocabulary.declared.is_empty();
    let open: Vec<_> =
        undeclared.iter().filter(|name| !(has_declared && is_spoken_for(name))).map(String::as_str).collect();
    for input in inputs {
        let is_for_a_schema = vocabulary.declared.iter().any(|name| is_named_after(input.path(), name));
        if input.type_name.is_none() && !input.is_event_text && !is_for_a_schema && !open.is_empty() {
            input.type_name = Some(choose_type(input.path(), &open)?);
        }
    }
    Ok(())
}

/// The rules, after declarations of the types in the inputs that they do not declare.
pub(crate) fn with_inferred(
    rules: &Rules,
    inputs: &[Input],
    options: &Options,
    undeclared: &[String],
    vocabulary: &Vocabulary,
    tell: &mut dyn FnMut(Remark),
) -> Result<Rules, Error> {
    let is_needed = |input: &&Input| match &input.type_name {
        _ if input.is_event_text => false,
        Some(name) => undeclared.contains(name),
        None => options.type_field.is_some(),
    };
    let inputs: Vec<_> = inputs.iter().filter(is_needed).cloned().collect();
    let is_made =
        |name: &String| name.is_empty() || vocabulary.declared.contains(name) || vocabulary.derived.contains(name);
    let declare = |schemas: &[Schema]| declarations(schemas.iter().copied().filter(|schema| !is_made(&schema.name)));
    let respell = |name: &str| vocabulary.words.respell(name);
    let mut inferred = ensue_io::infer_respelling(&inputs, options, &respell, &|name| vocabulary.fields.respell(name))?;
    // A type's name may be a field's too, as in `select Price from Price`.
    if inferred.schemas.iter().flat_map(|schema| &schema.fields).any(|field| respell(&field.name) != field.name)
        && ![&inferred.schemas, &inferred.ignoring_strays].iter().any(|it| rules.after(declare(it)).compiles())
    {
        inferred = ensue_io::infer_respelling(&inputs, options, &respell, &respell)?;
    }
    let is_inferred = |name: &String| inferred.schemas.iter().any(|schema| schema.name == *name);
    if let Some(input) = inputs.iter().find(|input| input.type_name.as_ref().is_some_and(|name| !is_inferred(name))) {
        return Err(Error::Data(format!("{} has no record to infer a schema from", input.name())));
    }

    let (whole, ignoring_strays) =
        (rules.after(declare(&inferred.schemas)), rules.after(declare(&inferred.ignoring_strays)));
    let compiles = whole.compiles();
    // Text loses no record, so a column with a stray word is a number only for rules that need one.
    if !compiles && inferred.schemas != inferred.ignoring_strays && ignoring_strays.compiles() {
        return Ok(ignoring_strays);
    }
    inferred.notes.iter().for_each(|note| tell(Remark::Note(note.to_string())));
    if !compiles && !inferred.schemas.is_empty() {
        tell(Remark::Note(format!("inferred from the input:\n{}", declare(&inferred.schemas))));
    }
    Ok(whole)
}

/// The types that come from outside: not those that the rules fill, nor those that are only parts of others.
pub(crate) fn input_types<'a>(schemas: &'a [Schema], vocabulary: &Vocabulary) -> Vec<&'a str> {
    let held = |ty: Type| ty.element().unwrap_or(ty).schema();
    let is_derived = |schema: &Schema| vocabulary.derived.contains(&schema.name);
    let is_part = |schema: Schema| {
        let holds = |other: &Schema| other.fields.iter().any(|field| held(field.ty) == Some(schema));
        schemas.iter().any(|other| !is_derived(other) && (holds(other) || other.parents.contains(&schema)))
    };
    schemas
        .iter()
        .filter(|schema| !is_derived(schema) && !is_part(**schema))
        .map(|schema| schema.name.as_str())
        .collect()
}

pub fn choose_type(path: &Path, names: &[&str]) -> Result<String, Error> {
    let namesakes: Vec<_> = names.iter().copied().filter(|name| is_named_after(path, name)).collect();
    match (names, &namesakes[..]) {
        ([only], _) | (_, [only]) => Ok((*only).to_owned()),
        ([], _) => Err(Error::Request("the rules read no event type from outside".into())),
        _ => Err(Error::NeedsType { path: path.to_owned(), names: names.iter().map(|&name| name.into()).collect() }),
    }
}

pub fn check_type(name: &str, schemas: &[Schema]) -> Result<(), Error> {
    let names = || schemas.iter().map(|schema| schema.name.as_str());
    if ensue_io::type_named(name, &names().collect::<Vec<_>>()).is_some() {
        return Ok(());
    }
    let advice = near_misses(name, names()).first().map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
    Err(Error::Request(format!("the rules have no event type named `{name}`{advice}")))
}

pub fn declarations(schemas: impl IntoIterator<Item = Schema>) -> String {
    schemas.into_iter().map(|schema| ensue::schema_text(schema) + ";\n").collect()
}

/// The file's name up to its first dot.
pub fn stem(path: &Path) -> String {
    path.file_prefix().unwrap_or_default().to_string_lossy().into_owned()
}

/// Whether the file is named after the type, as `big_trades.csv` is after `BigTrade`.
pub(crate) fn is_named_after(path: &Path, type_name: &str) -> bool {
    let letters = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let without_package = type_name.rsplit('.').next().unwrap_or(type_name);
    letters(&stem(path)).strip_prefix(&letters(without_package)).is_some_and(|rest| ["", "s", "es"].contains(&rest))
}
