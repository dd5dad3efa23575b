//! Finds an attempt among the schedd's runs, by where and when, and gives its outcome.

use std::time::Duration;

use roost_model::{Exit, Outcome, Timestamp};

use super::Ended;
use crate::Ad;
use crate::ending::{self, Verdict};
use crate::snapshot::Snapshot;

/// How far apart the clocks of a worker and a schedd may be.
pub(super) const MAX_SKEW: Duration = Duration::from_secs(120);
/// The schedd's dates are rounded down by up to this.
const ROUNDING: Duration = Duration::from_secs(1);
/// How long the schedd takes to close a run that it ordered to stop, once the starter is gone.
const CLOSING: Duration = Duration::from_secs(3);

struct Run {
    source: Source,
    start: Timestamp,
    end: Option<Timestamp>,
    host: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Epoch(usize),
    Latest,
    Unrecorded,
}

/// `job` is the job's ad from the queue or the history, and `epochs` its records, newest first.
pub(super) fn decide(attempt: &Ended, job: Option<&Ad>, epochs: &[Ad]) -> Verdict {
    let read = |ad: &Ad| {
        let host = ad.string("RemoteHost").or_else(|| ad.string("LastRemoteHost"));
        (ad.string("User")? == attempt.user).then_some((Snapshot::read(ad)?, host))
    };
    let (job, job_host) = job.and_then(read).unzip();
    let mut epochs: Vec<_> = epochs.iter().rev().filter_map(read).collect();
    // A job that is held as it exits has two records, and the first shows the exit.
    epochs.dedup_by(|(later, later_host), (first, first_host)| {
        (later.start, later.previous_start, later_host)
            == (first.start, first.previous_start, first_host)
    });
    let (epochs, hosts): (Vec<_>, Vec<_>) = epochs.into_iter().unzip();
    let runs = runs(job.as_ref(), job_host.flatten(), &epochs, hosts);

    let workers = Outcome::from(attempt.exit);
    let Some(run) = find(attempt, &runs, job.as_ref()) else { return Verdict::Likely(workers) };
    let verdict = match (run.source, &job) {
        (Source::Epoch(index), _) => ending::of_recorded(&epochs, index, job.as_ref()),
        (Source::Latest, Some(job)) => ending::of_latest(job, None),
        (Source::Unrecorded, Some(job))
            if !attempt.exited() || ending::earlier_completions(job) == 0 =>
        {
            Verdict::Likely(ending::of_unrecorded(job, !epochs.is_empty()))
        }
        _ => Verdict::Likely(workers),
    };
    // A starter also dies when it is too slow to obey an order. But an order that came while the
    // schedd was still trying to reconnect did not end the attempt.
    let closed_with_it = run.end.is_some_and(|end| end <= attempt.end + CLOSING);
    match (attempt.exit, verdict) {
        (Exit::Lost, Verdict::Proven(_)) if !closed_with_it => Verdict::Proven(Outcome::Lost),
        (Exit::Lost, Verdict::Likely(_)) => Verdict::Likely(Outcome::Lost),
        _ => verdict,
    }
}

fn runs(
    job: Option<&Snapshot>,
    job_host: Option<String>,
    epochs: &[Snapshot],
    hosts: Vec<Option<String>>,
) -> Vec<Run> {
    let run = |source, ad: &Snapshot, host| Run { source, start: ad.start, end: ad.end, host };
    let mut runs: Vec<Run> = (epochs.iter().zip(hosts).enumerate())
        .map(|(index, (epoch, host))| run(Source::Epoch(index), epoch, host))
        .collect();
    if let Some(job) = job
        && epochs.last().is_none_or(|last| !last.is_latest_of(job))
    {
        runs.push(run(Source::Latest, job, job_host));
    }
    for ad in epochs.iter().chain(job) {
        let Some(previous) = ad.previous_start else { continue };
        if epochs.iter().all(|epoch| epoch.start != previous) {
            let start = ad.first_start.filter(|_| epochs.is_empty()).unwrap_or(previous);
            runs.push(Run { source: Source::Unrecorded, start, end: Some(ad.start), host: None });
        }
    }
    runs
}

/// The run on the attempt's slot that holds the attempt's middle, or comes closest to it.
fn find<'a>(attempt: &Ended, runs: &'a [Run], job: Option<&Snapshot>) -> Option<&'a Run> {
    let middle = attempt.start + attempt.end.since(attempt.start) / 2;
    let distance = |run: &Run| {
        let after = run.end.map_or(Duration::ZERO, |end| middle.since(end + ROUNDING));
        run.start.since(middle) + after
    };
    // The schedd knows of a run before any worker does, whatever their clocks say.
    let latest = runs.iter().rposition(|run| run.source != Source::Unrecorded);
    let excluded = latest.filter(|_| job.is_some() && attempt.next_start.is_some());
    (runs.iter().enumerate())
        .filter_map(|(index, run)| (Some(index) != excluded).then_some(run))
        .filter(|run| run.host.as_ref().is_none_or(|host| ran_on(attempt, host)))
        .filter(|run| distance(run) <= MAX_SKEW)
        .min_by_key(|run| {
            let apart = run.start.micros().abs_diff(attempt.start.micros());
            (distance(run), run.source == Source::Unrecorded, apart)
        })
}

/// `host` is `slot@machine`, `slot@name@machine` for a named startd, or a lone slot's machine.
fn ran_on(attempt: &Ended, host: &str) -> bool {
    let machine = |name: &str| name.rsplit('@').next().unwrap_or(name).to_ascii_lowercase();
    let slot = host.split_once('@').map(|(slot, _)| slot).filter(|slot| slot.starts_with("slot"));
    // An empty name is an attempt whose slot the worker never learned.
    slot.is_none_or(|slot| slot == attempt.slot || attempt.slot.is_empty())
        && attempt.machine.as_ref().is_none_or(|name| machine(name) == machine(host))
}
