//! `roost-agent probe`: prints what the meters read, and which were found and passed over.

use std::io::Write;
use std::path::Path;
use std::time::Duration;

use roost_bmc::redfish::Origin;
use roost_model::{Draw, Energy, Quality};
use roost_program::table::{Cell, Format, Table};
use roost_program::{Failure, duration};

use crate::source::Sources;
use crate::stopwatch::Stopwatch;
use crate::{Kind, MeterConfig, Meters, RedfishConfig, hardware_model};

/// How long the first row waits for slow meters.
pub(crate) const FIRST_ANSWER: Duration = Duration::from_secs(3);
/// The meters that `--meter hwmon` stands for.
const HWMON: [Kind; 3] = [Kind::Hwmon, Kind::Amdgpu, Kind::Intelgpu];

/// Print what the meters read, and explain which were found and which passed over
#[derive(Debug, Clone, clap::Args)]
#[group(id = "probe")]
#[command(after_help = "Example:\n  roost-agent probe --meter rapl --interval 1s --count 5")]
pub struct Args {
    /// Read only this meter
    #[arg(long)]
    meter: Option<Kind>,
    /// A BMC's base URL, such as https://bmc.example.org
    #[arg(long, value_name = "URL")]
    redfish: Option<String>,
    /// The length of each row
    #[arg(long, default_value = "1s", value_parser = duration::parse)]
    interval: Duration,
    /// The number of rows
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
}

/// Reads the meters, and prints what each gives.
pub fn run(
    args: Args,
    mut config: MeterConfig,
    data_dir: Option<&Path>,
    format: Format,
) -> Result<(), Failure> {
    if args.interval < Duration::from_millis(1) {
        return Err(Failure::bad_input("--interval must be at least 1ms"));
    }
    // Parsed here, because clap would echo a URL that holds a password.
    if let Some(url) = args.redfish.map(Origin::try_from) {
        let url = url.map_err(|cause| Failure::bad_input(format!("--redfish: {cause}")))?;
        // The configured credentials are for the configured BMC alone.
        if config.redfish.as_ref().is_none_or(|configured| configured.url != url) {
            let (credentials, certificate, fingerprint, chassis) = Default::default();
            config.redfish =
                Some(RedfishConfig { url, credentials, certificate, fingerprint, chassis });
        }
    }
    if args.meter == Some(Kind::Redfish) && config.redfish.is_none() {
        return Err(Failure::bad_input("--meter redfish needs --redfish URL, or [meters.redfish]"));
    }
    let kinds = match args.meter {
        None => Kind::METERS.to_vec(),
        Some(Kind::Model) => Vec::new(),
        Some(Kind::Hwmon) => HWMON.to_vec(),
        Some(kind) => vec![kind],
    };
    let sources = Sources::open(&config, &kinds, args.meter.is_some(), args.interval)?;
    let mut stopwatch = Stopwatch::start()?;
    let mut meters = Meters::over(sources, &config, data_dir)?;
    meters.never_save();
    if meters.sources.await_answers(FIRST_ANSWER) {
        stopwatch
            .run(Duration::ZERO, meters.longest_interval(), |lap| drop(meters.observe(lap)))?;
    }
    let asked = args.meter.map(|kind| match kind {
        Kind::Hwmon => HWMON.into_iter().find(|&kind| meters.sources.has(kind)).unwrap_or(kind),
        kind => kind,
    });

    let first_findings = findings(&meters, &config);
    tell(&first_findings);
    let mut table =
        Table::new(["meter", "seconds", "meter_joules", "meter_watts", "watts", "quality"]);
    for _ in 0..args.count {
        let mut draws = Vec::new();
        stopwatch
            .run(args.interval, meters.longest_interval(), |lap| draws.push(meters.read(lap)))?;
        table.push(row(asked, &draws));
    }
    let mut news = findings(&meters, &config);
    news.retain(|line| !first_findings.contains(line));
    tell(&news);
    table.print(format)
}

fn findings(meters: &Meters, config: &MeterConfig) -> Vec<String> {
    let mut lines = vec![format!("hardware model: {}", hardware_model(config.sysfs()))];
    lines.extend(meters.borrowed.clone());
    lines.extend(config.watts.map(|watts| format!("declared: {watts} W overrides every meter")));
    lines.extend(meters.sources.findings());
    lines.push(match (&meters.calibration, &config.curve) {
        (Some(file), _) => format!("model: the calibration in {}", file.display()),
        (None, Some(_)) => "model: the configured load curve".to_owned(),
        (None, None) => "model: no calibration; `roost-agent calibrate` makes one".to_owned(),
    });
    lines
}

/// Writes to standard error, with nothing in a meter's words that would drive a terminal.
pub(crate) fn tell(lines: &[String]) {
    for line in lines {
        let _ = writeln!(std::io::stderr(), "{}", Cell::text(line).for_people());
    }
}

/// One row from the draws that make up its interval.
fn row(asked: Option<Kind>, draws: &[Draw]) -> [Cell; 6] {
    let weakest = draws.iter().max_by_key(|draw| draw.quality).expect("an interval has a draw");
    let meter = asked.map_or(weakest.inputs.meter.as_str(), |kind| kind.name());
    let own = |draw: &Draw| match Kind::METERS.into_iter().find(|kind| kind.name() == meter)? {
        Kind::Rapl => draw.inputs.rapl,
        Kind::Nvml | Kind::Amdgpu | Kind::Intelgpu => draw.inputs.gpus,
        _ => draw.inputs.machine,
    };
    let seconds: Duration = draws.iter().map(|draw| draw.inputs.interval).sum();
    let watts = |energy: Energy| energy.mean_watts(seconds).map(f64::from);
    let own: Option<Energy> = draws.iter().map(own).sum();
    [
        meter.into(),
        seconds.into(),
        own.map(Energy::joules).into(),
        own.and_then(watts).into(),
        watts(draws.iter().map(|draw| draw.total).sum()).into(),
        Quality::name(weakest.quality).into(),
    ]
}
