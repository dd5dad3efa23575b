//! One cost centre's part of a statement, down to its jobs.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_model::{FacilityEnergy, Timestamp};

use super::draft::charged_parts;
use super::{Item, Knowledge, Line, Statement};
use crate::accounts::{
    AttemptAccount, Audit, Centre, CostCentres, Directory, JobKey, Payer, Shares,
};

/// What one centre is sent. It holds nothing of any other centre, and no sum of the pool's.
#[derive(Debug, Clone, PartialEq)]
pub struct Bill {
    pub centre: Centre,
    /// The centre's own lines and credits, with the month's terms.
    pub statement: Statement,
    /// When an earlier statement of the month was last withdrawn.
    pub reopened: Option<Timestamp>,
    /// As the ledger has them now, by user and job.
    pub jobs: Vec<JobCharge>,
}

/// What a centre pays for one job.
#[derive(Debug, Clone, PartialEq)]
pub struct JobCharge {
    /// `None` stands for the attempts whose job is not known.
    pub job: Option<JobKey>,
    /// The centre's share of it, in millionths.
    pub share: u32,
    /// For how long it ran while the centre paid.
    pub seconds: Duration,
    /// The centre's share of what it drew then.
    pub audit: Audit,
}

impl Bill {
    /// The energy of `jobs`, less that of the lines for jobs. A closed month's is not zero once
    /// its records or its table have changed.
    pub fn unbilled_kwh(&self) -> f64 {
        let lines = self.statement.charges.iter().filter(|line| line.item.is_of_jobs());
        let is_forgiven = |line: &Line| {
            let is_lost = matches!(line.item, Item::Evicted | Item::ImportedEvicted);
            is_lost && self.statement.policy.forgives_evictions
        };
        let lines = lines.filter(|line| !is_forgiven(line));
        let billed: f64 = lines.map(|line| line.figures.kwh()).sum();
        self.jobs.iter().map(|job| job.audit.facility.kwh()).sum::<f64>() - billed
    }
}

/// The bills of some centres, while the month's attempts are being added.
#[derive(Debug)]
pub struct Bills<'a> {
    statement: &'a Statement,
    table: &'a CostCentres,
    directory: &'a Directory,
    /// By [`Centre::key`].
    bills: BTreeMap<String, Bill>,
    jobs: BTreeMap<(Option<JobKey>, &'a Shares), Audit>,
}

impl<'a> Bills<'a> {
    /// The parts of `statement` that are for `centres`, with no jobs yet.
    pub fn new(
        statement: &'a Statement,
        centres: Vec<Centre>,
        (table, directory): (&'a CostCentres, &'a Directory),
    ) -> Self {
        let bill = |centre: Centre| Bill {
            statement: statement.of_centre(&centre, directory),
            reopened: statement.reopenings.last().map(|one| one.at),
            jobs: Vec::new(),
            centre,
        };
        let bills = centres.into_iter().map(|centre| (centre.key(), bill(centre))).collect();
        Self { statement, table, directory, bills, jobs: BTreeMap::new() }
    }

    /// Counts what the centres are charged of an attempt.
    pub fn add_attempt(&mut self, mut account: AttemptAccount) {
        for part in charged_parts(&mut account, self.table, self.statement.period) {
            let is_wanted = |payer| self.bills.contains_key(&self.directory.key_of(payer));
            if !part.payers.iter().any(|(payer, _)| is_wanted(payer)) {
                continue;
            }
            let lost = part.lost.filter(|_| !self.statement.policy.forgives_evictions);
            for audit in lost.into_iter().chain([part.kept]).filter_map(|it| account.audit(it)) {
                if audit.facility > FacilityEnergy::ZERO {
                    *self.jobs.entry((account.job(), part.payers)).or_default() += audit;
                }
            }
        }
    }

    /// In order of code.
    pub fn finish(mut self) -> Vec<Bill> {
        for ((job, payers), whole) in self.jobs {
            let parts = whole.shares(&payers.weights()).expect("shares make a whole");
            for ((payer, share), audit) in payers.iter().zip(parts) {
                if let Some(bill) = self.bills.get_mut(&self.directory.key_of(payer)) {
                    let (job, seconds) = (job.clone(), whole.seconds);
                    bill.jobs.push(JobCharge { job, share, seconds, audit });
                }
            }
        }
        for bill in self.bills.values_mut() {
            bill.jobs.sort_by(|a, b| user(a).cmp(&user(b)));
        }
        self.bills.into_values().collect()
    }
}

fn user(charge: &JobCharge) -> Option<&str> {
    charge.job.as_ref().map(|job| job.user.as_str())
}

impl Statement {
    /// The lines and credits of one centre, with the month's terms.
    pub fn of_centre(&self, centre: &Centre, directory: &Directory) -> Self {
        let is_own = |payer: &Payer| directory.is(centre, payer);
        let own =
            |lines: &[Line]| lines.iter().filter(|line| is_own(&line.payer)).cloned().collect();
        let credits = self.credits.iter().filter(|credit| is_own(&credit.payer)).cloned().collect();
        // Every field is named, so that a new one is on no centre's bill by accident.
        let part = Self {
            month: self.month,
            period: self.period,
            zone: self.zone.clone(),
            currency: self.currency,
            policy: self.policy.clone(),
            closed: self.closed.clone(),
            charges: own(&self.charges),
            adjustments: Vec::new(),
            credits: Vec::new(),
            total: Default::default(),
            pool: Vec::new(),
            knowledge: Knowledge::default(),
            tariffs: self.tariffs.clone(),
            intensities: self.intensities.clone(),
            unmetered: Vec::new(),
            objections: Vec::new(),
            reopenings: Vec::new(),
            roundings: 0,
        };
        part.with(own(&self.adjustments), credits)
    }
}
