//! Adds a month's attempts and nodes up into a statement.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use roost_model::{
    FacilityEnergy, NodeName, Outcome, Period, Quality, Split, Timestamp, apportion,
};
use roost_terms::{Amount, Cost, Money, Month, Rated, Unit};

use super::{
    Basis, Figures, Item, Knowledge, Line, Objection, Policy, Settled, Statement, Unmetered,
};
use crate::accounts::Surcharges;
use crate::accounts::past::known;
use crate::accounts::{
    AttemptAccount, Audit, CostCentres, NodeAudit, NodePue, Payer, Pricing, Schedule,
};

/// A payer, and the user whose line it is.
type Who = (Payer, Option<String>);

/// A month's statement while its attempts and nodes are being added.
#[derive(Debug)]
pub struct Draft<'a> {
    month: Month,
    period: Period,
    policy: Policy,
    centres: &'a CostCentres,
    pricing: &'a Pricing,
    lines: BTreeMap<(Who, Item), Audit>,
    nodes: NodeAudit,
    imported: Audit,
    unmetered: Vec<Unmetered>,
    /// The run time of the attempts that are charged, and of those that have no energy to charge.
    paid: Duration,
    unpaid: Duration,
    surcharges: Surcharges,
    settled: BTreeMap<(Who, Item), Cost>,
    without_pue: BTreeSet<NodeName>,
    /// Whether any node had been sampled by the month's end.
    has_begun: bool,
}

impl<'a> Draft<'a> {
    /// An empty draft of a month, whose edges are those of the period given with it.
    pub fn new(
        (month, period): (Month, Period),
        policy: Policy,
        centres: &'a CostCentres,
        pricing: &'a Pricing,
    ) -> Self {
        let (lines, nodes, imported, unmetered) = Default::default();
        let (surcharges, settled) = Default::default();
        Self {
            month,
            period,
            policy,
            centres,
            pricing,
            lines,
            nodes,
            imported,
            unmetered,
            paid: Duration::ZERO,
            unpaid: Duration::ZERO,
            surcharges,
            settled,
            without_pue: BTreeSet::new(),
            has_begun: false,
        }
    }

    /// What agreements add. Call it before adding any attempt.
    pub fn add_agreements(&mut self, surcharges: Surcharges, settled: Vec<Settled>) {
        self.surcharges = surcharges;
        for Settled { at, user, group, amount, .. } in settled {
            let payer = self.centres.payer(&user, group.as_deref(), at);
            let is_penalty = amount.rounded(Cost::PLACES) < 0;
            let item = if is_penalty { Item::Penalties } else { Item::Deadlines };
            *self.settled.entry(((payer, named(&user)), item)).or_default() += amount;
        }
    }

    /// Call it for each node that has samples, whether or not they are of this month.
    pub fn add_first_sample(&mut self, at: Timestamp) {
        self.has_begun |= at < self.period.until;
    }

    /// `since` is its first sample.
    pub fn add_node(&mut self, name: &NodeName, since: Timestamp, pue: &NodePue, node: NodeAudit) {
        self.check_pue(name, pue, Period::new(since, Timestamp::MAX), &node.audit);
        self.nodes += node;
    }

    fn check_pue(&mut self, node: &NodeName, pue: &NodePue, extent: Period, audit: &Audit) {
        let drawing = extent.overlap(self.period).filter(|_| audit.facility > FacilityEnergy::ZERO);
        if drawing.is_some_and(|drawing| !pue.is_set_throughout(drawing)) {
            self.without_pue.insert(node.clone());
        }
    }

    /// Charges the month's part of an attempt to its payers. The policy says who carries evictions.
    pub fn add_attempt(&mut self, mut account: AttemptAccount) {
        let is_imported = account.logged().is_some();
        let (kept_item, lost_item) = match is_imported {
            true => (Item::Imported, Item::ImportedEvicted),
            false => (Item::Jobs, Item::Evicted),
        };
        if is_imported {
            let audit = account.audit(self.period).unwrap_or_default();
            self.check_pue(&account.node, &account.pue, account.extent(), &audit);
            self.imported += audit;
        } else {
            // Only this split charges each joule once.
            account.split = Split::Share;
        }
        let job = account.attempt.job.as_ref();
        let user = job.and_then(|job| named(&job.user));
        for (part, payer) in self.centres.payers(job, self.period) {
            let lost = account.wasted_part(part).filter(|_| account.outcome() == Outcome::Evicted);
            let kept = Period::new(part.since, lost.map_or(part.until, |lost| lost.since));
            let who = (payer, user.clone());
            let whole = account.audit(kept);
            let lost = lost.and_then(|lost| account.audit(lost));
            let charged = whole.iter().chain(&lost).filter(|audit| audit.quality.is_some());
            self.paid += charged.map(|audit| audit.seconds).sum::<Duration>();
            let surcharge = whole.zip(self.surcharges.on(&account));
            match surcharge.and_then(|(whole, part)| shares(&whole, &part.weights())).as_deref() {
                Some(&[rest, extra]) => {
                    self.charge(who.clone(), kept_item, Some(rest));
                    self.charge(who.clone(), Item::Surcharge, Some(extra));
                }
                _ => self.charge(who.clone(), kept_item, whole),
            }
            let carrier = if self.policy.forgives_evictions { (Payer::Pool, None) } else { who };
            self.charge(carrier, lost_item, lost);
        }
    }

    /// Lists an attempt that no agent metered. This charges nothing.
    pub fn list_unmetered(&mut self, account: &AttemptAccount) {
        let attempt = &account.attempt;
        let Some((job, audit)) = attempt.job.as_ref().zip(account.audit(self.period)) else {
            return;
        };
        let one = Some(account).filter(|one| one.logged().is_none_or(|log| log.untold.is_none()));
        if audit.quality.is_none() {
            self.unpaid += audit.seconds;
        }
        self.unmetered.push(Unmetered {
            schedd: named(&job.schedd),
            job: job.id,
            user: named(&job.user),
            node: named(account.node.as_str()),
            start: one.map(|one| one.attempt.start),
            end: one.and_then(|one| Some(one.attempt.end.as_ref()?.at)),
            outcome: one.map(AttemptAccount::outcome),
            seconds: audit.seconds.as_secs_f64(),
            imported_kwh: audit.quality.map(|_| audit.facility.kwh()),
            note: account.logged().and_then(|logged| logged.note.clone()),
        });
    }

    fn charge(&mut self, who: Who, item: Item, audit: Option<Audit>) {
        if let Some(audit) = audit.filter(|audit| audit.facility > FacilityEnergy::ZERO) {
            *self.lines.entry((who, item)).or_default() += audit;
        }
    }

    /// With no adjustments or credits yet.
    pub fn finish(mut self) -> Statement {
        let NodeAudit { audit, jobs, idle, other, sleep, .. } = self.nodes;
        let objections = self.objections();
        let (users, weights) = self.usage();
        for (item, whole) in [(Item::Idle, idle), (Item::Sleep, sleep)] {
            match shares(&whole, &weights).filter(|_| self.policy.spreads_idle) {
                Some(shares) => (users.iter().zip(shares))
                    .for_each(|(who, share)| self.charge(who.clone(), item, Some(share))),
                None => self.charge((Payer::Pool, None), item, Some(whole)),
            }
        }
        self.charge((Payer::Pool, None), Item::Other, Some(other));

        let (month, currency) = (self.month, self.pricing.currency);
        let has_carbon = !self.pricing.carbon.settings().is_empty();
        let figures = |audit: &Audit| match audit.facility {
            // No energy costs nothing, whatever its price would have been.
            FacilityEnergy::ZERO => Figures {
                amount: currency.map(|_| Money(0)),
                co2e_micrograms: has_carbon.then_some(0),
                ..Figures::default()
            },
            _ => Figures::of(audit, currency),
        };
        if !self.lines.keys().any(|((payer, _), _)| *payer == Payer::Unassigned) {
            self.lines.insert(((Payer::Unassigned, None), Item::Jobs), Audit::default());
        }
        let charges = self.lines.into_iter().map(|(((payer, user), item), audit)| Line {
            month,
            payer,
            user,
            item,
            figures: figures(&audit),
            reason: None,
        });
        let settled = self.settled.into_iter().map(|(((payer, user), item), cost)| {
            let amount = currency.map(|currency| currency.round(cost));
            let figures = Figures { amount, ..Figures::default() };
            Line { month, payer, user, item, figures, reason: None }
        });
        let mut charges: Vec<Line> = charges.chain(settled).collect();
        charges.sort_by(|a, b| (&a.payer, &a.user, a.item).cmp(&(&b.payer, &b.user, b.item)));
        let parts = [(Item::Jobs, jobs), (Item::Idle, idle), (Item::Sleep, sleep)];
        let parts =
            parts.into_iter().chain([(Item::Other, other), (Item::Imported, self.imported)]);
        let knowledge = Knowledge {
            it_kwh: Quality::ALL.map(|one| (audit.it_of(one) + self.imported.it_of(one)).kwh()),
            node_seconds: audit.seconds.as_secs_f64(),
            unknown_seconds: audit.unknown.as_secs_f64(),
            double_charged_kwh: self.imported.double_charged.kwh(),
        };
        self.unmetered
            .sort_by(|a, b| (a.start, &a.schedd, a.job).cmp(&(b.start, &b.schedd, b.job)));
        let statement = Statement {
            month,
            period: self.period,
            zone: self.pricing.zone.iana_name().unwrap_or_default().to_owned(),
            currency,
            policy: self.policy,
            closed: None,
            charges,
            adjustments: Vec::new(),
            credits: Vec::new(),
            total: Money(0),
            pool: parts.map(|(item, audit)| (item, figures(&audit))).collect(),
            knowledge,
            tariffs: basis(&self.pricing.tariff, self.period),
            intensities: basis(&self.pricing.carbon, self.period),
            unmetered: self.unmetered,
            objections,
            reopenings: Vec::new(),
        };
        statement.with(Vec::new(), Vec::new())
    }

    /// Called while the lines hold only the jobs' energy.
    fn objections(&self) -> Vec<Objection> {
        let mut jobs = self.nodes.jobs;
        jobs += self.imported;
        let modelled = jobs.it_of(Quality::Modelled).microjoules();
        let unassigned =
            self.lines.iter().filter(|(((payer, _), _), _)| *payer == Payer::Unassigned);
        let unassigned = unassigned.map(|(_, audit)| audit.facility.picojoules()).sum();
        let is_too_early = !self.has_begun && self.imported.facility == FacilityEnergy::ZERO;
        let objections = [
            Objection::no_pue(&self.without_pue),
            Objection::modelled(modelled, jobs.it.microjoules()),
            Objection::unassigned(unassigned, jobs.facility.picojoules())
                .filter(|_| !self.centres.is_empty()),
            Objection::unmetered(self.unpaid, self.paid + self.unpaid),
            is_too_early.then(Objection::before_first_sample),
        ];
        objections.into_iter().flatten().collect()
    }

    /// The metered energy that each user is charged, in millijoules: fine enough to share by, and
    /// coarse enough that the products of sharing fit in 128 bits.
    fn usage(&self) -> (Vec<Who>, Vec<u128>) {
        let mut usage = BTreeMap::<Who, FacilityEnergy>::new();
        for ((who, item), audit) in &self.lines {
            if matches!(item, Item::Jobs | Item::Surcharge | Item::Evicted)
                && *who != (Payer::Pool, None)
            {
                *usage.entry(who.clone()).or_default() += audit.facility;
            }
        }
        usage.into_iter().map(|(who, energy)| (who, energy.picojoules() / 1_000_000_000)).unzip()
    }
}

fn named(name: &str) -> Option<String> {
    known(name).map(str::to_owned)
}

/// `whole`'s energy, cost and carbon in proportion to `weights`, unless those are all zero.
fn shares(whole: &Audit, weights: &[u128]) -> Option<Vec<Audit>> {
    fn energies(whole: FacilityEnergy, weights: &[u128]) -> Option<Vec<FacilityEnergy>> {
        let parts = apportion(whole.picojoules(), weights)?;
        Some(parts.into_iter().map(FacilityEnergy::from_picojoules).collect())
    }
    fn rated<U: Unit>(whole: Rated<U>, weights: &[u128]) -> Option<Vec<Rated<U>>> {
        let billionths = whole.amount.map_or(0, |amount| amount.rounded(Amount::<U>::PLACES));
        let parts = apportion(billionths.unsigned_abs(), weights)?.into_iter();
        let share = |(part, uncovered): (u128, _)| {
            let part = Amount::from_billionths(billionths.signum() * part.cast_signed());
            Rated { amount: whole.amount.map(|_| part), uncovered }
        };
        Some(parts.zip(energies(whole.uncovered, weights)?).map(share).collect())
    }
    let charges = rated(whole.cost, weights)?.into_iter().zip(rated(whole.carbon, weights)?);
    let share = |(facility, (cost, carbon))| {
        let mut share = Audit::default();
        (share.facility, share.cost, share.carbon) = (facility, cost, carbon);
        share
    };
    Some(energies(whole.facility, weights)?.into_iter().zip(charges).map(share).collect())
}

fn basis<U: Unit>(schedule: &Schedule<U>, period: Period) -> Vec<Basis> {
    let within = |from: Timestamp| (from > period.since).then_some(from);
    (schedule.in_force(period).into_iter())
        .map(|one| Basis {
            from: within(one.from),
            rate: one.plan.to_string(),
            source: one.source.clone(),
        })
        .collect()
}
