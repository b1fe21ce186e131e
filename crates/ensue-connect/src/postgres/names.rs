//! Names as they are written in SQL.

/// PostgreSQL would cut a longer name short, with only a notice.
const MOST_NAME_BYTES: usize = 63;

pub fn quoted(name: &str) -> Result<String, String> {
    if !(1..=MOST_NAME_BYTES).contains(&name.len()) || name.contains('\0') {
        return Err(format!(
            "{name:?} cannot be a name in PostgreSQL, which takes 1 to {MOST_NAME_BYTES} bytes, none NUL"
        ));
    }
    Ok(format!("\"{}\"", name.replace('"', "\"\"")))
}

/// Of `table` or `schema.table`.
pub fn quoted_table(name: &str) -> Result<String, String> {
    Ok(name.splitn(2, '.').map(quoted).collect::<Result<Vec<_>, _>>()?.join("."))
}
