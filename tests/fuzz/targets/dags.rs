//! What a user hands the broker: DAG files, requests on its socket, and the text of queued jobs.
#![no_main]

use std::path::Path;

use roost_broker::client::dag::Dag;
use roost_broker::{Request, Sighting};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // The file called `b` is the part after a form feed. Any other is the part before it.
    let (first, second) = text.split_once('\u{c}').unwrap_or((text, ""));
    let mut read = |path: &Path| Ok(if path.ends_with("b") { second } else { first }.to_owned());
    let _ = Dag::parse(Path::new("a"), &mut read);
    let _ = serde_json::from_str::<Request>(text);
    Sighting::parse(text);
});
