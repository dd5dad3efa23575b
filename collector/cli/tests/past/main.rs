//! `roost audit` and `roost import`, on files whose attempts are known.

mod audit;
mod cases;
mod field_data;
mod import;
mod machines;
mod repeat;
mod sharing;
mod simulate;
mod sources;
mod waste;

use std::fs::File;
use std::process::{Command, Stdio};

use roost_test_support::{fixture, postgres};
use serde_json::Value;

/// A folder in which `roost` runs. Its ledger is `ledger`.
struct Desk(tempfile::TempDir);

struct Output {
    status: i32,
    out: String,
    said: String,
}

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.0.path().join(name), contents).unwrap();
    }

    /// Copies the files of `cases` that have these names.
    fn with_cases(names: &str) -> Self {
        let desk = Self::new();
        for name in names.split(' ') {
            let path = format!("{}/tests/past/cases/{name}", env!("CARGO_MANIFEST_DIR"));
            desk.write(name, std::fs::read(path).unwrap());
        }
        desk
    }

    /// Standard input is the file `stdin`, if there is one.
    fn run(&self, line: &str) -> Output {
        let stdin = File::open(self.0.path().join("stdin")).map_or(Stdio::null(), Stdio::from);
        let mut command = Command::new(env!("CARGO_BIN_EXE_roost"));
        command.current_dir(self.0.path()).env("TZ", "UTC").stdin(stdin);
        let output = command.args(line.split(' ')).args(["--data-dir", "ledger"]).output().unwrap();
        let [out, said] = [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        Output { status: output.status.code().unwrap(), out, said }
    }

    #[track_caller]
    fn ok(&self, line: &str) -> Output {
        let output = self.run(line);
        assert_eq!(output.status, 0, "{line}: {}", output.said);
        output
    }

    #[track_caller]
    fn columns(&self, line: &str, names: &str) -> Value {
        let rows: Vec<Value> =
            serde_json::from_str(&self.ok(&format!("--format json {line}")).out).unwrap();
        let cells = |row: &Value| names.split(' ').map(|n| row.get(n).expect(n).clone()).collect();
        rows.iter().map(cells).map(Value::Array).collect()
    }
}

/// An event of job `cluster`.0, `seconds` after 2026-11-01T00:00:00Z, with no zone.
fn event(code: u8, cluster: u32, seconds: i64, text: &str) -> String {
    let time = jiff::Timestamp::from(fixture::at(seconds)).strftime("%F %T");
    format!("{code:03} ({cluster:03}.000.000) {time} {text}\n...\n")
}

fn submitted(cluster: u32, seconds: i64) -> String {
    event(0, cluster, seconds, "Job submitted from host: <10.0.0.1:9618?alias=submit>")
}

/// `host` is `w` and a digit, which also ends its address.
fn started(cluster: u32, seconds: i64, host: &str, cores: u32) -> String {
    let text = format!(
        "Job executing on host: <10.0.1.{}:9618>\n\tSlotName: slot1_1@{host}.example.org\n\
         \tCpus = {cores}",
        &host[1..]
    );
    event(1, cluster, seconds, &text)
}

fn evicted(cluster: u32, seconds: i64) -> String {
    event(4, cluster, seconds, "Job was evicted.\n\t(0) CPU times")
}

fn finished(cluster: u32, seconds: i64) -> String {
    event(5, cluster, seconds, "Job terminated.\n\t(1) Normal termination (return value 0)")
}

/// The events of job 7.0, which is evicted from w1 after 100 s and finishes on w2 in 200 s.
fn story() -> [String; 5] {
    [
        submitted(7, -60),
        started(7, 0, "w1", 2),
        evicted(7, 100),
        started(7, 150, "w2", 2),
        finished(7, 350),
    ]
}

/// The same job in a history, which has the nodes and times of its last run alone.
fn history() -> String {
    let at = |seconds| fixture::at(seconds).seconds();
    format!(
        "ClusterId = 7\nProcId = 0\nUser = \"ann\"\nGlobalJobId = \"submit#7.0#{0}\"\nQDate = {0}\n\
         JobStatus = 4\nNumJobStarts = 2\nRequestCpus = 2\nRemoteWallClockTime = 300.0\n\
         JobStartDate = {1}\nJobLastStartDate = {1}\nJobCurrentStartDate = {2}\n\
         CompletionDate = {3}\nLastRemoteHost = \"slot1_1@w2.example.org\"\n*** ClusterId = 7\n",
        at(-60),
        at(0),
        at(150),
        at(350)
    )
}

/// The ad of job `cluster`.0 in a history. It ran on w1 between these seconds, and has `more`.
fn ad(cluster: u32, [start, end]: [i64; 2], more: &str) -> String {
    let [submitted, start, end] = [-60, start, end].map(|seconds| fixture::at(seconds).seconds());
    format!(
        "ClusterId = {cluster}\nProcId = 0\nUser = \"ann\"\nQDate = {submitted}\n\
         GlobalJobId = \"submit#{cluster}.0#{submitted}\"\nJobStatus = 4\nNumJobStarts = 1\n\
         JobCurrentStartDate = {start}\nCompletionDate = {end}\nRequestCpus = 1\n\
         LastRemoteHost = \"slot1_{cluster}@w1.example.org\"\n{more}\n*** ClusterId = {cluster}\n"
    )
    .replace("\n\n", "\n")
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_same_tests_pass_on_postgresql() {
    postgres::run_again(&["import::", "sources::"]);
}
