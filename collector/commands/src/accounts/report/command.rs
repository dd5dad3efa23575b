//! `roost report`.

use std::collections::BTreeMap;

use roost_core::accounts::{Audit, Grouping, Key, Totals};
use roost_model::Timestamp;
use roost_model::user::{is_user, is_within};
use roost_program::{Failure, clock};
use roost_store::access::{Owner, Role};
use roost_store::accounts::Snapshot;
use roost_store::{Ledger, LedgerError};

use super::columns::presented;
use super::jobs_page::JobsPage;
use super::listing::Listing;
use super::query::{By, Query, Selection};
use super::sieve::Sieve;
use super::submissions;
use super::tally::{Tally, WholeNode};
use crate::Context;
use crate::context::Report;

/// Add up energy, cost and carbon by job, user, project, cost centre, node or date
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  roost report --by user --period last-month
  roost report --by cost-centre,month --period last-year --node-group teaching
  roost report --by node --wasted --outcome evicted --since 2026-11-01")]
pub struct ReportCommand {
    #[command(flatten)]
    selection: Selection,
}

/// A report by job or by attempt that does not hold all of its rows.
enum Long<'a> {
    Page(Report),
    Listing(Box<Listing<'a>>),
}

impl ReportCommand {
    pub(crate) fn run(self, context: &Context) -> Result<(), Failure> {
        if self.selection.by == [By::Node] && matches!(context.caller.role, Role::Own(_)) {
            let cause = "a node's energy is that of everyone's jobs, and you may see only your \
                         own: the report by attempt names their nodes";
            return Err(Failure::Denied(cause.to_owned()));
        }
        let period = |ledger: &Ledger| {
            Ok(self.selection.query(&ledger.time_zone()?, ledger.pue_book()?.groups())?.period)
        };
        let query = |snapshot: &Snapshot<'_>| -> Result<Query, Failure> {
            let mut query =
                self.selection.query(snapshot.time_zone(), snapshot.pue_book().groups())?;
            check_names(snapshot, &mut query, context)?;
            Ok(query)
        };
        if matches!(self.selection.by[..], [By::Job | By::Attempt]) && Sieve::serves(context) {
            let read = |snapshot: &Snapshot<'_>| {
                let query = query(snapshot)?;
                let page = JobsPage::asked(snapshot, &query, context)?;
                Ok(match page.map(|page| page.read(snapshot, &query)).transpose()?.flatten() {
                    Some(page) => Long::Page(page),
                    None => Long::Listing(Box::new(Listing::read(snapshot, query, context)?)),
                })
            };
            return context.read_during(period, read, |long| match long {
                Long::Page(page) => context.rows(page.table).map(|()| page.warnings),
                Long::Listing(listing) => listing.give(),
            });
        }
        context.report_during(period, |snapshot| {
            let query = query(snapshot)?;
            let Report { table, warnings } = report(snapshot, query.clone(), clock::now())?;
            Ok(Report { table: presented(table, &query), warnings })
        })
    }
}

/// Refuses the users and groups that the caller may not see, and groups that do not exist.
/// `--group` names a node group in other commands. So it does here, if no job has that group.
fn check_names(
    snapshot: &Snapshot<'_>,
    query: &mut Query,
    context: &Context,
) -> Result<(), Failure> {
    let (groups, filter) = (snapshot.pue_book().groups(), &mut query.filter);
    let (own, named) = (context.caller.role.user(), &filter.users);
    if own.is_some_and(|own| !named.is_empty() && !named.iter().any(|name| is_user(own, name))) {
        return Err(Failure::Denied("you may see only your own jobs".to_owned()));
    }
    let may_be_of_nodes = !filter.names_node_groups();
    for name in std::mem::take(&mut filter.groups) {
        if snapshot.has_accounting_group(&name)? {
            filter.groups.push(name);
        } else if may_be_of_nodes && name.parse().is_ok_and(|it| filter.add_node_group(&it, groups))
        {
            context.note(format_args!("no job has the group {name}, so this is the node group"));
        } else if let Role::Own(Owner::Group(own)) = &context.caller.role
            && !is_within(&name, own)
        {
            return Err(Failure::Denied(format!("you may see only the jobs of the group {own}")));
        } else {
            let is_confined = matches!(context.caller.role, Role::Own(_));
            let seen = if is_confined { " that you may see" } else { "" };
            let nodes = if may_be_of_nodes { ", and no node group has that name" } else { "" };
            return Err(Failure::bad_input(format!(
                "no job{seen} has the accounting group {name:?}{nodes}: the reports by group and \
                 by node group list those that there are"
            )));
        }
    }
    Ok(())
}

/// `now` bounds the time for which a silent or sleeping node is counted.
fn report(snapshot: &Snapshot<'_>, query: Query, now: Timestamp) -> Result<Report, LedgerError> {
    let centres = query
        .by
        .contains(&Grouping::CostCentre)
        .then(|| snapshot.cost_centres_during(query.period));
    let mut tally = Tally::new(query.clone(), snapshot.pricing(), centres.transpose()?);
    let has_whole_nodes = !query.wasted && !query.filter.is_about_attempts();
    match tally.totals() {
        Some(totals) if has_whole_nodes && query.by == [Grouping::Node] => {
            snapshot.add_up_imported(totals, &query.filter)?;
            return Ok(tally.finish(&whole_nodes(snapshot, &query, now)?));
        }
        Some(totals) => snapshot.add_up(totals, &query.filter)?,
        None => snapshot.each_admitted(query.period, &query.filter, |one| tally.add(&one))?,
    }
    if has_whole_nodes {
        tally.pool = pool(snapshot, &query, now)?;
    }
    let Report { table, warnings } = tally.finish(&[]);
    Ok(Report { table: submissions::with_agreements(snapshot, &query, table)?, warnings })
}

fn whole_nodes<'a>(
    snapshot: &'a Snapshot<'_>,
    Query { period, filter, .. }: &Query,
    now: Timestamp,
) -> Result<Vec<WholeNode<'a>>, LedgerError> {
    let mut attempts = Totals::new(Grouping::Node, *period, snapshot.time_zone().clone());
    snapshot.add_up_metered(&mut attempts, filter)?;
    let mut attempts: BTreeMap<_, _> = attempts.into_rows().collect();
    let nodes = snapshot.audits_of(filter, *period, now)?.into_iter().map(|(node, whole)| {
        (node, whole, attempts.remove(&Key::Name(node.name.to_string())).unwrap_or_default())
    });
    Ok(nodes.collect())
}

/// All that the nodes of each row drew, in a report whose rows are of whole nodes.
fn pool(
    snapshot: &Snapshot<'_>,
    Query { by, period, filter, .. }: &Query,
    now: Timestamp,
) -> Result<Option<BTreeMap<Key, Audit>>, LedgerError> {
    match by[..] {
        [Grouping::Calendar(calendar)] if filter.admits_all() => {
            let dates = snapshot.pool_by_date(calendar, *period, now)?;
            Ok(dates.map(|all| all.into_iter().map(|(date, sum)| (Key::Date(date), sum)).collect()))
        }
        [Grouping::NodeGroup] => {
            let Some(groups) = snapshot.audits_by_node_group(filter, *period, now)? else {
                return Ok(None);
            };
            let mut pool: BTreeMap<Key, Audit> =
                groups.into_iter().map(|(key, whole)| (key, whole.audit)).collect();
            let mut imported = Totals::new(by[0], *period, snapshot.time_zone().clone());
            snapshot.add_up_imported(&mut imported, filter)?;
            imported
                .into_rows()
                .for_each(|(key, total)| *pool.entry(key).or_default() += total.audit);
            Ok(Some(pool))
        }
        _ => Ok(None),
    }
}
