//! `roost audit` on a large history, beside `condor_history` printing what the audit reads of it.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use roost_tests::{HostSpec, JobSpec, Pool, User, binary, eventually};
use serde_json::Value;

use crate::figure::{Figure, Target, median};
use crate::run::Run;
use crate::usage::{self, Finished};

const USERS: u64 = 50;
const NODES: u64 = 1400;
/// Those of a completed job's ad that the audit uses. The first three give each user's seconds.
#[rustfmt::skip]
const ATTRIBUTES: [&str; 21] = [
    "User", "JobCurrentStartExecutingDate", "CompletionDate", "ClusterId", "ProcId", "GlobalJobId",
    "QDate", "AcctGroup", "JobUniverse", "JobStatus", "LastJobStatus", "JobStartDate",
    "JobCurrentStartDate", "NumJobStarts", "LastRemoteHost", "RemoteWallClockTime",
    "LastRemoteWallClockTime", "RemoteUserCpu", "RemoteSysCpu", "RequestCpus", "CpusProvisioned",
];

pub fn run(run: &Run) -> Vec<Figure> {
    let mut pool = Pool::boot(&[HostSpec::manager(), HostSpec::worker("worker1")]);
    pool.start_condor();
    pool.submit(&JobSpec::script("exit 0"));
    let manager = pool.manager();
    let ad = eventually("the job is in the history", || {
        let ad = manager.run(&["condor_history", "-long"]);
        if ad.contains("ClusterId") { Ok(ad) } else { Err(ad) }
    });
    let bytes = run.size(1_000_000_000, 5_000_000);
    let (whole, quarter) = (manager.path("/pool/history"), run.folder.join("quarter"));
    write_history(&whole, &ad, bytes);
    write_history(&quarter, &ad, bytes / 4);

    let mut history = manager.login(User::Condor).command("condor_history");
    let theirs = usage::finish(
        history.args(["-file", "/pool/history", "-forwards", "-af"]).args(ATTRIBUTES),
    );
    let ours: Vec<Finished> = (0..run.size(3, 1)).map(|_| audit(&whole)).collect();
    assert_eq!(seconds_in_report(&ours[0].output), seconds_in_lines(&theirs.output));

    let speed = |what: &str, time: fn(&Finished) -> f64, target| Figure {
        what: format!("{} MB of history, by {what}", bytes / 1_000_000),
        unit: "MB/s",
        roost: bytes as f64 / 1e6 / median(ours.iter().map(time)),
        peer_name: "condor_history",
        peer: bytes as f64 / 1e6 / time(&theirs),
        target,
    };
    vec![
        speed("the clock", |done| done.wall.as_secs_f64(), Target::AtLeast(20.0)),
        speed("CPU time", |done| done.cpu.as_secs_f64(), Target::AtLeast(10.0)),
        Figure {
            what: "peak memory, by user".to_owned(),
            unit: "MB",
            roost: median(ours.iter().map(|done| done.peak_megabytes)),
            peer_name: "a quarter of the history",
            peer: audit(&quarter).peak_megabytes,
            target: Target::AtMost(1.25),
        },
    ]
}

fn audit(history: &Path) -> Finished {
    let flags = ["--watts", "250", "--by", "user", "--format", "json"];
    usage::finish(Command::new(binary("roost")).arg("audit").arg(history).args(flags))
}

/// Copies of one real ad, as the jobs of many users on many nodes, a little out of order.
fn write_history(path: &Path, ad: &str, bytes: u64) {
    let is_varied = |line: &&str| {
        let name = line.split(' ').next().unwrap_or_default();
        ["", "Owner", "ToE", "EnteredCurrentStatus"].contains(&name) || ATTRIBUTES.contains(&name)
    };
    let constant: String =
        ad.lines().filter(|line| !is_varied(line)).flat_map(|l| [l, "\n"]).collect();
    let mut out = BufWriter::new(File::create(path).unwrap());
    let (mut rng, mut text, mut offset) = (fastrand::Rng::with_seed(1), String::new(), 0);
    for job in 0_u64.. {
        if offset >= bytes {
            break;
        }
        // 7 and 1,000 share no factor, so this shuffles each thousand.
        let number = job / 1000 * 1000 + job * 7 % 1000;
        let (cluster, proc, node) = (1 + number / 10, number % 10, job % NODES);
        let (user, queued) = (format!("user{}", cluster % USERS), 1_700_000_000 + cluster * 40);
        let (start, ran) = (1_700_005_000 + job * 4, rng.u64(1..5000));
        let end = start + ran;
        text.clone_from(&constant);
        writeln!(
            text,
            "User = \"{user}@pool.test\"\nOwner = \"{user}\"\nAcctGroup = \"physics\"\n\
             ClusterId = {cluster}\nProcId = {proc}\nQDate = {queued}\n\
             GlobalJobId = \"manager.pool.test#{cluster}.{proc}#{queued}\"\n\
             JobUniverse = 5\nJobStatus = 4\nLastJobStatus = 2\nNumJobStarts = 1\n\
             JobStartDate = {start}\nJobCurrentStartDate = {start}\n\
             JobCurrentStartExecutingDate = {start}\nCompletionDate = {end}\n\
             EnteredCurrentStatus = {end}\nLastRemoteHost = \"slot1_1@w{node}.pool.test\"\n\
             RemoteWallClockTime = {ran}.0\nLastRemoteWallClockTime = {ran}.0\n\
             RemoteUserCpu = {ran}.0\nRemoteSysCpu = 0.0\nRequestCpus = 1\nCpusProvisioned = 1\n\
             ToE = [ How = \"OF_ITS_OWN_ACCORD\"; Who = \"itself\"; When = {end}; HowCode = 0 ]\n\
             *** Offset = {offset} ClusterId = {cluster} ProcId = {proc} Owner = \"{user}\" \
             CompletionDate = {end}"
        )
        .unwrap();
        out.write_all(text.as_bytes()).unwrap();
        offset += text.len() as u64;
    }
    out.into_inner().unwrap().sync_all().unwrap();
}

/// Each user's attempts and seconds.
type Sums = BTreeMap<String, (u64, u64)>;

fn seconds_in_report(json: &str) -> Sums {
    let rows: Vec<Value> = serde_json::from_str(json).unwrap();
    let sums = rows.iter().map(|row| {
        let [attempts, seconds] = ["attempts", "seconds"].map(|key| row[key].as_u64().unwrap());
        (row["user"].as_str().unwrap().to_owned(), (attempts, seconds))
    });
    sums.collect()
}

fn seconds_in_lines(lines: &str) -> Sums {
    let mut sums = Sums::new();
    for line in lines.lines() {
        let words: Vec<&str> = line.split(' ').collect();
        let [start, end] = [1, 2].map(|at| words[at].parse::<u64>().unwrap());
        let sum = sums.entry(words[0].to_owned()).or_default();
        *sum = (sum.0 + 1, sum.1 + end - start);
    }
    assert_eq!(sums.len() as u64, USERS);
    sums
}
