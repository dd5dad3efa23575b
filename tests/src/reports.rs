//! Runs `roost` against a collector's data, and reads its JSON.

use std::fmt;

use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::Login;

/// Reports give joules as decimals of an integer count, so their sums differ only by rounding.
const ROUNDING_JOULES: f64 = 1e-6;

/// One row of a report. Asking for a column that is missing or of another type panics.
#[derive(Clone, PartialEq)]
pub struct Row(Map<String, Value>);

impl Row {
    #[track_caller]
    pub(crate) fn all(json: &str) -> Vec<Self> {
        let rows: Vec<Map<String, Value>> = serde_json::from_str(json)
            .unwrap_or_else(|error| panic!("not an array of objects ({error}): {json}"));
        rows.into_iter().map(Self).collect()
    }

    #[track_caller]
    pub fn flag(&self, column: &str) -> bool {
        self.get(column).as_bool().unwrap_or_else(|| panic!("`{column}` is no flag in {self:?}"))
    }

    #[track_caller]
    pub fn text(&self, column: &str) -> &str {
        self.get(column).as_str().unwrap_or_else(|| panic!("`{column}` is not text in {self:?}"))
    }

    #[track_caller]
    pub fn number(&self, column: &str) -> f64 {
        self.get(column).as_f64().unwrap_or_else(|| panic!("`{column}` is no number in {self:?}"))
    }

    #[track_caller]
    pub fn time(&self, column: &str) -> Timestamp {
        self.text(column).parse().unwrap_or_else(|_| panic!("`{column}` is no time in {self:?}"))
    }

    #[track_caller]
    pub fn is_unknown(&self, column: &str) -> bool {
        self.get(column).is_null()
    }

    #[track_caller]
    fn get(&self, column: &str) -> &Value {
        self.0.get(column).unwrap_or_else(|| panic!("no column `{column}` in {self:?}"))
    }
}

impl fmt::Debug for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Value::Object(self.0.clone()))
    }
}

/// `roost --data-dir DIR`, as the collector's user.
#[derive(Debug, Clone)]
pub struct Reports {
    login: Login,
    program: String,
    data_dir: String,
}

impl Reports {
    pub(crate) fn new(login: Login, program: &str, data_dir: &str) -> Self {
        Self { login, program: program.to_owned(), data_dir: data_dir.to_owned() }
    }

    #[track_caller]
    pub fn try_run(&self, arguments: &[&str]) -> Result<String, String> {
        self.login.try_run(&[&[&self.program, "--data-dir", &self.data_dir], arguments].concat())
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        self.try_run(arguments).unwrap_or_else(|complaint| panic!("{complaint}"))
    }

    #[track_caller]
    pub fn rows(&self, arguments: &[&str]) -> Vec<Row> {
        Row::all(&self.run(&[arguments, &["--format", "json"]].concat()))
    }

    /// `roost report --by KEY`.
    #[track_caller]
    pub fn by(&self, key: &str) -> Vec<Row> {
        self.rows(&["report", "--by", key])
    }

    /// The one row of `roost report --by KEY` for `value`.
    #[track_caller]
    pub fn one(&self, key: &str, value: &str) -> Row {
        let all = self.by(key);
        let rows: Vec<&Row> = all.iter().filter(|row| row.get(key) == value).collect();
        assert_eq!(rows.len(), 1, "expected one row for {key} {value}: {all:#?}");
        rows[0].clone()
    }

    /// A job's rows in the report by attempt, first to last.
    #[track_caller]
    pub fn attempts(&self, job: &str) -> Vec<Row> {
        let mut rows = self.by("attempt");
        rows.retain(|row| row.get("job") == job);
        rows.sort_by_key(|row| row.number("attempt") as u32);
        rows
    }

    /// The row of a job that ran once.
    #[track_caller]
    pub fn one_attempt(&self, job: &str) -> Row {
        let mut rows = self.attempts(job);
        assert_eq!(rows.len(), 1, "expected one attempt of job {job}: {rows:#?}");
        rows.remove(0)
    }

    /// Succeeds once the collector has a sample from `node`.
    pub fn has_sampled(&self, node: &str) -> Result<(), String> {
        let nodes = self.rows(&["nodes"]);
        let sampled = nodes.iter().any(|row| row.text("node") == node && !row.is_unknown("watts"));
        sampled.then_some(()).ok_or_else(|| format!("{nodes:#?}"))
    }

    /// Checks that no joule is lost or doubled between the reports, and asks `roost verify` too.
    /// No attempt may be gaining energy meanwhile.
    #[track_caller]
    pub fn assert_conserved(&self) {
        let (nodes, attempts) = (self.by("node"), self.by("attempt"));
        assert!(!nodes.is_empty(), "the ledger is empty");
        for node in &nodes {
            let parts = ["job_joules", "idle_joules", "other_joules", "sleep_joules"];
            let parts = parts.iter().map(|part| node.number(part)).sum();
            assert_close(
                &format!("parts of {node:?}"),
                parts,
                node.number("it_joules"),
                ROUNDING_JOULES,
            );
            let own = attempts.iter().filter(|row| row.text("node") == node.text("node"));
            let what = format!("{attempts:#?} against {node:?}");
            assert_close(&what, sum(own, "it_joules"), node.number("job_joules"), ROUNDING_JOULES);
        }
        for key in ["job", "user", "group"] {
            let rows = self.by(key);
            for column in ["it_joules", "facility_joules"] {
                let (total, expected) = (sum(&rows, column), sum(&attempts, column));
                assert_close(&format!("{column} by {key}"), total, expected, ROUNDING_JOULES);
            }
        }
        self.run(&["verify"]);
    }
}

fn sum<'a>(rows: impl IntoIterator<Item = &'a Row>, column: &str) -> f64 {
    rows.into_iter().filter(|row| !row.is_unknown(column)).map(|row| row.number(column)).sum()
}

#[track_caller]
pub fn assert_close(what: &str, actual: f64, expected: f64, tolerance: f64) {
    assert!(
        (actual - expected).abs() <= tolerance,
        "{what}: {actual} is not {expected} ± {tolerance}"
    );
}
