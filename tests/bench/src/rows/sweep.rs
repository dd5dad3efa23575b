//! Every command and its route, on each kind of ledger, at a usual size and at ten times that.
//! Times are by the clock, so that a collector's work and a database server's count.

mod lines;
mod site;

use std::collections::BTreeMap;
use std::path::Path;

use crate::daemon::Storage;
use crate::figure::{Figure, Target};
use crate::run::Run;
use site::{Asker, Demo, Names};

/// Nobody waits for an answer that comes sooner, and its time is mostly noise. In seconds.
const NOTICEABLE: f64 = 0.25;
/// So many of each comparison's worst lines are shown.
const SHOWN: usize = 3;

/// Makes a ledger of some size in a folder.
type Build = fn(&Path, u32) -> Storage;
/// Seconds, by line and way of asking.
type Times = BTreeMap<String, f64>;
/// What each of [`lines::FIGURES`] printed.
type Answers = BTreeMap<&'static str, Vec<u8>>;

pub fn run(run: &Run) -> Vec<Figure> {
    lines::assert_every_route_is_listed();
    let scale = if run.is_long { 5 } else { 1 };
    let (nodes, jobs) = run.size((10 * scale, 20_000 * scale), (2, 1000));
    let kinds: [(_, _, Build); 2] =
        [("metered nodes", nodes, site::metered), ("imported jobs", jobs, site::imported)];
    let mut figures = Vec::new();
    for (kind, usual, build) in kinds {
        let [small, large] = at_both_sizes(run, usual, |folder, size| {
            on_both_databases(run, folder, &build(folder, size), &format!("{size} {kind}"))
        });
        let [sqlite, postgres] =
            ["SQLite", "PostgreSQL"].map(|name| format!("{} {kind} on {name}", usual * 10));
        figures.extend(growth(&sqlite, &large[0], &small[0]));
        figures.extend(growth(&postgres, &large[1], &small[1]));
        figures.extend(worst(&postgres, &large[1], ("SQLite", &large[0]), 2.0));
    }
    let usual = run.size(200 * scale, 20);
    let [small, large] = at_both_sizes(run, usual, |folder, nodes| {
        let demo = Demo::start(folder, nodes);
        let (names, what) = (Names::prepare(folder, &demo.ledger), format!("{nodes} live nodes"));
        let lines = [lines::QUESTIONS, lines::LIVE];
        sweep(run, &what, (&demo.ledger, &names, &demo.url), &lines, &mut Answers::new())
    });
    figures.extend(growth(&format!("{} live nodes", usual * 10), &large, &small));
    figures
}

/// `--smoke` tries the usual size alone.
fn at_both_sizes<T: Clone>(run: &Run, usual: u32, time: impl Fn(&Path, u32) -> T) -> [T; 2] {
    let at = |size| time(tempfile::tempdir_in(run.folder).unwrap().path(), size);
    let small = at(usual);
    [small.clone(), if run.is_smoke { small } else { at(usual * 10) }]
}

fn on_both_databases(run: &Run, folder: &Path, ledger: &Storage, what: &str) -> [Times; 2] {
    let (names, mut answers) = (Names::prepare(folder, ledger), Answers::new());
    let moved = ledger.copy("moved");
    let _server = moved.move_to_postgres();
    [("SQLite", ledger), ("PostgreSQL", &moved)].map(|(name, ledger)| {
        let (collector, what) = (ledger.collector(), format!("{what} on {name}"));
        let lines = [lines::FIGURES, lines::QUESTIONS, lines::CHANGES];
        sweep(run, &what, (ledger, &names, &site::url(&collector)), &lines, &mut answers)
    })
}

fn sweep(
    run: &Run,
    what: &str,
    (ledger, names, url): (&Storage, &Names, &str),
    lists: &[&'static str],
    answers: &mut Answers,
) -> Times {
    let token = ledger.roost(&["token", "create", "--role", "admin"]).output;
    let mut times = Times::new();
    for &list in lists {
        for (way, remote) in [("", None), (", over HTTP", Some((url, token.trim())))] {
            site::catch_up(ledger);
            for line in lines::each(list) {
                let (answer, time) = Asker { ledger, names, remote }.ask(line);
                if list == lines::FIGURES {
                    let first = answers.entry(line).or_insert_with(|| answer.clone());
                    assert!(*first == answer, "{what}{way}: `{line}` gives another answer");
                }
                let (line, seconds) = (line.trim_start_matches("? "), time.as_secs_f64());
                if seconds >= NOTICEABLE && !run.is_smoke {
                    eprintln!("{seconds:6.2} s  {what}: {line}{way}");
                }
                times.insert(format!("{line}{way}"), seconds);
            }
        }
    }
    times
}

fn growth(what: &str, large: &Times, small: &Times) -> Vec<Figure> {
    worst(what, large, ("a tenth of the size", small), 13.0)
}

/// All lines together, and then the noticeable ones that compare worst.
fn worst(what: &str, ours: &Times, peers: (&'static str, &Times), most: f64) -> Vec<Figure> {
    let (peer_name, peers) = peers;
    let figure = |line: &str, roost, peer| {
        let (what, target) = (format!("{what}: {line}"), Target::AtMost(most));
        Figure { what, unit: "s", roost, peer_name, peer, target }
    };
    let all =
        figure(&format!("all {} lines", ours.len()), ours.values().sum(), peers.values().sum());
    let noticeable = ours.iter().filter(|(_, seconds)| **seconds >= NOTICEABLE);
    let mut lines = Vec::from_iter(noticeable.map(|(line, &ours)| figure(line, ours, peers[line])));
    lines.sort_by(|a, b| (b.roost / b.peer).total_cmp(&(a.roost / a.peer)));
    [all].into_iter().chain(lines.into_iter().take(SHOWN)).collect()
}
