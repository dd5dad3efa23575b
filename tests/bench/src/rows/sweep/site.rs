//! The ledgers that the sweep asks about, each behind a collector.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use roost_core::accounts::statement::Ground;
use roost_model::{QUARTER_HOUR, Timestamp};
use roost_program::clock;
use roost_store::Ledger;
use roost_tests::binary;
use serde_json::Value;

use crate::daemon::{Collector, Storage};
use crate::fleet::Fleet;
use crate::machine::Machine;
use crate::past::Past;
use crate::rows::year::{DAY, History, INTERVAL};

/// Enough to hold all of last month on any date.
const METERED_DAYS: u32 = 63;
const CENTRES: usize = 12;

pub fn metered(folder: &Path, nodes: u32) -> Storage {
    let (ledger, end) = (Storage::new(folder, "metered"), clock::now().quarter_hour());
    let start = end - DAY * METERED_DAYS;
    let machines = (0..nodes).map(|index| Machine::new(index, 2, start)).collect();
    let fleet = Fleet::enrol(&ledger, &ledger.collector(), machines, INTERVAL);
    let mut history = History::new(&ledger, &fleet, folder, start);
    history.live_through(end);
    history.price_carbon(start);
    ledger
}

pub fn imported(folder: &Path, jobs: u32) -> Storage {
    let ledger = Storage::priced(folder, "imported");
    Past::write(folder, jobs.into()).import(&ledger);
    ledger
}

/// `roost demo`, whose nodes are connected and have states, agreements and limits.
pub struct Demo {
    child: Child,
    pub ledger: Storage,
    pub url: String,
}

impl Demo {
    pub fn start(folder: &Path, nodes: u32) -> Self {
        let mut command = Command::new(binary("roost"));
        command.args(["demo", "--nodes", &nodes.to_string()]).env("TMPDIR", folder);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
        let url = line.split_once("/#").expect("the demo prints its address").0.to_owned();
        let dir = std::fs::read_dir(folder).unwrap().next().unwrap().unwrap().path();
        Self { child, ledger: Storage(dir), url }
    }
}

impl Drop for Demo {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

pub fn url(collector: &Collector) -> String {
    format!("http://{}", collector.address)
}

/// What stands for each word in braces.
pub struct Names(Vec<(&'static str, String)>);

impl Names {
    /// Also gives the ledger cost centres, and a group of nodes.
    pub fn prepare(folder: &Path, ledger: &Storage) -> Self {
        let column = |key: &str, flags: &[&str]| -> Vec<String> {
            let (rows, _) = ledger.report(&[&["--by", key], flags].concat());
            rows.iter().filter_map(|row| Some(row[key].as_str()?.to_owned())).collect()
        };
        let (users, nodes) = (column("user", &[]), column("node", &[]));
        let first = |key| column(key, &["--limit", "1"]).remove(0);
        let mut names = vec![("{user}", users[0].clone()), ("{node}", nodes[0].clone())];
        names.extend([("{group}", first("group")), ("{job}", first("job"))]);
        let date = |at: Timestamp, length: usize| at.to_string()[..length].to_owned();
        let now = clock::now();
        names.extend([("{today}", date(now, 10)), ("{month}", date(now, 7))]);
        names.push(("{earlier}", date(now - DAY * 20, 10)));
        names.push(("{grounds}", Ground::ALL.map(Ground::name).join(",")));
        names.extend(last_id(ledger, "agreement", "agreement").map(|id| ("{agreement}", id)));

        let payers = users.iter().zip((0..CENTRES).cycle());
        let payers = payers.map(|(user, centre)| format!("{user},Centre{centre}\n"));
        let ahead = (now + DAY).quarter_hour();
        let series = |heading: &str, base: u32| {
            let rows = (0..96).map(|n| format!("{},{}\n", ahead + QUARTER_HOUR * n, base + n % 3));
            format!("time,{heading}\n{}", rows.collect::<String>())
        };
        let files = [
            ("{centres}", format!("user,cost centre\n{}", payers.collect::<String>())),
            ("{prices}", series("EUR/kWh", 0)),
            ("{intensities}", series("gCO2e/kWh", 200)),
            ("{scores}", "model,threads,hs23\nSimulated,4,60\n".to_owned()),
            ("{curves}", "machine,ghz,watts,hs23\nSweeper,2,200,45\nSweeper,3,340,60\n".to_owned()),
        ];
        for (name, text) in files {
            let path = folder.join(name.trim_matches(['{', '}'])).with_extension("csv");
            std::fs::write(&path, text).unwrap();
            names.push((name, path.display().to_string()));
        }
        let names = Self(names);
        let some = nodes.iter().step_by(4).map(String::as_str);
        ledger.roost(&Vec::from_iter(["group", "add", "some"].into_iter().chain(some)));
        let asker = Asker { ledger, names: &names, remote: None };
        asker.ask("cost-centres load {centres} --adjust-closed --reason sweep");
        names
    }

    fn fill<'a>(&'a self, word: &'a str) -> &'a str {
        self.0.iter().find(|(name, _)| *name == word).map_or(word, |(_, value)| value)
    }
}

/// The `column` of the last row that `subject list` gives.
fn last_id(ledger: &Storage, subject: &str, column: &str) -> Option<String> {
    let listed = ledger.roost(&[subject, "list", "--format", "json"]).output;
    let rows: Vec<Value> = serde_json::from_str(&listed).unwrap();
    let ids = rows.iter().map(|row| &row[column]);
    let id = ids.max_by_key(|id| id.as_u64())?;
    Some(id.as_str().map_or_else(|| id.to_string(), str::to_owned))
}

/// Does what a collector would do after a change, so that it is not timed with the next line.
pub fn catch_up(ledger: &Storage) {
    let (mut store, now) = (Ledger::open(&ledger.0).unwrap(), clock::now());
    while store.roll_up(now).unwrap() || store.mend_rollups().unwrap() {}
    while store.mend_pool_days(now).unwrap() {}
    while store.roll_up_imported(now).unwrap() {}
}

/// One way of asking: on the ledger itself, or at a collector's URL with a token.
pub struct Asker<'a> {
    pub ledger: &'a Storage,
    pub names: &'a Names,
    pub remote: Option<(&'a str, &'a str)>,
}

impl Asker<'_> {
    /// What it prints as CSV, and how long that took.
    pub fn ask(&self, line: &str) -> (Vec<u8>, Duration) {
        let (may_fail, line) = line.strip_prefix("? ").map_or((false, line), |rest| (true, rest));
        let mut command = self.ledger.command("roost");
        if let Some((url, token)) = self.remote {
            command = Command::new(binary("roost"));
            command.env_clear().env("ROOST_TOKEN", token).args(["--url", url]);
        }
        for word in line.split(' ') {
            let subject = line.split(' ').next().unwrap();
            match word {
                "{id}" => command.arg(last_id(self.ledger, subject, "id").unwrap()),
                word => command.arg(self.names.fill(word)),
            };
        }
        let started = Instant::now();
        let done = command.args(["--format", "csv"]).stdin(Stdio::null()).output().unwrap();
        let is_fine =
            done.status.success() || may_fail && matches!(done.status.code(), Some(1 | 2));
        assert!(is_fine, "{command:?}: {}", String::from_utf8_lossy(&done.stderr));
        (done.stdout, started.elapsed())
    }
}
