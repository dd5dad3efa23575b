//! FCFS and EASY, by worked cases and against the rules written out the slow way.

use std::time::Duration;

use roost_sim::trace::Discipline::{self, Easy, Fcfs};
use roost_sim::trace::{Job, Schedule};

use crate::{job, seconds};

fn starts(jobs: &[Job], cpus: u32, discipline: Discipline) -> Vec<u64> {
    Schedule::new(jobs, cpus, discipline).starts.iter().map(Duration::as_secs).collect()
}

#[test]
fn a_job_backfills_if_it_ends_by_the_shadow_time_or_fits_in_what_is_extra() {
    let jobs = [job(0, 100, 5), job(1, 50, 7), job(2, 98, 2), job(3, 500, 1), job(101, 500, 1)];
    assert_eq!(starts(&jobs, 8, Fcfs), [0, 100, 150, 150, 150]);
    assert_eq!(starts(&jobs, 8, Easy), [0, 100, 2, 3, 150]);
    let schedule = Schedule::new(&jobs, 8, Easy);
    assert_eq!((schedule.mean_wait_seconds(), schedule.span()), (29.6, seconds(650)));
    assert_eq!(schedule.utilisation(), 2046.0 / (8.0 * 650.0));
}

#[test]
fn every_job_that_ends_at_the_shadow_time_counts_towards_what_is_extra() {
    let jobs = [job(0, 100, 2), job(0, 100, 2), job(1, 10, 3), job(2, 500, 1)];
    assert_eq!(starts(&jobs, 5, Easy), [0, 0, 100, 2]);
}

#[test]
fn a_job_that_outlives_its_estimate_runs_on_and_is_expected_to_end_at_once() {
    let late = Job { estimate: Some(seconds(10)), ..job(0, 100, 3) };
    assert_eq!(starts(&[late, job(20, 10, 4), job(30, 1, 1)], 4, Easy), [0, 100, 110]);
}

/// Second by second, with a scan of every job.
fn slowly(jobs: &[Job], cpus: u32, discipline: Discipline) -> Vec<u64> {
    let mut starts: Vec<Option<Duration>> = vec![None; jobs.len()];
    for now in (0..).map(seconds) {
        if starts.iter().all(Option::is_some) {
            break;
        }
        let ends = |(job, start): (&Job, &Option<Duration>)| start.map(|at| at + job.run);
        let has_ending = jobs.iter().zip(&starts).any(|pair| ends(pair) == Some(now));
        if !has_ending && jobs.iter().all(|job| job.submit != now) {
            continue;
        }
        let mut reserved: Option<(Duration, u32)> = None;
        for (index, job) in jobs.iter().enumerate() {
            if job.submit > now || starts[index].is_some() {
                continue;
            }
            let running = jobs.iter().zip(&starts).filter(|&pair| ends(pair) > Some(now));
            let running: Vec<(Duration, u32)> = running
                .map(|(job, at)| ((at.unwrap() + job.estimate.unwrap()).max(now), job.cpus))
                .collect();
            let free = cpus - running.iter().map(|run| run.1).sum::<u32>();
            let free_at =
                |at| free + running.iter().filter(|r| r.0 <= at).map(|r| r.1).sum::<u32>();
            match &mut reserved {
                None if job.cpus <= free => {}
                None if discipline == Fcfs => break,
                None => {
                    let times = running.iter().map(|run| run.0);
                    let shadow = times.filter(|&at| free_at(at) >= job.cpus).min().unwrap();
                    reserved = Some((shadow, free_at(shadow) - job.cpus));
                    continue;
                }
                Some(_) if job.cpus > free => continue,
                Some((shadow, _)) if now + job.estimate.unwrap() <= *shadow => {}
                Some((_, extra)) if job.cpus <= *extra => *extra -= job.cpus,
                Some(_) => continue,
            }
            starts[index] = Some(now);
        }
    }
    starts.into_iter().flatten().map(|start| start.as_secs()).collect()
}

#[test]
fn both_agree_with_the_slow_way_on_crowded_traces_full_of_ties() {
    for seed in 0..100 {
        let (mut rng, mut now) = (fastrand::Rng::with_seed(seed), 0);
        let next = |_| {
            now += rng.u64(..4);
            Job {
                estimate: Some(seconds(rng.u64(1..14))),
                ..job(now, rng.u64(1..10), rng.u32(1..=8))
            }
        };
        let jobs: Vec<Job> = (0..40).map(next).collect();
        for discipline in [Fcfs, Easy] {
            assert_eq!(starts(&jobs, 8, discipline), slowly(&jobs, 8, discipline), "seed {seed}");
        }
    }
}
