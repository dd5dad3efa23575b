//! The generator against its distributions, each written out here afresh.

use std::sync::LazyLock;

use roost_sim::sla::workload::{arrival_rate, to_trace};
use roost_sim::sla::{Agreement, Style, Workload, table};
use roost_sim::trace::Job;
use roost_terms::sla::Number;

use crate::{csv, read};

static LARGE: LazyLock<(Vec<Agreement>, Vec<Job>)> = LazyLock::new(|| {
    let tightness = "0:10,0.2..0.6:70,1:20".parse().unwrap();
    let workload = Workload { tightness, ..Workload::new(40_000, 16) }.generate(1).unwrap();
    let jobs = to_trace(&workload).unwrap();
    (workload, jobs)
});

/// Each distinct job, with how often it ran.
fn distinct() -> impl Iterator<Item = (&'static Job, usize)> {
    let is_repeat = |a: &Job, b: &Job| (a.cpus, a.run, a.user) == (b.cpus, b.run, b.user);
    LARGE.1.chunk_by(is_repeat).map(|runs| (&runs[0], runs.len()))
}

/// Pearson's test, at a level of about one in a thousand.
fn fits(classes: impl Iterator<Item = usize>, weights: &[f64]) -> bool {
    let mut counts = vec![0.0; weights.len()];
    classes.for_each(|class| counts[class] += 1.0);
    let scale = counts.iter().sum::<f64>() / weights.iter().sum::<f64>();
    let terms =
        counts.iter().zip(weights).map(|(seen, it)| (seen - it * scale).powi(2) / (it * scale));
    let degrees = weights.len() as f64 - 1.0;
    let limit =
        degrees * (1.0 - 2.0 / (9.0 * degrees) + 3.09 * (2.0 / (9.0 * degrees)).sqrt()).powi(3);
    terms.sum::<f64>() < limit
}

#[test]
fn arrivals_follow_the_published_daily_cycle() {
    let hours = [8.5, 10.0 + 20.0 / 60.0, 14.0 + 11.0 / 60.0, 16.0 + 31.0 / 60.0, 18.0, 3.0];
    let rates = hours.map(|hour| (arrival_rate(hour, 0.5) * 100.0).round());
    assert_eq!(rates, [72.0, 558.0, 263.0, 464.0, 367.0, 50.0]);
    let minute = |minute: u32| arrival_rate((f64::from(minute) + 0.5) / 60.0, 0.721);
    let weights: Vec<f64> =
        (0..48).map(|half| (half * 30..half * 30 + 30).map(minute).sum()).collect();
    let halves = || LARGE.1.iter().map(|job| (job.submit.as_secs() / 1800 % 48) as usize);
    assert!(fits(halves(), &weights));
    assert!(!fits(halves().map(|half| (half + 1) % 48), &weights));
}

#[test]
fn the_days_counts_vary_as_a_poisson_process_does() {
    let day = |job: &Job| job.submit.as_secs() / 86_400;
    let mut counts: Vec<f64> =
        LARGE.1.chunk_by(|a, b| day(a) == day(b)).map(|it| it.len() as f64).collect();
    counts.pop();
    let mean = counts.iter().sum::<f64>() / counts.len() as f64;
    let variance = counts.iter().map(|it| (it - mean).powi(2)).sum::<f64>() / counts.len() as f64;
    assert!((0.85..1.15).contains(&(variance / mean)), "{variance} {mean}");
}

#[test]
fn sizes_are_harmonic_with_more_on_powers_of_two() {
    let weights = |favour: f64| {
        let weight =
            |n: u32| f64::from(n).powf(-1.5) * if n.is_power_of_two() { favour } else { 1.0 };
        (1..=16).map(weight).collect::<Vec<_>>()
    };
    let sizes = || distinct().map(|(job, _)| job.cpus as usize - 1);
    assert!(fits(sizes(), &weights(3.0)) && !fits(sizes(), &weights(2.5)));
}

#[test]
fn repeats_fall_as_the_power_two_and_a_half() {
    let weights = |power: f64| (1..=12).map(|n| f64::from(n).powf(power)).collect::<Vec<_>>();
    let repeats = || distinct().map(|(_, count)| count - 1).filter(|&class| class < 12);
    assert!(fits(repeats(), &weights(-2.5)) && !fits(repeats(), &weights(-2.3)));
}

#[test]
fn run_times_are_two_exponentials_and_wide_jobs_run_longer() {
    let edges = [0.0, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, f64::INFINITY];
    let weights = |long: f64| {
        let beyond = |hours: f64| (1.0 - long) * (-hours).exp() + long * (-hours / 7.0).exp();
        edges.windows(2).map(|edge| beyond(edge[0]) - beyond(edge[1])).collect::<Vec<_>>()
    };
    let classes = |cpus| {
        let hours = distinct()
            .filter(move |it| it.0.cpus == cpus)
            .map(|it| it.0.run.as_secs_f64() / 3600.0);
        hours.map(|hours| edges.partition_point(|&edge| edge < hours) - 1)
    };
    assert!(fits(classes(1), &weights(0.0625)) && fits(classes(8), &weights(0.15)));
    assert!(!fits(classes(8), &weights(0.0625)));
}

#[test]
fn tightness_follows_the_mixture_given() {
    // A short job's window is rounded to a second, which would blur the classes.
    let long = LARGE.0.iter().zip(&LARGE.1).filter(|(_, job)| job.run.as_secs() > 600);
    let classes = long.map(|(it, _)| match it.tightness().unwrap() {
        1.0 => 5,
        ..0.1 => 0,
        tightness => (tightness * 10.0).clamp(2.0, 5.0) as usize - 1,
    });
    assert!(fits(classes, &[10.0, 17.5, 17.5, 17.5, 17.5, 20.0]));
}

#[test]
fn estimates_stray_by_the_error_given_and_no_job_outlives_its_maximum() {
    let style = Style::Uncertain { error: 0.2 };
    let workload = Workload { style, ..Workload::new(8000, 16) }.generate(1).unwrap();
    let deviations = workload.iter().filter_map(|it| {
        let [run, estimate, maximum] = [&it.run, &it.terms.estimate, &it.terms.maximum]
            .map(|length| length.as_ref().unwrap().constant().unwrap().to_f64());
        assert!(run <= maximum && estimate <= maximum);
        let habit = (it.user[4..].parse::<f64>().unwrap() - 10.5) / 9.5;
        (run > 600.0).then(|| (run / estimate).ln() / 0.2 - habit)
    });
    let classes = deviations.map(|z| [-2.0, -1.0, 0.0, 1.0].partition_point(|&edge| edge < z));
    assert!(fits(classes, &[0.02275, 0.13591, 0.34134, 0.34134, 0.15866]));
}

#[test]
fn the_work_offered_is_the_load_asked_for() {
    for (seed, load) in [(1, 1.0), (2, 1.0), (3, 0.5), (4, 2.0)] {
        let jobs = to_trace(&Workload { load, ..Workload::new(1000, 64) }.generate(seed).unwrap())
            .unwrap();
        let work: f64 = jobs.iter().map(Job::core_seconds).sum();
        let offered = work / (64.0 * jobs[999].submit.as_secs_f64());
        assert!((offered / load - 1.0).abs() < 0.02, "{offered}");
    }
    let one = Workload { night_rate: 0.0, ..Workload::new(1, 1000) }.generate(1).unwrap();
    assert_eq!(one.len(), 1);
}

#[test]
fn a_seed_fixes_the_workload_and_its_table_reads_back() {
    let traffic = Some(Number::ONE);
    for style in
        [Style::Traditional, Style::Expressive { traffic }, Style::Uncertain { error: 0.3 }]
    {
        let model =
            Workload { style, tightness: "0,0.5".parse().unwrap(), ..Workload::new(50, 64) };
        let text = csv(&model.generate(7).unwrap());
        assert_eq!(csv(&read(&text)), text);
        assert_eq!(csv(&model.generate(7).unwrap()), text);
        assert_ne!(csv(&model.generate(8).unwrap()), text);
    }
}

#[test]
fn a_table_that_a_spreadsheet_formatted_reads_like_a_clean_one() {
    let clean = read("T_S,T_F,N_CPU,t_D,V_pr\n0,16991,2,6793,0.59\n0,9500,4,987,1200\n");
    let german = "T_S;T_F;N_CPU;t_D;V_pr\r\n0;16.991;2;6.793;0,59\r\n0;9.500;4;987;1.200,00\r\n";
    assert_eq!(read(german), clean);
    assert_eq!(read("T_S,T_F,N_CPU,t_D,V_pr\n0,16991,2.0,6793.0,0.59\n0,9500,4,987,1200\n"), clean);
}

#[test]
fn a_malformed_row_is_reported_by_its_line() {
    for (row, cause) in [
        ("0,100,4,soon", "t_D: cannot read the expression `soon`"),
        ("0,100,0,10", "N_CPU: `0` is not valid"),
        ("200,100,4,10", "the earliest start is not before the deadline"),
        ("-5,100,4,10", "T_S is not a count of seconds"),
        ("0,100,4,", "a deadline needs an estimate"),
    ] {
        let said =
            table::read("w.csv", format!("T_S,T_F,N_CPU,t_D\n0,9,1,1\n{row}\n")).unwrap_err();
        assert!(said.to_string().starts_with(&format!("w.csv, line 3: {cause}")), "{said}");
    }
}
