//! What the routes share, and the bounded threads on which they use the ledger.

use std::net::IpAddr;
use std::ops::Deref;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::http::StatusCode;
use roost_commands::{Method, Route};
use roost_program::Failure;
use roost_store::Ledger;
use roost_store::access::{Role, Token};
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore};
use tokio::task::{JoinError, spawn_blocking};
use tokio::time::timeout;

use super::paging::Results;
use super::proxy::Proxy;
use super::quotas::Rates;
use super::{Problem, limits};
use crate::writer::WriterHandle;

#[derive(Clone)]
pub(crate) struct Site(pub(super) Arc<Shared>);

pub(crate) struct Shared {
    pub writer: WriterHandle,
    pub data_dir: PathBuf,
    pub(super) is_loopback: bool,
    /// Every host name that it answers to, in lower case.
    pub(super) names: Vec<String>,
    /// Those of them that the admin gave.
    pub(super) public_names: Vec<String>,
    pub(super) proxy: Option<Proxy>,
    pub(super) results: Results,
    pub(super) lanes: Lanes,
    pub(super) callers: Rates<String>,
    /// Counts failed sign-ins.
    pub(super) strangers: Rates<IpAddr>,
    /// Apart from the lanes, so that a bad token is refused at once however busy they are.
    pub(super) tokens: Arc<Mutex<Ledger>>,
}

impl Deref for Site {
    type Target = Shared;
    fn deref(&self) -> &Shared {
        &self.0
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Lane {
    Read,
    OwnRead,
    Lookup,
    OwnLookup,
    Order,
}

/// The commands whose work does not grow with the ledger's history.
const LOOKUPS: &[&str] = &[
    "job",
    "nodes",
    "why",
    "whoami",
    "certificate",
    "collectors",
    "timezone show",
    "node list",
    "broker list",
    "group list",
    "token list",
    "pue list",
    "hs23 list",
    "curve list",
    "limit list",
    "billing show",
    "agreement show",
];

impl Lane {
    /// A report that names its jobs reads only those.
    pub(super) fn of(route: &Route, role: &Role, names_jobs: bool) -> Self {
        let is_small = LOOKUPS.contains(&route.command) || route.command == "report" && names_jobs;
        match (is_small, matches!(role, Role::Own(_) | Role::Centre(_))) {
            _ if route.method != Method::Get => Self::Order,
            (false, false) => Self::Read,
            (false, true) => Self::OwnRead,
            (true, false) => Self::Lookup,
            (true, true) => Self::OwnLookup,
        }
    }
}

pub(super) struct Lanes([Arc<Semaphore>; 5]);

impl Default for Lanes {
    fn default() -> Self {
        let widths = [
            limits::READS,
            limits::OWN_READS,
            limits::LOOKUPS,
            limits::OWN_LOOKUPS,
            limits::ORDERS,
        ];
        Self(widths.map(|n| Semaphore::new(n).into()))
    }
}

impl Lanes {
    pub(super) async fn turn(&self, lane: Lane) -> Result<Turn, Problem> {
        match timeout(limits::QUEUE_TIME, self.0[lane as usize].clone().acquire_owned()).await {
            Ok(Ok(permit)) => Ok(Turn { lane, permit }),
            _ => Err(Problem::new(
                StatusCode::TOO_MANY_REQUESTS,
                "the collector is busy with other requests: try again shortly",
            )),
        }
    }
}

/// The right to one thread.
pub(super) struct Turn {
    lane: Lane,
    permit: OwnedSemaphorePermit,
}

struct SetOnDrop(Arc<AtomicBool>);

impl Drop for SetOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Turn {
    /// `work`'s flag is set if its time runs out or its caller hangs up. It keeps the turn until
    /// it has really ended.
    pub(super) async fn run<T: Send + 'static>(
        self,
        work: impl FnOnce(Arc<AtomicBool>) -> T + Send + 'static,
    ) -> Result<T, Problem> {
        let (limit, advice) = match self.lane {
            Lane::Order => (limits::ORDER_TIME, "what was begun still stands"),
            _ => (limits::READ_TIME, "ask for a shorter period, or use --data-dir"),
        };
        let abandoned = SetOnDrop(Arc::default());
        let flag = abandoned.0.clone();
        let task = spawn_blocking(move || {
            let _permit = self.permit;
            work(flag)
        });
        let ended = timeout(limit, task).await.map_err(|_| {
            Problem::unavailable(format!("no answer within {} s: {advice}", limit.as_secs()))
        })?;
        ended.map_err(panicked)
    }
}

fn panicked(error: JoinError) -> Problem {
    tracing::error!("a request failed: {error}");
    Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "a fault in Roost: see the collector's log")
}

impl Site {
    /// Whether an address speaks for many, who must not suffer for one of them.
    pub(super) fn is_shared(&self, peer: IpAddr) -> bool {
        peer.is_loopback() || self.proxy.as_ref().is_some_and(|proxy| proxy.is_at(peer))
    }

    /// Runs `work` on a thread and a connection of its own, within the limits on small questions.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Ledger) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Problem> {
        let data_dir = self.data_dir.clone();
        let read = move |abandoned| {
            let mut ledger = Ledger::open(&data_dir)?;
            ledger.cancel_when(abandoned);
            work(&mut ledger)
        };
        Ok(self.lanes.turn(Lane::Lookup).await?.run(read).await??)
    }

    pub(super) async fn api_token(&self, digest: [u8; 32]) -> Result<Option<Token>, Problem> {
        let ledger = self.tokens.clone().lock_owned().await;
        let found = spawn_blocking(move || ledger.api_token(digest)).await.map_err(panicked)?;
        Ok(found.map_err(Failure::from)?)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use roost_commands::ROUTES;
    use roost_store::access::Owner;

    use super::*;

    #[test]
    fn small_questions_have_a_turn_while_reports_take_all_of_theirs() {
        let route = |command: &str| ROUTES.iter().find(|it| it.command == command).unwrap();
        for role in [Role::Admin, Role::Own(Owner::User("ann".into()))] {
            let lanes = Lanes::default();
            let turn = |command: &str, names_jobs: bool| {
                let lane = Lane::of(route(command), &role, names_jobs);
                lanes.0[lane as usize].clone().try_acquire_owned().ok()
            };
            let reports: Vec<_> = (0..10).filter_map(|_| turn("report", false)).collect();
            assert!(reports.len() <= limits::READS && turn("idle", false).is_none());
            assert!(turn("report", true).is_some());
            for command in ["nodes", "job", "whoami"].iter().chain(LOOKUPS) {
                assert!(turn(command, false).is_some(), "{command}");
            }
        }
    }

    #[tokio::test]
    async fn work_whose_caller_has_gone_is_told_and_keeps_its_turn_until_it_ends() {
        let lanes = Lanes::default();
        let (told, was_told) = tokio::sync::oneshot::channel();
        let (release, released) = std::sync::mpsc::channel::<()>();
        let request = lanes.turn(Lane::OwnRead).await.unwrap().run(move |abandoned| {
            while !abandoned.load(Ordering::Relaxed) {
                std::thread::sleep(Duration::from_millis(5));
            }
            told.send(()).unwrap();
            let _ = released.recv();
        });
        assert!(timeout(Duration::from_millis(1), request).await.is_err());
        was_told.await.unwrap();
        let free = |lane: Lane| lanes.0[lane as usize].available_permits();
        assert_eq!([Lane::OwnRead, Lane::Read].map(free), [limits::OWN_READS - 1, limits::READS]);
        drop(release);
        let all = lanes.0[Lane::OwnRead as usize].acquire_many(limits::OWN_READS as u32).await;
        assert!(all.is_ok());
    }
}
