//! Decides which column of an input feeds which field of a schema, and refuses an input that does not fit.

use std::ops::RangeInclusive;
use std::sync::Arc;

use ensue_model::view::OP_FIELD;
use ensue_model::{Schema, Time, Type, Value};

use crate::error::{named, quoted};
use crate::names::{Names, suggest};
use crate::survey::{Columns, Survey};
use crate::token::{Style, Token};
use crate::{Options, Problem, TimeUnit, date, near_misses, number, type_named};

pub(crate) struct Binding {
    pub options: Arc<Options>,
    pub schemas: Arc<[Schema]>,
    /// The input's one type, unless each record names its own.
    pub fixed: Option<usize>,
    pub survey: Survey,
    /// The input is a small part of a stream, so a field may well be in none of its records.
    pub is_partial: bool,
}

/// How the records of one type with one list of columns become rows.
pub(crate) struct Layout {
    pub target: usize,
    pub schema: Schema,
    /// The time comes first.
    pub readings: Vec<Reading>,
    /// The slots that no column feeds.
    pub absent: Vec<usize>,
    /// Likewise, but it may be left out: the `$op` of a view's change.
    pub omitted: Option<usize>,
}

#[derive(Clone)]
pub(crate) struct Reading {
    /// The place of the column in the record.
    pub position: usize,
    pub role: Role,
    pub shortcut: Shortcut,
    pub style: Style,
}

#[derive(Clone, Copy)]
pub(crate) enum Role {
    Field {
        slot: usize,
        ty: Type,
    },
    /// The event's time, and the slot that holds it too.
    Time {
        slot: Option<usize>,
    },
}

/// The plain spelling that a format may read by itself.
#[derive(Clone)]
pub(crate) enum Shortcut {
    Integer {
        slot: usize,
        range: RangeInclusive<i64>,
    },
    Double {
        slot: usize,
    },
    Text {
        slot: usize,
    },
    Millis {
        slot: Option<usize>,
    },
    /// See [`date::plain_instant`].
    Instant {
        slot: Option<usize>,
        is_utc: bool,
    },
    None,
}

/// Why an input does not fit.
pub(crate) enum Misfit {
    Certain(Problem),
    /// Records further on may settle it.
    SoFar(Problem),
}

impl Binding {
    pub fn target(&self, type_name: &str) -> Result<usize, String> {
        let names: Vec<_> = self.schemas.iter().map(|schema| schema.name.as_str()).collect();
        type_named(type_name, &names).ok_or_else(|| match type_name {
            "" => "the event type is missing".to_owned(),
            _ => format!("no schema is named {}; {}", quoted(type_name), suggest(type_name, &names, "schemas")),
        })
    }

    /// The position of the column that names each record's type.
    pub fn type_position(&self, columns: &[&str]) -> Result<usize, String> {
        required(columns, self.options.type_field.as_deref().unwrap_or_default(), "--type-field")
    }

    pub fn layout(&self, target: usize, columns: &[&str]) -> Result<Layout, String> {
        let (schema, names) = (self.schemas[target], Names::new(columns));
        let time = self.options.time_field.as_ref().map(|field| required(columns, field, "--time")).transpose()?;
        let (mut fields, mut absent, mut time_slot) = (Vec::new(), Vec::new(), None);
        for (slot, field) in schema.fields.iter().enumerate() {
            let holds_time = time_slot.is_none() && matches!(field.ty, Type::Long | Type::Date(_));
            match names.find(&field.name)? {
                None => absent.push(slot),
                position if position == time && holds_time => time_slot = Some(slot),
                Some(position) => fields.push((position, Role::Field { slot, ty: field.ty })),
            }
        }
        let omitted = absent.pop_if(|slot| schema.is_change() && schema.fields[*slot].name == OP_FIELD);
        let roles = time.map(|position| (position, Role::Time { slot: time_slot })).into_iter().chain(fields);
        let reading = |(position, role): (usize, Role)| {
            let is_text = matches!(role, Role::Field { ty: Type::String, .. });
            let style = if is_text { Style::default() } else { self.survey.style(columns[position], &self.options) };
            Reading { position, role, shortcut: self.shortcut(role, columns[position]), style }
        };
        Ok(Layout { target, schema, readings: roles.map(reading).collect(), absent, omitted })
    }

    fn shortcut(&self, role: Role, column: &str) -> Shortcut {
        let is_millis =
            self.options.time_format.is_none() && matches!(self.options.time_unit, None | Some(TimeUnit::Milliseconds));
        match role {
            Role::Time { slot } if self.options.time_format.is_none() && self.survey.has_dates(column) => {
                Shortcut::Instant { slot, is_utc: self.options.time_zone.is_none() }
            }
            Role::Time { slot } if is_millis => Shortcut::Millis { slot },
            Role::Field { slot, ty: Type::Long } => Shortcut::Integer { slot, range: i64::MIN..=i64::MAX },
            Role::Field { slot, ty: Type::Int } => Shortcut::Integer { slot, range: i32::MIN.into()..=i32::MAX.into() },
            Role::Field { slot, ty: Type::Double } => Shortcut::Double { slot },
            Role::Field { slot, ty: Type::String } => Shortcut::Text { slot },
            _ => Shortcut::None,
        }
    }

    /// Checks the types that the survey has met. Unless `knows_every_column`, a field may yet turn up.
    pub fn check(&self, knows_every_column: bool) -> Result<(), Misfit> {
        let lacking = |cause| if knows_every_column { Misfit::Certain } else { Misfit::SoFar }(Problem::new(cause));
        if let (None, Some(columns), 1) = (self.fixed, self.survey.types.get(""), self.survey.types.len()) {
            self.type_position(&names_of(columns)).map_err(lacking)?;
        }
        for (type_name, columns) in &self.survey.types {
            let Ok(target) = self.target(type_name) else { continue };
            let names = names_of(columns);
            let layout = self.layout(target, &names).map_err(lacking)?;
            let absent = if knows_every_column { layout.absent.clone() } else { self.misspelt(&layout, &names) };
            if !absent.is_empty() {
                return Err(lacking(unmatched(layout.schema, &absent, &names)));
            }
            if self.is_partial && self.fixed.is_some() && !self.options.keeps_records_apart {
                self.check_alone(&layout, &names).map_err(lacking)?;
            }
            layout.readings.iter().try_for_each(|reading| self.check_spelling(reading, columns))?;
        }
        Ok(())
    }

    /// Of each `long` field whose digits may be meant as dates. They may as well be ids, so they are left as numbers.
    pub fn doubts(&self) -> Vec<Problem> {
        let mut doubts = Vec::new();
        for (type_name, columns) in &self.survey.types {
            let layout = self.target(type_name).and_then(|target| self.layout(target, &names_of(columns)));
            let numbers = layout
                .iter()
                .flat_map(|it| &it.readings)
                .filter(|it| matches!(it.role, Role::Field { ty: Type::Long, .. }));
            let numbers = numbers.filter_map(|reading| columns.by_name.get_index(reading.position));
            let cause = "these look like dates in the time format, but are read as numbers; for dates, declare the field as Date";
            doubts.extend(
                numbers.filter(|(_, it)| it.has_dates_in_digits()).map(|(name, _)| Problem::new(cause).in_field(name)),
            );
        }
        doubts
    }

    /// The slots that no column feeds, though one has nearly their name.
    fn misspelt(&self, layout: &Layout, names: &[&str]) -> Vec<usize> {
        let has_role = |name: &str| {
            [&self.options.time_field, &self.options.type_field].iter().any(|it| it.as_deref() == Some(name))
        };
        let is_slip = |slot: &usize| {
            let field = &layout.schema.fields[*slot].name;
            near_misses(field, unused(layout.schema, names)).into_iter().any(|name| !has_role(name))
        };
        layout.absent.iter().copied().filter(is_slip).collect()
    }

    /// Refuses the keys of one record as it would if that were the whole input.
    pub fn check_alone(&self, layout: &Layout, keys: &[&str]) -> Result<(), String> {
        let is_astray = layout.absent.len() == layout.schema.fields.len() && !keys.is_empty();
        let absent = if is_astray { layout.absent.clone() } else { self.misspelt(layout, keys) };
        if absent.is_empty() { Ok(()) } else { Err(unmatched(layout.schema, &absent, keys)) }
    }

    fn check_spelling(&self, reading: &Reading, columns: &Columns) -> Result<(), Misfit> {
        let (name, evidence) = columns.by_name.get_index(reading.position).expect("the layout is of these columns");
        let (holds_numbers, holds_dates) = match reading.role {
            Role::Time { .. } if self.options.time_format.is_some() => (false, false),
            Role::Time { .. } | Role::Field { ty: Type::Long | Type::Date(_), .. } => (true, true),
            Role::Field { ty, .. } => (ty.is_number(), false),
        };
        let number = evidence.number_in_doubt(reading.style).filter(|_| holds_numbers);
        if let Some(doubt) = number.or_else(|| evidence.date_in_doubt(reading.style).filter(|_| holds_dates)) {
            return Err(Misfit::SoFar(doubt.in_field(name)));
        }
        if let (Shortcut::Millis { .. }, None) = (&reading.shortcut, self.options.time_unit)
            && let Some((number, line)) = &evidence.first_number
            && let Some(advice) = date::other_unit(number)
        {
            return Err(Misfit::Certain(Problem::new(advice).on_line(*line).in_field(name)));
        }
        Ok(())
    }
}

impl Layout {
    /// The reading of each of so many columns, unless one of them has two.
    pub fn by_position(&self, columns: usize) -> Option<Vec<Option<Reading>>> {
        let mut placed = vec![None; columns];
        let is_single = self.readings.iter().all(|reading| placed[reading.position].replace(reading.clone()).is_none());
        is_single.then_some(placed)
    }
}

impl Reading {
    /// Reads a plainly spelt number from the start of `bytes`, and returns its length.
    #[inline(always)]
    pub fn leading_number(&self, bytes: &[u8], mark: u8, values: &mut [Value], time: &mut Time) -> Option<usize> {
        match &self.shortcut {
            Shortcut::Integer { slot, range } => {
                let (number, length) = number::leading_integer(bytes).filter(|(number, _)| range.contains(number))?;
                values[*slot].set(Value::Int(number));
                Some(length)
            }
            Shortcut::Double { slot } => {
                let (number, length) = number::leading_decimal(bytes, mark)?;
                values[*slot].set(Value::Double(number));
                Some(length)
            }
            Shortcut::Millis { slot } => {
                let (number, length) = number::leading_integer(bytes).filter(|(time, _)| date::TIMES.contains(time))?;
                set_time(number, *slot, values, time);
                Some(length)
            }
            _ => None,
        }
    }

    /// Reads text that has no escapes, if that is all there is to do.
    #[inline(always)]
    pub fn plain_text(&self, bytes: &[u8], values: &mut [Value], time: &mut Time) -> Option<()> {
        match self.shortcut {
            Shortcut::Text { slot } => values[slot].set_text(str::from_utf8(bytes).ok()?),
            Shortcut::Instant { slot, is_utc } => set_time(date::plain_instant(bytes, is_utc)?, slot, values, time),
            _ => return None,
        }
        Some(())
    }

    #[inline(always)]
    pub fn takes_text(&self) -> bool {
        matches!(self.shortcut, Shortcut::Text { .. } | Shortcut::Instant { .. })
    }

    pub fn read(&self, token: &Token, options: &Options, values: &mut [Value], time: &mut Time) -> Result<(), String> {
        match self.role {
            Role::Field { slot, ty } => values[slot] = token.read(ty, self.style, options)?,
            Role::Time { slot } => {
                set_time(date::on_the_clock(token.time(self.style, options)?, token.text())?, slot, values, time);
            }
        }
        Ok(())
    }
}

#[inline(always)]
pub(crate) fn set_time(instant: Time, slot: Option<usize>, values: &mut [Value], time: &mut Time) {
    *time = instant;
    if let Some(slot) = slot {
        values[slot].set(Value::Int(instant));
    }
}

fn names_of(columns: &Columns) -> Vec<&str> {
    columns.by_name.keys().map(String::as_str).collect()
}

fn required(columns: &[&str], field: &str, option: &str) -> Result<usize, String> {
    let missing =
        || format!("no column is named {}, as {option} says; {}", named(field), suggest(field, columns, "columns"));
    Names::new(columns).find(field)?.ok_or_else(missing)
}

fn unused<'a>(schema: Schema, columns: &[&'a str]) -> Vec<&'a str> {
    let fields: Vec<_> = schema.fields.iter().map(|field| field.name.as_str()).collect();
    let fields = Names::new(&fields);
    columns.iter().copied().filter(|column| fields.find(column) == Ok(None)).collect()
}

/// What to say of the fields of a schema that match none of the columns.
pub(crate) fn unmatched(schema: Schema, slots: &[usize], columns: &[&str]) -> String {
    let unused = unused(schema, columns);
    let line = |&slot: &usize| {
        let field = &schema.fields[slot].name;
        let is_slip = !near_misses(field, unused.iter().copied()).is_empty();
        let advice = match (is_slip, unused.is_empty()) {
            (true, _) => suggest(field, &unused, "columns"),
            (false, false) => suggest(field, &unused, "columns left over"),
            (false, true) => "every column feeds another field".to_owned(),
        };
        format!("the field {} of {} matches no column; {advice}", named(field), schema.name)
    };
    slots.iter().map(line).collect::<Vec<_>>().join("\n  ")
}
