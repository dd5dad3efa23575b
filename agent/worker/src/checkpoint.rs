//! All that a restart needs in order to go on from the spool's last record.

use std::borrow::Cow;
use std::path::Path;

use roost_model::{AttemptId, Splitter};
use roost_program::Failure;
use serde::{Deserialize, Serialize};

use crate::clock::Clock;
use crate::condor;
use crate::readings::Reading;
use crate::rest::Absence;
use crate::spool::Spool;

#[derive(Serialize, Deserialize)]
pub struct Checkpoint<'a> {
    pub clock: Cow<'a, Clock>,
    pub reading: Reading,
    #[serde(rename = "ledger")]
    pub splitter: Cow<'a, Splitter>,
    pub condor: Option<Cow<'a, condor::Saved>>,
    pub local: Option<AttemptId>,
    pub absence: Option<Absence>,
}

impl Checkpoint<'_> {
    pub fn load(spool: &mut Spool, data_dir: &Path) -> Result<Option<Self>, Failure> {
        spool.checkpoint().map_err(|error| {
            Failure::failed(format!("cannot read {}: {error}", Spool::path(data_dir).display()))
        })
    }
}
