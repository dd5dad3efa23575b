//! The peer: one narrow table with a row for each attempt and month, its energy already summed.
//! It is filled from the records with none of Roost's code.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::{Duration, Instant};

use roost_model::{Attempt, AttemptId, Entry, Exit, Sample};
use rusqlite::{Connection, params};

pub struct Plain {
    db: Connection,
    /// Each node's last sample.
    samples: Vec<Option<Sample>>,
    /// Each running attempt, with its microjoules by month.
    running: HashMap<AttemptId, (Attempt, BTreeMap<YearAndMonth, u64>)>,
}

type YearAndMonth = (i16, i8);

pub struct Sum {
    pub key: String,
    pub attempts: f64,
    pub joules: f64,
    pub wasted: f64,
}

impl Plain {
    pub fn new(folder: &Path, nodes: usize) -> Self {
        let db = Connection::open(folder.join("plain.sqlite")).unwrap();
        let table = "CREATE TABLE attempts (user, month, is_first, microjoules, is_wasted); BEGIN";
        db.execute_batch(table).unwrap();
        Self { db, samples: vec![None; nodes], running: HashMap::new() }
    }

    pub fn take(&mut self, node: usize, entry: &Entry) {
        match entry {
            Entry::Restricted(_) | Entry::Details(..) => {}
            Entry::Attempt(attempt) => match self.running.remove(&attempt.id) {
                Some((_, months)) => self.insert(attempt, &months),
                None => drop(self.running.insert(attempt.id, (attempt.clone(), BTreeMap::new()))),
            },
            Entry::Sample(sample) => {
                let before = self.samples[node].replace(sample.clone());
                let before = before.filter(|before| before.span == sample.span);
                let date = jiff::tz::Offset::UTC.to_datetime(sample.start.into());
                for (index, share) in sample.shares.iter().enumerate() {
                    let known = before.iter().map(|before| before.shares[index].energy()).sum();
                    let (_, months) = self.running.get_mut(&share.attempt).unwrap();
                    *months.entry((date.year(), date.month())).or_default() +=
                        share.energy().saturating_sub(known).microjoules() as u64;
                }
            }
        }
    }

    fn insert(&self, attempt: &Attempt, months: &BTreeMap<(i16, i8), u64>) {
        let mut insert =
            self.db.prepare_cached("INSERT INTO attempts VALUES (?, ?, ?, ?, ?)").unwrap();
        let is_wasted = attempt.end.as_ref().is_some_and(|end| end.exit == Exit::Interrupted);
        for (index, ((year, month), energy)) in months.iter().enumerate() {
            let (user, month) = (&attempt.job.as_ref().unwrap().user, format!("{year}-{month:02}"));
            insert.execute(params![user, month, index == 0, energy, is_wasted]).unwrap();
        }
    }

    pub fn finish(&self) {
        self.running.values().for_each(|(attempt, months)| self.insert(attempt, months));
        self.db.execute_batch("COMMIT").unwrap();
    }

    /// By `user` or `month`, with the time that the query took.
    pub fn sums(&self, key: &str) -> (Vec<Sum>, Duration) {
        let attempts = if key == "month" { "count(*)" } else { "sum(is_first)" };
        let sql = format!(
            "SELECT {key}, {attempts}, sum(microjoules) / 1e6, sum(microjoules * is_wasted) / 1e6
             FROM attempts GROUP BY {key}"
        );
        let started = Instant::now();
        let mut query = self.db.prepare(&sql).unwrap();
        let sums = query.query_map([], |row| {
            let (key, attempts, joules, wasted) = row.try_into()?;
            Ok(Sum { key, attempts, joules, wasted })
        });
        (sums.unwrap().map(Result::unwrap).collect(), started.elapsed())
    }
}
