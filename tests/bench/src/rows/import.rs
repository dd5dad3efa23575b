//! `roost import` beside the audit of the same history, and the memory of the largest tables.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use roost_model::Timestamp;
use roost_tests::binary;
use serde_json::Value;

use crate::daemon::Storage;
use crate::figure::{Figure, Target, median};
use crate::past::Past;
use crate::run::Run;
use crate::usage::{self, Finished};

/// What an audit and a ledger with other tariffs have in common.
const COMPARED: [&str; 4] = ["user", "attempts", "seconds", "facility_joules"];
/// Nearly the most that a table may have.
const TABLE_BYTES: usize = 58 << 20;
const TABLE_ROWS: usize = 149_000;

pub fn run(run: &Run) -> Vec<Figure> {
    let (jobs, rounds) = run.size((1_000_000, 3), (2_000, 1));
    let (whole, tenth) = (Past::write(run.folder, jobs), Past::write(run.folder, jobs / 10));
    let (ledger, small) =
        (Storage::priced(run.folder, "whole"), Storage::priced(run.folder, "tenth"));
    let last_day = take_last(&whole, jobs - jobs / 365);

    let audits: Vec<Finished> = (0..rounds).map(|_| audit(&whole)).collect();
    let (year, first) = (whole.import(&ledger), tenth.import(&small));
    let by_user = |ledger: &Storage| compared(ledger.report(&["--by", "user"]).0);
    assert_eq!(by_user(&ledger), compared(serde_json::from_str(&audits[0].output).unwrap()));
    let attempts = |ledger: &Storage| -> u64 {
        by_user(ledger).iter().map(|row| row[1].as_u64().unwrap()).sum()
    };
    let day = last_day.import(&ledger);
    assert_eq!(attempts(&ledger), jobs);

    let (again, expected) = (tenth.import(&small), by_user(&small));
    assert_eq!(attempts(&small), jobs / 10);
    let removal = small.roost(&["import", "--remove", tenth.history.to_str().unwrap()]);
    assert_eq!(attempts(&small), 0);

    let shared = Storage::priced(run.folder, "shared");
    let server = shared.move_to_postgres();
    let before = usage::of_server(&server);
    let on_postgres = tenth.import(&shared).cpu + usage::of_server(&server) - before;
    assert_eq!(by_user(&shared), expected);

    let seconds = |done: &Finished| done.cpu.as_secs_f64();
    let cpu = |what: &str, roost, (peer_name, peer), target| Figure {
        what: format!("CPU for {what}"),
        unit: "s",
        roost,
        peer_name,
        peer,
        target,
    };
    let [audited, imported] = [
        ("their audit", median(audits.iter().map(seconds))),
        ("its first import", seconds(&first)),
    ];
    let mut figures = vec![
        cpu(&format!("a year of {jobs} jobs"), seconds(&year), audited, Target::AtMost(3.0)),
        Figure {
            what: "peak memory".to_owned(),
            unit: "MB",
            roost: year.peak_megabytes,
            peer_name: "a tenth of the jobs",
            peer: first.peak_megabytes,
            target: Target::AtMost(1.25),
        },
        cpu("one more day", seconds(&day), ("the year", seconds(&year)), Target::None),
        cpu("the tenth again", seconds(&again), imported, Target::AtMost(1.0)),
        cpu("removing the tenth", seconds(&removal), imported, Target::None),
        cpu(
            "the tenth on PostgreSQL, with the server's",
            on_postgres.as_secs_f64(),
            ("SQLite", seconds(&first)),
            Target::AtMost(2.0),
        ),
    ];
    figures.extend(tables(run));
    figures
}

fn audit(past: &Past) -> Finished {
    let mut command = Command::new(binary("roost"));
    command.arg("audit").args(past.arguments()).args(["--by", "user", "--format", "json"]);
    usage::finish(command.stderr(Stdio::null()))
}

fn compared(rows: Vec<Value>) -> Vec<[Value; 4]> {
    rows.iter().map(|row| COMPARED.map(|column| row[column].clone())).collect()
}

/// Moves all but the first `jobs` of a history to one of their own.
fn take_last(past: &Past, mut jobs: u64) -> Past {
    let file = File::options().read(true).write(true).open(&past.history).unwrap();
    let (mut reader, mut line, mut length) = (BufReader::new(&file), String::new(), 0);
    while jobs > 0 {
        line.clear();
        length += reader.read_line(&mut line).unwrap() as u64;
        jobs -= u64::from(line.starts_with("***"));
    }
    let history = past.history.with_extension("last");
    std::io::copy(&mut reader, &mut File::create(&history).unwrap()).unwrap();
    file.set_len(length).unwrap();
    Past { history, machines: past.machines.clone() }
}

fn tables(run: &Run) -> [Figure; 2] {
    let (rows, prices) = run.size((TABLE_ROWS, 3653 * 288), (100, 288));
    let centres = (0..rows).map(|row| {
        let cells = format!("user{row}@pool.test,Department {},", row % 500);
        format!("{cells:x<0$}", TABLE_BYTES / TABLE_ROWS - 1)
    });
    let centres = write(&run.folder.join("centres.csv"), "user,cost centre,note", centres);
    let mut random = fastrand::Rng::with_seed(1);
    let prices = (0..prices).map(|row| {
        let start = Timestamp::from_seconds(1_451_606_400 + row * 300);
        format!("{start},{:.2}", random.f64() * 200.0)
    });
    let prices = write(&run.folder.join("prices.csv"), "start,price (EUR/MWh)", prices);
    [
        ("cost-centres", "a table of 58 MiB", centres),
        ("tariff", "ten years of 5-minute prices", prices),
    ]
    .map(|(command, what, file)| {
        let ledger = Storage::new(run.folder, command);
        Figure {
            what: format!("peak memory for {what}"),
            unit: "MB",
            roost: ledger.roost(&[command, "load", file.to_str().unwrap()]).peak_megabytes,
            peer_name: "the file",
            peer: fs::metadata(file).unwrap().len() as f64 / 1e6,
            target: Target::AtMost(5.0),
        }
    })
}

fn write(path: &Path, header: &str, rows: impl Iterator<Item = String>) -> PathBuf {
    let mut out = BufWriter::new(File::create(path).unwrap());
    writeln!(out, "{header}").unwrap();
    rows.for_each(|row| writeln!(out, "{row}").unwrap());
    out.flush().unwrap();
    path.to_owned()
}
