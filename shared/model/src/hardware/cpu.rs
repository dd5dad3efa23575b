//! What is known of a CPU: from the table of servers' CPUs, or from the rules of its naming.

use std::sync::LazyLock;

use super::CpuName;

/// An unknown CPU is likelier to be too new for the table than too old.
const RECENT: u16 = 2017;
/// An unknown CPU is rated as the median of so many of about its size.
const NEIGHBOURS: usize = 25;

/// The kind of machine, which decides what it draws beside its CPU.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Server,
    Desktop,
    /// Or a board that is as frugal.
    Laptop,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Cpu {
    pub family: &'static str,
    pub model: &'static str,
    pub year: u16,
    pub cores: u32,
    pub threads_per_core: u32,
    pub watts: f64,
}

pub(super) static TABLE: LazyLock<Vec<Cpu>> =
    LazyLock::new(|| read(include_str!("cpus.txt")).expect("a test reads the table"));

fn read(text: &'static str) -> Option<Vec<Cpu>> {
    let mut table = Vec::new();
    for section in text.split("\n[").skip(1) {
        let (heading, entries) = section.split_once(']')?;
        let mut heading = heading.split(' ');
        let (family, year) = (heading.next()?, heading.next()?.parse().ok()?);
        let threads_per_core = heading.next()?.parse().ok()?;
        for entry in entries.split_whitespace() {
            let mut fields = entry.split(':');
            let (model, cores) = (fields.next()?, fields.next()?.parse().ok()?);
            let watts = fields.next()?.parse().ok()?;
            table.push(Cpu { family, model, year, cores, threads_per_core, watts });
        }
    }
    Some(table)
}

impl Cpu {
    pub fn threads(&self) -> u32 {
        self.cores * self.threads_per_core
    }

    /// Two, unless the model is made for one.
    pub fn usual_sockets(&self) -> u32 {
        let starts = |leads: &[&str]| leads.iter().any(|lead| self.model.starts_with(lead));
        let is_single = match self.family {
            "epyc" => self.model.contains('p'),
            "xeon" => starts(&["e-", "e3-", "e5-1", "d-", "w"]) || self.model.ends_with('u'),
            _ => self.model == "n1",
        };
        if is_single { 1 } else { 2 }
    }
}

/// The table's entry, or failing that one with the same number, as the 8480+ is to the 8480CL.
/// `threads`, those of one socket, choose among Arm's sizes.
pub(super) fn listed(name: &CpuName, threads: Option<u32>) -> Option<Cpu> {
    let of = |family: &'static str| TABLE.iter().copied().filter(move |cpu| cpu.family == family);
    let is_core = |core| name.has(&["neoverse"]) && name.has(&[core]);
    if is_core("n1") || name.has(&["altra"]) {
        let named = [("q64", 64), ("q80", 80), ("max", 128), ("m128", 128)];
        let named = named.into_iter().find(|(word, _)| name.has(&[word])).map(|(_, cores)| cores);
        let size = named.or(threads.filter(|&threads| threads >= 64)).unwrap_or(80);
        return of("arm")
            .filter(|cpu| cpu.model == "n1")
            .min_by_key(|cpu| cpu.cores.abs_diff(size));
    }
    if is_core("v2") || name.has(&["grace"]) {
        return of("arm").find(|cpu| cpu.model == "v2");
    }
    let model = name.model().filter(|_| personal(name).is_none() && !name.has(&["phi"]))?;
    let families = ["xeon", "epyc", "opteron"];
    let is_meant = |family: &&'static str| match name.has(&families) {
        true => name.has(&[*family]),
        false => !name.has(&[if *family == "xeon" { "amd" } else { "intel" }]),
    };
    let candidates = families.into_iter().filter(is_meant).flat_map(of);
    let number = model.trim_end_matches(|c: char| !c.is_ascii_digit());
    let is_alike = |cpu: &Cpu| {
        cpu.model.strip_prefix(number).is_some_and(|end| !end.contains(char::is_numeric))
    };
    candidates.filter(is_alike).min_by_key(|cpu| (cpu.model != model, cpu.model.len()))
}

/// A desktop's or laptop's CPU and its rated watts. The letters after its number tell both.
pub(super) fn personal(name: &CpuName) -> Option<(Form, f64)> {
    use Form::{Desktop, Laptop};
    if name.has(&["xeon", "epyc", "opteron"]) {
        return None;
    }
    if name.has(&["threadripper"]) {
        return Some((Desktop, 280.0));
    }
    if name.has(&["cortex"]) {
        return Some(if name.model().is_some() { (Desktop, 65.0) } else { (Laptop, 4.0) });
    }
    let model = name.model().unwrap_or_default();
    if name.has(&["atom"]) || model.starts_with(['n', 'j']) && name.has(&["intel", "celeron"]) {
        return Some((Laptop, 8.0));
    }
    let lines = ["i3", "i5", "i7", "i9", "ultra", "core2", "pentium", "celeron"];
    let is_core = name.has(&["core"]) && name.has(&["3", "5", "7", "9"]) && !name.has(&["amd"]);
    if !(name.has(&lines) || is_core || name.has(&["ryzen", "athlon", "phenom", "fx"])) {
        return None;
    }
    let letters =
        model.trim_start_matches(char::is_alphabetic).trim_start_matches(char::is_numeric);
    Some(match letters {
        "u" | "y" | "v" | "ue" | "g1" | "g4" | "g7" => (Laptop, 15.0),
        "p" => (Laptop, 28.0),
        "m" | "h" | "hs" | "hq" | "hk" | "mq" | "qm" => (Laptop, 45.0),
        "hx" | "hx3d" => (Laptop, 55.0),
        // Ryzen AI, and the first Core for laptops, have their letters before the number.
        _ if name.has(&["ai", "m", "q", "u"]) => (Laptop, 35.0),
        "t" | "te" | "ge" => (Desktop, 35.0),
        "k" | "kf" | "ks" | "x" | "xt" | "xe" | "x3d" => (Desktop, 110.0),
        _ => (Desktop, 65.0),
    })
}

/// The rated watts of recent server CPUs with about so many cores.
pub(super) fn usual_watts(cores: f64) -> f64 {
    let mut recent: Vec<&Cpu> = TABLE.iter().filter(|cpu| cpu.year >= RECENT).collect();
    let distance = |cpu: &Cpu| (f64::from(cpu.cores) / cores).ln().abs();
    recent.sort_by(|a, b| distance(a).total_cmp(&distance(b)));
    let farthest = distance(recent[NEIGHBOURS - 1]);
    recent.retain(|cpu| distance(cpu) <= farthest);
    recent.sort_by(|a, b| a.watts.total_cmp(&b.watts));
    recent[recent.len() / 2].watts
}

impl CpuName {
    /// The same for every way of writing one model, such as `xeon e5-2660v2`.
    pub fn key(&self) -> String {
        match (listed(self, None), self.model()) {
            (Some(cpu), Some(model)) if cpu.family != "arm" => format!("{} {model}", cpu.family),
            (Some(cpu), _) => format!("{} {}", cpu.family, cpu.model),
            (None, _) => self.words.join(" "),
        }
    }
}
