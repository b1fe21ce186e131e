//! Keeps a view equal to a table or a query, by reading all of it again and again.

use std::time::{Duration, Instant};

use postgres::fallible_iterator::FallibleIterator;
use serde::Deserialize;

use super::database::{Database, take_duration};
use super::names::quoted_table;
use crate::{Intake, Outcome, Parcel, Settings, Source, Trouble};

const USUAL_REFRESH: Duration = Duration::from_secs(60);
const REPORT_EVERY: Duration = Duration::from_millis(200);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    table: Option<String>,
    query: Option<String>,
}

struct Load {
    database: Database,
    select: String,
    refresh: Duration,
}

pub fn source(mut settings: Settings) -> Result<Box<dyn Source>, String> {
    let (database, refresh) = (Database::take(&mut settings)?, take_duration(&mut settings, "refresh")?);
    let rows = match settings.parse()? {
        Written { table: Some(table), query: None } => quoted_table(&table)?,
        // It may end in a comment.
        Written { table: None, query: Some(query) } => format!("({}\n)", query.trim_end().trim_end_matches(';')),
        _ => return Err("give either `table` or `query`".to_owned()),
    };
    let select = format!("select row_to_json(loaded.*)::text from {rows} as loaded");
    Ok(Box::new(Load { database, select, refresh: refresh.unwrap_or(USUAL_REFRESH) }))
}

impl Source for Load {
    fn run(&mut self, intake: &mut dyn Intake) -> Outcome {
        loop {
            intake.load(self.read()?).map_err(Trouble::during("cannot load the view"))?;
            let due = Instant::now() + self.refresh;
            while let Some(left) = intake.report(Some(0), &[]).map(|()| due.checked_duration_since(Instant::now()))? {
                std::thread::sleep(left.min(REPORT_EVERY));
            }
        }
    }

    fn is_reference(&self) -> bool {
        true
    }
}

impl Load {
    /// On a new connection, since one that idles between refreshes is apt to be cut.
    fn read(&self) -> Outcome<Parcel> {
        let (mut client, mut parcel) = (self.database.connect()?, Parcel::new("", "row"));
        let mut transaction = self.database.begin(&mut client)?;
        transaction.batch_execute("set transaction read only")?;
        let mut rows = transaction.query_raw(&self.select, std::iter::empty::<&str>())?;
        while let Some(row) = rows.next()? {
            // A `json` column keeps the line breaks that it was given.
            let line = row.try_get::<_, &str>(0)?.replace(['\n', '\r'], " ");
            parcel.push(parcel.len() as u64 + 1, line.as_bytes());
        }
        Ok(parcel)
    }
}
