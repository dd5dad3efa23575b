//! Adds a month's attempts and nodes up into a statement.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use roost_model::{FacilityEnergy, NodeName, Outcome, Period, Quality, Split, Timestamp};
use roost_terms::{Cost, Money, Month, Unit};

use super::charges::{Charges, Who};
use super::idle::Idle;
use super::{Basis, Figures, Item, Knowledge, Objection, Policy, Settled, Statement, Unmetered};
use crate::accounts::past::known;
use crate::accounts::{
    AttemptAccount, Audit, CostCentres, NodeAudit, NodePue, Payer, Pricing, Rollup, Schedule,
    Shares, Surcharges,
};
use crate::{GroupName, Groups};

/// A month's statement while its attempts and nodes are being added.
#[derive(Debug)]
pub struct Draft<'a> {
    month: Month,
    period: Period,
    policy: &'a Policy,
    centres: &'a CostCentres,
    pricing: &'a Pricing,
    lines: BTreeMap<(Who, Item), Audit>,
    nodes: NodeAudit,
    idle: Idle<'a>,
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
        policy: &'a Policy,
        centres: &'a CostCentres,
        (pricing, groups): (&'a Pricing, &'a Groups),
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
            idle: Idle::new(policy, groups, period),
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
            let payer = self.centres.payers_at(&user, group.as_deref(), at).clone();
            let is_penalty = amount.rounded(Cost::PLACES) < 0;
            let item = if is_penalty { Item::Penalties } else { Item::Deadlines };
            *self.settled.entry(((payer, named(&user)), item)).or_default() += amount;
        }
    }

    /// Call it for each node that has samples, whether or not they are of this month.
    pub fn add_first_sample(&mut self, at: Timestamp) {
        self.has_begun |= at < self.period.until;
    }

    /// The parts of the month in which to audit the nodes. Most months have one.
    pub fn steps(&self) -> Vec<Period> {
        self.idle.steps.clone()
    }

    /// Takes a node's audit of one of the [`Self::steps`]. `since` is its first sample.
    pub fn add_node(
        &mut self,
        (name, since): (&NodeName, Timestamp),
        pue: &NodePue,
        (step, node): (Period, NodeAudit),
    ) {
        self.check_pue(name, pue, Period::new(since, Timestamp::MAX), &node.audit);
        self.idle.add_node(name, step, &node);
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
        }
        let user = account.attempt.job.as_ref().and_then(|job| named(&job.user));
        for part in charged_parts(&mut account, self.centres, self.period) {
            let who = (part.payers.clone(), user.clone());
            let whole = account.audit(part.kept);
            let lost = part.lost.and_then(|lost| account.audit(lost));
            if !is_imported {
                let carried = part.lost.zip(lost).filter(|_| !self.policy.forgives_evictions);
                for usage in whole.map(|whole| (part.kept, whole)).into_iter().chain(carried) {
                    self.idle.add_usage(&who, &account, usage);
                }
            }
            let charged = whole.iter().chain(&lost).filter(|audit| audit.quality.is_some());
            self.paid += charged.map(|audit| audit.seconds).sum::<Duration>();
            let surcharge = whole.zip(self.surcharges.on(&account));
            match surcharge.and_then(|(whole, part)| whole.shares(&part.weights())).as_deref() {
                Some(&[rest, extra]) => {
                    self.charge(who.clone(), kept_item, Some(rest));
                    self.charge(who.clone(), Item::Surcharge, Some(extra));
                }
                _ => self.charge(who.clone(), kept_item, whole),
            }
            let carrier = if self.policy.forgives_evictions { the_pool() } else { who };
            self.charge(carrier, lost_item, lost);
        }
    }

    /// Charges the month's imported attempts from their roll-up, which tells nothing of what to
    /// object to. It refuses one in which some attempts change their payers.
    #[must_use]
    pub fn add_imported(&mut self, rollup: &Rollup) -> bool {
        let (centres, period) = (self.centres, self.period);
        let payers = rollup.charges().map(|(labels, _)| {
            let parts = centres.payers_of(labels.user.unwrap_or(""), labels.group, period);
            let (_, first) = *parts.first()?;
            parts.iter().all(|&(_, payers)| payers == first).then_some(first)
        });
        let Some(payers) = payers.collect::<Option<Vec<_>>>() else { return false };
        for ((labels, parts), payers) in rollup.charges().zip(payers) {
            // An attempt that drew nothing must not make it look as if a rate covered some energy.
            let [kept, lost] = parts.map(|mut audit| {
                audit.cost.amount.take_if(|_| audit.cost.uncovered == audit.facility);
                audit.carbon.amount.take_if(|_| audit.carbon.uncovered == audit.facility);
                self.imported += audit;
                Some(audit)
            });
            let who = (payers.clone(), labels.user.and_then(named));
            self.charge(who.clone(), Item::Imported, kept);
            let carrier = if self.policy.forgives_evictions { the_pool() } else { who };
            self.charge(carrier, Item::ImportedEvicted, lost);
        }
        true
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
        let carried =
            self.idle.into_charges().into_iter().chain([(the_pool(), Item::Other, other)]);
        for (who, item, audit) in carried.filter(|one| one.2.facility > FacilityEnergy::ZERO) {
            *self.lines.entry((who, item)).or_default() += audit;
        }

        let (month, currency) = (self.month, self.pricing.currency);
        let nothing = Figures::nothing(currency, !self.pricing.carbon.settings().is_empty());
        let figures = |audit: &Audit| match audit.facility {
            FacilityEnergy::ZERO => nothing,
            _ => Figures::of(audit, currency),
        };
        let (mut charges, roundings) = (Charges::default(), self.lines.len());
        for ((who, item), audit) in self.lines {
            charges.add(who, item, figures(&audit));
        }
        charges.show_unassigned(nothing);
        for ((who, item), cost) in self.settled {
            let amount = currency.map(|currency| currency.round(cost));
            charges.add(who, item, Figures { amount, ..Figures::default() });
        }
        charges.add_fees(self.policy, self.centres.payers_in(self.period));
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
            policy: self.policy.clone(),
            closed: None,
            charges: charges.into_lines(month),
            adjustments: Vec::new(),
            credits: Vec::new(),
            total: Money(0),
            pool: parts.map(|(item, audit)| (item, figures(&audit))).collect(),
            knowledge,
            tariffs: tariffs(self.pricing, self.period),
            intensities: basis(&self.pricing.carbon, self.period, None),
            unmetered: self.unmetered,
            objections,
            reopenings: Vec::new(),
            roundings,
        };
        statement.with(Vec::new(), Vec::new())
    }

    /// Called while the lines hold only the jobs' energy.
    fn objections(&self) -> Vec<Objection> {
        let mut jobs = self.nodes.jobs;
        jobs += self.imported;
        let modelled = jobs.it_of(Quality::Modelled).microjoules();
        let unassigned = self.lines.iter().flat_map(|(((payers, _), _), audit)| {
            let shares = payers.iter().filter(|(payer, _)| **payer == Payer::Unassigned);
            let millionth = audit.facility.picojoules() / u128::from(Shares::WHOLE);
            shares.map(move |(_, share)| millionth * u128::from(share))
        });
        let unassigned = unassigned.sum();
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
}

/// A time in which an attempt has the same payers.
pub(super) struct ChargedPart<'a> {
    pub payers: &'a Shares,
    pub kept: Period,
    /// What an eviction threw away. It follows `kept`.
    pub lost: Option<Period>,
}

/// `period` in parts, for an attempt that is then ready to be audited as statements charge it.
pub(super) fn charged_parts<'a>(
    account: &mut AttemptAccount,
    centres: &'a CostCentres,
    period: Period,
) -> Vec<ChargedPart<'a>> {
    if account.logged().is_none() {
        // Only this split charges each joule once.
        account.split = Split::Share;
    }
    let charged = |(part, payers): (Period, &'a Shares)| {
        let lost = account.wasted_part(part).filter(|_| account.outcome() == Outcome::Evicted);
        let kept = Period::new(part.since, lost.map_or(part.until, |lost| lost.since));
        ChargedPart { payers, kept, lost }
    };
    centres.payers(account.attempt.job.as_ref(), period).into_iter().map(charged).collect()
}

fn the_pool() -> Who {
    (Payer::Pool.into(), None)
}

fn named(name: &str) -> Option<String> {
    known(name).map(str::to_owned)
}

/// The pool's, and then each node group's own.
fn tariffs(pricing: &Pricing, period: Period) -> Vec<Basis> {
    let groups =
        pricing.group_tariffs.iter().flat_map(|(group, own)| basis(own, period, Some(group)));
    basis(&pricing.tariff, period, None).into_iter().chain(groups).collect()
}

fn basis<U: Unit>(schedule: &Schedule<U>, period: Period, group: Option<&GroupName>) -> Vec<Basis> {
    let within = |from: Timestamp| (from > period.since).then_some(from);
    (schedule.in_force(period).into_iter())
        .map(|one| Basis {
            from: within(one.from),
            rate: one.plan.to_string(),
            source: one.source.clone(),
            node_group: group.map(GroupName::to_string),
        })
        .collect()
}
