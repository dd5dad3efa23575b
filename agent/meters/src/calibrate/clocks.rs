//! `roost-agent calibrate --clocks`: measures watts and work at each setting of the CPUs' clock.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use roost_model::Watts;
use roost_model::power::{ClockCurve, ClockPoint, Frequency};
use roost_program::table::{Cell, Format, Table};
use roost_program::{Failure, duration, files};

use super::{Args, POLL, TYPED, ask, burner, choose_meter, destination, open_meters, unwritable};
use crate::probe::tell;
use crate::stopwatch::Stopwatch;
use crate::{Kind, MeterConfig, Meters, clocks, hardware_model};

/// More load than this at rest is other work, which would spoil every step.
const QUIET_LOAD: f64 = 0.1;

/// Holds the machine to a clock, or lets it go. It is called again every few seconds.
pub type SetClock<'a> = dyn FnMut(Option<Frequency>) -> Result<(), String> + 'a;

struct Bench<'a, 'b> {
    meters: Meters,
    stopwatch: Stopwatch,
    /// `None` is readings that are typed.
    meter: Option<Kind>,
    step: Duration,
    set_clock: &'a mut SetClock<'b>,
    cap: Option<Frequency>,
}

/// A run of the site's command.
enum Work {
    Score(f64),
    Took(Duration),
}

/// Carries out `roost-agent calibrate --clocks`. The caller puts the clock back.
pub fn run(
    args: Args,
    config: MeterConfig,
    data_dir: Option<&Path>,
    format: Format,
    set_clock: &mut SetClock<'_>,
) -> Result<(), Failure> {
    let settings = clocks::settings(config.sysfs()).map_err(cannot_slow)?;
    let model = hardware_model(config.sysfs());
    let path = destination(args.output.clone(), data_dir, &model, (clocks::CURVE_FILE, "csv"))?;
    set_clock(None).map_err(cannot_slow)?;
    let mut meters = open_meters(&args, &MeterConfig { watts: None, ..config }, data_dir)?;
    let mut stopwatch = Stopwatch::start()?;
    let mut meter = choose_meter(&mut meters, &mut stopwatch, args.step)?;
    if meter.is_none() && !args.typed {
        stopwatch.run(args.step.min(POLL), POLL, |lap| {
            meter = Some(Kind::Rapl).filter(|rapl| meters.read(lap).inputs.meter == rapl.name());
        })?;
    }
    let source = meter.map_or(TYPED, Kind::name);
    tell(&[format!(
        "Measuring {model} at {} clocks against {source}. Keep other work off the machine.",
        settings.len()
    )]);

    let mut bench = Bench { meters, stopwatch, meter, step: args.step, set_clock, cap: None };
    let idle = bench.at_rest()?;
    let (mut points, mut has_scores) = (Vec::new(), None);
    for &clock in &settings {
        bench.cap = Some(clock).filter(|&clock| clock != settings[0]);
        (bench.set_clock)(bench.cap).map_err(cannot_slow)?;
        let (watts, work) = match &args.command {
            None => bench.under_burner(clock)?,
            Some(command) => {
                let (watts, work) = bench.under_command(clock, command)?;
                (watts, work.figure(&mut has_scores)?)
            }
        };
        points.push(ClockPoint { clock, watts, work });
    }
    set_clock(None).map_err(Failure::failed)?;

    let curve = ClockCurve::new(points)
        .map_err(|error| Failure::failed(format!("the curve is not saved: {error}")))?;
    let table = table(&model, idle, &curve);
    let printed = table.print(format);
    match args.output {
        Some(_) => save_table(path, &table)?,
        None => {
            let json = clocks::to_json(model, curve).map_err(Failure::failed)?;
            files::replace(&path, &json, 0o644).map_err(|error| unwritable(&path, error))?;
            tell(&[format!("Saved {}. The agent gives it to the collector.", path.display())]);
        }
    }
    printed
}

fn cannot_slow(why: String) -> Failure {
    Failure::failed(format!("cannot set this machine's clock: {why}"))
}

fn save_table(path: PathBuf, table: &Table) -> Result<(), Failure> {
    let mut csv = Vec::new();
    (table.write(Format::Csv, &mut csv).and_then(|()| files::replace(&path, &csv, 0o644)))
        .map_err(|error| unwritable(&path, error))?;
    tell(&[format!("Saved {}, a table for the collector to load.", path.display())]);
    Ok(())
}

impl Bench<'_, '_> {
    /// Lets `time` pass, and gives the meter's readings over it and the mean load.
    fn watch(&mut self, time: Duration) -> Result<(Vec<f64>, f64), Failure> {
        let (mut readings, mut busy, mut held) = (Vec::new(), Duration::ZERO, Ok(()));
        let Self { meters, meter, set_clock, cap, .. } = self;
        let longest = meters.longest_interval().min(POLL);
        self.stopwatch.run(time, longest, |lap| {
            busy += lap.busy;
            held = std::mem::replace(&mut held, Ok(())).and_then(|()| set_clock(*cap));
            let draw = meters.read(lap);
            // A slow meter's own mean is wanted, and not an estimate that it has corrected.
            let energy =
                if *meter == Some(Kind::Rapl) { Some(draw.total) } else { draw.inputs.machine };
            let is_chosen = meter.is_some_and(|meter| meter.name() == draw.inputs.meter);
            let watts = energy.filter(|_| is_chosen).and_then(|it| it.mean_watts(lap.awake));
            readings.extend(watts.map(Watts::get));
        })?;
        held.map_err(cannot_slow)?;
        Ok((readings, self.meters.load.by_cpu_time(time, busy)))
    }

    /// The mean of `readings`, or what is typed.
    fn watts(&mut self, readings: &[f64], at: &str) -> Result<Watts, Failure> {
        if self.meter.is_none() {
            return ask(at, "one is needed at rest and one for each clock");
        }
        Watts::new(readings.iter().sum::<f64>() / readings.len() as f64).map_err(|_| {
            tell(&self.meters.sources.findings());
            Failure::failed("the meter stopped answering; mend it, or use --typed with a wattmeter")
        })
    }

    /// Leaves the first half of a step for the draw to settle.
    fn settle(&mut self) -> Result<(), Failure> {
        self.watch(Duration::ZERO)?;
        self.watch(self.step / 2).map(drop)
    }

    fn at_rest(&mut self) -> Result<Watts, Failure> {
        tell(&[format!("Resting for {}.", duration::show(self.step))]);
        self.settle()?;
        let (readings, load) = self.watch(self.step / 2)?;
        if load > QUIET_LOAD {
            tell(&[format!(
                "The load at rest is {:.0}%: other work will be slowed, and will blur the curve.",
                load * 100.0
            )]);
        }
        self.watts(&readings, "rest")
    }

    /// The watts, and the built-in benchmark's passes in a second.
    fn under_burner(&mut self, clock: Frequency) -> Result<(Watts, f64), Failure> {
        tell(&[format!("Holding {clock} for {}.", duration::show(self.step))]);
        burner::with_busy(self.meters.load.cpus() as f64, |passes| {
            self.settle()?;
            let (began, before) = (Instant::now(), passes.load(Ordering::Relaxed));
            let readings = self.watch(self.step / 2)?.0;
            // A short step on a busy machine can end before a single cycle does.
            while passes.load(Ordering::Relaxed) == before {
                thread::sleep(Duration::from_millis(10));
            }
            let done = (passes.load(Ordering::Relaxed) - before) as f64;
            let work = done / began.elapsed().as_secs_f64();
            Ok((self.watts(&readings, &clock.to_string())?, work))
        })
    }

    fn under_command(&mut self, clock: Frequency, line: &str) -> Result<(Watts, Work), Failure> {
        tell(&[format!("Running the command at {clock}.")]);
        // Or a meter that lags would give the run before as this one's highest readings.
        self.settle()?;
        let line = line.to_owned();
        let running = thread::spawn(move || work_of(&line));
        let mut readings = Vec::new();
        loop {
            readings.extend(self.watch(POLL.min(self.step / 4))?.0);
            if running.is_finished() {
                break;
            }
        }
        let work = running.join().expect("running a command does not panic")?;
        Ok((self.watts(at_full_load(&mut readings), &clock.to_string())?, work))
    }
}

/// A benchmark also spends time fetching and starting, so its draw is taken from the readings
/// between the 75th and the 95th percentile, as Glasgow and DESY take HEPScore's.
fn at_full_load(readings: &mut [f64]) -> &[f64] {
    readings.sort_by(f64::total_cmp);
    &readings[readings.len() * 75 / 100..(readings.len() * 95).div_ceil(100)]
}

/// It stays in this process group, so that Ctrl-C stops it too.
fn work_of(line: &str) -> Result<Work, Failure> {
    let cannot = |error| Failure::failed(format!("cannot run the command: {error}"));
    let (mut shell, began) = (Command::new("/bin/sh"), Instant::now());
    let shell = shell.args(["-c", line]).stdin(Stdio::null()).stdout(Stdio::piped());
    let mut child = shell.spawn().map_err(cannot)?;
    let output = BufReader::new(child.stdout.take().expect("it is piped"));
    let lines = output.split(b'\n').map_while(Result::ok);
    let last = lines.filter(|line| !line.trim_ascii().is_empty()).last().unwrap_or_default();
    let status = child.wait().map_err(cannot)?;
    if !status.success() {
        return Err(Failure::failed(format!(
            "nothing is saved, since the command failed: {status}"
        )));
    }
    let score = String::from_utf8_lossy(&last).trim().parse().ok();
    Ok(score.map_or(Work::Took(began.elapsed()), Work::Score))
}

impl Work {
    /// The score, or the runs in an hour. One curve cannot hold both.
    fn figure(self, has_scores: &mut Option<bool>) -> Result<f64, Failure> {
        let (is_score, figure) = match self {
            Self::Score(score) => (true, score),
            Self::Took(time) => (false, 3600.0 / time.as_secs_f64()),
        };
        match *has_scores.get_or_insert(is_score) == is_score {
            true => Ok(figure),
            false => Err(Failure::failed(
                "nothing is saved, since the command's last line was a score in only some runs",
            )),
        }
    }
}

fn table(model: &str, idle: Watts, curve: &ClockCurve) -> Table {
    let mut table = Table::new([
        "machine",
        "idle_watts",
        "ghz",
        "watts",
        "work",
        "energy_change_percent",
        "speed_change_percent",
    ]);
    for point in curve.points() {
        let speed = curve.speed(Some(point.clock));
        let energy = point.watts.get() / curve.highest().watts.get() / speed;
        table.push([
            Cell::text(model),
            idle.get().into(),
            point.clock.ghz().into(),
            point.watts.get().into(),
            point.work.into(),
            ((energy - 1.0) * 100.0).into(),
            ((speed - 1.0) * 100.0).into(),
        ]);
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_benchmarks_quiet_phases_and_its_spikes_are_left_out() {
        let mut readings = [[100.0; 10].as_slice(), &[900.0], &[400.0; 9]].concat();
        assert_eq!(at_full_load(&mut readings), [400.0; 4]);
        assert_eq!(at_full_load(&mut [7.0]), [7.0]);
    }
}
