//! The SQL that writes rows of one schema to a table.
//!
//! A statement has one parameter, a JSON array of rows. Their keys are their columns' places, which keeps it short.

use std::io::Write;

use ensue_io::write::{Item, Op, json};
use ensue_model::{DateClass, Field, Schema, Type, Value};
use indexmap::IndexMap;
use jiff::tz::TimeZone;
use postgres::Transaction;
use postgres::types::Type as SqlType;

use super::catalog::Description;
use super::names::quoted;
use crate::{Outcome, Trouble};

/// The classes of SQLSTATE that a row's own values cause: two keys that the table takes for one, bad data, a broken
/// constraint, and a value past a limit such as an index's.
const CLASSES_OF_A_ROW: [&str; 4] = ["21", "22", "23", "54"];

/// The table, and what it keeps of each row beside its fields.
pub struct Target {
    /// Quoted.
    pub table: String,
    pub extras: Vec<(String, Content)>,
    /// What a column with no zone is written in.
    pub zone: TimeZone,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Slot(usize),
    Op,
    Seq,
    Time,
}

struct Column<'a> {
    content: Content,
    /// Quoted.
    name: String,
    sql_type: &'a str,
    /// If it holds dates or times.
    zone: Option<&'a TimeZone>,
}

pub struct Statements<'a> {
    /// The fields' come first, in order of slot.
    columns: Vec<Column<'a>>,
    /// Of a view that is mirrored.
    key: Option<&'static [usize]>,
    insert: String,
    delete: String,
    /// For keys with a null in them, which equal nothing in SQL. It is slower.
    delete_with_nulls: String,
    /// Takes rows out and puts them back changed, for when they trade the values of another unique index.
    exchange: Option<String>,
}

impl Target {
    pub fn create_if_missing(&self, transaction: &mut Transaction, schema: Schema, mirrors: bool) -> Outcome {
        let (wanted, key) = (self.wanted(schema)?, if mirrors { schema.key() } else { &[] });
        create_if_missing(transaction, &self.table, || definition(&wanted, schema, key))
    }

    fn wanted(&self, schema: Schema) -> Outcome<Vec<(Field, Content)>> {
        let fields = schema.fields.iter().cloned().zip((0..).map(Content::Slot));
        let extras = self.extras.iter().map(|(name, content)| (Field::new(name, content.extra_type()), *content));
        let wanted: Vec<_> = fields.chain(extras).collect();
        if wanted.is_empty() { Err(Trouble::new("the rows have no fields; give a `time-column`")) } else { Ok(wanted) }
    }
}

impl<'a> Statements<'a> {
    pub fn new(target: &'a Target, found: &'a Description, schema: Schema, mirrors: bool) -> Outcome<Self> {
        let (table, key) = (&target.table, mirrors.then(|| schema.key()));
        let columns = columns_for(target, found, &target.wanted(schema)?).map_err(Trouble::new)?;

        let (all, slots) = (Vec::from_iter(&columns), key.unwrap_or_default());
        let keys = Vec::from_iter(slots.iter().map(|&slot| &columns[slot]));
        let names = |columns: &[&Column]| listed(columns, ", ", |_, column| column.name.clone());
        let given = |columns: &[&Column]| {
            let types = listed(columns, ", ", |place, column| format!("\"{place}\" {}", column.sql_type));
            format!("json_to_recordset($1::json) as given({types})")
        };
        let mut insert = format!("insert into {table} ({}) select * from {}", names(&all), given(&all));
        if !keys.is_empty() {
            let changes = listed(&all, ", ", |_, Column { name, .. }| format!("{name} = excluded.{name}"));
            insert += &format!(" on conflict ({}) do update set {changes}", names(&keys));
        }
        let delete = |matches: fn(&str, usize) -> String| {
            let condition = listed(&keys, " and ", |place, column| matches(&column.name, place));
            format!("delete from {table} as held using {} where {condition}", given(&keys))
        };
        let delete_with_nulls = match keys.is_empty() {
            true => format!("delete from {table} where json_array_length($1::json) > 0"),
            false => delete(|name, place| {
                format!("(held.{name} = given.\"{place}\" or held.{name} is null and given.\"{place}\" is null)")
            }),
        };
        let delete = delete(|name, place| format!("held.{name} = given.\"{place}\""));
        let exchange = (found.needs_exchanges && !keys.is_empty()).then(|| {
            let is_kept = |name: &String| all.iter().all(|column| column.name != *name);
            let kept = found.columns.iter().filter(|it| !it.is_generated).filter_map(|it| quoted(&it.name).ok());
            let kept = Vec::from_iter(kept.filter(is_kept));
            let new = listed(&all, ", ", |place, _| format!("given.\"{place}\""));
            let old = listed(&kept, "", |_, name| format!(", held.{name}"));
            let same = listed(slots, " and ", |_, &slot| format!("held.{} = given.\"{slot}\"", columns[slot].name));
            // The count has all of them deleted before the first is inserted.
            format!(
                "with gone as (delete from {table} as held using {} where {same} returning {new}{old})
                 insert into {table} ({}{}) overriding system value
                 select * from gone where (select count(*) from gone) > 0",
                given(&all),
                names(&all),
                listed(&kept, "", |_, name| format!(", {name}")),
            )
        });
        Ok(Self { columns, key, insert, delete, delete_with_nulls, exchange })
    }

    pub fn write(&self, transaction: &mut Transaction, items: &[Item]) -> Outcome {
        let all = Vec::from_iter(&self.columns);
        let Some(key) = self.key else { return execute(transaction, &self.insert, &all, items) };
        let mut latest = IndexMap::new();
        for item in items {
            latest.insert(Vec::from_iter(key.iter().map(|&slot| &item.row.underlying().values()[slot])), item);
        }
        let (mut upserts, mut deletes, mut with_nulls) = (Vec::new(), Vec::new(), Vec::new());
        for (values, item) in latest {
            // Such a row conflicts with none, so the one that it replaces must be deleted.
            if values.is_empty() || values.iter().any(|value| value.is_null()) {
                with_nulls.push(item);
            } else if item.op == Op::Delete {
                deletes.push(item);
            }
            upserts.extend((item.op != Op::Delete).then_some(item));
        }
        let keys = Vec::from_iter(key.iter().map(|&slot| &self.columns[slot]));
        execute(transaction, &self.delete, &keys, deletes)?;
        execute(transaction, &self.delete_with_nulls, &keys, with_nulls)?;
        if let Some(exchange) = self.exchange.as_ref().filter(|_| upserts.len() > 1) {
            // A unique index is checked after each row, so it may refuse rows that are right together.
            let mut attempt = transaction.transaction()?;
            match execute(&mut attempt, &self.insert, &all, upserts.iter().copied()) {
                Err(trouble) if trouble.is_of_a_row => attempt.rollback()?,
                outcome => return outcome.and_then(|()| Ok(attempt.commit()?)),
            }
            execute(transaction, exchange, &all, upserts.iter().copied())?;
        }
        execute(transaction, &self.insert, &all, upserts)
    }
}

impl Content {
    fn extra_type(self) -> Type {
        match self {
            Self::Seq => Type::Long,
            Self::Time => Type::Date(DateClass::Date),
            _ => Type::String,
        }
    }
}

impl Column<'_> {
    fn write(&self, item: &Item, out: &mut Vec<u8>) -> Outcome {
        match self.content {
            Content::Slot(slot) => self.write_value(&item.row.underlying().values()[slot], out),
            Content::Op => self.write_value(&item.op.name().into(), out),
            Content::Seq => self.write_value(&item.seq.map(u64::cast_signed).into(), out),
            Content::Time => self.write_value(&Value::Int(item.time), out),
        }
    }

    fn write_value(&self, value: &Value, out: &mut Vec<u8>) -> Outcome {
        match value {
            // A column with no zone ignores the offset.
            Value::Int(time) if let Some(zone) = self.zone => {
                let outside = || Trouble::of_a_row(format!("{}: {time} is outside the years 1 to 9999", self.name));
                write!(out, "\"{}\"", ensue_io::zoned_text(*time, zone).ok_or_else(outside)?)?;
            }
            Value::List(items) if self.zone.is_some() => {
                out.push(b'[');
                for (place, item) in items.iter().enumerate() {
                    out.extend((place > 0).then_some(b','));
                    self.write_value(item, out)?;
                }
                out.push(b']');
            }
            _ => json::value(value, out),
        }
        Ok(())
    }
}

/// It looks first, since even `if not exists` needs the right to create.
pub fn create_if_missing(
    transaction: &mut Transaction,
    table: &str,
    definition: impl FnOnce() -> Result<String, String>,
) -> Outcome {
    if transaction.query_typed_one("select to_regclass($1) is null", &[(&table, SqlType::TEXT)])?.try_get(0)? {
        // Of two that create it at once, one would fail.
        transaction.execute_typed("select pg_advisory_xact_lock(hashtext($1))", &[(&table, SqlType::TEXT)])?;
        let create = format!("create table if not exists {table} ({})", definition().map_err(Trouble::new)?);
        transaction.execute_typed(&create, &[]).map_err(Trouble::during(format!("cannot create {table}")))?;
    }
    Ok(())
}

/// For an error in writing rows.
pub fn blame(error: postgres::Error) -> Trouble {
    let is_of_a_row = error.code().is_some_and(|state| CLASSES_OF_A_ROW.iter().any(|it| state.code().starts_with(it)));
    Trouble { is_of_a_row, ..error.into() }
}

fn execute<'a>(
    transaction: &mut Transaction,
    statement: &str,
    columns: &[&Column],
    items: impl IntoIterator<Item = &'a Item>,
) -> Outcome {
    let (labels, mut rows) = (Vec::from_iter((0..columns.len()).map(|place| format!("\"{place}\":"))), Vec::new());
    for item in items {
        rows.extend_from_slice(if rows.is_empty() { b"[{" } else { b",{" });
        for (place, column) in columns.iter().enumerate() {
            rows.extend((place > 0).then_some(b','));
            rows.extend_from_slice(labels[place].as_bytes());
            column.write(item, &mut rows)?;
        }
        rows.push(b'}');
    }
    if !rows.is_empty() {
        rows.push(b']');
        transaction.execute_typed(statement, &[(&str::from_utf8(&rows)?, SqlType::TEXT)]).map_err(blame)?;
    }
    Ok(())
}

fn columns_for<'a>(
    Target { table, zone, .. }: &'a Target,
    found: &'a Description,
    wanted: &[(Field, Content)],
) -> Result<Vec<Column<'a>>, String> {
    let column = |(field, content): &(Field, Content)| {
        let Some(present) = found.column(&field.name) else {
            let (name, sql_type) = (quoted(&field.name)?, sql_type(field.ty));
            return Err(format!("{table} has no column {name}; run: alter table {table} add {name} {sql_type}"));
        };
        let (name, zone) = (quoted(&present.name)?, present.holds_times.then_some(zone));
        Ok(Column { content: *content, name, sql_type: &present.sql_type, zone })
    };
    wanted.iter().map(column).collect()
}

fn definition(wanted: &[(Field, Content)], schema: Schema, key: &[usize]) -> Result<String, String> {
    let names = wanted.iter().map(|(field, _)| quoted(&field.name)).collect::<Result<Vec<_>, _>>()?;
    let mut definition = listed(wanted, ", ", |place, (field, _)| format!("{} {}", names[place], sql_type(field.ty)));
    if !key.is_empty() {
        // A derived view may have a null in its key.
        let constraint = if schema.is_derived_view() { "unique" } else { "primary key" };
        definition += &format!(", {constraint} ({})", listed(key, ", ", |_, &slot| names[slot].clone()));
    }
    Ok(definition)
}

fn sql_type(ty: Type) -> String {
    let scalar = |ty| match ty {
        Type::Bool => Some("boolean"),
        Type::Byte | Type::Short => Some("smallint"),
        Type::Int => Some("integer"),
        Type::Long => Some("bigint"),
        Type::Float => Some("real"),
        Type::Double => Some("double precision"),
        Type::BigInt | Type::Decimal => Some("numeric"),
        Type::Char | Type::String => Some("text"),
        Type::Date(_) => Some("timestamptz"),
        Type::Null | Type::Any | Type::Map | Type::Array(_) | Type::Collection(_) | Type::Event(_) => None,
    };
    match ty {
        Type::Array(element) | Type::Collection(element) if let Some(name) = scalar(*element) => format!("{name}[]"),
        _ => scalar(ty).unwrap_or("jsonb").to_owned(),
    }
}

fn listed<T>(things: &[T], between: &str, write: impl Fn(usize, &T) -> String) -> String {
    Vec::from_iter(things.iter().enumerate().map(|(place, thing)| write(place, thing))).join(between)
}
