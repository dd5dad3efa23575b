//! The oracle: reads one job's attempts from the event log that HTCondor wrote for it.
//!
//! It knows only the dates that a test pool writes, which are in UTC.

use jiff::Timestamp;

const EXECUTING: &str = "001";
const EVICTED: &str = "004";
const TERMINATED: &str = "005";
const SHADOW_EXCEPTION: &str = "007";
const ABORTED: &str = "009";
const HELD: &str = "012";
const DISCONNECTED: &str = "022";
const RECONNECT_FAILED: &str = "024";

#[derive(Debug, Clone, PartialEq)]
pub struct Attempt {
    /// The worker's full name.
    pub node: String,
    /// Such as `slot1_2`.
    pub slot: String,
    pub start: Timestamp,
    pub end: Option<Timestamp>,
    /// In the words of Roost's reports.
    pub outcome: &'static str,
}

impl Attempt {
    /// How long a finished attempt ran.
    pub fn seconds(&self) -> f64 {
        self.end.expect("a finished attempt").duration_since(self.start).as_secs_f64()
    }
}

/// An event that is still being written is left out.
pub fn attempts(log: &str) -> Vec<Attempt> {
    let mut attempts: Vec<Attempt> = Vec::new();
    let (mut previous, mut disconnected) = ("", None);
    for event in log.split_inclusive("\n...\n").filter(|event| event.ends_with("\n...\n")) {
        let words: Vec<&str> = event.split_whitespace().collect();
        let code = words[0];
        let at: Timestamp = format!("{}T{}", words[2], words[3]).parse().expect("a date in UTC");
        let outcome = match code {
            EXECUTING => {
                let name = words.iter().skip_while(|&&word| word != "SlotName:").nth(1);
                let (slot, node) = name.and_then(|name| name.split_once('@')).expect("a slot");
                let (slot, node) = (slot.to_owned(), node.to_owned());
                attempts.push(Attempt { node, slot, start: at, end: None, outcome: "running" });
                "running"
            }
            TERMINATED => "completed",
            EVICTED => "evicted",
            HELD => "held",
            ABORTED => "removed",
            SHADOW_EXCEPTION | RECONNECT_FAILED => "lost",
            DISCONNECTED => {
                disconnected = Some(at);
                continue;
            }
            _ => continue,
        };
        // The shadow may try to reconnect for many seconds after the starter has died.
        let at = disconnected.take().filter(|_| code == RECONNECT_FAILED).unwrap_or(at);
        match attempts.last_mut() {
            Some(last) if last.end.is_none() && code != EXECUTING => {
                (last.end, last.outcome) = (Some(at), outcome);
            }
            // A hold or a removal of a running job is logged as an eviction, and then as itself.
            Some(last) if previous == EVICTED && [HELD, ABORTED].contains(&code) => {
                last.outcome = outcome;
            }
            _ => {}
        }
        previous = code;
    }
    attempts
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOG: &str = "\
000 (001.000.000) 2026-03-01 10:00:00.000Z Job submitted from host: <192.0.2.1:9618>
...
001 (001.000.000) 2026-03-01 10:00:02.250Z Job executing on host: <192.0.2.2:9618>
\tSlotName: slot1_1@worker1.pool.test
...
004 (001.000.000) 2026-03-01 10:00:05.000Z Job was evicted.
...
012 (001.000.000) 2026-03-01 10:00:05.100Z Job was held.
...
013 (001.000.000) 2026-03-01 10:00:07.000Z Job was released.
...
001 (001.000.000) 2026-03-01 10:00:09.000Z Job executing on host: <192.0.2.3:9618>
\tSlotName: slot2@worker2.pool.test
...
005 (001.000.000) 2026-03-01 10:00:10.500Z Job terminated.
...
";

    #[test]
    fn a_hold_is_told_from_an_eviction() {
        let attempts = attempts(LOG);
        let seen = attempts.iter().map(|a| (&*a.slot, &*a.node, a.outcome, a.seconds()));
        assert_eq!(
            seen.collect::<Vec<_>>(),
            [
                ("slot1_1", "worker1.pool.test", "held", 2.75),
                ("slot2", "worker2.pool.test", "completed", 1.5)
            ]
        );
    }

    #[test]
    fn an_attempt_ends_at_a_disconnection_only_if_it_is_never_reconnected() {
        let (running, _) = LOG.split_once("004 ").unwrap();
        let ending = |events: &[(&str, u8)]| {
            let event = |&(code, second)| {
                format!("{code} (001.000.000) 2026-03-01 10:00:{second:02}.250Z Job\n...\n")
            };
            let log = running.to_owned() + &events.iter().map(event).collect::<String>();
            let attempt = attempts(&log).remove(0);
            (attempt.outcome, attempt.seconds())
        };
        assert_eq!(ending(&[("022", 5), ("024", 13), ("004", 13)]), ("lost", 3.0));
        assert_eq!(ending(&[("022", 5), ("023", 13), ("005", 20)]), ("completed", 18.0));
    }

    #[test]
    fn a_half_written_event_leaves_the_attempt_running() {
        let last = attempts(LOG.trim_end_matches("...\n")).pop().unwrap();
        assert_eq!((last.outcome, last.end), ("running", None));
    }
}
