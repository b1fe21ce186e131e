//! What the database says of a table. It may be altered at any time, so each transaction that writes it asks again.

use ensue_io::same_name;
use postgres::Transaction;
use postgres::types::Type;

use crate::Outcome;

const COLUMNS: &str = "
    select attname::text, format_type(atttypid, atttypmod), coalesce(element.typcategory, own.typcategory) = 'D',
        attgenerated <> ''
    from pg_attribute join pg_type own on own.oid = atttypid left join pg_type element on element.oid = own.typelem
    where attrelid = $1::regclass and attnum > 0 and not attisdropped";

const TABLE: &str = "
    select concat(oid, '/', relfilenode),
        (select count(*) from pg_index where indrelid = own.oid and (indisunique or indisexclusion)) > 1
        and not exists (select from pg_constraint where confrelid = own.oid and confdeltype in ('c', 'n', 'd'))
    from pg_class own where oid = $1::regclass";

pub struct Description {
    pub columns: Vec<Attribute>,
    /// It changes when the table is replaced, truncated or rewritten.
    pub storage: String,
    /// It has a second unique index, and deleting a row for a moment changes no other table.
    pub needs_exchanges: bool,
}

pub struct Attribute {
    pub name: String,
    /// With its length or scale, so that a key to delete is rounded as it was when it was stored.
    pub sql_type: String,
    /// It or its elements are dates or times.
    pub holds_times: bool,
    pub is_generated: bool,
}

impl Description {
    /// It stays true until the transaction ends. `table` is quoted.
    pub fn of(transaction: &mut Transaction, table: &str) -> Outcome<Self> {
        // This takes an insert's lock. Unlike `lock table`, it works on all that can be inserted into.
        transaction.batch_execute(&format!("explain insert into {table} default values"))?;
        let attribute = |row: &postgres::Row| Attribute {
            name: row.get(0),
            sql_type: row.get(1),
            holds_times: row.get(2),
            is_generated: row.get(3),
        };
        let columns = transaction.query_typed(COLUMNS, &[(&table, Type::TEXT)])?.iter().map(attribute).collect();
        let own = transaction.query_typed_one(TABLE, &[(&table, Type::TEXT)])?;
        Ok(Self { columns, storage: own.try_get(0)?, needs_exchanges: own.try_get(1)? })
    }

    /// An exact name beats one that differs in letter case, as when a file is read.
    pub fn column(&self, field: &str) -> Option<&Attribute> {
        let alike = Vec::from_iter(self.columns.iter().filter(|column| same_name(&column.name, field)));
        alike.iter().find(|column| column.name == field).or(alike.first().filter(|_| alike.len() == 1)).copied()
    }
}
