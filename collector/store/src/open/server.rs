//! Opens a ledger in PostgreSQL, and brings its schema up to date.

use crate::error::Result;
use crate::schema::{self, MIGRATIONS};
use crate::sql::Connection;
use crate::sql::postgres::Session;
use crate::{Database, LedgerError, partitions};

/// The first that can end an idle session, by which a frozen collector loses the lead.
const OLDEST_SERVER: u32 = 14;

pub(crate) fn open(database: &Database) -> Result<Connection> {
    let db = connect(database)?;
    match schema_version(&db, database)? {
        0 => Err(LedgerError::Refused(format!("there is no ledger in {database}"))),
        version => up_to_date(db, version, database),
    }
}

pub(crate) fn open_or_create(database: &Database) -> Result<Connection> {
    let db = connect(database)?;
    let version = schema_version(&db, database)?;
    up_to_date(db, version, database)
}

pub(crate) fn connect(database: &Database) -> Result<Connection> {
    let session = Session::open(database)
        .map_err(|cause| LedgerError::Unreachable { database: database.to_string(), cause })?;
    Ok(Connection::from_postgres(session))
}

fn up_to_date(db: Connection, version: usize, database: &Database) -> Result<Connection> {
    if version < MIGRATIONS.len() {
        let tx = db.write()?;
        migrate(&tx, database)?;
        tx.commit()?;
    }
    Ok(db)
}

/// 0 for a schema that holds nothing.
pub(crate) fn schema_version(db: &Connection, database: &Database) -> Result<usize> {
    let (tables, ours): (u32, u32) = db.query_row(
        "SELECT count(*), count(*) FILTER (WHERE tablename = 'roost_schema')
         FROM pg_tables WHERE schemaname = current_schema()",
        [],
        |row| Ok((row.get(0)?, row.get(1)?)),
    )?;
    match (tables, ours) {
        (0, _) => return Ok(0),
        (_, 0) => {
            return Err(LedgerError::Refused(format!(
                "{database} holds tables that are not Roost's: give Roost a database of its own"
            )));
        }
        _ => {}
    }
    let found = db.query_value("SELECT version FROM roost_schema", [])?;
    let known = MIGRATIONS.len();
    if found > known {
        return Err(LedgerError::Newer { place: database.to_string(), found, known });
    }
    Ok(found)
}

/// In a write transaction, since another program may be doing the same.
pub(crate) fn migrate(tx: &Connection, database: &Database) -> Result<()> {
    let version = schema_version(tx, database)?;
    if version == 0 {
        check_server(tx, database)?;
        tx.execute_batch(
            "CREATE TABLE roost_schema (version INTEGER NOT NULL);
             INSERT INTO roost_schema VALUES (0)",
        )?;
    }
    schema::migrate(tx, version)?;
    partitions::add_catch_alls(tx)?;
    tx.run("UPDATE roost_schema SET version = ?", [MIGRATIONS.len()])
}

fn check_server(db: &Connection, database: &Database) -> Result<()> {
    let (release, encoding): (u32, String) = db.query_row(
        "SELECT CAST(current_setting('server_version_num') AS INTEGER) / 10000,
             current_setting('server_encoding')",
        [],
        |row| Ok((row.get(0)?, row.get(1)?)),
    )?;
    let fault = match encoding.as_str() {
        _ if release < OLDEST_SERVER => {
            format!("is PostgreSQL {release}, and Roost needs {OLDEST_SERVER} or later")
        }
        "UTF8" | "SQL_ASCII" => return Ok(()),
        _ => format!("is in {encoding}, which cannot hold every name: create it as UTF8"),
    };
    Err(LedgerError::Refused(format!("{database} {fault}")))
}
