//! Moving a ledger into PostgreSQL, and its partitions there.

use std::fs;

use roost_core::accounts::Scope;
use roost_model::{Entry, Exit, Period, Pue};
use roost_store::{Ledger, LedgerError};

use crate::fixture::{at, attempt, node, numbered, sample, send};
use crate::postgres::Server;
use crate::{accounts, admin, failed_checks, node_audits, raw};

const DAY: i64 = 86_400;

#[test]
#[ignore = "needs PostgreSQL"]
fn a_moved_ledger_gives_the_same_reports_and_goes_on_where_it_stopped() {
    let (server, dir) = (Server::start(), tempfile::tempdir().unwrap());
    let mut ledger = Ledger::open_or_create(dir.path()).unwrap();
    let w1 = node(&mut ledger, "w1");
    let job = Entry::Attempt(attempt(u64::MAX, "änn\t\\'", 0, 10, Exit::Code(0)));
    let samples = (0..3000).map(|span| sample(span, 60 * span as i64, 10, &[u64::MAX]));
    let records = numbered(1, [job].into_iter().chain(samples.map(Entry::Sample)));
    send(&mut ledger, w1, records.clone());
    ledger.set_pue(&Scope::Pool, Pue::new(1.5).unwrap(), Some(at(5)), &admin(0)).unwrap();
    let credit = "INSERT INTO credits (month, centre, amount, reason) VALUES ('', '', 1, ?)";
    for reason in ["a\0b", "deleted"] {
        raw(&dir).execute(credit, [reason]).unwrap();
    }
    raw(&dir).execute("DELETE FROM credits WHERE id = 2", []).unwrap();
    let reports = |ledger: &mut Ledger| {
        let attempts = accounts(ledger, Period::ALL).into_iter();
        let attempts = Vec::from_iter(attempts.map(|one| (one.audit(Period::ALL), one.attempt)));
        (
            attempts,
            node_audits(ledger, Period::ALL),
            ledger.changes().unwrap(),
            ledger.nodes().unwrap(),
        )
    };
    let before = reports(&mut ledger);
    drop(ledger);

    let moved = Ledger::move_to(dir.path(), &server.database()).unwrap();
    let tables = "SELECT count(*) FROM pg_class WHERE relkind IN ('r', 'p') AND NOT relispartition
                  AND relnamespace = 'public'::regnamespace AND relname != 'roost_schema'";
    assert_eq!(moved.len().to_string(), server.psql(tables));
    assert_eq!(moved.iter().find(|one| one.table == "energy").unwrap().rows, 200);
    assert_eq!(server.psql("SELECT count(*) > 2000 FROM samples"), "t");
    assert_eq!(server.psql("SELECT count(*) FROM samples_rest"), "0");
    assert!(!Ledger::path(dir.path()).exists());

    // As if it had been interrupted just after its commit.
    let undo = || {
        fs::rename(dir.path().join(Ledger::MOVED), Ledger::path(dir.path())).unwrap();
        fs::remove_file(dir.path().join("database.toml")).unwrap();
    };
    undo();
    assert_eq!(Ledger::move_to(dir.path(), &server.database()).unwrap(), moved);

    let mut ledger = Ledger::open(dir.path()).unwrap();
    assert_eq!(send(&mut ledger, w1, records).stored, 3001);
    assert!(reports(&mut ledger) == before);
    assert_eq!(failed_checks(&mut ledger), [""; 0]);
    node(&mut ledger, "w2");
    assert_eq!(raw(&dir).prepare(credit).unwrap().insert(["new"]).unwrap(), 3);

    undo();
    let refused = Ledger::move_to(dir.path(), &server.database()).unwrap_err();
    assert!(matches!(&refused, LedgerError::Refused(why) if why.contains("another ledger")));
    assert_eq!((ledger.nodes().unwrap().len(), Ledger::database(dir.path()).unwrap()), (2, None));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn samples_go_a_day_at_a_time_and_no_reader_or_odd_date_is_disturbed() {
    let (server, dir) = (Server::start(), tempfile::tempdir().unwrap());
    let mut ledger = Ledger::open_in(dir.path(), &server.database()).unwrap();
    let w1 = node(&mut ledger, "w1");
    ledger.add_partitions(at(0)).unwrap();
    let days = [0, 1, 2, 4, 5].map(|day| Entry::Sample(sample(day as u64, day * DAY, 10, &[])));
    send(&mut ledger, w1, numbered(1, days));
    ledger.add_partitions(at(3 * DAY)).unwrap();
    let names = |sql: &str| {
        let sql = format!("SELECT name::regclass::text FROM ({sql}) AS t (name) ORDER BY 1");
        server.psql(&sql).replace("samples_", "").replace('\n', " ")
    };
    let partitions =
        || names("SELECT inhrelid FROM pg_inherits WHERE inhparent = 'samples'::regclass");
    assert_eq!(names("SELECT tableoid FROM samples"), "20758 20759 20760 rest");
    let (all, before) =
        ("20758 20759 20760 20761 20763 rest", node_audits(&mut ledger, Period::ALL));
    ledger.drop_partitions("samples", at(3 * DAY)).unwrap();
    assert_eq!(partitions(), all);

    let reader = raw(&dir);
    let report = reader.read().unwrap();
    report.execute("SELECT count(*) FROM samples", []).unwrap();
    ledger.age_samples(at(DAY)).unwrap();
    assert_eq!(partitions(), all);
    drop(report);
    ledger.age_samples(at(2 * DAY)).unwrap();
    assert_eq!(partitions(), "20760 20761 20763 rest");
    assert_eq!(node_audits(&mut ledger, Period::ALL), before);
}
