//! The estimator on a simulated machine, in virtual time.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::hardware::NodeReadings;
use roost_model::{Draw, Energy, GpuDraw, Quality, Watts};

use super::{Cap, Estimator, LoadCurve, Observation, RaplReading, SlowReading, Typical, clamped};
use crate::Kind;

const TEN: Duration = Duration::from_secs(10);

/// Its default curve runs from 20 W to 100 W.
fn estimator(admins: Option<LoadCurve>) -> Estimator {
    let curve = LoadCurve::from_percent(&[(0.0, 20.0), (100.0, 100.0)]).unwrap();
    Estimator::new(Typical { curve, rest: 15.0, is_firm: false }, admins, None, BTreeMap::new())
}

fn seen(load: f64, rapl: Option<f64>, wall: Option<f64>) -> Observation {
    let energy = |watts| clamped(watts) * TEN;
    Observation {
        awake: TEN,
        load,
        machine: wall.map(|watts| (Kind::Ipmi, energy(watts))),
        rapl: rapl.map(|watts| RaplReading {
            energy: energy(watts),
            platform: false,
            stuck: false,
        }),
        ..Observation::default()
    }
}

/// Whole watts in all and idle, and the quality.
fn figures(draw: &Draw) -> (f64, f64, Quality) {
    ((draw.total.joules() / 10.0).round(), (draw.idle.joules() / 10.0).round(), draw.quality)
}

/// Two minutes at each load, with RAPL at 50 W + 200 W × load.
fn taught(loads: &[f64], mut wall: impl FnMut(f64) -> f64) -> Estimator {
    let mut estimator = estimator(None);
    for &load in loads {
        for _ in 0..4 {
            let rapl = 50.0 + 200.0 * load;
            let wall = wall(rapl);
            (0..3).for_each(|_| drop(estimator.observe(seen(load, Some(rapl), Some(wall)))));
        }
    }
    estimator
}

fn gpu(watts: u16) -> Vec<GpuDraw> {
    vec![GpuDraw { names: vec!["CUDA0".into()], energy: Watts::whole(watts) * TEN }]
}

#[test]
fn rapl_alone_is_never_the_machines_watts() {
    let draw = estimator(None).observe(seen(1.0, Some(90.0), None));
    assert_eq!(figures(&draw), (115.0, 23.0, Quality::Modelled));
    assert_eq!(
        (draw.inputs.meter.as_str(), draw.inputs.rapl),
        ("rapl", Some(Energy::from_joules(900)))
    );
}

#[test]
fn an_admins_curve_comes_before_uncalibrated_rapl() {
    let curve = LoadCurve::from_percent(&[(0.0, 100.0), (100.0, 300.0)]).ok();
    let draw = estimator(curve).observe(seen(0.5, Some(9.0), None));
    assert_eq!(figures(&draw), (200.0, 100.0, Quality::Modelled));
}

#[test]
fn a_proved_fit_fills_the_meters_gaps() {
    let mut estimator = taught(&[0.0, 0.5, 1.0], |rapl| 90.0 + 1.2 * rapl);
    let mut gap = |load, rapl| figures(&estimator.observe(seen(load, rapl, None)));
    assert_eq!(gap(0.25, Some(200.0)), (330.0, 150.0, Quality::Calibrated));
    assert_eq!(gap(0.5, None), (270.0, 150.0, Quality::Calibrated));
    assert_eq!(gap(0.25, None), (210.0, 150.0, Quality::Modelled));
    assert!((estimator.full_load().get() / 390.0 - 1.0).abs() <= 0.05);
}

#[test]
fn a_fit_that_is_young_erratic_or_out_of_its_range_is_only_a_model() {
    let quality = |mut estimator: Estimator, load| {
        estimator.observe(seen(load, Some(50.0 + 200.0 * load), None)).quality
    };
    let line = |rapl| 90.0 + 1.2 * rapl;
    assert_eq!(quality(taught(&[0.0, 1.0], line), 0.0), Quality::Modelled);
    assert_eq!(quality(taught(&[0.0, 0.2, 0.4], line), 0.4), Quality::Calibrated);
    assert_eq!(quality(taught(&[0.0, 0.2, 0.4], line), 1.0), Quality::Modelled);
    let mut swings = [0.8, 1.2].into_iter().cycle();
    let erratic = taught(&[0.0, 0.5, 1.0], |rapl| line(rapl) * swings.next().unwrap());
    assert_eq!(quality(erratic, 0.5), Quality::Modelled);
}

#[test]
fn an_idle_machine_does_not_look_efficient() {
    assert_eq!(taught(&[0.0; 5], |_| 300.0).full_load(), Watts::whole(380));
}

#[test]
fn gpus_are_inside_a_meters_reading_and_on_top_of_an_estimate() {
    let draw =
        |wall| estimator(None).observe(Observation { gpus: gpu(200), ..seen(0.0, None, wall) });
    assert_eq!(figures(&draw(Some(350.0))), (350.0, 150.0, Quality::Measured));
    assert_eq!(figures(&draw(None)), (220.0, 20.0, Quality::Modelled));
    let lagging = draw(Some(120.0));
    assert_eq!((figures(&lagging), lagging.gpus), ((120.0, 0.0, Quality::Measured), gpu(120)));
}

#[test]
fn a_silent_gpu_is_not_zero_watts_and_weakens_the_estimate() {
    let mut estimator = taught(&[0.0, 0.5, 1.0], |rapl| 90.0 + 1.2 * rapl);
    let silent_gpus = Some(Watts::whole(40));
    let draw = estimator.observe(Observation { silent_gpus, ..seen(1.0, Some(250.0), None) });
    assert_eq!(figures(&draw), (430.0, 190.0, Quality::Modelled));
}

#[test]
fn time_that_nobody_watched_is_modelled_by_the_learnt_curve() {
    let estimator = taught(&[0.0, 0.5, 1.0], |rapl| 90.0 + 1.2 * rapl);
    assert_eq!(figures(&estimator.unobserved(TEN, TEN, 0.5)), (270.0, 150.0, Quality::Modelled));
}

/// Jobs of ten minutes, by turns idle at 200 W and busy at 500 W, under a five-minute mean that is
/// renewed after so many intervals. Gives each job's mean watts and its weakest quality.
fn under_a_slow_mean(estimator: &mut Estimator, renewed: usize, rapl: bool) -> Vec<(f64, Quality)> {
    let load = |interval: usize| (interval / 60 % 2) as f64;
    let observe = |interval: usize| {
        let end = (interval + 8) / renewed * renewed;
        let busy: f64 = (end.saturating_sub(37)..end.saturating_sub(7)).map(load).sum();
        let watts = clamped((200.0 + 300.0 * busy / 30.0).round());
        estimator.observe(Observation {
            slow: Some(SlowReading { kind: Kind::Hwmon, watts, over: 30 * TEN }),
            unfit: vec![Kind::Hwmon],
            ..seen(load(interval), rapl.then(|| 50.0 + 200.0 * load(interval)), None)
        })
    };
    let draws: Vec<Draw> = (0..480).map(observe).collect();
    let job = |draws: &[Draw]| {
        let joules: f64 = draws.iter().map(|draw| draw.total.joules()).sum();
        (joules / 600.0, draws.iter().map(|draw| draw.quality).max().unwrap())
    };
    draws.chunks(60).map(job).collect()
}

#[test]
fn a_slow_mean_fixes_the_total_and_moves_no_energy_to_the_next_job() {
    for (renewed, rapl) in [(1, true), (30, true), (1, false), (30, false)] {
        let jobs = under_a_slow_mean(&mut estimator(None), renewed, rapl);
        // Charged as it came, the mean would make the jobs 275 W and 425 W, or worse.
        for (&(watts, _), drawn) in jobs[2..].iter().zip([200.0, 500.0].into_iter().cycle()) {
            assert!((watts / drawn - 1.0).abs() < 0.01, "{renewed} {rapl}: {jobs:?}");
        }
        assert_eq!((jobs[0].1, jobs[7].1), (Quality::Modelled, Quality::Calibrated));
    }
}

#[test]
fn a_slow_mean_teaches_no_fit_and_what_it_once_taught_is_forgotten() {
    let mut estimator = estimator(None);
    let lagging = Some((Kind::Hwmon, Energy::from_joules(9000)));
    for _ in 0..40 {
        estimator.observe(Observation { machine: lagging, ..seen(0.0, Some(50.0), None) });
    }
    assert!(estimator.histories().contains_key(&Kind::Hwmon));
    under_a_slow_mean(&mut estimator, 1, true);
    assert!(!estimator.histories().contains_key(&Kind::Hwmon));
    let without = estimator.observe(seen(0.0, Some(50.0), None));
    assert_eq!(figures(&without), (200.0, 200.0, Quality::Modelled));
}

/// What nodes lend whose meters read these shares of 90 W + 1.2 × RAPL.
fn lent(shares: &[f64]) -> Vec<NodeReadings> {
    let lend = |(number, share): (usize, &f64)| {
        let metered = taught(&[0.0, 0.5, 1.0], |rapl| share * (90.0 + 1.2 * rapl));
        let points = metered.histories()[&Kind::Ipmi].summary();
        NodeReadings { node: format!("n{number}").parse().unwrap(), points }
    };
    shares.iter().enumerate().map(lend).collect()
}

/// Its hardware suggests 330 W at full load, and it draws 390 W.
fn borrower(offers: &[NodeReadings]) -> Estimator {
    let typical = Typical { curve: LoadCurve::typical(110.0, 330.0), rest: 50.0, is_firm: true };
    let mut estimator = Estimator::new(typical, None, None, BTreeMap::new());
    estimator.borrow(offers);
    estimator
}

fn at_full_load(offers: &[NodeReadings]) -> (f64, f64, Quality) {
    figures(&borrower(offers).observe(seen(1.0, None, None)))
}

#[test]
fn a_lent_fit_is_calibrated_only_once_a_second_meter_bears_it_out() {
    assert_eq!(at_full_load(&[]), (330.0, 110.0, Quality::Modelled));
    assert_eq!(at_full_load(&lent(&[1.0])), (390.0, 150.0, Quality::Modelled));
    let two = lent(&[0.98, 1.02]);
    assert_eq!(at_full_load(&two), (390.0, 150.0, Quality::Calibrated));
    assert_eq!(borrower(&two).full_load().get().round(), 390.0);
    let draw = |load, rapl| figures(&borrower(&two).observe(seen(load, rapl, None)));
    assert_eq!(draw(0.25, Some(200.0)), (330.0, 150.0, Quality::Calibrated));
    assert_eq!(draw(0.25, None).2, Quality::Modelled);
}

#[test]
fn one_bad_meter_does_not_spoil_a_model() {
    for bad in [0.4, 0.6, 1.3, 4.0] {
        let three = lent(&[bad, 0.98, 1.02]);
        assert_eq!(at_full_load(&three), (390.0, 150.0, Quality::Calibrated), "{bad}");
        assert_eq!(at_full_load(&lent(&[bad, 1.0])), (390.0, 150.0, Quality::Modelled), "{bad}");
    }
    let mut stuck = lent(&[1.0]);
    stuck[0].points.iter_mut().for_each(|point| point.watts = 300.0);
    for alone in [lent(&[0.4]), lent(&[4.0]), stuck] {
        assert_eq!(at_full_load(&alone), (330.0, 110.0, Quality::Modelled));
    }
    assert_eq!(at_full_load(&lent(&[2.0, 2.0, 1.0, 1.0])), (390.0, 150.0, Quality::Modelled));
}

#[test]
fn what_is_known_of_the_node_itself_comes_before_what_is_lent() {
    let offers = lent(&[1.0, 1.0]);
    let mut declared = estimator(LoadCurve::from_percent(&[(0.0, 100.0), (100.0, 300.0)]).ok());
    let mut metered = taught(&[0.0, 0.5, 1.0], |rapl| 50.0 + rapl);
    for node in [&mut declared, &mut metered] {
        node.borrow(&offers);
        assert_eq!(figures(&node.observe(seen(1.0, None, None))).0, 300.0);
    }
    // Lenders that have only been idle say less of a busy node than its own RAPL does.
    let mut idle = offers;
    idle.iter_mut().for_each(|offer| offer.points.retain(|point| point.load == 0.0));
    let busy = borrower(&idle).observe(seen(1.0, Some(360.0), None));
    assert_eq!((figures(&busy).0, busy.quality), (450.0, Quality::Modelled));
}

#[test]
fn a_lower_clock_scales_the_draw_above_idle_and_its_readings_leave_the_fit_alone() {
    let loads: Vec<f64> = (0..60).map(|step| f64::from(step % 11) / 10.0).collect();
    let mut estimator = taught(&loads, |rapl| 50.0 + rapl);
    let clock = roost_model::power::Frequency::from_khz(2_000_000);
    let cap = Cap { clock, draw: 0.8, is_measured: false };
    let unmetered = |estimator: &mut Estimator, cap, load| {
        estimator.slowing.cap = cap;
        figures(&estimator.observe(seen(load, None, None)))
    };
    assert_eq!(unmetered(&mut estimator, Some(cap), 1.0), (240.0, 100.0, Quality::Modelled));
    let measured = Some(Cap { is_measured: true, ..cap });
    assert_eq!(unmetered(&mut estimator, measured, 0.5), (170.0, 100.0, Quality::Calibrated));

    // Its own meter shows that this clock saves more than the curve said.
    for _ in 0..360 {
        let draw = estimator.observe(seen(1.0, Some(150.0), Some(200.0)));
        assert_eq!(figures(&draw), (200.0, 100.0, Quality::Measured));
    }
    assert_eq!(unmetered(&mut estimator, Some(cap), 0.5), (150.0, 100.0, Quality::Calibrated));
    assert_eq!(unmetered(&mut estimator, None, 1.0), (300.0, 100.0, Quality::Calibrated));
}
