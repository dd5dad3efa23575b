//! Tells the startd's own lines in its history from those that a job wrote.
//!
//! HTCondor prints a line break in a string as it is, and a job can put one in its own ad
//! (`condor_chirp set_job_attr_delayed`). So it can write lines that look like attributes, or like
//! the banner that ends an ad. But the startd's banner comes last, and gives the place of the
//! startd's banner before it (`AppendHistory` in HTCondor's source).

use std::collections::BTreeMap;

use roost_condor::Ad;

/// The line that ends each ad, with its offset, job and time.
pub const BANNER: &[u8] = b"*** ";
/// Of a job that gives these a second value, the larger counts: it never pays less for trying.
const CHARGED_BY: [&str; 2] = ["remotewallclocktime", "cpusprovisioned"];

/// A line that looks like a banner.
#[derive(Debug, Clone, Copy)]
pub struct Banner {
    pub at: u64,
    /// Where it says that the banner before it starts: 0 if there is none.
    previous: Option<u64>,
}

impl Banner {
    pub fn new(at: u64, line: &[u8]) -> Self {
        let fields = fields(line);
        Self { at, previous: fields.integer("Offset").and_then(|at| at.try_into().ok()) }
    }
}

/// The places of the real ones among `banners`, the last first. `before` is the place of the banner
/// before them all, or 0.
pub fn genuine(mut banners: &[Banner], before: u64) -> Vec<u64> {
    let mut places = Vec::new();
    while let Some((last, earlier)) = banners.split_last() {
        places.push(last.at);
        let pointed_at = last.previous.map(|at| earlier.binary_search_by_key(&at, |one| one.at));
        banners = match pointed_at {
            _ if last.previous == Some(before) => &[],
            Some(Ok(index)) => &earlier[..=index],
            // The file was edited, or a write was cut short.
            _ => earlier,
        };
    }
    places
}

fn fields(banner: &[u8]) -> Ad {
    let text = String::from_utf8_lossy(banner).replace(" = ", "=");
    Ad::parse(&text.replace(' ', "\n"))
}

/// The ad with these lines, less each attribute that has two values. The startd never repeats one.
pub fn ad(lines: &[u8], banner: &[u8]) -> Ad {
    let text = String::from_utf8_lossy(lines);
    let mut values = BTreeMap::<String, Vec<&str>>::new();
    for (name, value) in text.lines().filter_map(|line| line.split_once('=')) {
        values.entry(name.trim().to_ascii_lowercase()).or_default().push(value.trim());
    }
    if values.values().any(|values| values.len() > 1) {
        // It would stand in for a `User` that is in doubt.
        values.remove("remoteuser");
    }
    let (mut ad, banner) = (Ad::default(), fields(banner));
    if let Some((users, owner)) = values.get_mut("user").zip(banner.string("Owner"))
        && users.len() > 1
    {
        users.retain(|user| user.starts_with(&format!("\"{owner}@")));
    }
    for (name, values) in values {
        let largest = || values.iter().filter_map(|value| value.parse::<u32>().ok()).max();
        let value = match values[..] {
            [only] => Some(only.to_owned()),
            _ if CHARGED_BY.contains(&name.as_str()) => largest().map(|value| value.to_string()),
            _ => None,
        };
        ad = value.into_iter().fold(ad, |ad, value| ad.with(&name, value));
    }
    for name in ["ClusterId", "ProcId", "Owner", "CompletionDate"] {
        if let (None, Some(value)) = (ad.expression(name), banner.expression(name)) {
            ad = ad.with(name, value.to_owned());
        }
    }
    ad
}
