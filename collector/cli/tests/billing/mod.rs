//! Tariffs, carbon and statements. Every node draws 100 W, of which each attempt has 25 W.

mod budgets;
mod centres;
mod changes;
mod closing;
mod declared;
mod feeds;
mod hs23;
mod mail;
mod names;
mod objections;
mod reports;
mod rereading;
mod restoring;
mod series;
mod statements;
mod tables;
mod tariffs;
mod unmetered;
mod year;

use roost_core::accounts::past::{Draw, Recorded};
use roost_model::{Attempt, Entry, Exit, JobId, Outcome, Quality, Sample, Timestamp, Watts};
use roost_store::Ledger;
use roost_store::accounts::Author;

use crate::Pool;
use crate::fixture::{at, attempt, node, numbered, sample, send};

const DONE: Exit = Exit::Code(0);

fn time(text: &str) -> Timestamp {
    text.parse::<jiff::Timestamp>().unwrap().into()
}

impl Pool {
    fn empty() -> Self {
        let pool = Self(tempfile::tempdir().unwrap());
        crate::postgres::create_ledger(pool.0.path());
        pool
    }

    /// Meters a new node, with jobs that run throughout. A job is its cluster, `user` or
    /// `user/group`, and its exit.
    fn meter(&self, name: &str, start: &str, hours: u32, jobs: &[(u32, &str, Exit)]) {
        self.meter_as(Quality::Measured, name, start, hours, jobs);
    }

    fn meter_as(
        &self,
        quality: Quality,
        name: &str,
        start: &str,
        hours: u32,
        jobs: &[(u32, &str, Exit)],
    ) {
        let start = time(start).seconds() - at(0).seconds();
        let run = |&(cluster, who, exit): &(u32, &str, Exit)| {
            let (user, group) =
                who.split_once('/').map_or((who, None), |(u, g)| (u, Some(g.into())));
            let run = attempt(cluster.into(), user, start, hours * 3600, exit);
            let id = JobId { cluster, proc: 0 };
            let job = run.job.map(|job| roost_model::Job { id, group, submitted: None, ..job });
            Entry::Attempt(Attempt { job, ..run })
        };
        let ids: Vec<u64> = jobs.iter().map(|job| job.0.into()).collect();
        let samples = (0..hours * 4)
            .map(|n| sample(n.into(), start + i64::from(n) * 900, 900, &ids))
            .map(|sample| Entry::Sample(Sample { quality, ..sample }));
        let mut store = Ledger::open(self.0.path()).unwrap();
        let node = node(&mut store, name);
        send(&mut store, node, numbered(1, jobs.iter().map(run).chain(samples)));
    }

    fn import(&self, attempts: &[Recorded]) {
        let by = Author { name: "admin".into(), at: at(0) };
        let files = roost_store::accounts::past::ImportedFiles {
            all: Vec::new(),
            description: "history".into(),
        };
        Ledger::open(self.0.path()).unwrap().import(attempts, &files, &by, drop).unwrap();
    }

    /// Writes a file, and gives its path in quotes.
    fn file(&self, contents: impl AsRef<[u8]>) -> String {
        let path = self.0.path().join("table.csv");
        std::fs::write(&path, contents).unwrap();
        format!("'{}'", path.display())
    }

    fn refuses(&self, line: &str, cause: &str) {
        let output = self.run(line);
        assert_eq!((output.status, output.out.as_str()), (2, ""), "{line}: {}", output.said);
        assert!(output.said.contains(cause), "{line}: {}", output.said);
    }
}

/// An attempt as HTCondor's history has it.
fn recorded(cluster: u32, user: &str, node: &str, [start, end]: [&str; 2]) -> Recorded {
    Recorded {
        schedd: Some("submit".into()),
        user: Some(user.into()),
        node: Some(node.into()),
        number: 1,
        end: Some(time(end)),
        outcome: Outcome::Completed,
        draw: Some(Draw { split: roost_model::Split::WholeNode, ..Draw::new(Watts::whole(500)) }),
        is_imported: true,
        ..Recorded::new(JobId { cluster, proc: 0 }, time(start))
    }
}
