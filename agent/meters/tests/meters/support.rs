//! A scratch sysfs tree, and ways to read meters on it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use roost_meters::{Interval, MeterConfig, Meters};
use roost_model::{Draw, Quality};

pub const SECOND: Interval =
    Interval { awake: Duration::from_secs(1), busy: Duration::ZERO, suspended: false };
pub const RANGE: u64 = 262_143_328_850;

pub struct Tree(tempfile::TempDir);

impl Tree {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    /// A reader sees the old value or the new, as in sysfs.
    pub fn put(&self, file: &str, value: impl ToString) {
        fs::create_dir_all(self.path(file).parent().unwrap()).unwrap();
        fs::write(self.path("draft"), value.to_string() + "\n").unwrap();
        fs::rename(self.path("draft"), self.path(file)).unwrap();
    }

    pub fn zone(&self, id: &str, name: &str, microjoules: u64) {
        self.put(&format!("class/powercap/{id}/name"), name);
        self.put(&format!("class/powercap/{id}/max_energy_range_uj"), RANGE);
        self.put(&counter(id), microjoules);
    }

    pub fn advance(&self, id: &str, joules: u64) {
        let now: u64 = fs::read_to_string(self.path(&counter(id))).unwrap().trim().parse().unwrap();
        self.put(&counter(id), (now + joules * 1_000_000) % RANGE);
    }

    pub fn config(&self) -> MeterConfig {
        MeterConfig { sysfs: Some(self.path("")), ..MeterConfig::default() }
    }

    pub fn open(&self) -> Meters {
        open(&self.config())
    }

    /// Builds a shared library from a C file that lies beside the tests.
    pub fn library(&self, source: &str) -> PathBuf {
        let library = self.path(source).with_extension("so");
        let status = Command::new("cc")
            .args(["-shared", "-fPIC", "-Wall", "-Werror", "-o"])
            .args([
                &library,
                &Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/meters").join(source),
            ])
            .arg(format!("-DFOLDER={:?}", self.0.path()))
            .status();
        assert!(status.unwrap().success());
        library
    }
}

pub fn counter(id: &str) -> String {
    format!("class/powercap/{id}/energy_uj")
}

pub fn open(config: &MeterConfig) -> Meters {
    Meters::open(config, None, Duration::from_millis(1)).unwrap()
}

pub fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(90);
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(30));
    }
}

pub fn read_until(meters: &mut Meters, wanted: impl Fn(&Draw) -> bool) -> Draw {
    eventually(|| Some(meters.read(SECOND)).filter(&wanted))
}

pub fn await_measured(meters: &mut Meters, meter: &str, watts: f64) -> Draw {
    read_until(meters, |draw| {
        (draw.inputs.meter.as_str(), draw.quality, draw.total.joules())
            == (meter, Quality::Measured, watts)
    })
}

/// The draw falls back to an estimate, which is never zero.
pub fn await_no_reading(meters: &mut Meters) {
    let draw = read_until(meters, |draw| draw.inputs.machine.is_none());
    assert!(draw.quality > Quality::Measured && draw.total.joules() > 1.0, "{draw:?}");
}
