//! The audit of past work, from HTCondor's files alone.

use std::sync::{Arc, Mutex};

use roost_condor::past::{Batch, Reader, Sorter, Turn, Unsorted};
use roost_core::Groups;
use roost_core::accounts::past::{Host, Recorded, hosts, mark_extra_ranks};
use roost_core::accounts::{Filter, Grouping};
use roost_model::Period;
use roost_model::user::is_within;
use roost_program::Failure;

use super::files::{Files, warn_of_files};
use super::recorded::declared;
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
        let pricing = Arc::new(self.rates.pricing(context, zone.clone())?);
        let paths = self.files.paths(context)?;
        let (reader, mut draws) = self.files.read(context, &paths, Reader::new)?;
        let mut sums = Sums {
            period: query.period,
            filter: &query.filter,
            tally: Tally::new(query.clone(), &pricing, None),
            shortfalls: Shortfalls::default(),
        };

        // Who shared a machine shows only among all of its attempts, and so does whether they held
        // more than its declared cores. Summed runs have no machine, and come last, when it is known
        // whether any was shared.
        let (mut by_node, mut summed) = (Sorter::default(), Sorter::default());
        let mut unseen_groups = query.filter.groups.clone();
        let (mut unseen_here, pricing) = (unseen_groups.clone(), &pricing);
        let shared = &Mutex::new((&mut sums, &mut by_node, &mut summed, &mut unseen_groups));
        let finished = reader.finish_in_parallel(move |jobs, turn| {
            let (mut on_nodes, mut others) = (Unsorted::default(), Vec::new());
            for past in jobs {
                let mut job = declared(past, |one, _| draws.declare(one));
                mark_extra_ranks(&mut job);
                for one in job {
                    unseen_here
                        .retain(|name| one.group.as_ref().is_none_or(|own| !is_within(own, name)));
                    match one.untold.is_none() && one.depends_on_others() {
                        true => on_nodes.push(one.host_key(), &one),
                        false => others.push(one),
                    }
                }
            }
            let (sums, by_node, summed, unseen) = &mut *turn.lock(shared);
            unseen.retain(|name| unseen_here.contains(name));
            by_node.append(on_nodes);
            for one in others {
                match one.untold {
                    Some(_) => summed.push(one.job.to_string(), &one),
                    None => hosts(&[one], pricing.clone()).for_each(|host| sums.add(host)),
                }
            }
        });
        warn_of_files(context, finished)?;
        if let Some(name) = unseen_groups.first() {
            return Err(Failure::bad_input(format!(
                "no job in these files has the accounting group {name:?}: --by group lists theirs"
            )));
        }

        let mut is_shared = false;
        let shared = &Mutex::new((&mut sums, &mut is_shared));
        let add_nodes = |batch: &mut Batch<String, Recorded>, turn: &Turn| {
            let nodes = Vec::from_iter(batch);
            let hosts = nodes.iter().flat_map(|(_, attempts)| hosts(attempts, pricing.clone()));
            let hosts = Vec::from_iter(hosts);
            let is_any_shared = hosts.iter().any(Host::is_shared);
            let (sums, is_shared) = &mut *turn.lock(shared);
            **is_shared |= is_any_shared;
            hosts.into_iter().for_each(|host| sums.add(host));
        };
        by_node.finish_in_parallel(add_nodes).map_err(Failure::failed)?;
        let add_summed = |_, mut runs: Vec<Recorded>| {
            if !is_shared {
                runs.iter_mut().for_each(Recorded::assume_alone);
            }
            hosts(&runs, pricing.clone()).for_each(|host| sums.add(host));
        };
        summed.finish(add_summed).map_err(Failure::failed)?;

        let report = sums.tally.finish(&[]);
        context.rows(presented(report.table, &query))?;
        context.warn(sums.shortfalls.warnings());
        context.warn(report.warnings);
        Ok(())
    }
}

/// The report and its warnings, in the making.
struct Sums<'a> {
    period: Period,
    filter: &'a Filter,
    tally: Tally,
    shortfalls: Shortfalls,
}

impl Sums<'_> {
    fn add(&mut self, Host { mut site, mut attempts }: Host<'_>) {
        // The warnings are about the attempts in the report, and no others.
        attempts.retain(|one| {
            if one.node.as_deref() != Some(site.node.as_str()) {
                site.node = one.node_name();
            }
            let account = one.account(&site);
            self.tally.add(&account);
            one.touches(self.period) && self.filter.admits(&account)
        });
        self.shortfalls.add(&site, &attempts);
    }
}
