//! What an import would change, so that its effect on the bills can be found beforehand.

use std::collections::BTreeMap;

use roost_core::accounts::past::Recorded;
use roost_model::{JobId, Period};

/// The recorded attempts that an import, or its removal, would leave.
#[derive(Debug, Default)]
pub struct Edits {
    /// Only the jobs whose records change.
    pub(crate) jobs: BTreeMap<JobId, Vec<Recorded>>,
    /// The life and the job of each imported one among them, by the name that it gives its machine.
    pub(crate) machines: BTreeMap<String, Vec<(Period, JobId)>>,
    /// From the first start to the last end among them, before or after.
    pub(crate) extent: Option<Period>,
}

impl Edits {
    /// Takes the records of `job` as they would be, unless they stay the same.
    pub fn note(&mut self, job: JobId, before: &[Recorded], mut after: Vec<Recorded>) {
        if before != after {
            let all = before.iter().chain(&after);
            let extents = all.map(Recorded::life);
            self.extent = extents.chain(self.extent).reduce(Period::hull);
            for one in after.iter().filter(|one| one.is_imported) {
                self.machines.entry(name_of(one).to_owned()).or_default().push((one.life(), job));
            }
            // A vector has room for four from its first push, and most jobs have one record.
            after.shrink_to_fit();
            self.jobs.insert(job, after);
        }
    }
}

/// The name under which the index has it.
pub(crate) fn name_of(one: &Recorded) -> &str {
    one.node.as_deref().or(one.address.as_deref()).unwrap_or_default()
}
