//! Mail that must go once: each letter waits here under a key, which is never sent again.
//!
//! A sender marks a letter as `unconfirmed` just before the relay gets its text, and as `sent` when
//! the relay has answered. Only one sender can make the first mark. A letter that is left between
//! the two is not repeated, since the relay most likely has it.

use std::collections::BTreeSet;
use std::time::Duration;

use roost_mail::{Letter, MailError};
use roost_model::Timestamp;

use crate::columns::{Int, int, json, maybe, to_json};
use crate::error::Result;
use crate::sql::Connection;
use crate::{Ledger, params, settings};

/// A letter waits for as long again as it has waited already, within these bounds.
const SHORTEST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
/// For how long a letter that the relay refuses is tried, as RFC 5321 (4.5.4.1) advises.
const GIVE_UP: Duration = Duration::from_secs(5 * 86_400);
/// The letters that have gone, or may have. Nothing changes their rows again.
const GONE: &str = "state IN ('unconfirmed', 'sent') AND letter IS NULL";
/// When a collector last said that it has a relay.
const RELAY_SEEN: &str = "relay_seen";

/// How often a collector that has a relay calls [`Ledger::note_relay`].
pub const RELAY_NOTES: Duration = Duration::from_secs(60);

/// A letter whose turn has come.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Waiting {
    pub key: String,
    pub letter: Letter,
    posted: Timestamp,
}

/// How far a letter has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Waiting,
    /// The relay was given it, and has not answered.
    Unconfirmed,
    Sent,
    /// The relay refused it until it was given up.
    Failed,
}

roost_model::named!(State {
    Waiting = "waiting",
    Unconfirmed = "unconfirmed",
    Sent = "sent",
    Failed = "failed",
});

/// What became of a letter.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Posted {
    pub key: String,
    pub posted: Timestamp,
    pub to: Vec<String>,
    pub subject: String,
    pub state: State,
    pub tried: Option<Timestamp>,
    pub fault: Option<String>,
}

impl Ledger {
    /// Queues `letter`, and says whether it did. It does not if [`Self::is_posted`].
    pub fn post_letter(&mut self, key: &str, letter: &Letter, now: Timestamp) -> Result<bool> {
        self.transact(|tx| post(tx, key, letter, now))
    }

    /// Whether a letter with this key has gone to anyone, or was queued for just these addresses.
    /// So one that has not gone can be readdressed.
    pub fn is_posted(&self, key: &str, to: &[String]) -> Result<bool> {
        is_posted(&self.db, key, to)
    }

    /// The letter that has been due for longest.
    pub fn next_letter(&self, now: Timestamp) -> Result<Option<Waiting>> {
        let sql =
            "SELECT name, letter, posted FROM outbox WHERE state = 'waiting' AND next_try <= ?
                   ORDER BY next_try, name LIMIT 1";
        self.db.query_first(sql, [Int(now)], |row| {
            Ok(Waiting { key: row.get(0)?, letter: json(row, 1)?, posted: int(row, 2)? })
        })
    }

    /// Says whether the caller may hand the letter to the relay. Only one caller is told so.
    pub fn claim_letter(&mut self, waiting: &Waiting, now: Timestamp) -> Result<bool> {
        let sql = "UPDATE outbox SET state = 'unconfirmed', tried = ?, fault = NULL
                   WHERE name = ? AND posted = ? AND state = 'waiting'";
        let key = params![Int(now), waiting.key, Int(waiting.posted)];
        self.transact(|tx| Ok(tx.execute(sql, key)? == 1))
    }

    /// Records how a try ended. `is_claimed` is whether it came as far as [`Self::claim_letter`].
    pub fn settle_letter(
        &mut self,
        Waiting { key, posted, .. }: &Waiting,
        is_claimed: bool,
        fault: Option<&MailError>,
        now: Timestamp,
    ) -> Result<()> {
        let age = now.since(*posted);
        let state = match fault {
            None => State::Sent,
            Some(MailError::Unconfirmed(_)) => State::Unconfirmed,
            Some(MailError::Refused(_)) if age > GIVE_UP => State::Failed,
            Some(_) => State::Waiting,
        };
        let next_try = match state {
            State::Waiting => now + age.clamp(SHORTEST_WAIT, LONGEST_WAIT),
            _ => now,
        };
        let fault = fault.map(MailError::to_string);
        let before = if is_claimed { State::Unconfirmed } else { State::Waiting };
        self.run_alone(
            "UPDATE outbox SET state = ?1, tried = ?2, next_try = ?3, fault = ?4,
                 letter = CASE WHEN ?1 = 'waiting' THEN letter END
             WHERE name = ?5 AND posted = ?6 AND state = ?7",
            params![state.name(), Int(now), Int(next_try), fault, key, Int(*posted), before.name()],
        )
    }

    /// Every letter that was ever queued, the latest first.
    pub fn outbox(&self) -> Result<Vec<Posted>> {
        posted(&self.db, "ORDER BY posted DESC, name")
    }

    /// Changes when a letter has gone, and is cheap to ask.
    pub fn last_sendings(&self) -> Result<[Option<Timestamp>; 2]> {
        let last = |state: State| -> Result<Option<Timestamp>> {
            let sql = "SELECT max(next_try) FROM outbox WHERE state = ?";
            Ok(self.db.query_row(sql, [state.name()], |row| maybe(row, 0))?)
        };
        Ok([last(State::Sent)?, last(State::Unconfirmed)?])
    }

    /// Says that a collector that has a relay is running.
    pub fn note_relay(&mut self, now: Timestamp) -> Result<()> {
        self.transact(|tx| settings::set(tx, RELAY_SEEN, &now.micros().to_string()))
    }

    /// Whether one has said so lately.
    pub fn has_relay(&self, now: Timestamp) -> Result<bool> {
        let seen = settings::get(&self.db, RELAY_SEEN)?.map(Timestamp::from_micros);
        Ok(seen.is_some_and(|seen| now < seen + RELAY_NOTES * 5))
    }
}

fn posted(db: &Connection, clause: &str) -> Result<Vec<Posted>> {
    let sql = format!(
        "SELECT name, posted, recipients, subject, state, tried, fault FROM outbox {clause}"
    );
    db.query_all(&sql, [], |row| {
        Ok(Posted {
            key: row.get(0)?,
            posted: int(row, 1)?,
            to: json(row, 2)?,
            subject: row.get(3)?,
            state: state(&row.get::<String>(4)?),
            tried: maybe(row, 5)?,
            fault: row.get(6)?,
        })
    })
}

/// How many letters have gone, and when the last did.
pub(crate) fn tally(db: &Connection) -> Result<(u64, Option<Timestamp>)> {
    let sql = format!("SELECT count(*), max(tried) FROM outbox WHERE {GONE}");
    Ok(db.query_row(&sql, [], |row| Ok((row.get(0)?, maybe(row, 1)?)))?)
}

/// The letters that `db` knows to have gone, and `other` does not.
pub(crate) fn gone_beyond(db: &Connection, other: &Connection) -> Result<Vec<Posted>> {
    let mut gone = posted(db, &format!("WHERE {GONE}"))?;
    let sql = format!("SELECT name FROM outbox WHERE {GONE}");
    let known: BTreeSet<String> = other.query_all(&sql, [], |row| row.get(0))?;
    gone.retain(|letter| !known.contains(&letter.key));
    Ok(gone)
}

/// Records that `letters` have gone, in place of any that wait under their keys.
pub(crate) fn note_gone(db: &Connection, letters: &[Posted]) -> Result<()> {
    for Posted { key, posted, to, subject, state, tried, fault } in letters {
        let (posted, tried) = (Int(*posted), Int(tried.unwrap_or(*posted)));
        db.run("DELETE FROM outbox WHERE name = ?", [key.as_str()])?;
        db.run(
            "INSERT INTO outbox (name, posted, recipients, subject, state, tried, next_try, fault)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, ?7)",
            params![key, posted, to_json(to), subject, state.name(), tried, fault],
        )?;
    }
    Ok(())
}

/// The table allows no other names.
fn state(name: &str) -> State {
    State::ALL.into_iter().find(|state| state.name() == name).unwrap_or(State::Failed)
}

pub(crate) fn post(db: &Connection, key: &str, letter: &Letter, now: Timestamp) -> Result<bool> {
    if is_posted(db, key, &letter.to)? {
        return Ok(false);
    }
    db.run("DELETE FROM outbox WHERE name = ?", [key])?;
    db.run(
        "INSERT INTO outbox (name, posted, recipients, subject, letter, state, next_try)
         VALUES (?1, ?2, ?3, ?4, ?5, 'waiting', ?2)",
        params![key, Int(now), to_json(&letter.to), letter.subject, to_json(letter)],
    )?;
    Ok(true)
}

fn is_posted(db: &Connection, key: &str, to: &[String]) -> Result<bool> {
    let sql = "SELECT 1 FROM outbox
               WHERE name = ? AND (recipients = ? OR state IN ('unconfirmed', 'sent'))";
    db.exists(sql, params![key, to_json(&to)])
}

/// Takes back the waiting letters whose keys start with `prefix`.
pub(crate) fn withdraw(db: &Connection, prefix: &str) -> Result<()> {
    let sql = "SELECT name FROM outbox WHERE state = 'waiting'";
    let waiting: Vec<String> = db.query_all(sql, [], |row| row.get(0))?;
    let mut unwanted = waiting.iter().filter(|key| key.starts_with(prefix));
    unwanted.try_for_each(|key| db.run("DELETE FROM outbox WHERE name = ?", [key]))
}
