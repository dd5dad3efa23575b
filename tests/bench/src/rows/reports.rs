//! Reports on a year of imported attempts: pages of jobs, totals and whole listings, and the same
//! on PostgreSQL.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::daemon::{Collector, Storage, assert_same};
use crate::figure::{Figure, Target, median};
use crate::past::Past;
use crate::run::Run;
use crate::usage::{self, Finished};

const PAGE: &str = "reports?by=job&limit=50";
/// The Jobs page's other orders and filters.
const OTHER_PAGES: [&str; 3] = ["sort=cost", "sort=-user", "sort=-seconds&group=group_3"];
const TOTALS: [&str; 3] = ["user", "user --user user7", "user --node w3.pool.test"];
const REPORTS_AT_ONCE: usize = 10;

/// A collector, with a token that may see everything.
struct Api(Collector, String);

impl Api {
    fn start(ledger: &Storage) -> Self {
        let token = ledger.roost(&["token", "create", "--role", "viewer"]).output;
        Self(ledger.collector(), token.trim().to_owned())
    }

    fn get(&self, target: &str) -> String {
        let (Self(Collector { address, .. }, token), mut answer) = (self, String::new());
        let mut stream = TcpStream::connect(address).unwrap();
        let head = format!("Host: {address}\r\nAuthorization: Bearer {token}");
        write!(stream, "GET /api/v1/{target} HTTP/1.0\r\n{head}\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with("HTTP/1.0 200"), "{target}: {answer}");
        answer.split_off(answer.find("\r\n\r\n").unwrap() + 4)
    }

    /// With the collector's CPU seconds for it.
    fn timed(&self, target: &str) -> (String, f64) {
        let (before, answer) = (usage::cpu(self.0.daemon.pid()), self.get(target));
        (answer, (usage::cpu(self.0.daemon.pid()) - before).as_secs_f64())
    }

    fn megabytes(&self, line: &str) -> f64 {
        usage::megabytes(self.0.daemon.pid(), line).unwrap()
    }
}

fn report(ledger: &Storage, by: &str) -> Finished {
    ledger.roost(&Vec::from_iter("report --format csv --by".split(' ').chain(by.split(' '))))
}

/// No cell of these reports has a comma.
fn column<'a>(csv: &'a str, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    let at = csv.lines().next().unwrap().split(',').position(|own| own == name).unwrap();
    csv.lines().skip(1).map(move |line| line.split(',').nth(at).unwrap())
}

fn joules(csv: &str) -> impl Iterator<Item = f64> {
    column(csv, "facility_joules").map(|cell| cell.parse().unwrap())
}

/// `peer` is what Roost may take on a million attempts.
fn within(what: String, unit: &'static str, roost: f64, peer: f64) -> Figure {
    Figure { what, unit, roost, peer_name: "the budget", peer, target: Target::AtMost(1.0) }
}

pub fn run(run: &Run) -> Vec<Figure> {
    let (jobs, mut figures) = (run.size(1_000_000, 100), Vec::new());
    let [ledger, tenth] = [jobs, jobs / 10].map(|jobs| {
        let ledger = Storage::priced(run.folder, &format!("{jobs}-ledger"));
        Past::write(run.folder, jobs).import(&ledger);
        ledger
    });
    let rounds = run.size(5, 1);
    let totals = TOTALS.map(|by| {
        let all = Vec::from_iter((0..rounds).map(|_| report(&ledger, by)));
        let cpu = median(all.iter().map(|one| one.cpu.as_secs_f64()));
        figures.push(within(format!("CPU for report --by {by}"), "s", cpu, 0.1));
        (all[0].output.clone(), cpu)
    });
    let [by_job, _] = ["job", "attempt"].map(|by| {
        let (whole, small) = (report(&ledger, by), report(&tenth, by));
        assert_eq!(whole.output.lines().count() as u64, jobs + 1);
        assert_same(by, joules(&whole.output).sum(), joules(&totals[0].0).sum());
        figures.push(within(format!("CPU for CSV by {by}"), "s", whole.cpu.as_secs_f64(), 8.0));
        figures.push(Figure {
            what: format!("memory for CSV by {by}"),
            unit: "MB",
            roost: whole.peak_megabytes,
            peer_name: "a tenth of the attempts",
            peer: small.peak_megabytes,
            target: Target::AtMost(1.5),
        });
        (by == "job").then_some((whole.output, whole.cpu.as_secs_f64()))
    });
    let by_job = by_job.unwrap();
    let (first_page, more) = over_http(&Api::start(&ledger), &by_job.0, rounds);
    figures.extend(more);
    let [by_user, ..] = totals;
    figures.extend(on_postgres(&ledger, [by_user, by_job, first_page], rounds));
    figures
}

fn first_page(api: &Api) -> (String, f64) {
    api.timed(&format!("{PAGE}&offset=0&sort=-facility_joules"))
}

/// With the first page of jobs and its time.
fn over_http(api: &Api, by_job: &str, rounds: usize) -> ((String, f64), Vec<Figure>) {
    let mut energies = Vec::from_iter(joules(by_job));
    energies.sort_by(|a, b| b.total_cmp(a));
    let (idle, middle) = (api.megabytes("VmRSS"), energies.len() / 2);
    let (first, times): (Vec<_>, Vec<_>) = (0..rounds).map(|_| first_page(api)).unzip();
    let (later, mut slowest) = api.timed(&format!("{PAGE}&offset={middle}&sort=-facility_joules"));
    for (page, offset) in [(&first[0], 0), (&later, middle)] {
        let page: Value = page.parse().unwrap();
        let rows = page["rows"].as_array().unwrap().iter();
        let found = Vec::from_iter(rows.map(|row| row["facility_joules"].as_f64().unwrap()));
        assert_eq!(
            (&found[..], &page["total"]),
            (&energies[offset..][..50], &energies.len().into())
        );
    }
    for other in OTHER_PAGES {
        slowest = slowest.max(api.timed(&format!("{PAGE}&offset=0&{other}")).1);
    }
    let (cpu, for_pages) = (median(times), api.megabytes("VmHWM") - idle);
    assert!(api.get("reports?by=job&format=csv") == by_job, "the download differs");
    let for_all = api.megabytes("VmHWM") - idle;
    let figures = vec![
        within("CPU for the first 50 jobs over HTTP".to_owned(), "s", cpu, 0.5),
        within("CPU for the slowest of four other pages".to_owned(), "s", slowest, 0.5),
        within("the collector's added memory for pages".to_owned(), "MB", for_pages, 100.0),
        within("the same with a download of all jobs".to_owned(), "MB", for_all, 100.0),
        beside_reports(api),
    ];
    ((first[0].clone(), cpu), figures)
}

/// If small questions queued behind reports, they would wait for nearly as long as those take.
fn beside_reports(api: &Api) -> Figure {
    let (started, mut longest) = (Instant::now(), Duration::ZERO);
    thread::scope(|scope| {
        let reports = [(); REPORTS_AT_ONCE].map(|()| scope.spawn(|| api.get("reports?by=node")));
        while !reports.iter().all(|report| report.is_finished()) {
            for question in ["nodes", "jobs/1.0"] {
                let asked = Instant::now();
                api.get(question);
                longest = longest.max(asked.elapsed());
                thread::sleep(Duration::from_millis(100));
            }
        }
    });
    Figure {
        what: format!("a small question's longest wait beside {REPORTS_AT_ONCE} reports"),
        unit: "s",
        roost: longest.as_secs_f64(),
        peer_name: "those reports",
        peer: started.elapsed().as_secs_f64(),
        target: Target::AtMost(0.1),
    }
}

/// `sqlite` has the answers and times by user, by job and of the first page. The server's CPU counts.
fn on_postgres(ledger: &Storage, sqlite: [(String, f64); 3], rounds: usize) -> Vec<Figure> {
    let server = ledger.move_to_postgres();
    // Else the server would do this while it is being timed.
    server.psql("VACUUM ANALYZE");
    server.psql("CHECKPOINT");
    let served = || usage::of_server(&server).as_secs_f64();
    let local = |by: &str| {
        let done = report(ledger, by);
        (done.output, done.cpu.as_secs_f64())
    };
    let measure = |what: &str, rounds, (expected, peer): (String, f64), ask: &dyn Fn() -> _| {
        let before = served();
        let own = (0..rounds).map(|_| {
            let (answer, cpu): (String, f64) = ask();
            assert!(answer == expected, "{what} differs on PostgreSQL");
            cpu
        });
        let roost = (own.sum::<f64>() + served() - before) / rounds as f64;
        let what = format!("CPU for {what} on PostgreSQL");
        Figure { what, unit: "s", roost, peer_name: "SQLite", peer, target: Target::AtMost(2.0) }
    };
    let [by_user, by_job, page] = sqlite;
    let by_user = measure("report --by user", rounds, by_user, &|| local("user"));
    let by_job = measure("CSV by job", 1, by_job, &|| local("job"));
    let api = Api::start(ledger);
    vec![by_user, by_job, measure("the first 50 jobs", rounds, page, &|| first_page(&api))]
}
