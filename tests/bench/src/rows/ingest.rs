//! A fleet's backlog over QUIC, beside a bare batched insert of the same samples into SQLite.

use std::path::Path;
use std::time::{Duration, Instant};

use roost_model::{Energy, Entry, Record, Sample, Share};
use roost_program::clock;
use rusqlite::{Connection, params};
use tokio::task::JoinSet;

use crate::daemon::{Storage, assert_same};
use crate::figure::{Figure, Target, median};
use crate::fleet::{Fleet, deliver};
use crate::machine::Machine;
use crate::run::Run;
use crate::usage;

const INTERVAL: Duration = Duration::from_secs(10);
const ATTEMPTS: usize = 8;
/// About the 64 KiB that an agent sends at a time.
const SAMPLES_PER_MESSAGE: usize = 180;
/// The most that the collector puts in a commit.
const ROWS_PER_COMMIT: usize = 2048;

pub fn run(run: &Run) -> Vec<Figure> {
    let (nodes, messages, rounds) = run.size((100, 8, 5), (4, 2, 2));
    let start = clock::now() - INTERVAL * (SAMPLES_PER_MESSAGE * messages * rounds + 100) as u32;
    let ledger = Storage::new(run.folder, "ledger");
    let (collector, machines) =
        (ledger.collector(), (0..nodes).map(|n| Machine::new(n, ATTEMPTS, start)));
    let fleet = Fleet::enrol(&ledger, &collector, machines.collect(), INTERVAL);
    let (mut links, mut bare) = (fleet.connect(&collector), open_bare(run.folder));
    let (mut rates, mut costs) = (Vec::new(), Vec::new());
    for _ in 0..rounds {
        let backlog = |machine: &mut Machine| -> Vec<Vec<Record>> {
            let mut message =
                || (0..SAMPLES_PER_MESSAGE).flat_map(|_| machine.tick(INTERVAL)).collect();
            (0..messages).map(|_| message()).collect()
        };
        let backlogs: Vec<_> =
            fleet.machines.iter().map(|one| backlog(&mut one.lock().unwrap())).collect();
        let rows = rows(&backlogs);
        let own = std::process::id();
        let (by_peer, ()) = timed(own, || insert(&mut bare, &rows));
        let count = rows.len() as f64;
        drop(rows);
        let nodes = links.into_iter().zip(backlogs).enumerate().map(
            |(node, (mut link, backlog))| async move {
                for records in backlog {
                    deliver(&mut link, records).await;
                }
                (node, link)
            },
        );
        let send = async { nodes.collect::<JoinSet<_>>().join_all().await };
        let (by_roost, mut done) = timed(collector.daemon.pid(), || fleet.runtime.block_on(send));
        done.sort_by_key(|&(node, _)| node);
        links = done.into_iter().map(|(_, link)| link).collect();
        rates.push([by_roost.0, by_peer.0].map(|wall| count / wall));
        costs.push([by_roost.1, by_peer.1].map(|cpu| cpu / count * 1e6));
    }
    let sql =
        "SELECT sum(total) FROM (SELECT max(total) AS total FROM samples GROUP BY node, span)";
    let inserted: f64 = bare.query_row(sql, [], |row| row.get(0)).unwrap();
    assert_same("the bare table", inserted / 1e6, fleet.joules());
    assert_same("the ledger", ledger.joules(), fleet.joules());
    let figure = |what: &str, unit, pairs: &[[f64; 2]], target| {
        let [roost, peer] = [0, 1].map(|side| median(pairs.iter().map(|pair| pair[side])));
        Figure { what: what.to_owned(), unit, roost, peer_name: "a bare insert", peer, target }
    };
    vec![
        figure("durable samples", "a second", &rates, Target::AtLeast(0.8)),
        figure("CPU for a sample", "µs", &costs, Target::None),
    ]
}

/// The seconds that `work` took, and the CPU seconds that process `pid` used meanwhile.
fn timed<T>(pid: u32, work: impl FnOnce() -> T) -> ((f64, f64), T) {
    let (started, cpu) = (Instant::now(), usage::cpu(pid));
    let done = work();
    ((started.elapsed().as_secs_f64(), usage::cpu(pid).saturating_sub(cpu).as_secs_f64()), done)
}

/// A sample with its node, and its attempts' figures as a column.
type Row<'a> = (usize, &'a Sample, Vec<u8>);

fn rows(backlogs: &[Vec<Vec<Record>>]) -> Vec<Row<'_>> {
    let figures = |share: &Share| {
        let [idle, active, gpu] = [share.idle, share.active, share.gpu].map(microjoules);
        [share.attempt.0, idle, active, gpu, share.cpu.as_micros() as u64]
    };
    let mut rows = Vec::new();
    for (node, backlog) in backlogs.iter().enumerate() {
        for record in backlog.iter().flatten() {
            if let Entry::Sample(sample) = &record.entry {
                let shares = sample.shares.iter().flat_map(figures).flat_map(u64::to_le_bytes);
                rows.push((node, sample, shares.collect()));
            }
        }
    }
    rows
}

fn microjoules(energy: Energy) -> u64 {
    energy.microjoules() as u64
}

/// No key and no index, so that each row is only appended.
fn open_bare(folder: &Path) -> Connection {
    let db = Connection::open(folder.join("bare.sqlite")).unwrap();
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
         CREATE TABLE samples (node, span, started, elapsed, quality, total, idle, other, sleep,
             shares, meter, interval, busy, machine, rapl, gpus)",
    )
    .unwrap();
    db
}

fn insert(db: &mut Connection, rows: &[Row<'_>]) {
    for batch in rows.chunks(ROWS_PER_COMMIT) {
        let tx = db.transaction().unwrap();
        let sql = "INSERT INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
        let mut insert = tx.prepare_cached(sql).unwrap();
        for (node, sample, shares) in batch {
            let Sample { span, start, elapsed, quality, total, idle, other, sleep, inputs, .. } =
                sample;
            let [total, idle, other, sleep] = [*total, *idle, *other, *sleep].map(microjoules);
            let [elapsed, interval, busy] =
                [*elapsed, inputs.interval, inputs.busy].map(|time| time.as_micros() as u64);
            let [machine, rapl, gpus] =
                [inputs.machine, inputs.rapl, inputs.gpus].map(|reading| reading.map(microjoules));
            let (start, quality, meter) = (start.micros(), *quality as u8, &inputs.meter);
            let row = params![
                node, span, start, elapsed, quality, total, idle, other, sleep, shares, meter,
                interval, busy, machine, rapl, gpus
            ];
            insert.execute(row).unwrap();
        }
        drop(insert);
        tx.commit().unwrap();
    }
}
