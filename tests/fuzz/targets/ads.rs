//! ClassAds in long form, and the startd's history as the agent reads it.
#![no_main]

use roost_condor::pool::{Sleeper, machine_of};
use roost_condor::{Ad, GlobalJobId, quote, starter_exit};
use roost_worker::frames;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    for ad in &Ad::parse_all(&text) {
        starter_exit(ad);
        ad.nested("ToE").map(|ticket| ticket.integer("When"));
        ad.string("GlobalJobId").and_then(|id| GlobalJobId::parse(&id));
    }
    Sleeper::from_text(&text);
    machine_of(&text);

    let quoted = Ad::parse(&format!("A = {}\nB = 1", quote(&text)));
    assert_eq!(quoted.integer("B"), Some(1));
    if !text.ends_with('\\') {
        assert_eq!(quoted.string("A"), Some(text.replace(char::is_control, " ")));
    }

    let (mut at, mut banners) = (0, Vec::new());
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        if line.starts_with(frames::BANNER) {
            banners.push(frames::Banner::new(at, line));
        }
        at += line.len() as u64;
    }
    let ends = frames::genuine(&banners, 0);
    assert!(ends.is_sorted_by(|later, earlier| later > earlier));
    assert_eq!(ends.first(), banners.last().map(|banner| &banner.at));
    frames::ad(bytes, &bytes[ends.first().map_or(0, |&at| at as usize)..]);
});
