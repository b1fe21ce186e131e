//! Loads what is to be explored.

use std::io::Write;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::{Path, Query, Request};
use axum::{Extension, Json};
use ensue::{Time, quote_name};
use ensue_io::write::Op;
use ensue_io::{Input, Options};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tokio::task::block_in_place;
use tokio::time::{Instant, timeout_at};
use utoipa::{IntoParams, ToSchema};

use crate::exploration::{Builder, FieldKind, Table, Timing, file};
use crate::http::events::decode::{as_parameters, parsed};
use crate::http::history::apart;
use crate::http::{App, State};
use crate::machine::past::stop_if;
use crate::refusal::Refusal;
use crate::streams::{self, Reader};
use crate::tokens::{Right, Token};

const UPLOAD_PATIENCE: Duration = Duration::from_secs(10 * 60);
const DEFAULT_ROWS: usize = 100_000;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Uploading {
    /// What messages call the file.
    name: Option<String>,
    /// The name for its event type. By default `Record`.
    r#type: Option<String>,
    /// The field that says when each event happened. By default the one that looks most like a time.
    time: Option<String>,
    /// How dates are spelt, in `strftime` notation.
    time_format: Option<String>,
    /// `s`, `ms`, `us`, `ns` or `excel`.
    time_unit: Option<String>,
    /// `point` or `comma`.
    decimal_mark: Option<String>,
    /// A character, `tab` or `spaces`.
    delimiter: Option<String>,
    #[param(value_type = Option<u64>, minimum = 1)]
    header_line: Option<NonZeroU64>,
    encoding: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Latest {
    /// How many of the latest to take. By default 100,000.
    rows: Option<usize>,
}

#[derive(Serialize, ToSchema)]
pub struct Exploration {
    /// It lasts until it is closed, the server stops, or others need its room.
    id: String,
    rows: usize,
    /// There were more rows than were taken.
    cut: bool,
    fields: Vec<ExploredField>,
    /// What a rule would select these from, as EPL spells it. Null for rows that no rule can read.
    source: Option<String>,
    /// Of a file: the `create schema` statements for it.
    declarations: Option<String>,
    /// Of a file: the field that gives the rows' times.
    time_field: Option<String>,
    /// Of the first row, in milliseconds since 1970.
    start: Option<Time>,
    end: Option<Time>,
    /// The records that could not be read.
    rejected: usize,
    /// The first few reasons, and what else there is to say of how it was read.
    notes: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct ExploredField {
    name: String,
    /// As EPL spells it.
    spelling: String,
    r#type: String,
    kind: FieldKind,
    /// Null is not among them.
    distinct: usize,
    nulls: u32,
}

/// Explore a file
///
/// The body is any table, JSON, Parquet or Arrow file that `ensue run` reads. Its schema is inferred, and no rule sees it.
/// Parquet and Arrow need the right `admin`, since a small file of those can expand to fill the memory.
#[utoipa::path(post, path = "/v1/explorations", tag = "exploring", params(Uploading),
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = OK, description = "It is held in memory", body = Exploration)))]
pub async fn explore_file(
    app: State,
    Extension(token): Extension<Arc<Token>>,
    Query(asked): Query<Uploading>,
    request: Request,
) -> Result<Json<Exploration>, Refusal> {
    let options = Options {
        time_field: asked.time,
        time_format: parsed("time_format", asked.time_format)?,
        time_unit: parsed("time_unit", asked.time_unit)?,
        time_zone: app.config.reading.time_zone.clone(),
        decimal_mark: parsed("decimal_mark", asked.decimal_mark)?,
        delimiter: parsed("delimiter", asked.delimiter)?,
        header_line: asked.header_line.map(NonZeroU64::get),
        encoding: parsed("encoding", asked.encoding)?,
        ..Options::default()
    };
    let turn = app.uploads.clone().try_acquire_owned().map_err(|_| Refusal::Busy("other files are being read"))?;
    let (copy, limits) = (receive(&app, request).await?, app.config.limits);
    let type_name = asked.r#type.filter(|name| !name.is_empty()).unwrap_or_else(|| "Record".to_owned());
    let read = apart(move || {
        let (_turn, input) = (turn, Input::new(copy.path(), Some(type_name))?);
        let input = input.named(asked.name.as_deref().unwrap_or("the file"));
        if !token.has(Right::Admin) && input.is_columnar(&options)? {
            return Err(Refusal::Forbidden(
                "exploring Parquet or Arrow needs the right `admin`; give it as CSV or JSON".into(),
            ));
        }
        file::read(input, options, &limits)
    });
    let file::Read { table, schemas, is_cut, rejected, notes } = read.await.map_err(|why| match why {
        Refusal::Invalid(message) => Refusal::Invalid(as_parameters(&message)),
        other => other,
    })?;
    let declarations = Some(schemas.into_iter().map(|schema| ensue::schema_text(schema) + ";\n").collect());
    let (notes, source) = (notes.iter().map(|note| as_parameters(note)).collect(), table.schema.name.clone());
    Ok(Json(Exploration { declarations, rejected, notes, ..hold(&app, table, Some(&source), is_cut) }))
}

/// The readers go over a file several times, and it may be far larger than a body that is held in memory.
async fn receive(app: &App, request: Request) -> Result<NamedTempFile, Refusal> {
    let (limit, deadline) = (app.config.limits.explored_file, Instant::now() + UPLOAD_PATIENCE);
    let no_room = |why| Refusal::Unavailable(format!("cannot keep the file in TMPDIR: {why}"));
    let (mut copy, stated) = (NamedTempFile::new().map_err(no_room)?, request.body().size_hint().lower());
    let (mut parts, mut bytes) = (request.into_body().into_data_stream(), 0);
    while stated.max(bytes) <= limit.as_u64() {
        let next =
            timeout_at(deadline, parts.next()).await.map_err(|_| Refusal::TooSlow("the file did not come in time"));
        let Some(part) = next? else { return Ok(copy) };
        let part = part.map_err(|why| Refusal::Invalid(format!("the file did not come whole: {why}")))?;
        bytes += part.len() as u64;
        block_in_place(|| copy.write_all(&part)).map_err(no_room)?;
    }
    Err(Refusal::TooLarge(format!("the file is larger than the limit of {limit}; compress it, or give a part")))
}

/// Explore the latest events of a type
///
/// They are taken from the retained log.
#[utoipa::path(post, path = "/v1/explorations/types/{type}", tag = "exploring", params(("type" = String, Path), Latest),
    responses((status = OK, description = "They are held in memory", body = Exploration)))]
pub async fn explore_type(
    app: State,
    Path(name): Path<String>,
    Query(Latest { rows }): Query<Latest>,
) -> Result<Json<Exploration>, Refusal> {
    let schema = app.node.shared.catalog.borrow().type_named(&name)?;
    let (mut builder, most_rows) =
        (Builder::new(schema, app.config.limits.explored_cells), rows.unwrap_or(DEFAULT_ROWS));
    let loaded = app.look_back(move |past| {
        let is_cut = past.walk_back(|step| {
            for event in step.events.iter().rev() {
                let rows = event.content.iter().flat_map(|row| row.as_block().into_iter().flatten().chain([row]));
                for row in rows.filter(|row| row.as_block().is_none() && row.schema().name == schema.name) {
                    stop_if(builder.rows() >= most_rows || builder.is_full())?;
                    builder.add(event.time, row);
                }
            }
            stop_if(false)
        })?;
        Ok((builder.finish(Timing::GivenBackwards), is_cut))
    });
    let (table, is_cut) = loaded.await?;
    Ok(Json(hold(&app, table, Some(&schema.name), is_cut)))
}

/// Explore the latest rows of a stream
///
/// Rows that were removed or deleted are left out.
#[utoipa::path(post, path = "/v1/explorations/streams/{name}", tag = "exploring", params(("name" = String, Path), Latest),
    responses((status = OK, description = "They are held in memory", body = Exploration)))]
pub async fn explore_stream(
    app: State,
    Path(name): Path<String>,
    Query(Latest { rows }): Query<Latest>,
) -> Result<Json<Exploration>, Refusal> {
    let stream = name.clone();
    let described = app.node.visit(move |machine| {
        let (catalog, engine) = (machine.catalog.clone(), &*machine.engine());
        let unknown = || Refusal::NotFound(format!("no stream named `{stream}` has rows of one type"));
        let (feeder, schema) =
            catalog.streams.get(&stream).and_then(|it| Some((it, it.schema?))).ok_or_else(unknown)?;
        let is_feeder =
            |it: &ensue::Statement| feeder.module.as_deref() == Some(&*it.module) && it.name == feeder.statement;
        let flow = engine.flows().find(|(statement, _)| is_feeder(statement)).map(|(_, flow)| flow);
        Ok((
            schema,
            flow.and_then(|flow| {
                flow.declares.or_else(|| flow.writes.first().filter(|_| flow.kind != "trigger").cloned())
            }),
        ))
    });
    let ((schema, source), most_cells) = (described.await?, app.config.limits.explored_cells);
    let (turn, stream) = (app.turn_to_search().await, app.node.shared.streams.find_or_add(&name));
    let most_rows = rows.unwrap_or(DEFAULT_ROWS).min(most_cells / schema.fields.len().max(1));
    let kept = stream.range();
    let first = kept.end.saturating_sub(most_rows as u64).max(kept.start);
    let (mut reader, mut builder) = (Reader::new(stream, first), Builder::new(schema, most_cells));
    while reader.next < kept.end
        && !builder.is_full()
        && let Some((chunk, from)) = reader.read().await?
    {
        let items = streams::items(&chunk, from)?.filter(|item| matches!(item.op, Op::Insert | Op::Update));
        items.for_each(|item| builder.add(item.time, &item.row));
        tokio::task::yield_now().await;
    }
    let table = apart(move || Ok((builder.finish(Timing::Given), turn).0)).await?;
    Ok(Json(hold(&app, table, source.as_deref(), first > kept.start || reader.next < kept.end)))
}

fn hold(app: &App, table: Table, source: Option<&str>, cut: bool) -> Exploration {
    let fields = table.schema.fields.iter().zip(&table.columns).map(|(field, column)| ExploredField {
        name: field.name.clone(),
        spelling: quote_name(&field.name),
        r#type: field.ty.to_string(),
        kind: column.kind,
        distinct: column.values.len() - usize::from(column.nulls() > 0),
        nulls: column.nulls(),
    });
    Exploration {
        rows: table.rows,
        cut,
        fields: fields.collect(),
        source: source.map(|name| name.split('.').map(quote_name).collect::<Vec<_>>().join(".")),
        declarations: None,
        time_field: table.time_field.map(|slot| table.schema.fields[slot].name.clone()),
        start: table.times.first().copied(),
        end: table.times.last().copied(),
        rejected: 0,
        notes: Vec::new(),
        id: app.explorations.add(table, app.config.limits.explored_cells),
    }
}
