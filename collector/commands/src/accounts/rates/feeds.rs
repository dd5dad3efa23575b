//! `fetch`, `follow`, `unfollow` and `feeds`, of both `roost tariff` and `roost carbon`.

use std::path::PathBuf;
use std::time::Duration;

use roost_core::GroupName;
use roost_core::accounts::feed::{Service, Source};
use roost_core::accounts::{Plan, hour_of};
use roost_feeds::{Client, Request};
use roost_model::Period;
use roost_program::table::Cell;
use roost_program::{Failure, clock};
use roost_store::accounts::NewRate;
use roost_terms::{Calendar, When};

use super::file::gaps;
use super::file_flags::Basis;
use super::price_flags::PriceFlags;
use super::setting::{Kind, Setter};
use crate::accounts::change::{ChangeFlags, OpenChangeFlags};
use crate::rows::table_of;
use crate::{Context, Warning, is_running, one_of};

/// Ten years and more, which take some hundreds of requests.
const LONGEST: Duration = Duration::from_secs(4000 * 86_400);

#[derive(Debug, clap::Args)]
struct ServiceFlags {
    /// Prices come from entsoe or energy-charts, and intensities from the last three
    #[arg(value_parser = one_of(Service::ALL, Service::name))]
    service: Service,
    /// A bidding zone such as DE-LU; for intensities a country, or NESO's region or postcode
    #[arg(long)]
    area: Option<String>,
    /// Replaces the scheme and host of the service's own address
    #[arg(long, value_name = "URL")]
    service_url: Option<String>,
    /// For entsoe and electricity-maps [default: /etc/roost/SERVICE.token]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
}

#[derive(Debug, clap::Args)]
pub struct FetchFlags {
    #[command(flatten)]
    service: ServiceFlags,
    /// The start of the period
    #[arg(long, value_name = "TIME")]
    since: When,
    /// Its end, which is left out
    #[arg(long, value_name = "TIME")]
    until: When,
    #[command(flatten)]
    change: ChangeFlags,
}

#[derive(Debug, clap::Args)]
pub struct FollowFlags {
    #[command(flatten)]
    service: ServiceFlags,
    /// When it starts to hold; a past time re-prices the open months [default: this hour; for the
    /// first of its kind, this month]
    #[arg(long, value_name = "TIME")]
    from: Option<When>,
    #[command(flatten)]
    change: OpenChangeFlags,
}

impl ServiceFlags {
    fn source<U: Kind>(
        self,
        context: &Context,
        prices: &PriceFlags,
        basis: Option<Basis>,
    ) -> Result<Source, Failure> {
        let Self { service, area, service_url, token_file } = self;
        let (quantity, markup) = (U::QUANTITY, prices.markup());
        let is_direct = basis.map(|basis| basis == Basis::Direct);
        let request =
            Request { service, quantity, area, service_url, token_file, is_direct, markup };
        let source = request.source()?;
        let public = Request::public_token(&source);
        context.warn(public.map(|file| Warning::PublicToken(file.display().to_string())));
        Ok(source)
    }
}

impl FetchFlags {
    pub(super) fn run<U: Kind>(
        self,
        context: &Context,
        prices: &PriceFlags,
        basis: Option<Basis>,
    ) -> Result<(), Failure> {
        let source = self.service.source::<U>(context, prices, basis)?;
        let group = prices.tariff.group.get();
        let mut setter = Setter::open(context, &self.change, group)?;
        let (zone, own) = (setter.ledger.time_zone()?, prices.own_currency(&setter.ledger)?);
        let period = Period::new(self.since.in_zone(&zone)?, self.until.in_zone(&zone)?);
        if period.length().is_zero() || period.length() > LONGEST {
            return Err(Failure::bad_input("--until must be after --since, by at most 4000 days"));
        }
        let mut client = Client::new(&source, zone, own)?;
        let rows = client.fetch::<U>(&mut setter.ledger, period)?;
        context.warn(client.remarks().map(Warning::FromService));
        let (service, span) = (source.service.name(), rows.span);
        let lacking = match rows.chunks.is_empty() {
            true => vec![period],
            false => {
                vec![Period::new(period.since, span.since), Period::new(span.until, period.until)]
            }
        };
        let lacking = lacking.into_iter().filter(|part| !part.length().is_zero());
        context.warn(lacking.map(|part| Warning::NotPublished(service, part.since, part.until)));
        if rows.chunks.is_empty() {
            context.note("nothing was changed");
            return Ok(());
        }
        context.warn(gaps(&rows));
        let forecast = rows.rows().find(|row| row.is_forecast);
        context.warn(forecast.map(|row| Warning::Forecasts(row.period.since)));
        let new = NewRate { plan: Plan::Series(rows), from: None, source: Some(client.credit()) };
        let currency = own.or(client.currency());
        setter.set(&new, |ledger, new, by| ledger.add_fetched(new, group, currency, by)).map(drop)
    }
}

impl FollowFlags {
    pub(super) fn run<U: Kind>(
        self,
        context: &Context,
        prices: &PriceFlags,
        basis: Option<Basis>,
    ) -> Result<(), Failure> {
        let source = self.service.source::<U>(context, prices, basis)?;
        let (group, change) = (prices.tariff.group.get(), ChangeFlags::from(self.change));
        let mut setter = Setter::open(context, &change, group)?;
        let (zone, now) = (setter.ledger.time_zone()?, clock::now());
        // Nearly every exchange of the two services trades in euros, and its answers are checked.
        let currency = prices.own_currency(&setter.ledger)?.or("EUR".parse().ok());
        let is_first = group.is_none() && setter.ledger.schedule::<U>(None)?.settings().is_empty();
        let usual =
            if is_first { Calendar::Month.holding(now, &zone) } else { hour_of(now, &zone) };
        let asked = self.from.map_or(Ok(usual.since), |from| from.in_zone(&zone))?;
        if now.since(asked) > LONGEST {
            return Err(Failure::bad_input("--from must be at most 4000 days ago"));
        }
        let made = change.make(context, &mut setter.ledger, |ledger, by| {
            let from = asked.max(ledger.open_from()?);
            ledger.follow::<U>((&source, from), group, currency, by).map(|()| from)
        })?;
        let Some(from) = made else { return Ok(()) };
        let (name, command) = (setter.name::<U>(), U::QUANTITY);
        context.note(format_args!("from {from} the {name} follows {source}"));
        if asked < from && self.from.is_some() {
            context.note(format_args!("for the closed months, see `roost {command} fetch`"));
        }
        context
            .note(format_args!("the collector fetches the figures: see `roost {command} feeds`"));
        context.warn((!is_running(&context.data_dir)).then_some(Warning::NoCollector));
        Ok(())
    }
}

pub(super) fn unfollow<U: Kind>(
    context: &Context,
    group: Option<&GroupName>,
) -> Result<(), Failure> {
    context.open()?.unfollow::<U>(group, &context.author())?;
    context.note("no more is fetched, and the figures that have come stay");
    Ok(())
}

pub(super) fn list<U: Kind>(context: &Context) -> Result<(), Failure> {
    let (feeds, now) = (context.open()?.feeds()?, clock::now());
    let table = table_of! {
        for feed in feeds.into_iter().filter(|feed| feed.source.quantity == U::QUANTITY);
        let staleness = feed.staleness(now);
        "service": feed.source.service.name(),
        "area": feed.source.area.as_str(),
        "group": feed.group.as_ref().map(GroupName::as_str),
        "state": match (staleness, &feed.polls.fault, feed.polls.tried) {
            _ if feed.has_ended(now) => "ended",
            (Some(_), ..) => "stale",
            (_, Some(_), _) => "failing",
            (.., None) => "starting",
            _ => "current",
        },
        "from": feed.period.since,
        "known_until": Some(feed.known_until).filter(|&end| end > feed.period.since),
        "last_answer": feed.polls.answered,
        "fault": feed.polls.fault.clone().or(staleness.map(|why| why.to_string())),
        "source": Cell::text(&feed.source),
    };
    context.rows(table.brief("service area group state known_until fault"))
}
