//! The simulated pool's users, and the jobs that each submits.

use std::time::Duration;

use roost_model::{Details, Exit, Footprint, Job, JobId, Timestamp};

/// Each numbers its own clusters, so both use the same numbers. Only the first has a broker.
pub const SCHEDDS: [&str; 2] = ["sim-submit", "sim-grid"];
const CHECKPOINT_SECONDS: u64 = 1200;
const MIB_PER_CORE: u32 = 2048;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Habit {
    Plain,
    Checkpoints,
    /// It asks for cores and memory that it leaves unused.
    Overasks,
    /// Many of its jobs exit with an error.
    Fails,
}

#[derive(Debug)]
pub struct User {
    name: &'static str,
    /// Its accounting group, in the letter case that its submit files have.
    group: &'static str,
    project: &'static str,
    /// A place in [`SCHEDDS`].
    pub schedd: usize,
    pub cores: u32,
    /// How often it submits, against the others.
    pub weight: usize,
    habit: Habit,
}

pub const GENOME: User = User::new("sim-genome", "biology", "barley", 8, 5);
pub const SEISMIC: User = User::new("sim-seismic", "earth", "faults", 4, 3);
pub const COURSE: User = User::new("sim-course", "teaching", "lectures", 2, 2);

pub const USERS: [User; 9] = [
    User {
        habit: Habit::Checkpoints,
        ..User::new("sim-lattice", "physics.theory", "quarks", 16, 4)
    },
    User { habit: Habit::Checkpoints, ..User::new("sim-climate", "earth", "monsoon", 16, 3) },
    GENOME,
    User { schedd: 1, ..User::new("sim-collider", "Physics.HEP", "quarks", 8, 4) },
    User { schedd: 1, ..User::new("sim-folding", "Biology.proteins", "enzymes", 8, 2) },
    User { habit: Habit::Fails, ..SEISMIC },
    User { habit: Habit::Overasks, ..User::new("sim-catalyst", "chemistry", "enzymes", 8, 2) },
    User::new("sim-optics", "physics", "lasers", 4, 2),
    COURSE,
];

impl User {
    const fn new(
        name: &'static str,
        group: &'static str,
        project: &'static str,
        cores: u32,
        weight: usize,
    ) -> Self {
        Self { name, group, project, schedd: 0, cores, weight, habit: Habit::Plain }
    }

    /// HTCondor's `User`.
    pub fn address(&self) -> String {
        format!("{}@demo", self.name)
    }

    /// One of its jobs. `luck`, from 0 to 1, decides how busy it is and whether it fails.
    pub fn work(&self, id: JobId, submitted: Timestamp, length: Duration, luck: f64) -> Work {
        let job = Job {
            schedd: SCHEDDS[self.schedd].to_owned(),
            id,
            submitted: Some(Timestamp::from_seconds(submitted.seconds())),
            user: self.address(),
            group: Some(self.group.to_owned()),
            cores: self.cores,
            gpus: Vec::new(),
        };
        let (busy, asked) =
            if self.habit == Habit::Overasks { (0.125, 2) } else { (0.8 + 0.19 * luck, 1) };
        let memory = self.cores * MIB_PER_CORE * asked;
        let footprint = Footprint {
            memory_mib: Some(memory),
            memory_used_mib: Some((f64::from(memory) * busy) as u32),
            gpus_used: None,
            node_mib_per_core: Some(MIB_PER_CORE),
        };
        let project = Some(self.project.to_owned());
        let details = Details { project, group_user: None, footprint };
        let exit = Exit::Code((self.habit == Habit::Fails && luck < 0.4).into());
        Work { job, details, length, busy, exit, is_preemptible: true }
    }
}

/// How much of an attempt of `job` that `ran` so long is kept by its checkpoints.
pub fn checkpointed(job: &Job, ran: Duration) -> Duration {
    let saves = USERS.iter().any(|it| it.habit == Habit::Checkpoints && it.address() == job.user);
    let seconds = ran.as_secs() / CHECKPOINT_SECONDS * CHECKPOINT_SECONDS;
    Duration::from_secs(if saves { seconds } else { 0 })
}

#[derive(Debug, Clone)]
pub struct Work {
    pub job: Job,
    pub details: Details,
    pub length: Duration,
    /// The part of its cores' time that it uses.
    pub busy: f64,
    /// How it ends if it is left to.
    pub exit: Exit,
    pub is_preemptible: bool,
}
