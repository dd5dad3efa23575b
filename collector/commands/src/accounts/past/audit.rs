//! The audit of past work, from HTCondor's files alone.

use std::sync::Arc;

use roost_condor::past::{Reader, Sorter};
use roost_core::Groups;
use roost_core::accounts::Grouping;
use roost_core::accounts::past::{Host, Recorded, hosts, mark_extra_ranks};
use roost_model::user::is_within;
use roost_program::Failure;

use super::files::Files;
use super::shortfalls::Shortfalls;
use crate::Context;
use crate::accounts::rates::RateFlags;
use crate::accounts::report::{Selection, Tally, presented};

/// Add up the energy of past jobs from HTCondor's logs, with nothing installed
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  roost audit job.log --watts 250 --pue 1.4
  roost audit logs/ --watts 500 --cores 32
  roost audit /var/spool/condor/epoch_history* --machines machines.csv --by user
  condor_history -long | roost audit - --machines machines.csv --period last-month")]
pub struct Audit {
    #[command(flatten)]
    files: Files,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    rates: RateFlags,
}

impl Audit {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        let zone = self.files.zone();
        let query = self.selection.query(&zone, &Groups::default())?;
        if query.by.iter().any(|by| matches!(by, Grouping::CostCentre | Grouping::NodeGroup)) {
            return Err(Failure::bad_input(
                "only a ledger has cost centres and node groups: bring the files into one with \
                 `roost import`, and ask `roost report`",
            ));
        }
        let mut unseen_groups = query.filter.groups.clone();
        let pricing = Arc::new(self.rates.pricing(context, zone.clone())?);
        let (mut tally, mut shortfalls) =
            (Tally::new(query.clone(), &pricing, None), Shortfalls::default());
        let mut add = |Host { mut site, mut attempts }: Host<'_>| {
            // The warnings are about the attempts in the report, and no others.
            attempts.retain(|one| {
                if one.node.as_deref() != Some(site.node.as_str()) {
                    site.node = one.node_name();
                }
                let account = one.account(&site);
                tally.add(&account);
                one.touches(query.period) && query.filter.admits(&account)
            });
            shortfalls.add(&site, &attempts);
        };
        // Who shared a machine shows only among all of its attempts, and so does whether they held
        // more than its declared cores. Summed runs have no machine, and sort last, when it is known
        // whether any was shared.
        let mut by_node = Sorter::default();
        let take = |mut job: Vec<Recorded>| {
            mark_extra_ranks(&mut job);
            for one in job {
                unseen_groups
                    .retain(|name| one.group.as_ref().is_none_or(|own| !is_within(own, name)));
                if one.untold.is_some() {
                    by_node.push((true, one.job.to_string()), &one);
                } else if one.depends_on_others() {
                    by_node.push((false, one.host_key()), &one);
                } else {
                    hosts(&[one], pricing.clone()).for_each(&mut add);
                }
            }
        };
        let paths = self.files.paths(context)?;
        self.files.each_job(context, (&paths, Reader::new), |_, _| {}, take)?;
        if let Some(name) = unseen_groups.first() {
            return Err(Failure::bad_input(format!(
                "no job in these files has the accounting group {name:?}: --by group lists theirs"
            )));
        }
        let mut is_shared = false;
        let add_all = |_, mut attempts: Vec<Recorded>| {
            if !is_shared {
                attempts.iter_mut().for_each(Recorded::assume_alone);
            }
            for host in hosts(&attempts, pricing.clone()) {
                is_shared = is_shared || host.is_shared();
                add(host);
            }
        };
        by_node.finish(add_all).map_err(Failure::failed)?;
        let report = tally.finish(&[]);
        context.rows(presented(report.table, &query))?;
        context.warn(shortfalls.warnings());
        context.warn(report.warnings);
        Ok(())
    }
}
