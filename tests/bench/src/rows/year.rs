//! A large pool's ledger: its reports beside a plain SQL sum over its attempts, and its size.

mod history;
mod plain;

use std::thread::sleep;
use std::time::{Duration, Instant};

use roost_program::clock;
use rusqlite::Connection;

use crate::daemon::{Storage, assert_same};
use crate::figure::{Figure, Target, median};
use crate::fleet::Fleet;
use crate::machine::Machine;
use crate::run::Run;
use history::PUE;
pub use history::{DAY, History, INTERVAL};

const NODES: u32 = 1400;
const RAW_KEPT: Duration = Duration::from_secs(2 * 86_400);
/// Raw samples are sent one by one for this long, to learn their size.
const RAW_MEASURED: Duration = Duration::from_secs(3600);

pub fn run(run: &Run) -> Vec<Figure> {
    // A tenth of the pool counts against Roost, whose time does not fall with the attempts.
    let (nodes, days) = run.size((if run.is_long { NODES } else { NODES / 10 }, 365), (2, 35));
    let ledger = Storage::new(run.folder, "ledger");
    let end = clock::now().quarter_hour() - RAW_MEASURED;
    let machines = (0..nodes).map(|index| Machine::new(index, 2, end - DAY * days)).collect();
    let fleet = Fleet::enrol(
        &ledger,
        &ledger.collector(),
        machines,
        run.size(INTERVAL, Duration::from_secs(1)),
    );
    let mut history = History::new(&ledger, &fleet, run.folder, end - DAY * days);
    let empty = bytes(&ledger);
    history.live_through(end);
    history.price_carbon(end - DAY * days);
    let aged = bytes(&ledger);
    history.sample_through(end + RAW_MEASURED);
    let raw = (bytes(&ledger) - aged) * RAW_KEPT.div_duration_f64(RAW_MEASURED);
    let plain = history.finish();

    let mut figures = Vec::new();
    for key in ["user", "month"] {
        let mut rounds = Vec::new();
        for _ in 0..run.size(5, 1) {
            let ((rows, roost), (sums, peer)) = (ledger.report(&["--by", key]), plain.sums(key));
            assert_eq!(rows.len(), sums.len());
            for (row, sum) in rows.iter().zip(sums) {
                let number = |column: &str| row[column].as_f64().unwrap();
                assert_eq!(
                    (row[key].as_str(), number("attempts")),
                    (Some(&*sum.key), sum.attempts)
                );
                assert_same(&sum.key, number("it_joules"), sum.joules);
                assert_same(&sum.key, number("facility_joules"), sum.joules * PUE);
                assert_same(
                    &sum.key,
                    number("wasted_facility_joules") + 1.0,
                    sum.wasted * PUE + 1.0,
                );
            }
            rounds.push([roost.wall, peer]);
        }
        let [roost, peer] = [0, 1].map(|side| median(rounds.iter().map(|r| r[side].as_secs_f64())));
        let (what, target) = (format!("report by {key}, {nodes} nodes"), Target::AtMost(0.05));
        figures.push(Figure { what, unit: "s", roost, peer_name: "a plain SQL sum", peer, target });
    }
    let scale = f64::from(NODES) / f64::from(nodes);
    let (year, raw) = (((aged - empty) * 365.0 / f64::from(days) + raw) * scale, raw * scale);
    let disk = |what: String, bytes: f64, target| Figure {
        what,
        unit: "GB",
        roost: bytes / 1e9,
        peer_name: "the budget",
        peer: 10.0,
        target,
    };
    figures.push(disk(format!("disk for {NODES} nodes, from {nodes}"), year, Target::AtMost(1.0)));
    figures.push(disk("of that, raw samples".to_owned(), raw, Target::None));
    figures.push(waits_beside_reports(run, &ledger, &fleet));
    figures
}

/// The ledger's pages that are in use. Those that ageing frees are used again.
fn bytes(ledger: &Storage) -> f64 {
    let sql = "SELECT (page_count - freelist_count) * page_size
               FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    let db = Connection::open(roost_store::Ledger::path(&ledger.0)).unwrap();
    db.query_row(sql, [], |row| row.get(0)).unwrap()
}

fn waits_beside_reports(run: &Run, ledger: &Storage, fleet: &Fleet) -> Figure {
    let (collector, window) = (ledger.collector(), Duration::from_secs(run.size(30, 1)));
    let live = fleet.go_live(&collector);
    sleep(window);
    live.longest_wait();
    sleep(window);
    let (peer, started) = (live.longest_wait(), Instant::now());
    while started.elapsed() < window {
        ledger.report(&["--by", "user"]);
        ledger.report(&["--by", "job", "--period", "yesterday"]);
    }
    let roost = live.longest_wait();
    live.stop();
    let what = "longest wait for a commit, beside reports".to_owned();
    Figure { what, unit: "s", roost, peer_name: "with no reports", peer, target: Target::None }
}
