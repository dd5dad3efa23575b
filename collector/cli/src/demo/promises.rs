//! The simulated submissions that have deadlines: one of each kind that an admin meets.

use std::time::Duration;

use roost_model::{JobId, Timestamp};
use roost_terms::agreement::{Deadline, Goal, JobState, Priority, Task, Terms};

use super::users::Work;
use super::users::{COURSE, GENOME, SEISMIC, User};

const MINUTE: Duration = Duration::from_secs(60);
const ESTIMATE: Duration = Duration::from_secs(45 * 60);
const LENGTH: Duration = Duration::from_secs(42 * 60);

/// A submission with a deadline. Its times are in minutes.
pub struct Promise {
    pub user: User,
    pub label: &'static str,
    /// How long before the demo's start it was made.
    age: u32,
    /// From its making to its deadline.
    allowed: u32,
    /// Each waits for the one before it.
    pub stages: &'static [Stage],
    /// The state of those of its jobs that have not run.
    pub rest: JobState,
}

/// A cluster, or one node of a DAG.
pub struct Stage {
    pub name: &'static str,
    pub cluster: u32,
    jobs: u32,
    /// For each of the jobs that have run, the minutes from the making to its release.
    releases: &'static [u32],
}

pub const PROMISES: [Promise; 4] = [
    // Its job has run, and another waits.
    Promise {
        user: SEISMIC,
        label: "survey.sub",
        age: 180,
        allowed: 48 * 60,
        stages: &[Stage { name: "", cluster: 1, jobs: 2, releases: &[0] }],
        rest: JobState::Idle,
    },
    // At risk.
    Promise {
        user: COURSE,
        label: "marking.sub",
        age: 20,
        allowed: 48 * 60,
        stages: &[Stage { name: "", cluster: 2, jobs: 1, releases: &[] }],
        rest: JobState::Held,
    },
    // Missed, since the pool started it late.
    Promise {
        user: SEISMIC,
        label: "aftershock.sub",
        age: 600,
        allowed: 300,
        stages: &[Stage { name: "", cluster: 3, jobs: 1, releases: &[290] }],
        rest: JobState::Idle,
    },
    // Met.
    Promise {
        user: GENOME,
        label: "assembly.dag",
        age: 660,
        allowed: 600,
        stages: &[
            Stage { name: "split", cluster: 4, jobs: 1, releases: &[0] },
            Stage { name: "align", cluster: 5, jobs: 2, releases: &[90, 90] },
            Stage { name: "merge", cluster: 6, jobs: 1, releases: &[180] },
        ],
        rest: JobState::Idle,
    },
];

impl Stage {
    pub fn ids(&self) -> impl Iterator<Item = JobId> {
        let cluster = self.cluster;
        (0..self.jobs).map(move |proc| JobId { cluster, proc })
    }
}

impl Promise {
    /// When it was made, in a demo that began at `start`.
    pub fn made(&self, start: Timestamp) -> Timestamp {
        Timestamp::from_seconds((start - MINUTE * self.age).seconds())
    }

    /// Its deadline, in a demo that began at `start`.
    pub fn due(&self, start: Timestamp) -> Timestamp {
        self.made(start) + MINUTE * self.allowed
    }

    /// The jobs that run, each with the time of its release.
    pub fn work(&self, start: Timestamp) -> Vec<(Timestamp, Work)> {
        let made = self.made(start);
        let jobs = self.stages.iter().flat_map(|stage| stage.ids().zip(stage.releases));
        jobs.map(|(id, &release)| {
            let work = self.user.work(id, made, LENGTH, 1.0);
            (made + MINUTE * release, Work { is_preemptible: false, ..work })
        })
        .collect()
    }

    pub fn terms(&self, start: Timestamp) -> Terms {
        let task = |(stage, place): (&Stage, u32)| Task {
            name: stage.name.to_owned(),
            parents: place.checked_sub(1).into_iter().collect(),
            jobs: stage.jobs,
            cores: self.user.cores,
            memory_mib: 0,
            gpus: 0,
            estimate: Some(ESTIMATE),
            max_time: None,
        };
        let deadline = Deadline {
            earliest: None,
            finish_by: self.due(start),
            goal: if self.rest == JobState::Held { Goal::Cheapest } else { Goal::Soonest },
            tasks: self.stages.iter().zip(0..).map(task).collect(),
            terms_file: None,
            only_on: Vec::new(),
        };
        Terms { deadline: Some(deadline), ..Terms::asking(Priority::Normal) }
    }
}
