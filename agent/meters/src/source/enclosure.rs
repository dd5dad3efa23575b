//! Tells a node's own draw from that of an enclosure whose power supplies several nodes share.
//!
//! Redfish, IPMI and ACPI all report what the BMC reads, and in such an enclosure that may be
//! every node's draw. Two things give it away. A BMC's statistics may be of the node alone, and so
//! far below its reading. And where anything shows that the node has neighbours, a reading counts
//! only if the node's own processors and GPUs account for it. Without such a sign they prove
//! nothing: RAPL can be under a fifth of a lone server's draw.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use roost_model::Watts;

use crate::math::{LONG_ENOUGH, Observation};
use crate::{Kind, sysfs};

/// A reading may be AC and its statistics DC, but two nodes draw about twice what one does.
const ABOVE_STATISTICS: f64 = 1.5;
/// The most that a sled draws: this many times its RAPL and GPUs, for the losses in its supplies,
/// and so many watts for its memory, disks and share of the fans.
const MOST_OF_PARTS: (f64, f64) = (1.3, 120.0);
/// Longer than a BMC takes to follow a change of load.
const LAG: Duration = Duration::from_secs(60);
/// SMBIOS's "multi-system chassis" and "blade enclosure".
const SHARED_CHASSIS_TYPES: [&str; 2] = ["25", "29"];
/// How the names of Supermicro's Twin and FatTwin boards end, as in `X11DPT-B` and `X11DPFR-S`.
const TWIN_BOARDS: [&str; 3] = ["t", "fr", "ff"];
/// No mean that is longer says anything of the present.
pub const LONGEST_MEAN: Duration = Duration::from_secs(30 * 60);

/// What a whole-machine meter says of its reading.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Coverage {
    /// The time that the reading is a mean over, if the meter says.
    pub mean_over: Duration,
    /// The admin chose the sensor, or it is a sled's own.
    pub is_own: bool,
    /// The BMC shows that the node is in an enclosure with others.
    pub has_neighbours: bool,
    pub statistics: Option<Statistics>,
}

/// A BMC's own record of the recent draw.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Statistics {
    /// The reading is far above the most in the record.
    pub is_exceeded: bool,
    pub mean: Option<Watts>,
    pub over: Duration,
}

impl Statistics {
    pub fn new(reading: Watts, most: Watts, mean: Option<Watts>, over: Duration) -> Self {
        let is_exceeded = reading.get() > ABOVE_STATISTICS * most.get();
        Self { is_exceeded, mean: mean.filter(|_| !over.is_zero()), over }
    }
}

/// Why a reading is not taken for the node's own.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    AboveStatistics,
    Unexplained,
}

impl Doubt {
    pub fn explain(self, meter: Kind) -> String {
        let cause = match self {
            Self::AboveStatistics => "it is far above the most in the BMC's own statistics",
            Self::Unexplained => "the node shares its supplies, and RAPL does not account for it",
        };
        let meter = meter.name();
        format!("its reading may be an enclosure's: {cause}; if not, list \"{meter}\" in `trust`")
    }
}

#[derive(Debug, Default)]
struct Record {
    doubted_for: Duration,
    /// A doubt that outlasted any lag. It stands when the neighbours go quiet.
    proved: Option<Doubt>,
}

#[derive(Debug)]
pub struct Enclosure {
    has_neighbours: bool,
    is_suspected: bool,
    /// The most watts of RAPL and the GPUs, in this stretch of [`LAG`] and in the one before.
    peaks: [Option<f64>; 2],
    stretch: Duration,
    records: BTreeMap<Kind, Record>,
}

impl Enclosure {
    pub fn new(sysfs: &Path) -> Self {
        let dmi = |file| sysfs::text(&sysfs.join("class/dmi/id").join(file)).unwrap_or_default();
        let board = dmi("board_name").to_lowercase();
        let family = board.split('-').next().unwrap_or_default();
        let is_twin = dmi("board_vendor").eq_ignore_ascii_case("supermicro")
            && TWIN_BOARDS.iter().any(|end| family.ends_with(end));
        let has_neighbours =
            is_twin || SHARED_CHASSIS_TYPES.contains(&dmi("chassis_type").as_str());
        let (is_suspected, peaks, stretch, records) = Default::default();
        Self { has_neighbours, is_suspected, peaks, stretch, records }
    }

    /// Takes in an interval's signs, before any of its readings is judged.
    pub fn note(&mut self, seen: &Observation, meters: &[Coverage]) {
        self.stretch += seen.awake;
        if self.stretch >= LAG {
            (self.peaks, self.stretch) = ([None, self.peaks[0]], Duration::ZERO);
        }
        if let Some(rapl) = seen.moving_rapl().filter(|_| seen.awake >= LONG_ENOUGH) {
            let watts = seen.watts(rapl.energy + seen.gpu_energy());
            self.peaks[0] = Some(self.peaks[0].unwrap_or(0.0).max(watts));
        }
        self.has_neighbours |= meters.iter().any(|meter| meter.has_neighbours);
        self.is_suspected = self.has_neighbours
            || meters.iter().any(|meter| meter.statistics.is_some_and(|s| s.is_exceeded))
            || self.records.values().any(|record| record.proved == Some(Doubt::AboveStatistics));
    }

    pub fn doubt(
        &mut self,
        meter: Kind,
        watts: Watts,
        coverage: &Coverage,
        awake: Duration,
    ) -> Option<Doubt> {
        let explains = |parts: &f64| watts.get() <= parts * MOST_OF_PARTS.0 + MOST_OF_PARTS.1;
        let is_explained = coverage.is_own || self.peaks.iter().flatten().any(explains);
        let (doubt, over) = match coverage.statistics.filter(|s| s.is_exceeded) {
            Some(statistics) => (Some(Doubt::AboveStatistics), statistics.over),
            None if self.is_suspected && !is_explained => {
                (Some(Doubt::Unexplained), coverage.mean_over)
            }
            None => (None, Duration::ZERO),
        };
        let record = self.records.entry(meter).or_default();
        record.doubted_for = doubt.map_or(Duration::ZERO, |_| record.doubted_for + awake.min(LAG));
        // A mean that is renewed once a period can be two periods behind.
        if let Some(doubt) = doubt.filter(|_| record.doubted_for > 2 * over.min(LONGEST_MEAN) + LAG)
            && record.proved.replace(doubt).is_none()
        {
            tracing::warn!("the {} meter: {}", meter.name(), doubt.explain(meter));
        }
        self.proved(meter).or(doubt)
    }

    pub fn proved(&self, meter: Kind) -> Option<Doubt> {
        self.records.get(&meter)?.proved.filter(|_| self.is_suspected)
    }
}
