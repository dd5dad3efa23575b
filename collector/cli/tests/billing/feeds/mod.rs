//! Prices and carbon from services, each played by a stand-in on loopback.

mod answers;
mod electricity_maps;
mod energy_charts;
mod entsoe;
mod following;
mod neso;

use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use roost_core::accounts::NodePue;
use roost_model::Timestamp;
use roost_store::Ledger;
use roost_test_support::service::{Asked, StandIn, answer};

use super::{DONE, time};
use crate::{Output, Pool};

const TOKEN: &str = "3f1c9a7e-hush+hush";
const HOUR: Duration = Duration::from_secs(3600);

fn written(time: Timestamp, format: &str) -> String {
    jiff::Timestamp::from(time).strftime(format).to_string()
}

/// The times from `since` and before `until`, so many minutes apart.
fn every(minutes: u64, since: Timestamp, until: Timestamp) -> impl Iterator<Item = Timestamp> {
    let next = move |&time: &Timestamp| Some(time + Duration::from_secs(minutes * 60));
    std::iter::successors(Some(since), next).take_while(move |&time| time < until)
}

impl Pool {
    /// Runs `line` against `service`, with a token where the service takes one.
    fn ask(&self, service: &StandIn, line: &str) -> Output {
        let mut line = format!("{line} --service-url {}", service.url);
        if line.contains("entsoe") || line.contains("electricity-maps") {
            let file = self.0.path().join("token");
            std::fs::write(&file, format!("\u{feff}{TOKEN}\r\n")).unwrap();
            std::fs::set_permissions(&file, PermissionsExt::from_mode(0o600)).unwrap();
            line += &format!(" --token-file {}", file.display());
        }
        let output = self.run(&line);
        assert!(!format!("{}{}", output.out, output.said).contains("hush"), "{}", output.said);
        output
    }

    /// What it said, having succeeded.
    #[track_caller]
    fn gets(&self, service: &StandIn, line: &str) -> String {
        let output = self.ask(service, line);
        assert_eq!(output.status, 0, "{line}: {}", output.said);
        output.said
    }

    #[track_caller]
    fn fails(&self, service: &StandIn, line: &str, cause: &str) {
        let before = self.ledger().changes().unwrap();
        let output = self.ask(service, line);
        assert!(output.status == 1 && output.said.contains(cause), "{cause}: {}", output.said);
        assert_eq!(self.ledger().changes().unwrap(), before);
    }

    fn ledger(&self) -> Ledger {
        Ledger::open(self.0.path()).unwrap()
    }

    /// The price, or else the intensity, at each time, with a dash where there is none.
    fn rates_at(&self, times: impl IntoIterator<Item = Timestamp>) -> String {
        let pricing = self.ledger().pricing().unwrap();
        let rate = |time| {
            let factors = pricing.at(&NodePue::default(), time);
            let intensity = factors.intensity.map(|grams| grams.to_string());
            factors.price.map(|price| price.to_string()).or(intensity).unwrap_or("-".into())
        };
        times.into_iter().map(rate).collect::<Vec<_>>().join(" ")
    }

    /// The same for times such as `2025-10-01T00:15`, with spaces between them.
    fn rates(&self, times: &str) -> String {
        self.rates_at(times.split_whitespace().map(|text| time(&format!("{text}Z"))))
    }
}
