//! Appends a stream to a table, or mirrors a view in one, exactly once.
//!
//! Each transaction first moves the sink's position on from where the sink believes it is, and goes no further if it was
//! elsewhere. That locks the position, so of two connections with the same rows only one can commit them.

use std::collections::HashMap;

use ensue_io::write::{Item, Op};
use ensue_model::Schema;
use postgres::Client;
use postgres::types::Type;
use serde::Deserialize;

use super::database::Database;
use super::names::quoted_table;
use super::statements::{Content, Statements, Target, blame, create_if_missing};
use crate::{Batch, Marks, Opening, Outcome, Settings, Sink, Trouble};

const POSITIONS: &str = "ensue_positions";
const POSITIONS_DEFINITION: &str = "server text, sink text, next bigint not null, primary key (server, sink)";
/// The mark of the last position that the database acknowledged.
const COMMITTED: &str = "committed";

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    table: String,
    positions_table: Option<String>,
    op_column: Option<String>,
    seq_column: Option<String>,
    time_column: Option<String>,
}

struct Store {
    name: String,
    database: Database,
    target: Target,
    /// Quoted.
    positions: String,
    keeps_ops: bool,
    session: Option<Session>,
}

struct Session {
    client: Client,
    identity: String,
    mirrors: bool,
    /// The position that the database has. It is 0 until something has been committed.
    next: i64,
    statements: HashMap<Schema, Statements>,
}

pub fn sink(mut settings: Settings) -> Result<Box<dyn Sink>, String> {
    let database = Database::take(&mut settings)?;
    let Written { table, positions_table, op_column, seq_column, time_column } = settings.parse()?;
    let beside = table.split_once('.').map_or(POSITIONS.to_owned(), |(schema, _)| format!("{schema}.{POSITIONS}"));
    let (positions, keeps_ops) = (quoted_table(&positions_table.unwrap_or(beside))?, op_column.is_some());
    let extras = [(seq_column, Content::Seq), (time_column, Content::Time), (op_column, Content::Op)];
    let extras = extras.into_iter().filter_map(|(name, content)| Some((name?, content))).collect();
    let target = Target { table: quoted_table(&table)?, extras };
    Ok(Box::new(Store { name: settings.name.to_owned(), database, target, positions, keeps_ops, session: None }))
}

impl Sink for Store {
    fn open(&mut self, opening: &Opening) -> Outcome<Option<u64>> {
        self.session = None;
        let (mut client, positions) = (self.database.connect()?, &self.positions);
        let mut transaction = self.database.begin(&mut client)?;
        create_if_missing(&mut transaction, positions, || Ok(POSITIONS_DEFINITION.to_owned()))?;
        // Unlike a select, this waits for a commit that an earlier connection still has under way.
        let find = format!(
            "insert into {positions} as held (server, sink, next) values ($1, $2, 0)
             on conflict (server, sink) do update set next = held.next returning next"
        );
        let found = transaction.query_typed_one(&find, &[(&opening.identity, Type::TEXT), (&self.name, Type::TEXT)])?;
        let next: i64 = found.try_get(0)?;
        transaction.commit()?;
        if let Some(committed) =
            opening.marks.get(COMMITTED).and_then(|it| it.parse::<i64>().ok()).filter(|&it| next < it)
        {
            return Err(Trouble::new(format!(
                "the database has lost rows: {positions} is at {next}, and was at {committed}; to go on, name the sink anew"
            )));
        }
        let (identity, mirrors) = (opening.identity.to_owned(), opening.is_view && !self.keeps_ops);
        let session = self.session.insert(Session { client, identity, mirrors, next, statements: HashMap::new() });
        opening.schema.into_iter().try_for_each(|schema| session.learn(schema, &self.database, &self.target))?;
        Ok((next > 0).then_some(next.cast_unsigned()))
    }

    fn write(&mut self, batch: &Batch) -> Outcome<Marks> {
        self.commit(batch.items, batch.next.cast_signed(), batch.is_whole_view)?;
        Ok([(COMMITTED.to_owned(), batch.next.to_string())].into())
    }

    /// The table of a view that has never had a row must be emptied too.
    fn rest(&mut self) -> Outcome {
        let is_stale = self.session.as_ref().is_some_and(|session| session.mirrors && session.next == 0);
        if is_stale { self.commit(&[], 1, true) } else { Ok(()) }
    }

    fn close(&mut self) -> Outcome {
        self.rest().map(|()| self.session = None)
    }
}

impl Store {
    fn commit(&mut self, items: &[Item], next: i64, is_whole_view: bool) -> Outcome {
        let most_rows = self.most_rows();
        let session = self.session.as_mut().ok_or_else(|| Trouble::new("it is not connected"))?;
        let runs = || items.chunk_by(|left, right| schema_of(left) == schema_of(right));
        if !session.mirrors && !self.keeps_ops && items.iter().any(|item| item.op != Op::Insert) {
            return Err(Trouble::of_a_row("a removed row would look like a new one; give the sink an `op-column`"));
        }
        runs().try_for_each(|run| session.learn(schema_of(&run[0]), &self.database, &self.target))?;

        let mut transaction = self.database.begin(&mut session.client)?;
        let moved = transaction.execute_typed(
            &format!("update {} set next = $1 where server = $2 and sink = $3 and next = $4", self.positions),
            &[
                (&next, Type::INT8),
                (&session.identity, Type::TEXT),
                (&self.name, Type::TEXT),
                (&session.next, Type::INT8),
            ],
        )?;
        if moved != 1 {
            return Err(Trouble::new("another connection has moved the sink's position"));
        }
        if session.mirrors && (is_whole_view || session.next == 0) {
            // After `truncate`, a reader with an older snapshot would find the table empty.
            transaction.execute_typed(&format!("delete from {}", self.target.table), &[])?;
        }
        for run in runs().flat_map(|run| run.chunks(most_rows)) {
            session.statements[&schema_of(&run[0])].write(&mut transaction, run)?;
        }
        // A deferred constraint is checked only now.
        transaction.commit().map_err(blame)?;
        session.next = next;
        Ok(())
    }
}

impl Session {
    fn learn(&mut self, schema: Schema, database: &Database, target: &Target) -> Outcome {
        if self.mirrors && !schema.is_view() {
            return Err(Trouble::of_a_row("the row has no key, since it is from before the stream was a view's"));
        } else if !self.statements.contains_key(&schema) {
            let mut transaction = database.begin(&mut self.client)?;
            let statements = Statements::new(&mut transaction, target, schema, self.mirrors)?;
            transaction.commit()?;
            self.statements.insert(schema, statements);
        }
        Ok(())
    }
}

fn schema_of(item: &Item) -> Schema {
    item.row.underlying().schema()
}
