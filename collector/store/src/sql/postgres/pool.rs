//! Keeps a few idle connections for the next user in this program.

use std::sync::atomic::Ordering;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Database;
use super::hosts::HAS_HUNG;
use super::link::Link;
use crate::sql::Result;

const MAX_IDLE: usize = 8;

/// - Waits for a lock as long as on SQLite.
/// - Compiling a query costs more than any of the ledger's gains by it.
/// - A plan is kept, and one made while a table was small would go on reading all of it.
/// - A collector that vanishes has its sessions ended within half a minute.
/// - An acknowledged commit is durable, whatever the server's default.
const SETTINGS: &str = "SET lock_timeout = '5s'; SET jit = off; SET client_min_messages = warning;
    SET enable_seqscan = off;
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
    SELECT set_config('synchronous_commit', 'on', false)
        WHERE current_setting('synchronous_commit') = 'off'";

static IDLE: Mutex<Vec<(Database, Link)>> = Mutex::new(Vec::new());

fn idle() -> MutexGuard<'static, Vec<(Database, Link)>> {
    let mut idle = IDLE.lock().unwrap_or_else(PoisonError::into_inner);
    if HAS_HUNG.swap(false, Ordering::Relaxed) {
        idle.clear();
    }
    idle
}

pub(super) fn take(database: &Database) -> Result<Link> {
    loop {
        let mut idle = idle();
        let Some(at) = idle.iter().rposition(|(theirs, _)| theirs == database) else { break };
        let (_, mut link) = idle.remove(at);
        if link.is_open() {
            return Ok(link);
        }
    }
    let (config, tls) = database.settings()?;
    let mut link = Link::connect(config, tls)?;
    link.batch(SETTINGS)?;
    Ok(link)
}

pub(super) fn give_back(database: Database, mut link: Link) {
    link.cancel = None;
    let mut idle = idle();
    if idle.len() == MAX_IDLE {
        idle.remove(0);
    }
    idle.push((database, link));
}
