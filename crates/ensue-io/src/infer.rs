//! Makes schemas for inputs that have none. All of a file is read, so no later value can contradict its schema.

use ensue_model::{DateClass, Field, Schema, Type};

use crate::decoder::open;
use crate::error::{named, quoted};
use crate::survey::{Columns, Evidence, MAX_TYPES, Survey};
use crate::token::Style;
use crate::{Error, Input, MAX_COLUMNS, Options, Problem, Progress, same_name};

#[derive(Debug, Default)]
pub struct Inferred {
    /// Those of nested objects come before the ones that hold them.
    pub schemas: Vec<Schema>,
    /// The same, except that a few stray words do not make text of a column of numbers or dates. The records that
    /// hold them will be rejected.
    pub ignoring_strays: Vec<Schema>,
    /// The fields that are `long` for holding dates, rather than whole numbers.
    pub dates: Vec<String>,
    pub notes: Vec<Problem>,
}

/// A schema for each type in the inputs. The types and columns that an input names keep their spelling.
pub fn infer(inputs: &[Input], options: &Options) -> Result<Inferred, Error> {
    infer_respelling(inputs, options, &str::to_owned, &str::to_owned)
}

/// The functions give the name to use for a type, and for a column.
pub fn infer_respelling(
    inputs: &[Input],
    options: &Options,
    respell_type: &dyn Fn(&str) -> String,
    respell: &dyn Fn(&str) -> String,
) -> Result<Inferred, Error> {
    let mut survey = Survey::default();
    for input in inputs {
        let mut records = open(input.source.preview(options.encoding)?, input, options, &[], Progress::default())?;
        records.survey(&mut survey, input.type_name.as_deref(), options, usize::MAX);
    }
    survey.conclude(|_, column| column.identifiers == 0);
    let file = inputs.iter().map(Input::name).collect::<Vec<_>>().join(" and ");
    if survey.has_more_types {
        return Err(Problem::new(format!("there are more than {MAX_TYPES} event types")).refusing(&file));
    }
    let conclude = |ignores_strays| {
        let found = Inferred::default();
        let mut inference = Inference { survey: &survey, options, respell, file: &file, ignores_strays, found };
        for (name, columns) in &survey.types {
            let is_given = inputs.iter().any(|input| input.type_name.as_ref() == Some(name));
            let name = if is_given { name.clone() } else { respell_type(name) };
            inference.event(&name, columns, !is_given).map_err(|problem| problem.refusing(&file))?;
        }
        Ok(inference.found)
    };
    let found = conclude(false)?;
    Ok(Inferred { ignoring_strays: conclude(true).map_or_else(|_| found.schemas.clone(), |it| it.schemas), ..found })
}

/// A type for a column that has one type in some inputs, and another in others.
pub(crate) fn holding_both(left: Type, right: Type) -> Type {
    let is_nested = |ty| matches!(ty, Type::Any | Type::Map | Type::Array(_) | Type::Event(_));
    match (left, right) {
        _ if left == right => left,
        _ if is_nested(left) || is_nested(right) => Type::Any,
        _ if !left.is_number() || !right.is_number() => Type::String,
        _ if left.is_integer() && right.is_integer() => Type::Long,
        _ if left.is_floating() || right.is_floating() => Type::Double,
        (Type::Decimal, _) | (_, Type::Decimal) => Type::Decimal,
        _ => Type::BigInt,
    }
}

struct Inference<'a> {
    survey: &'a Survey,
    options: &'a Options,
    respell: &'a dyn Fn(&str) -> String,
    file: &'a str,
    ignores_strays: bool,
    found: Inferred,
}

impl Inference<'_> {
    fn event(&mut self, name: &str, columns: &Columns, has_type_field: bool) -> Result<(), Problem> {
        if columns.has_more {
            return Err(Problem::new(format!("{} has more than {MAX_COLUMNS} columns", named(name))));
        }
        let is = |field: &Option<String>, column| field.as_ref().is_some_and(|field| same_name(field, column));
        let mut fields = Vec::new();
        for (column, evidence) in &columns.by_name {
            if is(&self.options.time_field, column) {
                fields.push((column, Type::Long));
            } else if let Some(Problem { cause, .. }) = &evidence.unreadable {
                let note = Problem::new(format!("{cause}, so the column is left out"));
                self.found.notes.push(note.in_file(self.file).in_field(column));
            } else if !(has_type_field && is(&self.options.type_field, column)) {
                fields.push((column, self.column(name, column, evidence).map_err(|why| why.in_field(column))?));
            }
        }
        self.schema(name, fields);
        Ok(())
    }

    fn column(&mut self, owner: &str, column: &str, evidence: &Evidence) -> Result<Type, Problem> {
        let style = self.survey.style(column, self.options);
        let ty = self.type_of(&format!("{owner}_{column}"), evidence, style);
        if let Some(doubt) = evidence.number_in_doubt(style).filter(|_| ty.is_number()) {
            return Err(doubt);
        }
        if ty == Type::Long && (evidence.dates > 0 || evidence.has_stated_dates) {
            self.found.dates.push((self.respell)(column.trim()));
        }
        let note = match &evidence.first_text {
            Some((text, line)) if evidence.has_strays() => {
                Some(Problem::new(format!("{} makes this column text", quoted(text))).on_line(*line))
            }
            _ if let Some((text, line)) = evidence.amount_as_text().filter(|_| ty == Type::String) => {
                let advice = "for a number, declare the schema, and leave any unit out";
                Some(
                    Problem::new(format!("{} is taken as text, and compared as such; {advice}", quoted(text)))
                        .on_line(*line),
                )
            }
            _ => evidence.date_in_doubt(style).map(|doubt| Problem { cause: doubt.cause + " (it is text)", ..doubt }),
        };
        self.found.notes.extend(note.map(|note| note.in_file(self.file).in_field(column)));
        Ok(ty)
    }

    fn type_of(&mut self, path: &str, evidence: &Evidence, style: Style) -> Type {
        let Evidence { flags, integers, fractions, dates, identifiers, texts, .. } = *evidence;
        let texts = if self.ignores_strays && evidence.has_strays() { 0 } else { texts };
        let scalars = flags + integers + fractions + dates + identifiers + texts;
        let is_unseen = scalars == 0 && evidence.members.is_none() && evidence.items.is_none();
        let seen = match (&evidence.members, &evidence.items) {
            (None, None) if scalars == 0 => Type::String,
            (None, None) if scalars == flags => Type::Bool,
            // As `long`, the digits would be read as the number that they spell.
            (None, None) if evidence.has_dates_in_digits() && evidence.stated.is_none() => Type::Date(DateClass::Date),
            (None, None) if scalars == integers => Type::Long,
            (None, None) if scalars == integers + fractions => Type::Double,
            (None, None) if scalars == dates && evidence.date_in_doubt(style).is_none() => Type::Long,
            (None, None) => Type::String,
            (None, Some(items)) if scalars == 0 => match self.type_of(path, items, Style::default()) {
                Type::Array(_) => Type::Any.array(),
                element => element.array(),
            },
            (Some(members), None) if scalars == 0 && (members.has_more || members.by_name.is_empty()) => Type::Map,
            (Some(members), None) if scalars == 0 => {
                let field = |(key, evidence)| (key, self.type_of(&format!("{path}_{key}"), evidence, Style::default()));
                let fields = members.by_name.iter().map(field).collect();
                Type::Event(self.schema(&path.replace(|c: char| !c.is_ascii_alphanumeric(), "_"), fields))
            }
            _ => Type::Any,
        };
        evidence.stated.map_or(seen, |stated| if is_unseen { stated } else { holding_both(stated, seen) })
    }

    fn schema(&mut self, name: &str, columns: Vec<(&String, Type)>) -> Schema {
        let mut taken = foldhash::HashSet::default();
        let fields = columns.into_iter().map(|(column, ty)| Field::new((self.respell)(column.trim()), ty));
        let fields = fields.filter(|field| !field.name.is_empty() && taken.insert(field.name.clone()));
        let schema = Schema::named(name, fields.collect());
        self.found.schemas.push(schema);
        schema
    }
}
