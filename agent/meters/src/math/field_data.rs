//! The curve and the fit on published measurements. `--nocapture` shows the errors.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::Duration;

use roost_model::Quality;
use roost_model::hardware::Description;

use super::{Estimator, Fit, LoadCurve, Observation, Point, RaplReading, Typical, clamped, mean};
use crate::Kind;

type Row = HashMap<String, String>;

fn rows(file: &str) -> Vec<Row> {
    let folder = std::env::var_os("ROOST_FIELD_DATA").expect("ROOST_FIELD_DATA is not set");
    let mut reader = csv::Reader::from_path(Path::new(&folder).join(file)).unwrap();
    reader.deserialize().map(Result::unwrap).collect()
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

fn measured(server: &Row, percent: u8) -> f64 {
    number(server, &if percent == 0 { "w_idle".to_owned() } else { format!("w_{percent}") })
}

/// In per cent, over every server and each load that is not in `known`.
fn curve_error(servers: &[Row], known: &[u8], curve: impl Fn(&Row) -> LoadCurve) -> f64 {
    let errors = servers.iter().flat_map(|server| {
        let (curve, loads) = (curve(server), (0..=100).step_by(10).filter(|p| !known.contains(p)));
        loads.map(move |p| (curve.watts(f64::from(p) / 100.0) / measured(server, p) - 1.0).abs())
    });
    100.0 * mean(errors).unwrap()
}

#[test]
#[ignore = "needs ROOST_FIELD_DATA"]
fn a_four_point_curve_is_within_3_per_cent_across_the_specpower_servers() {
    let servers = rows("specpower/specpower.csv");
    assert_eq!(servers.len(), 619);
    let through = |knots: &[u8]| {
        let error = curve_error(&servers, knots, |server| {
            let pairs: Vec<_> =
                knots.iter().map(|&p| (f64::from(p), measured(server, p))).collect();
            LoadCurve::from_percent(&pairs).unwrap()
        });
        println!("through {knots:?}: {error:.4}%");
        error
    };
    assert!((through(&[0, 10, 50, 100]) - 2.6268).abs() < 1e-4);
    assert!((through(&[0, 100]) - 8.8698).abs() < 1e-4);
}

/// The machine of `wall/`, less the eight GPUs that idled in it.
fn typical() -> Typical {
    let machine = Description { cpu: "2 x Xeon E5-2698 v4", ..Description::default() };
    Typical::new(&machine.estimate().unwrap(), true)
}

/// Each CPU sample covers the five seconds that end with its row. The phase is the last second's.
fn wall_points() -> Vec<(String, Point)> {
    let rows = rows("wall/gemini-1_2022-08-18.csv");
    let point = |five: &[Row]| {
        let over = |column| mean(five.iter().map(|row| number(row, column))).unwrap();
        let rapl = Some(over("rapl_package_w") + over("rapl_dram_w"));
        let load = number(&five[4], "cpu_util_pct") / 100.0;
        (five[4]["phase"].clone(), Point { load, watts: over("wall_w"), rapl, gpus: 0.0 })
    };
    rows.windows(5).filter(|five| !five[4]["cpu_util_pct"].is_empty()).map(point).collect()
}

#[test]
#[ignore = "needs ROOST_FIELD_DATA"]
fn a_fit_predicts_the_wall_power_of_a_benchmark_that_it_never_saw() {
    let points = wall_points();
    assert_eq!(points.len(), 113);
    for benchmark in ["EP", "LU", "MG"] {
        let part = |held_out: bool| -> Vec<Point> {
            points.iter().filter(|p| (p.0 == benchmark) == held_out).map(|p| p.1).collect()
        };
        let errors = Fit::new(&part(false), &typical().curve).unwrap().errors(&part(true));
        let (line, curve) = (100.0 * errors.line.unwrap(), 100.0 * errors.curve.unwrap());
        println!("{benchmark} held out: {line:.2}% from RAPL and load, {curve:.2}% from load");
        assert!(line < 2.0 && curve < 5.0);
    }
}

#[test]
#[ignore = "needs ROOST_FIELD_DATA"]
fn what_six_minutes_of_a_meter_teach_fills_the_gap_that_follows() {
    let awake = Duration::from_secs(5);
    let replay = |metered: usize| {
        let mut estimator = Estimator::new(typical(), None, None, BTreeMap::new());
        let (mut estimated, mut drawn, mut calibrated) = (0.0, 0.0, 0);
        for (index, (_, point)) in wall_points().into_iter().enumerate() {
            let energy = clamped(point.rapl.unwrap()) * awake;
            let draw = estimator.observe(Observation {
                awake,
                load: point.load,
                machine: (index < metered).then(|| (Kind::Command, clamped(point.watts) * awake)),
                rapl: Some(RaplReading { energy, platform: false, stuck: false }),
                ..Observation::default()
            });
            if index >= metered {
                estimated += draw.total.joules();
                drawn += point.watts * 5.0;
                calibrated += usize::from(draw.quality == Quality::Calibrated);
            }
        }
        let error = 100.0 * (estimated / drawn - 1.0);
        println!("metered for {metered} samples, then {calibrated} calibrated: {error:+.2}%");
        (error, calibrated)
    };
    let (error, calibrated) = replay(72);
    assert!(error.abs() < 1.0 && calibrated > 20);
    assert_eq!(replay(0).1, 0);
}
