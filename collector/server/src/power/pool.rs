//! Power control's dealings with HTCondor: it asks for the idle jobs, and keeps the offline ads up.

use std::collections::BTreeSet;
use std::time::Duration;

use roost_condor::pool::{self, Sleeper, Surveyor};
use roost_program::clock;
use tokio::sync::watch;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::{News, Power};
use crate::agreements::view;
use crate::writer::WriterHandle;

/// Mends ads that were lost, as when HTCondor's collector restarts.
const REPUBLISH: Duration = Duration::from_secs(30);
/// A startd that shuts down deletes its ads, a moment after its machine was cleared.
const SECOND_LOOK: Duration = Duration::from_secs(5);
/// Lets nodes that move together share one round of HTCondor's tools.
const PUBLISH_PAUSE: Duration = Duration::from_millis(500);

/// The workers of which HTCondor's own picture may be wrong.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Roster {
    pub asleep: Vec<Sleeper>,
    /// Those that went to sleep lately, and that no job may wake.
    pub hidden: Vec<Sleeper>,
    /// Those that woke lately.
    pub woken: Vec<Sleeper>,
    /// Whether any is left that may have an offline ad to withdraw.
    pub has_others: bool,
}

/// Logs a trouble when it begins or changes, and not while it lasts.
#[derive(Default)]
struct Troubles(Vec<String>);

impl Troubles {
    fn note(&mut self, now: Vec<String>) {
        now.iter().filter(|new| !self.0.contains(new)).for_each(|new| tracing::warn!("{new}"));
        self.0 = now;
    }
}

pub(super) async fn survey(
    power: Power,
    writer: WriterHandle,
    mut is_needed: watch::Receiver<bool>,
    roster: watch::Receiver<Roster>,
    poll: Duration,
) {
    let (mut surveyor, mut troubles) = (Surveyor::default(), Troubles::default());
    while is_needed.wait_for(|&is_needed| is_needed).await.is_ok() {
        let Roster { asleep, woken, .. } = roster.borrow().clone();
        let asked = clock::now();
        let work = move || (surveyor.survey(&[asleep, woken].concat()), surveyor);
        let Ok((answer, returned)) = spawn_blocking(work).await else { return };
        surveyor = returned;
        troubles.note(match &answer {
            Ok(survey) => survey.problems.clone(),
            Err(error) => vec![format!("no worker sleeps or wakes for jobs while {error}")],
        });
        let view = match answer {
            Ok(survey) => writer.call(move |ledger| view(ledger, survey, asked)).await.ok(),
            Err(_) => None,
        };
        power.tell(News::Pool(view)).await;
        sleep(poll).await;
    }
}

pub(super) async fn publish(mut roster: watch::Receiver<Roster>) {
    let (mut troubles, mut pause) = (Troubles::default(), Duration::MAX);
    loop {
        let is_news = match timeout(pause, roster.changed()).await {
            Ok(Err(_)) => return,
            waited => waited.is_ok(),
        };
        let Roster { asleep, hidden, woken, has_others } = roster.borrow_and_update().clone();
        let awake: BTreeSet<String> = woken.iter().map(|ads| ads.machine().to_owned()).collect();
        let is_over = asleep.is_empty() && hidden.is_empty() && awake.is_empty() && !has_others;
        let Ok(done) = spawn_blocking(move || pool::publish(&asleep, &hidden, &awake)).await else {
            return;
        };
        troubles.note(match &done {
            Ok(done) => (done.awake_after_all.iter())
                .map(|machine| format!("{machine:?} is awake in HTCondor, but its agent is away"))
                .collect(),
            Err(error) => vec![format!("cannot keep up the offline ads: {error}")],
        });
        pause = match (is_over, is_news) {
            (true, _) => Duration::MAX,
            (false, true) => SECOND_LOOK,
            (false, false) => REPUBLISH,
        };
        sleep(PUBLISH_PAUSE).await;
    }
}
