//! Reads a CPU's name as the kernel, a data sheet or a person writes it.

/// Words that people run into the model's number, as in `Gold6130`.
const RUN_IN: [&str; 7] = ["xeon", "epyc", "opteron", "bronze", "silver", "gold", "platinum"];
/// What a hyphen joins to a Xeon's number.
const SERIES: [&str; 10] = ["e", "e3", "e5", "e7", "d", "w", "w3", "w5", "w7", "w9"];
/// Words that follow a number and make it another model.
const VARIANTS: [&str; 8] = ["v2", "v3", "v4", "v5", "v6", "he", "ee", "se"];

/// A CPU's name, without its marks, its clock and its letter case.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CpuName {
    pub(super) words: Vec<String>,
    /// From a count in front, as in `2 x Xeon Gold 6130`.
    pub(super) sockets: Option<u32>,
}

impl CpuName {
    /// Any text is a name, though it may be of no CPU that Roost knows.
    pub fn new(text: &str) -> Self {
        let text = text.to_lowercase().replace("(r)", " ").replace("(tm)", " ").replace('×', "x ");
        let count = text.split_once(['x', '*']).and_then(|(count, rest)| {
            Some((count.trim().parse().ok().filter(|count| (1..=32).contains(count))?, rest))
        });
        let text = count.map_or(text.as_str(), |(_, rest)| rest);
        let is_clock = |word: &str| word.contains('.') || word.ends_with("hz");
        let words = (text.split(|c: char| !c.is_ascii_alphanumeric() && !"+.".contains(c)))
            .map(|word| word.trim_matches('.'))
            .filter(|word| !is_clock(word))
            .flat_map(|word| {
                let lead = RUN_IN.iter().find(|lead| word.starts_with(**lead));
                <[&str; 2]>::from(word.split_at(lead.map_or(0, |lead| lead.len())))
            });
        let words = words.filter(|word| !word.is_empty()).map(str::to_owned).collect();
        Self { words, sockets: count.map(|(count, _)| count) }
    }

    pub(super) fn has(&self, any: &[&str]) -> bool {
        self.words.iter().any(|word| any.contains(&word.as_str()))
    }

    /// The model's number with all that belongs to it, such as `e5-2660v2` or `7h12`.
    pub(super) fn model(&self) -> Option<String> {
        let is_number = |word: &String| word.bytes().filter(u8::is_ascii_digit).count() >= 3;
        let at = self.words.iter().position(is_number)?;
        let word = |at: Option<usize>| self.words.get(at?).map(String::as_str);
        let series = word(at.checked_sub(1)).filter(|word| SERIES.contains(word));
        let variant = match word(Some(at + 1)) {
            Some("b") => "-b",
            next => next.filter(|word| VARIANTS.contains(word)).unwrap_or_default(),
        };
        let series = series.map(|series| format!("{series}-")).unwrap_or_default();
        Some(format!("{series}{}{variant}", self.words[at].trim_end_matches("v1")))
    }

    /// Whether it has one thread for each core, as Arm's servers do.
    pub(super) fn is_arm(&self) -> bool {
        self.has(&["arm", "neoverse", "cortex", "ampere", "ampereone", "kunpeng", "a64fx"])
    }

    /// Hypervisors name a family or a generation, but no model.
    pub(super) fn is_a_hypervisors(&self) -> bool {
        let is_family = self.has(&["xeon", "epyc", "opteron"])
            || self.words.join(" ").starts_with("intel core processor");
        self.has(&["qemu", "kvm", "virtual"]) || is_family && self.model().is_none()
    }
}

/// The CPU's name and the number of threads in a node's hardware model, which ends with the two.
pub fn cpu_and_threads(hardware: &str) -> Option<(CpuName, u32)> {
    let mut parts = hardware.rsplit(", ");
    let threads = parts.next()?.strip_suffix(" CPUs")?.parse().ok()?;
    Some((CpuName::new(parts.next()?), threads))
}
