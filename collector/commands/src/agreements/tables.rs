//! The tables of agreements: submissions, their jobs, their histories and their deadlines.

use std::collections::BTreeMap;

use jiff::tz::TimeZone;
use roost_core::agreements::policy::{Account, Fulfilment};
use roost_model::Timestamp;
use roost_program::table::{Cell, Table};
use roost_store::agreements::{Agreement, JobAgreement};
use roost_terms::agreement::{Event, State};
use roost_terms::{Cost, Currency};

use crate::rows::{self, Row, row};

const SUMMED: &str = "attempts it_joules facility_joules facility_kwh cost co2e_kg \
                      surcharge_facility_joules surcharge_cost cost_saved co2e_kg_saved settled";

/// How the figures of agreements are written.
#[derive(Debug, Clone, Copy)]
pub struct AgreementTables {
    pub currency: Option<Currency>,
}

/// What each row of the report on deadlines stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum DeadlinesBy {
    Pool,
    User,
    Agreement,
}

/// How an agreement's deadline stands, in a word.
pub(crate) fn outcome(agreement: &Agreement) -> Option<&'static str> {
    let submission = &agreement.submission;
    submission.terms.deadline.as_ref()?;
    Some(match submission.state {
        State::Refused => "refused",
        _ if agreement.booking.is_none() => "not-promised",
        _ if agreement.risk.is_some() => "at-risk",
        State::Ended => agreement.account.ending().map_or("settling", Fulfilment::name),
        State::Abandoned => Fulfilment::Withdrawn.name(),
        _ => "on-track",
    })
}

impl AgreementTables {
    fn amount(self, billionths: Option<i128>) -> Option<Cell> {
        Some(Cell::Decimal(Cost::from_billionths(billionths?).to_string()))
    }

    fn energy(self, account: &Account, is_surcharged: bool) -> Row {
        let surcharge = account.surcharge().filter(|_| is_surcharged);
        row! {
            "attempts": u64::try_from(account.attempts).ok(),
            "it_joules": account.it().map(|it| it.joules()),
            "facility_joules": account.facility().map(|facility| facility.joules()),
            "facility_kwh": account.facility().map(|facility| facility.kwh()),
            "cost": self.amount(account.cost),
            "co2e_kg": self.amount(account.carbon),
            "surcharge_facility_joules": surcharge.map(|extra| extra.joules()),
            "surcharge_cost": self.amount(account.surcharge_cost),
        }
    }

    fn settlement(self, account: &Account) -> Row {
        row! {
            "cost_saved": self.amount(account.cost_saved),
            "co2e_kg_saved": self.amount(account.carbon_saved),
            "settled": self.amount(account.settled),
            "currency": self.currency.map(Cell::text),
        }
    }

    /// With no agreement, the row serves for its names.
    fn submission(self, agreement: Option<&Agreement>) -> Row {
        let submission = agreement.map(|it| &it.submission);
        let terms = submission.map(|it| &it.terms);
        let plan = terms.and_then(|terms| terms.plan.as_ref());
        let account = agreement.map(|it| it.account).unwrap_or_default();
        let who = row! {
            "agreement": submission.map(|it| Cell::text(it.id)),
            "made": submission.map(|it| it.made),
            "user": submission.map(|it| it.user.as_str()),
            "schedd": submission.map(|it| it.schedd.as_str()),
            "label": submission.map(|it| it.label.as_str()),
            "origin": submission.map(|it| it.origin.name()),
            "relationship": submission.and_then(|it| it.relationship.as_deref()),
            "priority": terms.map(|terms| terms.priority.name()),
            "ranking": terms.map(|terms| terms.ranking.name()),
            "waking": terms.map(|terms| Cell::text(terms.waking)),
            "state": submission.map(|it| it.state.name()),
            "version": submission.map(|it| u64::from(it.version)),
            "jobs": agreement.map(|it| it.jobs),
            "ended_jobs": agreement.map(|it| it.ended_jobs),
            "ended": agreement.and_then(|it| it.ended),
        };
        let deadline = row! {
            "start": plan.and_then(|plan| plan.start()),
            "deadline": terms.and_then(|terms| Some(terms.deadline.as_ref()?.finish_by)),
            "outcome": agreement.and_then(outcome),
            "risk": agreement.and_then(|it| it.risk.as_deref()),
            "quoted_price": self.amount(plan.and_then(|plan| plan.price)),
        };
        let energy = self.energy(&account, terms.is_some_and(|terms| terms.surcharge));
        [who, energy, deadline, self.settlement(&account)].concat()
    }

    /// A row for each submission.
    pub(crate) fn list(self, agreements: &[Agreement]) -> Table {
        let rows = agreements.iter().map(|one| self.submission(Some(one)));
        rows::table(&self.submission(None), rows)
            .brief(
                "agreement user label? priority? state jobs facility_kwh? cost outcome deadline?",
            )
            .summing(&format!("jobs ended_jobs {SUMMED}"))
    }

    /// One line for each thing that is known of it.
    pub(crate) fn summary(self, agreement: &Agreement, zone: &TimeZone) -> String {
        let mut row = self.submission(Some(agreement));
        row.retain(|(name, _)| !matches!(*name, "it_joules" | "facility_joules"));
        rows::table(&row.clone(), [row]).in_zone(zone.clone()).as_list()
    }

    /// The last row is the sum of its jobs' energy.
    pub(crate) fn history(self, agreement: &Agreement, events: &[Event]) -> Table {
        let account = &agreement.account;
        let ended = format!("{} of {} jobs have ended", agreement.ended_jobs, agreement.jobs);
        let row = |event: Option<&Event>| {
            row! {
                "time": event.map(|it| it.at),
                "version": u64::from(event.map_or(agreement.submission.version, |it| it.version)),
                "party": event.map(|it| it.party.name()),
                "event": event.map_or("total", |it| it.kind.name()),
                "policy": event.and_then(|it| it.policy.as_deref()),
                "job": event.and_then(|it| it.jobs).map(Cell::text),
                "detail": event.map_or(ended.as_str(), |it| &it.detail),
                "trigger": event.map(|it| it.trigger.as_str()),
                "facility_joules": account.facility().filter(|_| event.is_none()).map(|it| it.joules()),
            }
        };
        rows::table(&row(None), events.iter().map(Some).chain([None]).map(row))
            .brief("time party? event policy? job detail")
    }

    /// A row for each job of one submission.
    pub(crate) fn jobs(self, agreement: &Agreement, jobs: &[JobAgreement]) -> Table {
        let terms = &agreement.submission.terms;
        let tasks = terms.deadline.iter().flat_map(|asked| &asked.tasks);
        let windows = tasks.zip(terms.plan.iter().flat_map(|plan| &plan.windows));
        let windows: BTreeMap<_, _> = windows.map(|(task, window)| (&task.name, window)).collect();
        let row = |job: Option<&JobAgreement>| {
            let task = job.and_then(|it| it.task.as_ref());
            let window = task.and_then(|task| windows.get(task));
            let account = job.and_then(|it| it.account).unwrap_or_default();
            let own = row! {
                "job": job.map(|it| Cell::text(it.job)),
                "dag_node": task.filter(|name| !name.is_empty()).cloned(),
                "state": job.map(|it| it.state.name()),
                "version": job.map(|it| u64::from(it.version)),
                "window_start": window.map(|it| it.start),
                "window_finish": window.map(|it| it.finish),
                "start": job.and_then(|it| it.started),
                "end": job.and_then(|it| it.ended),
                "seconds": job.and_then(|it| it.ran),
                "outcome": account.ending().map(Fulfilment::name),
            };
            [own, self.energy(&account, terms.surcharge), self.settlement(&account)].concat()
        };
        rows::table(&row(None), jobs.iter().map(Some).map(row))
            .brief("job dag_node state start seconds outcome facility_kwh cost cost_saved?")
            .summing(&format!("seconds {SUMMED}"))
    }

    /// Agreements by how their deadlines ended, and what waiting saved.
    pub(crate) fn deadlines(self, agreements: &[Agreement], by: DeadlinesBy) -> Table {
        const OUTCOMES: [(&str, &str); 8] = [
            ("met", "met"),
            ("missed", "missed"),
            ("overran", "overran"),
            ("withdrawn", "withdrawn"),
            ("on_track", "on-track"),
            ("at_risk", "at-risk"),
            ("refused", "refused"),
            ("not_promised", "not-promised"),
        ];
        let mut groups = BTreeMap::<(Option<(Timestamp, String)>, Option<&str>), Vec<_>>::new();
        groups.extend((by == DeadlinesBy::Pool).then(Default::default));
        for one in agreements {
            let id = (one.submission.made, one.id().to_string());
            let user = Some(one.submission.user.as_str()).filter(|_| by != DeadlinesBy::Pool);
            groups
                .entry((Some(id).filter(|_| by == DeadlinesBy::Agreement), user))
                .or_default()
                .push(one);
        }
        let row = |id: Option<String>, user: Option<&str>, group: &[&Agreement]| {
            let mut row = row! { "agreement": id, "user": user, "agreements": group.len() as u64 };
            row.drain(..2 - by as usize);
            // The seconds between a last job's end and its settlement count as on track.
            let words = || group.iter().filter_map(|one| outcome(one));
            let words = || words().map(|word| if word == "settling" { "on-track" } else { word });
            row.extend(OUTCOMES.map(|(name, word)| {
                (name, Cell::from(words().filter(|it| *it == word).count() as u64))
            }));
            let mut sum = Account::default();
            group.iter().for_each(|one| sum += one.account);
            let energy = row! {
                "facility_kwh": sum.facility().map(|facility| facility.kwh()),
                "cost": self.amount(sum.cost),
                "co2e_kg": self.amount(sum.carbon),
            };
            [row, energy, self.settlement(&sum)].concat()
        };
        let rows = groups.into_iter().map(|((id, user), all)| row(id.map(|it| it.1), user, &all));
        let counts = OUTCOMES.map(|(name, _)| name).join(" ");
        rows::table(&row(None, None, &[]), rows)
            .brief(
                "agreement user agreements met missed on_track at_risk refused? cost cost_saved?",
            )
            .summing(&format!("agreements {counts} {SUMMED}"))
    }
}
