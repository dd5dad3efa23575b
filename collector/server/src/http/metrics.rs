//! `/metrics`: each node's power and state, and the collector's health, for Prometheus.

use axum::Router;
use axum::extract::State as Extract;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use prometheus::{Counter, GaugeVec, Opts, Registry, TEXT_FORMAT, TextEncoder};
use roost_commands::power::{LimitState, Standing};
use roost_core::power::State;
use roost_model::{Period, Timestamp, Watts};
use roost_program::{Failure, clock};
use roost_store::{Ledger, LedgerError};

use super::{Problem, Site};

const STATES: [State; 6] = [
    State::Awake,
    State::Draining,
    State::Asleep,
    State::Waking,
    State::Unreachable,
    State::WakeFailed,
];
const SOUND: &str = "each metric has a valid name of its own";

pub(super) fn routes() -> Router<Site> {
    Router::new().route("/metrics", get(serve))
}

async fn serve(Extract(site): Extract<Site>) -> Result<impl IntoResponse, Problem> {
    let is_writable = site.writer.fault().is_none();
    let text = site.read(move |ledger| {
        let scrape = Scrape::default();
        scrape.collector(is_writable, ledger.size()?);
        scrape.nodes(ledger, clock::now())?;
        scrape.feeds(ledger, clock::now())?;
        scrape.limits(ledger, clock::now())?;
        scrape.rejections(ledger)?;
        scrape.budgets(ledger)?;
        TextEncoder::new().encode_to_string(&scrape.0.gather()).map_err(Failure::failed)
    });
    Ok(([(CONTENT_TYPE, TEXT_FORMAT)], text.await?))
}

/// Made afresh from the ledger each time, so that no series outlives what it stands for.
#[derive(Default)]
struct Scrape(Registry);

impl Scrape {
    fn gauge(&self, name: &str, labels: &[&str], help: &str) -> impl Fn(&[&str], f64) + use<> {
        let gauge = GaugeVec::new(Opts::new(name, help), labels).expect(SOUND);
        self.0.register(Box::new(gauge.clone())).expect(SOUND);
        move |values, figure| gauge.with_label_values(values).set(figure)
    }

    fn collector(&self, is_writable: bool, ledger_bytes: u64) {
        let build = self.gauge("roost_build_info", &["version"], "The collector's version.");
        build(&[env!("CARGO_PKG_VERSION")], 1.0);
        let writable = self.gauge("roost_ledger_writable", &[], "1 if the last write succeeded.");
        writable(&[], is_writable.into());
        let size = self.gauge("roost_ledger_size_bytes", &[], "The space that the ledger takes.");
        size(&[], ledger_bytes as f64);
    }

    fn nodes(&self, ledger: &Ledger, now: Timestamp) -> Result<(), LedgerError> {
        let of_node = |name, help| self.gauge(name, &["node"], help);
        let count = self.gauge("roost_nodes", &["state"], "The number of nodes in each state.");
        let state = self.gauge("roost_node_state", &["node", "state"], "1 for its present state.");
        let quality =
            self.gauge("roost_node_quality", &["node", "quality"], "1 for how its draw is known.");
        let power = of_node("roost_node_power_watts", "Its draw before PUE, where that is known.");
        let saved = of_node("roost_node_saved_watts", "Its idle draw less its draw, while asleep.");
        let pue = of_node("roost_node_pue", "The PUE that applies to it now.");
        let maintenance = of_node("roost_node_maintenance", "1 while it is in maintenance.");
        let seen = of_node("roost_node_last_seen_timestamp_seconds", "When it was last heard.");
        let skew = of_node("roost_node_clock_skew_seconds", "Its clock less the collector's.");
        let clock = of_node("roost_node_clock_hertz", "Its highest clock, while that is lowered.");
        let closed = of_node("roost_node_closed", "1 while a limit keeps new jobs off it.");

        let controls = ledger.controls()?;
        let (book, mut records) = (ledger.pue_book()?, ledger.power_records()?);
        let mut states = Vec::new();
        for node in ledger.nodes()? {
            let (name, record) = (node.name.as_str(), records.remove(&node.name));
            let record = record.unwrap_or_default();
            let standing = Standing::of(&node, &record, true, now);
            states.push(standing.state);
            state(&[name, &standing.state.to_string()], 1.0);
            let asleep = standing.asleep_watts.map(Watts::get);
            if let Some((watts, how)) = standing.present_draw(&node) {
                power(&[name], watts);
                quality(&[name, how.name()], 1.0);
            }
            let held = standing.restriction(controls.get(&node.name)).unwrap_or_default();
            held.clock.into_iter().for_each(|cap| clock(&[name], f64::from(cap.khz()) * 1e3));
            if held.is_closed || held.is_paused {
                closed(&[name], 1.0);
            }
            let saving = asleep.zip(record.sleep).map(|(now, sleep)| sleep.idle_watts.get() - now);
            saved(&[name], saving.unwrap_or(0.0).max(0.0));
            pue(&[name], book.of(&node.name).at(now).get());
            maintenance(&[name], record.maintenance.into());
            node.last_seen.into_iter().for_each(|at| seen(&[name], at.seconds() as f64));
            node.skew_micros.into_iter().for_each(|micros| skew(&[name], micros as f64 / 1e6));
        }
        for one in STATES {
            count(&[&one.to_string()], states.iter().filter(|&&other| other == one).count() as f64);
        }
        Ok(())
    }

    fn feeds(&self, ledger: &Ledger, now: Timestamp) -> Result<(), LedgerError> {
        let of_feed = |name, help| self.gauge(name, &["rate", "service", "group"], help);
        let stale = of_feed("roost_feed_stale", "1 while its figures are not current.");
        let until = of_feed("roost_feed_known_until_timestamp_seconds", "Where its figures end.");
        for feed in ledger.feeds()?.iter().filter(|feed| !feed.has_ended(now)) {
            let group = feed.group.as_ref().map_or("", |group| group.as_str());
            let labels = [feed.source.quantity.name(), feed.source.service.name(), group];
            stale(&labels, feed.staleness(now).is_some().into());
            until(&labels, feed.known_until.seconds() as f64);
        }
        Ok(())
    }

    /// Those in force.
    fn limits(&self, ledger: &Ledger, now: Timestamp) -> Result<(), LedgerError> {
        let of_limit = |name, help| self.gauge(name, &["limit", "group", "mode"], help);
        let ceiling = of_limit("roost_limit_watts", "A limit that is in force, before PUE.");
        let draw = of_limit("roost_limit_draw_watts", "What the nodes under it draw.");
        let shortfall = of_limit("roost_limit_shortfall_watts", "By how much it cannot be met.");
        for state in LimitState::all(ledger, true, now)?.iter().filter(|it| it.is_in_force()) {
            let LimitState { limit, standing } = state;
            let (id, group) = (limit.id.0.to_string(), limit.group.as_ref());
            let labels = [id.as_str(), group.map_or("", |group| group.as_str()), state.mode()];
            ceiling(&labels, limit.ceiling.watts());
            standing.iter().for_each(|standing| draw(&labels, standing.draw_watts));
            shortfall(&labels, state.shortfall_watts());
        }
        Ok(())
    }

    fn budgets(&self, ledger: &Ledger) -> Result<(), LedgerError> {
        let of_budget = |name, help| self.gauge(name, &["holder", "name", "measure"], help);
        let used = of_budget("roost_budget_used_ratio", "This month's use, over the budget.");
        let projected =
            of_budget("roost_budget_projected_ratio", "The same at the month's end, at this pace.");
        for one in ledger.budget_gauges()? {
            let labels = [one.budget.holder.name(), &one.budget.name, one.budget.measure.name()];
            one.used.into_iter().for_each(|ratio| used(&labels, ratio));
            one.projected.into_iter().for_each(|ratio| projected(&labels, ratio));
        }
        Ok(())
    }

    /// One series, there from the start, so that the first rejection shows as a rise.
    fn rejections(&self, ledger: &mut Ledger) -> Result<(), LedgerError> {
        let help = "Agents' records that were unsound, and so passed over.";
        let counter = Counter::new("roost_rejected_records_total", help).expect(SOUND);
        self.0.register(Box::new(counter.clone())).expect(SOUND);
        let records: u64 =
            ledger.snapshot_during(Period::NONE)?.rejected()?.iter().map(|one| one.records).sum();
        counter.inc_by(records as f64);
        Ok(())
    }
}
