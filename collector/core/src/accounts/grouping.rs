//! What a report's rows stand for, and the rows in which an attempt falls.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use roost_model::Period;
use roost_model::user::{is_within, lineage};
use roost_terms::Calendar;

use super::labels::Labels;
use super::past::known;
use super::periods::joined;
use super::{AttemptAccount, CostCentres, Filter, Head, JobKey, Payer, Shares};

/// What each row of a report stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Grouping {
    Job,
    Submission,
    User,
    /// An accounting group with its subgroups, as a filter takes it: the top one, or the one that
    /// the filter names.
    Group,
    /// The accounting group that a job names, without its subgroups.
    Subgroup,
    GroupUser,
    Project,
    CostCentre,
    Node,
    /// All the groups that a node is in, so that no energy is in two rows.
    NodeGroup,
    Schedd,
    Outcome,
    Calendar(Calendar),
}

/// What the attempts of one total have in common.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Job(JobKey),
    Submission {
        schedd: String,
        cluster: u32,
        user: String,
    },
    Name(String),
    /// The first of the day, month or year.
    Date(Date),
    /// Their job is not known, or has no such name. Their energy still counts.
    Unknown,
}

/// A key while attempts are being added. Those who pay together share one sum, which is divided
/// once, so that the order of adding changes no rounding.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    Row(Key),
    Shared(Shares),
}

impl From<Option<&str>> for Place {
    fn from(name: Option<&str>) -> Self {
        Self::Row(name.map_or(Key::Unknown, |name| Key::Name(name.to_owned())))
    }
}

/// What is to be put in a row.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    /// Attempts of any job, on any node.
    Labelled(Labels<&'a str>),
    /// With its node's groups.
    Item(Head<&'a str>, Option<&'a str>),
    Account(&'a AttemptAccount),
}

/// Finds the rows of attempts.
#[derive(Debug, Clone)]
pub(super) struct Sorting {
    pub period: Period,
    pub zone: TimeZone,
    pub centres: Option<Arc<CostCentres>>,
    /// What was asked for, and what the caller may see.
    pub filters: Arc<[Filter; 2]>,
    /// By the name in lower case, the last in order of the ways in which jobs spell a group.
    pub spellings: BTreeMap<String, String>,
}

impl Sorting {
    /// The rows by one key that the subject may fall in during `extent`, each with all the time
    /// that it covers.
    pub fn places(
        &mut self,
        by: Grouping,
        subject: Subject<'_>,
        extent: Period,
    ) -> Vec<(Period, Place)> {
        let (labels, head, account) = match subject {
            Subject::Labelled(labels) => (labels, None, None),
            Subject::Item(head, _) => (head.labels, Some(head), None),
            Subject::Account(one) => (Labels::of(one), Some(Head::of(one)), Some(one)),
        };
        let job = |key: fn(JobKey) -> Key| {
            Place::Row(head.and_then(|head| head.key()).map_or(Key::Unknown, key))
        };
        let place = match by {
            Grouping::Job => job(Key::Job),
            Grouping::Submission => job(|JobKey { schedd, id, user, .. }| Key::Submission {
                schedd,
                cluster: id.cluster,
                user,
            }),
            Grouping::User => labels.user.and_then(known).into(),
            Grouping::Group => self.folded(labels.group.map(|group| self.top(group))),
            Grouping::Subgroup => self.folded(labels.group),
            Grouping::GroupUser => labels.group_user.into(),
            Grouping::Project => labels.project.into(),
            Grouping::Node => head.and_then(|head| known(head.node)).into(),
            Grouping::Schedd => labels.schedd.and_then(known).into(),
            Grouping::Outcome => Some(labels.outcome.name()).into(),
            Grouping::CostCentre => return self.payers(labels),
            Grouping::NodeGroup => {
                if let Subject::Item(_, groups) = subject {
                    return vec![(self.period, groups.into())];
                }
                let parts = account.into_iter().flat_map(|account| {
                    self.filters[0].node_groups_in((&account.node, &account.pue), self.period)
                });
                return parts.map(|(part, groups)| (part, groups.as_deref().into())).collect();
            }
            Grouping::Calendar(calendar) => {
                let (first, last) =
                    (extent.since.max(self.period.since), extent.until.min(self.period.until));
                let row = |(date, all): (Date, Period)| {
                    Some((all.overlap(self.period)?, Place::Row(Key::Date(date))))
                };
                return calendar.covering(first, last, &self.zone).filter_map(row).collect();
            }
        };
        vec![(self.period, place)]
    }

    /// The highest group above `group`, or itself, that the filters admit whole.
    fn top<'a>(&self, group: &'a str) -> &'a str {
        let is_admitted = |group: &&str| {
            let named = self.filters.iter().map(|filter| &filter.groups);
            let mut named = named.filter(|names| !names.is_empty());
            named.all(|names| names.iter().any(|name| is_within(group, name)))
        };
        lineage(group).filter(is_admitted).last().unwrap_or(group)
    }

    /// HTCondor takes a group's name in any letter case.
    fn folded(&mut self, group: Option<&str>) -> Place {
        let Some(group) = group else { return Place::Row(Key::Unknown) };
        let folded = group.to_ascii_lowercase();
        if self.spellings.get(&folded).is_none_or(|spelling| spelling.as_str() < group) {
            self.spellings.insert(folded.clone(), group.to_owned());
        }
        Place::Row(Key::Name(folded))
    }

    fn payers(&self, labels: Labels<&str>) -> Vec<(Period, Place)> {
        let Some(centres) = &self.centres else {
            return vec![(self.period, Place::Shared(Payer::Unassigned.into()))];
        };
        let parts = centres.payers_of(labels.user.unwrap_or_default(), labels.group, self.period);
        joined(parts).into_iter().map(|(part, all)| (part, Place::Shared(all.clone()))).collect()
    }
}
