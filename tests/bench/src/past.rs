//! A pool's past year as a job history, and ledgers to import it into.
//!
//! Users, nodes and lengths are as uneven as in a real pool: a few users run most of the jobs, in
//! clusters of up to 200, and some jobs take minutes while others take days.

use std::fmt::Write as _;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use roost_program::clock;
use roost_test_support::server::Server;

use crate::daemon::Storage;
use crate::usage::Finished;

const YEAR: i64 = 365 * 86_400;
/// The longest that a job runs.
const LONGEST: i64 = 3 * 86_400;
const GROUPS: u64 = 20;
/// For each node, and for each two users.
const JOBS_PER_NODE: u64 = 1000;
const PEAK: &str = "mon-fri 07:00-19:00=0.31";

/// The files that `roost import` and `roost audit` take.
pub struct Past {
    pub history: PathBuf,
    pub machines: PathBuf,
}

impl Past {
    /// Each job ran once. A million of them have 1,000 nodes and 2,000 users.
    pub fn write(folder: &Path, jobs: u64) -> Self {
        let [history, machines] =
            ["history", "machines.csv"].map(|name| folder.join(format!("{jobs}-{name}")));
        let table = "node,watts,pue,cores\nw*0.pool.test,620,1.3,64\n*,380,1.4,32\n";
        std::fs::write(&machines, table).unwrap();
        let mut out = BufWriter::new(File::create(&history).unwrap());
        let (mut random, mut text) = (fastrand::Rng::with_seed(jobs), String::new());
        let nodes = jobs.div_ceil(JOBS_PER_NODE).max(4);
        let first = clock::now().seconds() / 86_400 * 86_400 - YEAR - LONGEST;
        let (mut job, mut cluster, mut offset) = (0, 0, 0);
        while job < jobs {
            cluster += 1;
            let user = (random.f64().powi(3) * (2 * nodes) as f64) as u64;
            let size = (200_f64.powf(random.f64().powi(4)) as u64).min(jobs - job);
            let queued = first + (job as f64 / jobs as f64 * YEAR as f64) as i64;
            let usual = 120.0 * 500_f64.powf(random.f64());
            let cores = [1, 1, 1, 1, 2, 4, 8][random.usize(..7)];
            let (group, project) = (user % GROUPS, user / 3);
            for proc in 0..size {
                let start = queued + random.i64(1..7200);
                let ran = (usual * (0.5 + random.f64())) as i64;
                let (end, cpu) = (start + ran, (ran * cores) as f64 * random.f64().sqrt());
                let (node, code) = (random.u64(..nodes), u8::from(random.u8(..25) == 0));
                let (slot, memory) = (random.u8(1..=32), random.i64(100..2048 * cores));
                text.clear();
                writeln!(
                    text,
                    "User = \"user{user}@pool.test\"\nOwner = \"user{user}\"\n\
                     AcctGroup = \"group_{group}\"\nProjectName = \"project{project}\"\n\
                     ClusterId = {cluster}\nProcId = {proc}\nQDate = {queued}\n\
                     GlobalJobId = \"submit.pool.test#{cluster}.{proc}#{queued}\"\n\
                     JobUniverse = 5\nJobStatus = 4\nLastJobStatus = 2\nNumJobStarts = 1\n\
                     ExitBySignal = false\nExitCode = {code}\n\
                     JobStartDate = {start}\nJobCurrentStartDate = {start}\n\
                     JobCurrentStartExecutingDate = {start}\nCompletionDate = {end}\n\
                     EnteredCurrentStatus = {end}\n\
                     LastRemoteHost = \"slot1_{slot}@w{node}.pool.test\"\n\
                     RemoteWallClockTime = {ran}.0\nLastRemoteWallClockTime = {ran}.0\n\
                     RemoteUserCpu = {cpu:.0}.0\nRemoteSysCpu = 0.0\n\
                     RequestCpus = {cores}\nCpusProvisioned = {cores}\n\
                     RequestMemory = {}\nMemoryUsage = {memory}\n\
                     *** Offset = {offset} ClusterId = {cluster} ProcId = {proc} \
                     Owner = \"user{user}\" CompletionDate = {end}",
                    2048 * cores
                )
                .unwrap();
                out.write_all(text.as_bytes()).unwrap();
                offset += text.len();
            }
            job += size;
        }
        out.flush().unwrap();
        Self { history, machines }
    }

    /// The history and `--machines`, as arguments.
    pub fn arguments(&self) -> [&str; 3] {
        [self.history.to_str().unwrap(), "--machines", self.machines.to_str().unwrap()]
    }

    pub fn import(&self, ledger: &Storage) -> Finished {
        ledger.roost(&[&["import"][..], &self.arguments()].concat())
    }
}

impl Storage {
    /// A new ledger with a zone, a tariff that has a peak, and a carbon intensity.
    pub fn priced(folder: &Path, name: &str) -> Self {
        let ledger = Self::new(folder, name);
        roost_store::Ledger::open_or_create(&ledger.0).unwrap();
        ledger.roost(&["timezone", "set", "Europe/Berlin"]);
        ledger.roost(&["tariff", "set", "0.21", "--currency", "EUR", "--band", PEAK]);
        ledger.roost(&["carbon", "set", "310", "--source", "supplier"]);
        ledger
    }

    /// Moves it to a PostgreSQL server of its own, which commits to disk and ends when dropped.
    pub fn move_to_postgres(&self) -> Server {
        let server = Server::create(5432);
        server.configure("fsync = on\n");
        server.resume();
        self.roost(&["migrate", "--to", &server.url()]);
        server
    }
}
