//! All that a restart needs in order to go on from the spool's last record.

use std::borrow::Cow;
use std::path::Path;

use roost_model::{AttemptId, Splitter, SplitterProgress};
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

/// What has changed since a checkpoint. It is a tenth of one's size, and most samples need no more.
#[derive(Serialize, Deserialize)]
pub struct Progress {
    reading: Reading,
    splitter: SplitterProgress,
    condor: Option<condor::Progress>,
}

impl Checkpoint<'_> {
    pub fn load(spool: &mut Spool, data_dir: &Path) -> Result<Option<Self>, Failure> {
        spool.checkpoint_with(Self::advance).map_err(|error| {
            Failure::failed(format!("cannot read {}: {error}", Spool::path(data_dir).display()))
        })
    }

    pub fn into_owned(self) -> Checkpoint<'static> {
        let Self { clock, reading, splitter, condor, local, absence } = self;
        let (clock, splitter) = (Cow::Owned(clock.into_owned()), Cow::Owned(splitter.into_owned()));
        let condor = condor.map(|condor| Cow::Owned(condor.into_owned()));
        Checkpoint { clock, reading, splitter, condor, local, absence }
    }

    /// `None` if more has changed since `earlier` than a [`Progress`] holds.
    pub fn progress_since(&self, earlier: &Checkpoint<'_>) -> Option<Progress> {
        let Self { clock, reading, splitter, condor, local, absence } = self;
        let condor = match condor {
            Some(condor) => Some(condor.progress_since(earlier.condor.as_ref()?)?),
            None => None,
        };
        let splitter = splitter.progress_since(&earlier.splitter)?;
        let is_same =
            **clock == *earlier.clock && (*local, *absence) == (earlier.local, earlier.absence);
        is_same.then_some(Progress { reading: *reading, splitter, condor })
    }

    fn advance(&mut self, Progress { reading, splitter, condor }: Progress) {
        self.reading = reading;
        self.splitter.to_mut().advance(splitter);
        if let Some((saved, progress)) = self.condor.as_mut().zip(condor) {
            saved.to_mut().advance(progress);
        }
    }
}
