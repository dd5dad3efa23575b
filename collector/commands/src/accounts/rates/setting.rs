//! Sets a rate, and says what holds afterwards.

use std::time::Duration;

use roost_core::GroupName;
use roost_core::accounts::feed::Quantity;
use roost_core::accounts::{Plan, RateSetting, Schedule};
use roost_model::{Period, Timestamp};
use roost_program::Failure;
use roost_store::accounts::{Author, NewRate};
use roost_store::{Ledger, LedgerError};
use roost_terms::{Cash, Co2e, Currency, Unit};

use crate::accounts::change::ChangeFlags;
use crate::{Context, Warning};

/// The two kinds of rate.
pub(super) trait Kind: Unit {
    const QUANTITY: Quantity;
}

impl Kind for Cash {
    const QUANTITY: Quantity = Quantity::Tariff;
}

impl Kind for Co2e {
    const QUANTITY: Quantity = Quantity::Carbon;
}

/// The ledger in which the rates of the pool, or of one group, are about to change.
pub(super) struct Setter<'a> {
    pub context: &'a Context,
    pub change: &'a ChangeFlags,
    pub group: Option<&'a GroupName>,
    pub ledger: Ledger,
}

impl<'a> Setter<'a> {
    /// A tariff for a misspelt group would bill nobody, so the group must exist.
    pub fn open(
        context: &'a Context,
        change: &'a ChangeFlags,
        group: Option<&'a GroupName>,
    ) -> Result<Self, Failure> {
        let ledger = change.open_or_create(context)?;
        if let Some(group) = group
            && !ledger.group_members()?.iter().any(|stay| stay.group == *group)
        {
            return Err(Failure::bad_input(format!(
                "there is no group of nodes named {group}: see `roost group add`"
            )));
        }
        Ok(Self { context, change, group, ledger })
    }

    /// What messages call these rates.
    pub fn name<U: Unit>(&self) -> String {
        self.group.map_or(U::NAME.to_owned(), |group| format!("{} of group {group}", U::NAME))
    }

    /// Sets `new`, which is in `currency` if it is a tariff. False for a dry run.
    pub fn set_rate<U: Kind>(
        &mut self,
        new: &NewRate<U>,
        currency: Option<Currency>,
    ) -> Result<bool, Failure> {
        let group = self.group;
        self.set(new, |ledger, new, by| ledger.set_rate(new, group, currency, by))
    }

    /// Has `write` set `new`. False for a dry run.
    pub fn set<U: Kind>(
        &mut self,
        new: &NewRate<U>,
        write: impl Fn(&mut Ledger, NewRate<U>, &Author) -> Result<Timestamp, LedgerError>,
    ) -> Result<bool, Failure> {
        let Self { context, change, group, .. } = *self;
        let before = self.ledger.schedule::<U>(group)?;
        let made = change.make(context, &mut self.ledger, |ledger, by| {
            let earliest = change.earliest(ledger)?;
            let default = match new.plan.rows() {
                Some(rows) => rows.span.contains(earliest),
                None => before.settings().is_empty(),
            };
            let from = new.from.or(default.then_some(earliest));
            write(ledger, NewRate { from, ..new.clone() }, by)
        })?;
        let Some(from) = made else { return Ok(false) };
        self.confirm(&self.ledger.schedule(group)?, &new.plan, from);
        // A price that starts now moves nothing yet, so only this shows a slip in its size.
        let replaced = before.in_force(Period::new(from, from + Duration::from_micros(1)));
        if let Some(old) = replaced.first() {
            context.note(format_args!("it takes the place of {}", old.plan));
        }
        if new.plan.rows().is_some_and(|rows| rows.span.since < from) {
            context
                .note("its earlier rows are left out for the closed months: see --adjust-closed");
        }
        let mut feeds = self.ledger.feeds()?.into_iter();
        let own = feeds.find(|it| it.source.quantity == U::QUANTITY && it.group.as_ref() == group);
        let ended = own.filter(|feed| feed.period.until == from && new.plan.rows().is_none());
        context.warn(ended.map(|feed| Warning::FeedEnded(feed.source.service.name())));
        Ok(true)
    }

    /// Says what holds, now that `plan` has been set from `from`.
    fn confirm<U: Unit>(&self, schedule: &Schedule<U>, plan: &Plan<U>, from: Timestamp) {
        let (context, name, settings) = (self.context, self.name::<U>(), schedule.settings());
        let is_it = |one: &RateSetting<U>| one.from == from && one.plan.end() == plan.end();
        let end = settings.iter().rposition(is_it).and_then(|index| schedule.end_of(index));
        let since =
            if from == Timestamp::MIN { "the beginning".to_owned() } else { from.to_string() };
        let until = end.map(|end| format!(" until {end}")).unwrap_or_default();
        context.note(format_args!("the {name} is {plan} from {since}{until}"));
        if plan.rows().is_some() {
            return;
        }
        let own = Period::new(from, end.unwrap_or(Timestamp::MAX));
        let mut overridden: Option<Period> = None;
        for (index, series) in
            settings.iter().enumerate().filter(|(_, one)| one.plan.rows().is_some())
        {
            let until = schedule.end_of(index);
            if until == Some(from) && until < series.plan.end() {
                context.warn([Warning::SeriesCutShort(series.from)]);
            }
            let shared = until.and_then(|until| Period::new(series.from, until).overlap(own));
            overridden = overridden.into_iter().chain(shared).reduce(Period::hull);
        }
        if let Some(Period { since, until }) = overridden {
            context.note(format_args!("loaded series override it between {since} and {until}"));
        }
    }
}
