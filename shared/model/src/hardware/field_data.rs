//! Fits the estimate to metered servers, and judges it on CPU models that the fit did not see.
//! `--nocapture` shows the coefficients and the errors.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use super::estimate::{FULL, IDLE, IN_SERVICE, Terms, sum, terms};
use super::{CpuName, Description, Estimate, cpu};

type Row = HashMap<String, String>;

fn rows(file: &str) -> Vec<Row> {
    let folder = std::env::var_os("ROOST_FIELD_DATA").expect("ROOST_FIELD_DATA is not set");
    let mut reader = csv::Reader::from_path(Path::new(&folder).join(file)).unwrap();
    reader.deserialize().map(Result::unwrap).collect()
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

#[derive(Clone)]
struct Server {
    /// The table's entry, so that a model is left out under all of its names and suffixes.
    model: (&'static str, &'static str),
    is_in_service: bool,
    terms: Terms,
    watts: f64,
}

impl Server {
    fn new(cpu: cpu::Cpu, sockets: u32, gib: f64, watts: f64, is_in_service: bool) -> Self {
        let model = (cpu.family, cpu.model.trim_end_matches(|c: char| !c.is_ascii_digit()));
        Self { model, is_in_service, terms: terms(sockets, cpu.watts, gib, Some(cpu.year)), watts }
    }

    /// The sockets add nothing at full load, so the term for service has their place.
    fn full_terms(&self, is_in_service: bool) -> Terms {
        let [_, rated, gib, years] = self.terms;
        [if is_in_service { rated } else { 0.0 }, rated, gib, years]
    }
}

/// The file has no memory. These servers have about 1 GiB for each thread.
fn specpower(column: &str) -> Vec<Server> {
    let server = |row: &Row| {
        let (cpu, cores) = (cpu::listed(&CpuName::new(&row["cpu"]), None)?, number(row, "cores"));
        let sockets = Some(cores / f64::from(cpu.cores)).filter(|count| count.fract() == 0.0)?;
        let gib = cores * f64::from(cpu.threads_per_core);
        Some(Server::new(cpu, sockets as u32, gib, number(row, column), false))
    };
    rows("specpower/specpower.csv").iter().filter_map(server).collect()
}

fn described(row: &Row) -> Description<'_> {
    let count = |column: &str| row.get(column).map(|count| count.parse().unwrap());
    let memory_gib = row.get("ram_gib").map(|gib| gib.parse().unwrap());
    let (sockets, threads) = (count("sockets"), count("threads"));
    Description { cpu: &row["cpu"], sockets, threads, memory_gib, ..Description::default() }
}

fn in_service(row: &Row) -> Option<Server> {
    let Description { cpu, sockets, threads, memory_gib, .. } = described(row);
    let cpu = cpu::listed(&CpuName::new(cpu), Some(threads? / sockets?))?;
    Some(Server::new(cpu, sockets?, memory_gib?, number(row, "watts"), true))
}

/// The least absolute relative error, by reweighted least squares. Each of the two sources counts
/// the same, and so does each CPU model within its source.
fn fit(servers: &[&Server], terms: impl Fn(&Server) -> Terms) -> Terms {
    let mut counts = HashMap::<_, f64>::new();
    servers
        .iter()
        .for_each(|one| *counts.entry((one.is_in_service, one.model)).or_default() += 1.0);
    let models = [false, true].map(|of| counts.keys().filter(|key| key.0 == of).count() as f64);
    let row = |one: &&Server| {
        let among =
            counts[&(one.is_in_service, one.model)] * models[usize::from(one.is_in_service)];
        (terms(one).map(|term| term / one.watts), 1.0 / among)
    };
    let (rows, mut watts): (Vec<_>, Terms) = (servers.iter().map(row).collect(), [0.0; 4]);
    for _ in 0..30 {
        let (mut matrix, mut targets) = ([[0.0; 4]; 4], [0.0; 4]);
        for &(x, weight) in &rows {
            let weight = weight / (sum(watts, x) - 1.0).abs().max(0.05);
            for ((line, target), term) in matrix.iter_mut().zip(&mut targets).zip(x) {
                *target += weight * term;
                line.iter_mut().zip(x).for_each(|(cell, other)| *cell += weight * term * other);
            }
        }
        // Gauss-Seidel, which converges on any normal equations.
        for at in (0..4).cycle().take(1000) {
            watts[at] += (targets[at] - sum(matrix[at], watts)) / matrix[at][at];
        }
    }
    watts
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
}

/// Prints the errors, and gives their median size in per cent.
fn judge(what: &str, errors: &[f64]) -> f64 {
    let size = median(errors.iter().map(|error| 100.0 * error.abs()));
    let near = errors.iter().filter(|error| error.abs() <= 0.25).count();
    let (count, bias) = (errors.len(), 100.0 * median(errors.iter().copied()));
    println!("{what}: {size:.1}% at the median, bias {bias:+.1}%, {near} of {count} within 25%");
    size
}

fn all_servers() -> Vec<Server> {
    let metered = rows("hepscore/metered.csv");
    specpower("w_100").into_iter().chain(metered.iter().filter_map(in_service)).collect()
}

fn fit_full(servers: &[&Server]) -> Terms {
    fit(servers, |one| one.full_terms(one.is_in_service))
}

#[test]
#[ignore = "needs ROOST_FIELD_DATA"]
fn the_shipped_coefficients_are_those_of_the_fit() {
    let full = fit_full(&Vec::from_iter(&all_servers()));
    let idle = fit(&Vec::from_iter(&specpower("w_idle")), |one| one.terms);
    let servers = rows("specpower/specpower.csv");
    let rise = |row: &Row, column| number(row, column) - number(row, "w_idle");
    let shape = ["w_10", "w_50"]
        .map(|column| median(servers.iter().map(|row| rise(row, column) / rise(row, "w_100"))));
    println!("IN_SERVICE and FULL: {full:.3?}\nIDLE: {idle:.3?}\nSHAPE: {shape:.3?}");
    let shipped = [IN_SERVICE].into_iter().chain(FULL[1..].iter().copied()).chain(IDLE);
    let shipped = shipped.chain([Estimate::SHAPE[1].1, Estimate::SHAPE[2].1]);
    for (fitted, shipped) in full.into_iter().chain(idle).chain(shape).zip(shipped) {
        assert!(
            (fitted - shipped).abs() < 0.001 * shipped.max(1.0),
            "{fitted} is shipped as {shipped}"
        );
    }
}

#[test]
#[ignore = "needs ROOST_FIELD_DATA"]
fn full_load_is_within_15_per_cent_on_cpu_models_left_out_of_the_fit() {
    let servers = all_servers();
    let (mut spec, mut metered, mut by_model) = (Vec::new(), Vec::new(), Vec::new());
    for model in servers.iter().map(|one| one.model).collect::<BTreeSet<_>>() {
        let (own, others): (Vec<_>, Vec<_>) = servers.iter().partition(|one| one.model == model);
        let (watts, before) = (fit_full(&others), metered.len());
        for one in own {
            // As the product does, it takes every server to be in service.
            let error = sum(watts, one.full_terms(true)) / one.watts - 1.0;
            if one.is_in_service { &mut metered } else { &mut spec }.push(error);
        }
        by_model.extend((metered.len() > before).then(|| median(metered[before..].to_vec())));
    }
    // Those whose CPU is not in the table were never in the fit.
    for row in rows("hepscore/metered.csv").iter().filter(|row| in_service(row).is_none()) {
        metered.push(described(row).estimate().unwrap().full.get() / number(row, "watts") - 1.0);
    }
    assert_eq!(metered.len(), 46);
    assert!(judge("in service", &metered) < 15.0);
    assert!(judge("in service, each CPU model once", &by_model) < 15.0);
    judge("SPECpower", &spec);
    assert!(judge("both", &[spec, metered].concat()) < 15.0);
}

#[test]
#[ignore = "needs ROOST_FIELD_DATA"]
fn ten_servers_of_two_other_sites_are_within_15_per_cent() {
    let mut machines = rows("clocks/curves.csv");
    // Each machine's first row is its highest clock.
    machines.dedup_by_key(|row| row["machine"].clone());
    assert_eq!(machines.len(), 10);
    let (mut full, mut idle) = (Vec::new(), Vec::new());
    for row in &machines {
        let estimate = described(row).estimate().unwrap();
        println!("{}: {} W idle, {} W full", row["machine"], estimate.idle, estimate.full);
        full.push(estimate.full.get() / number(row, "watts") - 1.0);
        idle.push(estimate.idle.get() / number(row, "idle_watts") - 1.0);
    }
    assert!(judge("full load", &full) < 15.0);
    assert!(judge("idle", &idle) < 30.0);
}

#[test]
#[ignore = "needs ROOST_FIELD_DATA"]
fn an_unknown_cpu_is_within_25_per_cent_by_its_size_alone() {
    let error = |row: &Row| {
        let cpu = if CpuName::new(&row["cpu"]).is_arm() { "Arm" } else { "" };
        Description { cpu, ..described(row) }.estimate().unwrap().full.get() / number(row, "watts")
    };
    let errors: Vec<f64> =
        rows("hepscore/metered.csv").iter().map(|row| error(row) - 1.0).collect();
    assert!(judge("in service, with no name", &errors) < 25.0);
}
