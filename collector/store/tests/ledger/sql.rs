//! The SQL layer gives the same answers on both databases.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use roost_store::params;
use roost_store::sql::{self, Connection, FromSql, Params};
use tempfile::TempDir;

use crate::{new_ledger, raw};

const COUNT_TO: &str = "WITH RECURSIVE n(i) AS (SELECT CAST(1 AS INTEGER) UNION ALL
                        SELECT i + 1 FROM n WHERE i < ?) SELECT i FROM n";
const ADD: &str = "INSERT INTO t (n, word) VALUES (?, ?)";

fn table() -> (TempDir, Connection) {
    let (dir, _) = new_ledger();
    let db = raw(&dir);
    db.execute_batch("CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER UNIQUE, word TEXT) STRICT")
        .unwrap();
    (dir, db)
}

fn column<T: FromSql>(db: &Connection, sql: &str, params: impl Params) -> Vec<T> {
    let mut query = db.prepare(sql).unwrap();
    query.query_map(params, |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

#[test]
fn any_text_comes_back_as_it_was_and_in_byte_order() {
    let (_dir, db) = table();
    let words = ["", "B", "_", "a", "a\0", "a\0\u{2}", "a\u{1}", "a\u{1}\u{1}", "a'?", "z", "é"];
    for word in words.iter().rev() {
        db.execute(ADD, params![None::<i64>, word]).unwrap();
    }
    assert_eq!(column::<String>(&db, "SELECT word FROM t ORDER BY word", []), words);
}

#[test]
fn sums_are_exact_or_fail() {
    let (_dir, db) = table();
    for n in [0, 10_000, -70_001, i64::MAX - 10_000, 1] {
        db.execute(ADD, params![n, ""]).unwrap();
    }
    let sum = |ids: &[i64]| {
        let sql = "SELECT sum(n) FROM t WHERE id IN (SELECT value FROM json_each(?))";
        db.query_row(sql, [sql::list(ids.to_vec())], |row| row.get::<Option<i64>>(0)).ok()
    };
    let sums = [&[][..], &[1], &[2], &[2, 3], &[2, 4], &[2, 4, 5]].map(sum);
    let expected = [None, Some(0), Some(10_000), Some(-60_001), Some(i64::MAX)];
    assert_eq!(sums[..5], expected.map(Some));
    assert_eq!(sums[5], None);
}

#[test]
fn a_query_can_run_while_anothers_rows_are_being_read() {
    let (_dir, db) = table();
    let mut outer = db.prepare(COUNT_TO).unwrap();
    let mut sum = 0;
    for i in outer.query_map([50_000], |row| row.get::<i64>(0)).unwrap() {
        let i = i.unwrap();
        if i % 10_000 == 1 {
            assert_eq!(column::<i64>(&db, COUNT_TO, [3]), [1, 2, 3]);
        }
        sum += i;
    }
    assert_eq!(sum, 50_000 * 50_001 / 2);
}

#[test]
fn a_write_that_was_only_sent_still_fails_its_transaction_or_its_savepoint() {
    let (_dir, db) = table();
    let add = |db: &Connection, numbers: &[i64]| {
        numbers.iter().try_for_each(|n| db.prepare(ADD)?.send(params![n, ""]))
    };
    let tx = db.write().unwrap();
    assert!(!add(&tx, &[1, 1, 2]).and_then(|()| tx.commit()).unwrap_err().is_outage());
    let (tx, many) = (db.write().unwrap(), Vec::from_iter(10..3000));
    add(&tx, &many).unwrap();
    let part = tx.savepoint().unwrap();
    add(&part, &[5, 10]).and_then(|()| part.commit()).unwrap_err();
    tx.commit().unwrap();
    assert_eq!(column::<i64>(&db, "SELECT n FROM t ORDER BY id", []), many);
}

#[test]
fn writers_take_turns_and_a_reader_sees_one_moment() {
    let (dir, db) = table();
    let snapshot = db.read().unwrap();
    assert_eq!(column::<i64>(&snapshot, "SELECT count(*) FROM t", []), [0]);
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                let db = raw(&dir);
                for _ in 0..10 {
                    let tx = db.write().unwrap();
                    let count = column::<i64>(&tx, "SELECT count(*) FROM t", [])[0];
                    tx.execute(ADD, params![count, ""]).unwrap();
                    tx.commit().unwrap();
                }
            });
        }
    });
    assert_eq!(column::<i64>(&snapshot, "SELECT count(*) FROM t", []), [0]);
    drop(snapshot);
    assert_eq!(column::<i64>(&db, "SELECT n FROM t ORDER BY id", []), Vec::from_iter(0..30));
}

#[test]
fn a_query_that_would_never_end_fails_once_the_flag_is_set() {
    let ((_dir, db), flag) = (table(), Arc::<AtomicBool>::default());
    db.cancel_when(flag.clone());
    let sql = format!("SELECT max(i) FROM ({COUNT_TO}) AS every");
    let count = |to: i64| db.query_row(&sql, [to], |row| row.get::<i64>(0)).ok();
    assert_eq!(count(50_000), Some(50_000));
    std::thread::spawn(move || {
        std::thread::sleep(std::time::Duration::from_millis(50));
        flag.store(true, Ordering::Relaxed);
    });
    assert_eq!(count(i64::MAX), None);
}

#[test]
fn it_can_be_used_inside_an_async_task() {
    let (dir, _) = table();
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let rows = runtime.block_on(async { column::<i64>(&raw(&dir), COUNT_TO, [200_000]).len() });
    assert_eq!(rows, 200_000);
}

#[test]
fn an_answer_that_was_asked_for_ahead_serves_once_and_only_in_its_transaction() {
    let (_dir, db) = table();
    let (word, set) = ("SELECT word FROM t WHERE n = ?", "UPDATE t SET word = ?");
    db.execute(ADD, params![1, "a"]).unwrap();
    db.execute(ADD, params![2, "b"]).unwrap();
    let tx = db.write().unwrap();
    [1, 1, 2, 3].into_iter().for_each(|n| tx.prepare(word).unwrap().ask_ahead([n]).unwrap());
    assert_eq!(column::<String>(&tx, word, [3]), [""; 0]);
    assert_eq!(column::<String>(&tx, word, [1]), ["a"]);
    tx.prepare(set).unwrap().send(["c"]).unwrap();
    assert_eq!(column::<String>(&tx, word, [1]), ["c"]);
    tx.commit().unwrap();
    assert_eq!(column::<String>(&db, word, [2]), ["c"]);
}

#[test]
fn writes_that_are_gathered_leave_what_they_would_one_by_one() {
    let upsert = "INSERT INTO t (n, word) VALUES (?, ?)
                  ON CONFLICT (n) DO UPDATE SET word = coalesce(t.word, '') || excluded.word";
    let update = "UPDATE t SET word = substr(word, 2) || ?2 WHERE n = ?1";
    let delete = "DELETE FROM t WHERE n = ? AND word < ?";
    let read = "SELECT word FROM t WHERE n >= ?1 AND n < ?1 + 3 ORDER BY n DESC";
    let [gathered, single] = [true, false].map(|is_gathered| {
        let ((_dir, db), mut random) = (table(), fastrand::Rng::with_seed(1));
        let (tx, mut seen) = (db.write().unwrap(), Vec::new());
        for step in 1..=2000_i64 {
            let (sql, n) = match random.usize(..7) {
                6 => (ADD, 100 + step),
                choice => ([upsert, update, delete][choice % 3], random.i64(..).rem_euclid(20)),
            };
            let word = ["", "a\0", "b\u{1}", "é"].get(random.usize(..5));
            let word = word.map(|word| word.repeat(if step % 20 == 0 { 5000 } else { 1 }));
            let (mut write, params) = (tx.prepare(sql).unwrap(), params![n, word]);
            match (is_gathered, random.u8(..if sql == ADD { 4 } else { 200 })) {
                (false, _) => write.execute(params).map(drop).unwrap(),
                (true, 0) => write.send(params).unwrap(),
                (true, _) => write.send_for(n, params).unwrap(),
            }
            if step % 250 == 0 {
                for n in (0..step + 100).filter(|_| is_gathered) {
                    tx.prepare(read).unwrap().ask_ahead([n]).unwrap();
                }
                let firsts = (0..25).chain(step + 70..step + 100);
                seen.extend(firsts.map(|n| column::<Option<String>>(&tx, read, [n])));
            }
        }
        tx.commit().unwrap();
        seen.push(column(&db, "SELECT word FROM t ORDER BY n", []));
        seen
    });
    assert!(gathered == single && single.last().unwrap().len() > 200);
}
