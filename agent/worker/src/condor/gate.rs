//! Asks the startd itself whether it has work, and whether it is closed to more.

use std::time::Duration;

use roost_condor::pool::is_out_of_service;
use roost_condor::{Ad, Tool, ToolError};
use roost_model::power::Hindrance;

use super::machine_ad::CLOSED_UNTIL;
use super::starters::{STARTD, STARTER};
use super::survey::Paths;
use crate::clock;
use crate::cpu::Processes;

/// The kernel keeps 15 bytes of a process's name.
const NEGOTIATOR: &str = "condor_negotiat";
const SCHEDD: &str = "condor_schedd";
const TIMEOUT: Duration = Duration::from_secs(20);
pub(super) const ATTRIBUTES: &str = "Name,State,Activity,Start,Requirements,Draining,IsDataSlot,\
    NumCODClaims,RoostStartdPid,RoostClosedUntil";
/// How the drop-in's clause of START begins, in lower case and without spaces.
const CLAUSE: &str = "ifthenelse(isundefined(my.roostcloseduntil)";

/// One answer of a running startd.
#[derive(Debug, PartialEq)]
pub struct Startd {
    pub work: Option<Hindrance>,
    /// The earliest end of the lease on any slot, in seconds since 1970.
    pub closed_until: i64,
}

/// `None` if no startd is running. Any doubt is a hindrance.
pub fn ask() -> Result<Option<Startd>, Hindrance> {
    serves_no_one()?;
    let paths = match Paths::find() {
        Ok(paths) => paths,
        Err(ToolError::NotInstalled { .. }) if !is_running(STARTD) => return absent(),
        Err(error) => return Err(cannot("cannot read HTCondor's configuration", error)),
    };
    let Some(address) = paths.startd_address() else {
        return match paths.address.filter(|file| file.try_exists().unwrap_or(true)) {
            Some(file) => Err(Hindrance::CannotSleep(format!("cannot read {}", file.display()))),
            None => absent(),
        };
    };
    match super::survey::slots(&address, ATTRIBUTES) {
        Ok(ads) => read(&ads).map(Some),
        // One that was killed leaves its address behind.
        Err(_) if !is_running(STARTD) && Processes::new("/proc").read(1).is_some() => absent(),
        Err(error) => Err(cannot("the startd does not answer", error)),
    }
}

fn cannot(why: &str, error: ToolError) -> Hindrance {
    Hindrance::CannotSleep(format!("{why}: {error}"))
}

/// A worker may also be a central manager or a submit host. Asleep, the first would match no job,
/// and the second would lose the jobs that it has running elsewhere.
fn serves_no_one() -> Result<(), Hindrance> {
    let serves = |why: &str| Err(Hindrance::CannotSleep(why.to_owned()));
    if is_running(NEGOTIATOR) {
        return serves("it is the pool's central manager");
    }
    if !is_running(SCHEDD) {
        return Ok(());
    }
    let unfinished = "JobStatus != 4 && JobStatus != 5";
    let arguments = ["-allusers", "-constraint", unfinished, "-limit", "1", "-af", "ClusterId"];
    match Tool::new("condor_q").args(arguments).timeout(TIMEOUT).run() {
        Ok(jobs) if jobs.trim().is_empty() => Ok(()),
        Ok(_) => serves("it is a submit host with jobs in its queue"),
        Err(error) => Err(cannot("its schedd does not answer", error)),
    }
}

/// A starter may outlive its startd, or belong to one that the configuration does not name.
fn absent() -> Result<Option<Startd>, Hindrance> {
    if is_running(STARTER) { Err(Hindrance::Job) } else { Ok(None) }
}

/// Leaves out what runs in containers: that is another machine, as far as HTCondor can tell.
fn is_running(name: &str) -> bool {
    let mut processes = Processes::new("/proc");
    processes.scan(clock::uptime());
    let is_nested = |pid| {
        let status = processes.text(pid, "status").unwrap_or_default();
        let pids = status.lines().find_map(|line| line.strip_prefix("NSpid:"));
        pids.is_some_and(|pids| pids.split_whitespace().count() > 1)
    };
    let mut named =
        processes.all().filter(|process| process.name == name && !process.state.is_zombie);
    named.any(|process| !is_nested(process.id.pid))
}

pub(super) fn read(slots: &[Ad]) -> Result<Startd, Hindrance> {
    let cannot = |why: &str| Err(Hindrance::CannotSleep(why.to_owned()));
    let until = slots.iter().map(|slot| slot.integer(CLOSED_UNTIL).unwrap_or(0)).min();
    let Some(closed_until) = until else { return cannot("the startd shows no slots") };
    if slots.iter().any(|slot| slot.expression("RoostStartdPid").is_none()) {
        return cannot(
            "HTCondor lacks the drop-in: install what `roost-agent condor-config` prints",
        );
    }
    let obeys = |slot: &Ad| {
        let start = slot.expression("Start").unwrap_or_default();
        is_out_of_service(slot)
            || needs_clause(&start.split_whitespace().collect::<String>().to_lowercase())
    };
    if let Some(slot) = slots.iter().find(|slot| !obeys(slot)) {
        let name = slot.string("Name").unwrap_or_default();
        return cannot(&match slot.boolean("Draining") {
            Some(true) => format!(
                "HTCondor is draining {name} and still lets jobs start: wait, or run \
                 `condor_drain -cancel`"
            ),
            _ => format!(
                "Roost cannot close {name}: add `&& $(ROOST_START)` to its START, or rename the \
                 drop-in to come after the file that sets it"
            ),
        });
    }
    let is = |slot: &Ad, name, values: &[&str]| {
        slot.string(name).is_some_and(|value| values.contains(&value.as_str()))
    };
    // A data slot is busy while it keeps files, and a drained one retires while any other works.
    let has_job = |slot: &Ad| {
        !is(slot, "Activity", &["Idle", "Benchmarking"])
            && !is(slot, "State", &["Drained"])
            && slot.boolean("IsDataSlot") != Some(true)
    };
    let has_claim = |slot: &Ad| {
        !is(slot, "State", &["Owner", "Unclaimed", "Drained", "Backfill"])
            || slot.integer("NumCODClaims").is_some_and(|claims| claims > 0)
    };
    let work = match slots.iter().any(has_job) {
        true => Some(Hindrance::Job),
        false => slots.iter().any(has_claim).then_some(Hindrance::Claim),
    };
    Ok(Startd { work, closed_until })
}

/// Whether an expression cannot be true unless the drop-in's clause is.
fn needs_clause(expression: &str) -> bool {
    let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
    let (mut outer, mut ands) = (String::new(), Vec::new());
    for (at, letter) in expression.char_indices() {
        match letter {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' if is_quoted => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth -= 1,
            _ if depth > 0 => {}
            _ => {
                ands.extend(expression[at..].starts_with("&&").then_some(at));
                outer.push(letter);
            }
        }
    }
    // Only these bind more loosely than `&&`.
    if outer.contains("||") || outer.replace("=?=", "").contains('?') {
        return false;
    }
    if let Some(&and) = ands.first() {
        return needs_clause(&expression[..and]) || needs_clause(&expression[and + 2..]);
    }
    match expression.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
        Some(inner) if outer.is_empty() => needs_clause(inner),
        _ => expression == "false" || outer == "ifthenelse" && expression.starts_with(CLAUSE),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OURS: &str = "ifThenElse(isUndefined(MY.RoostClosedUntil) || time() >= \
        MY.RoostClosedUntil || MY.State == \"Claimed\",true,undefined)";

    fn slot(state: &str, activity: &str, more: &str) -> Ad {
        Ad::parse(&format!(
            "State = \"{state}\"\nActivity = \"{activity}\"\nRoostStartdPid = 7\n\
             RoostClosedUntil = 500\nStart = (true) && {OURS}\n{more}"
        ))
    }

    #[test]
    fn any_slot_with_a_job_or_a_claim_is_work() {
        for (state, activity, more, work) in [
            ("Owner", "Idle", "", None),
            ("Unclaimed", "Benchmarking", "", None),
            ("Unclaimed", "Idle", "NumCODClaims = 1", Some(Hindrance::Claim)),
            ("Matched", "Idle", "", Some(Hindrance::Claim)),
            ("Claimed", "Idle", "", Some(Hindrance::Claim)),
            ("Claimed", "Busy", "IsDataSlot = true", Some(Hindrance::Claim)),
            ("Drained", "Retiring", "", None),
            ("Claimed", "Suspended", "", Some(Hindrance::Job)),
            ("Preempting", "Vacating", "", Some(Hindrance::Job)),
            ("Backfill", "Busy", "", Some(Hindrance::Job)),
        ] {
            let slots = [slot("Unclaimed", "Idle", ""), slot(state, activity, more)];
            assert_eq!(read(&slots), Ok(Startd { work, closed_until: 500 }), "{state} {activity}");
        }
    }

    #[test]
    fn a_node_is_closed_only_if_every_slot_is() {
        let open = slot("Unclaimed", "Idle", "RoostClosedUntil = undefined");
        assert_eq!(read(&[slot("Unclaimed", "Idle", ""), open]).unwrap().closed_until, 0);
    }

    #[test]
    fn a_worker_without_the_drop_in_cannot_sleep() {
        let bare = Ad::parse("State = \"Unclaimed\"\nActivity = \"Idle\"\nStart = true");
        assert!(read(&[bare]).unwrap_err().to_string().contains("lacks the drop-in"));
    }

    #[test]
    fn a_later_start_may_narrow_ours_but_not_replace_or_widen_it() {
        for (start, obeys) in [
            ("((Memory > 1 || Owner == \"a)||\\\"\") && OURS) && (Foo =?= 1)", true),
            ("Foo =?= 1 && OURS", true),
            ("false", true),
            ("true", false),
            ("(true) && OURS || Owner == \"ann\"", false),
            ("((true) && OURS) || (Owner == \"ann\")", false),
            ("ifThenElse(Urgent, true, (true) && OURS)", false),
            ("Urgent ? true : (true) && OURS", false),
            ("OURS =!= false", false),
        ] {
            let line = format!("Start = {}", start.replace("OURS", OURS));
            assert_eq!(read(&[slot("Owner", "Idle", &line)]).is_ok(), obeys, "{start}");
        }
    }

    #[test]
    fn a_drained_or_broken_slot_needs_no_closing_unless_the_drain_lets_jobs_start() {
        let with = |more| read(&[slot("Drained", "Idle", &format!("Start = undefined\n{more}"))]);
        for out in ["Draining = true\nRequirements = false", "Requirements = \"no volume\""] {
            assert_eq!(with(out), Ok(Startd { work: None, closed_until: 500 }));
        }
        let why = with("Draining = true\nRequirements = Start\nStart = TARGET.IsShort");
        assert!(why.unwrap_err().to_string().contains("condor_drain -cancel"));
    }
}
