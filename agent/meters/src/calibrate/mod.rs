//! `roost-agent calibrate`: steps through loads, reads the wall power at each, and saves the fit.

mod burner;
pub mod clocks;

use std::fs::{self, File};
use std::io::{self, BufRead, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use roost_model::{Energy, InvalidValue, Watts};
use roost_program::table::{Cell, Format, Table};
use roost_program::{Failure, duration, files};

use crate::calibration::{self, Calibration, MOST_ERROR, Reading};
use crate::hardware::typical;
use crate::math::{Fit, LONG_ENOUGH, Observation, Point, Window};
use crate::probe::tell;
use crate::source::Sources;
use crate::stopwatch::Stopwatch;
use crate::{Kind, MeterConfig, Meters, hardware_model, reading};

/// In per cent. The curve bends most near idle.
const LOADS: [u8; 9] = [0, 10, 20, 30, 40, 50, 75, 85, 100];
/// These are kept out of the fit, to judge it.
const CHECKS: [u8; 3] = [20, 40, 85];
/// A step that is further than this from its load has been disturbed.
const LOAD_TOLERANCE: f64 = 0.1;
const FIRST_ANSWER: Duration = Duration::from_secs(30);
const TYPED: &str = "readings that you type from a wattmeter";
const POLL: Duration = Duration::from_secs(2);

/// Step through CPU loads and fit this hardware model to a meter, or to readings that you type
#[derive(Debug, Clone, clap::Args)]
#[group(id = "calibrate")]
#[command(
    after_help = "Example:\n  sudo roost-agent calibrate --typed\n  sudo roost-agent calibrate --clocks"
)]
pub struct Args {
    /// Ask for readings from a plug-in wattmeter, even where the machine has a meter
    #[arg(long)]
    typed: bool,
    /// Measure watts and work at each CPU clock, in place of each load
    #[arg(long)]
    pub clocks: bool,
    /// With --clocks, run this through `sh -c` at each clock; a number as its last line is its score
    #[arg(long, requires = "clocks")]
    command: Option<String>,
    /// How long each load or clock lasts; its first half is left for the draw to settle
    #[arg(long, default_value = "60s", value_parser = parse_step)]
    step: Duration,
    /// The file or folder to save in [default: the data directory]
    #[arg(long, value_name = "PATH")]
    output: Option<PathBuf>,
}

fn parse_step(text: &str) -> Result<Duration, InvalidValue> {
    let step = Some(duration::parse(text)?).filter(|&step| step >= Duration::from_millis(100));
    step.ok_or_else(|| InvalidValue::new("a step", text, "give at least 100ms"))
}

/// Carries out `roost-agent calibrate`.
pub fn run(
    args: Args,
    config: MeterConfig,
    data_dir: Option<&Path>,
    format: Format,
) -> Result<(), Failure> {
    let model = hardware_model(config.sysfs());
    let path = destination(args.output.clone(), data_dir, &model, (calibration::FILE, "toml"))?;
    let mut meters =
        open_meters(&args, &MeterConfig { calibration: None, ..config.clone() }, None)?;
    let mut stopwatch = Stopwatch::start()?;
    let meter = choose_meter(&mut meters, &mut stopwatch, args.step)?;
    let source = meter.map_or(TYPED, Kind::name);
    tell(&[format!("Calibrating {model} against {source}. Keep other work off the machine.")]);

    let mut calibration = Calibration { hardware_model: model, ..Calibration::default() };
    let needed = format!("{} are needed", LOADS.len());
    let typed = |percent| ask(&format!("{percent}% load"), &needed);
    for percent in LOADS {
        let load = f64::from(percent) / 100.0;
        tell(&[format!("Holding {percent}% load for {}.", duration::show(args.step))]);
        let point = burner::with_busy(load * meters.load.cpus() as f64, |_| {
            let point = measure(&mut meters, &mut stopwatch, args.step, meter)?;
            let watts = if meter.is_some() { point.watts } else { typed(percent)?.get() };
            Ok::<_, Failure>(Point { watts, ..point })
        })?;
        if (point.load - load).abs() > LOAD_TOLERANCE {
            tell(&[format!(
                "The load was {:.0}%, not {percent}%: other work or a CPU limit is in the way. \
                 The calibration holds only for the loads that it saw.",
                point.load * 100.0
            )]);
        }
        let rows =
            if CHECKS.contains(&percent) { &mut calibration.check } else { &mut calibration.fit };
        rows.push(Reading(point));
    }

    let prior = config.curve.clone().unwrap_or_else(|| typical(config.sysfs()).curve);
    let (fit, errors) = calibration.judge(&prior).expect("every step gave a reading");
    let printed = table(&calibration, &fit).print(format);
    for (error, inputs) in [(errors.curve, "load"), (errors.line, "RAPL and load")] {
        let line =
            |error| format!("Mean error on the points not fitted, from {inputs}: {error:.1}%");
        tell(error.map(|error| line(error * 100.0)).as_slice());
    }
    if !fit.is_proved() {
        return Err(Failure::failed(format!(
            "not saved: the error is over {}%. Look for a wrong reading in the table, stop other \
             work, or give a slow meter a longer --step",
            MOST_ERROR * 100.0
        )));
    }
    files::replace(&path, calibration.to_toml().as_bytes(), 0o644)
        .map_err(|e| unwritable(&path, e))?;
    tell(&[format!("Saved {}. The agent reads it when it next starts.", path.display())]);
    if config.watts.is_some() {
        tell(&["The declared `watts` overrides it until you remove that setting.".to_owned()]);
    }
    printed
}

fn open_meters(
    args: &Args,
    config: &MeterConfig,
    data_dir: Option<&Path>,
) -> Result<Meters, Failure> {
    let kinds = Kind::METERS.into_iter().filter(|kind| !(args.typed && kind.is_whole_machine()));
    let sources =
        Sources::open(config, &kinds.collect::<Vec<_>>(), false, POLL.min(args.step / 4))?;
    let mut meters = Meters::over(sources, config, data_dir)?;
    meters.never_save();
    meters.sources.await_answers(FIRST_ANSWER);
    Ok(meters)
}

/// `None` is no meter, so that the readings are typed.
fn choose_meter(
    meters: &mut Meters,
    stopwatch: &mut Stopwatch,
    step: Duration,
) -> Result<Option<Kind>, Failure> {
    let mut seen = Observation::default();
    stopwatch.run(2 * LONG_ENOUGH, meters.longest_interval(), |lap| seen = meters.observe(lap))?;
    tell(&meters.sources.findings());
    // A mean that is renewed once a period needs two, and has half of each step to settle in.
    match seen.slow.map(|slow| (slow.kind.name(), 4 * slow.over)) {
        Some((meter, least)) if step < least => Err(Failure::bad_input(format!(
            "the {meter} meter's slow mean would mix each load with the one before: give \
             --step {}, or use --typed with a wattmeter",
            duration::show(least)
        ))),
        _ => Ok(seen.whole_machine().map(|(kind, _)| kind)),
    }
}

/// Checked before the steps begin, so that nobody types nine readings in vain.
fn destination(
    output: Option<PathBuf>,
    data_dir: Option<&Path>,
    model: &str,
    (own_file, extension): (&str, &str),
) -> Result<PathBuf, Failure> {
    let path = match (output, data_dir) {
        (Some(folder), _) if folder.is_dir() => {
            let words = model.split(|c: char| !c.is_ascii_alphanumeric()).filter(|w| !w.is_empty());
            folder.join(words.collect::<Vec<_>>().join("-").to_lowercase() + "." + extension)
        }
        (Some(file), _) => file,
        (None, Some(dir)) => dir.join(own_file),
        (None, None) => return Err(Failure::bad_input("give --output or --data-dir to save in")),
    };
    let mut trial = path.clone().into_os_string();
    trial.push(".new");
    File::create(&trial).and_then(|_| fs::remove_file(&trial)).map_err(|e| unwritable(&path, e))?;
    Ok(path)
}

fn unwritable(path: &Path, error: io::Error) -> Failure {
    Failure::failed(format!("cannot write {}: {error}", path.display()))
}

/// The means over the second half of a step. With no `meter`, the watts are left at zero.
fn measure(
    meters: &mut Meters,
    stopwatch: &mut Stopwatch,
    step: Duration,
    meter: Option<Kind>,
) -> Result<Point, Failure> {
    let longest = meters.longest_interval().min(POLL);
    stopwatch.run(Duration::ZERO, longest, |lap| drop(meters.observe(lap)))?;
    stopwatch.run(step / 2, longest, |lap| drop(meters.observe(lap)))?;
    let mut window = Window::default();
    stopwatch.run(step / 2, longest, |lap| {
        let seen = meters.observe(lap);
        let machine = match seen.whole_machine() {
            _ if meter.is_none() => Energy::ZERO,
            Some((kind, energy)) if Some(kind) == meter => energy,
            _ => return,
        };
        let rapl = seen.moving_rapl().map(|rapl| rapl.energy);
        window.add(seen.awake, seen.load, machine, rapl, seen.gpu_energy());
    })?;
    window.point().ok_or_else(|| {
        tell(&meters.sources.findings());
        Failure::failed("the meter stopped answering; mend it, or use --typed with a wattmeter")
    })
}

/// A person is asked again after a slip; in piped readings it would shift all that follow.
fn ask(at: &str, needed: &str) -> Result<Watts, Failure> {
    let mut input = io::stdin().lock();
    loop {
        if input.is_terminal() {
            let _ = write!(io::stderr(), "Watts at {at}: ");
        }
        let mut line = Vec::new();
        let read = input.read_until(b'\n', &mut line);
        if read.map_err(|e| Failure::failed(format!("cannot read the input: {e}")))? == 0 {
            return Err(Failure::bad_input(format!(
                "the input ended before the reading at {at}; {needed}, one a line"
            )));
        }
        let line = files::decode(&line);
        if line.trim().is_empty() {
            continue;
        }
        match reading::parse_typed(&line) {
            Ok(watts) => return Ok(watts),
            Err(cause) if input.is_terminal() => tell(&[cause]),
            Err(cause) => return Err(Failure::bad_input(format!("at {at}: {cause}"))),
        }
    }
}

fn table(calibration: &Calibration, fit: &Fit) -> Table {
    let columns = ["role", "load_percent", "rapl_watts", "watts", "fitted_watts", "error_percent"];
    let mut table = Table::new(columns);
    for (role, rows) in [("fit", &calibration.fit), ("check", &calibration.check)] {
        for Reading(point) in rows {
            let fitted = fit.host_watts(point.load, point.rapl, point.gpus) + point.gpus;
            table.push([
                Cell::from(role),
                (point.load * 100.0).into(),
                point.rapl.into(),
                point.watts.into(),
                fitted.into(),
                ((fitted / point.watts - 1.0) * 100.0).into(),
            ]);
        }
    }
    table
}
