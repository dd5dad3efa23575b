//! Fetches a period from one source, as the site's rates.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use jiff::tz::TimeZone;
use roost_core::accounts::feed::Source;
use roost_core::accounts::{RateRow, RateRows, hour_of};
use roost_model::{InvalidValue, Period};
use roost_program::Failure;
use roost_store::Ledger;
use roost_terms::{Currency, Rate, Unit};

use crate::fault::{Fault, Result};
use crate::http::Http;
use crate::services::{Asking, Figure, Heard};
use crate::token::Token;

/// Of a service's words in a message.
const MOST_QUOTED: usize = 400;

/// Asks one service. Nothing that it gives out holds the token.
pub struct Client<'a> {
    source: &'a Source,
    http: Http,
    zone: TimeZone,
    heard: Heard,
}

impl<'a> Client<'a> {
    /// Prices must come in `currency`, the ledger's, unless the source converts them.
    pub fn new(
        source: &'a Source,
        zone: TimeZone,
        currency: Option<Currency>,
    ) -> std::result::Result<Self, Failure> {
        let token = source.token_file.as_deref().map(Token::read).transpose()?;
        let heard = Heard { currency: source.markup.converts.or(currency), ..Heard::default() };
        Ok(Self { source, http: Http::new(source, token), zone, heard })
    }

    /// It makes no more requests once `flag` is set.
    pub fn stop_when(&mut self, flag: Arc<AtomicBool>) {
        self.http.stopped = flag;
    }

    /// All that the service has of `period`, in as many requests as that takes. It waits for each
    /// one's turn in `ledger`. A service that has nothing yet gives no rows.
    pub fn fetch<U: Unit>(
        &mut self,
        ledger: &mut Ledger,
        period: Period,
    ) -> std::result::Result<RateRows<U>, Failure> {
        let longest = self.source.service.longest_request();
        let edges = std::iter::successors(Some(period.since), |&edge| Some(edge + longest));
        let mut rows = Vec::new();
        for part in period.cut_at(edges.take_while(|&edge| edge < period.until)) {
            match self.fetch_part(ledger, part) {
                Ok(more) => rows.extend(more.rows().filter_map(|row| row.within(part))),
                Err(Fault::Ledger(error)) => return Err(error.into()),
                Err(fault) => {
                    let (service, fault) = (self.source.service, self.safe(&fault.to_string()));
                    return Err(Failure::failed(format!(
                        "nothing was taken from {service}: {fault}"
                    )));
                }
            }
        }
        Ok(rows.into_iter().collect())
    }

    fn fetch_part<U: Unit>(&mut self, ledger: &mut Ledger, part: Period) -> Result<RateRows<U>> {
        // Whole hours, which every service takes.
        let ends = [part.since, part.until - Duration::from_micros(1)];
        let [first, last] = ends.map(|time| hour_of(time, &TimeZone::UTC));
        let (source, http, heard) = (self.source, &self.http, &mut self.heard);
        let figures = Asking { source, http, ledger, heard }.figures(first.hull(last))?;
        Ok(source.markup.apply(rows(figures)?, &self.zone)?)
    }

    /// That of the exchange's prices, once any have come.
    pub fn currency(&self) -> Option<Currency> {
        self.heard.currency
    }

    /// The source as statements name it, with the licence that the service gave.
    pub fn credit(&self) -> String {
        let licence = self.heard.licence.as_ref().map(|it| format!(" ({})", self.safe(it)));
        format!("{}{}", self.source, licence.unwrap_or_default())
    }

    /// What the service has said of itself that an admin should know.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        self.heard.remarks.iter().map(|remark| format!("{} {remark}", self.source.service))
    }

    /// The service's words on one short line, without the token.
    fn safe(&self, text: &str) -> String {
        let text = self.http.token.as_ref().map_or(text.to_owned(), |token| token.hidden_in(text));
        let words = text.split(|c: char| c.is_whitespace() || c.is_control());
        let words =
            words.filter(|word| !word.is_empty()).flat_map(|word| word.chars().chain([' ']));
        words.take(MOST_QUOTED).collect::<String>().trim_end().to_owned()
    }
}

/// In order. Of two figures for the same period, the settled one counts, or else the first.
fn rows<U: Unit>(mut figures: Vec<Figure>) -> Result<RateRows<U>> {
    figures.sort_by_key(|figure| (figure.period.since, figure.is_forecast));
    figures.dedup_by_key(|figure| figure.period);
    let mut end = None;
    let row = |Figure { period, value, is_forecast }| {
        if period.overlap(Period::ALL) != Some(period) || end > Some(period.since) {
            let since = period.since;
            return Err(Fault::Malformed(format!("its rows overlap or have no length at {since}")));
        }
        end = Some(period.until);
        let billionths = value.rounded(U::PLACES as i32).and_then(|all| all.try_into().ok());
        let rate = billionths.and_then(Rate::from_billionths);
        let rate =
            rate.ok_or_else(|| InvalidValue::new(U::WHAT, value, "check the service's unit"))?;
        Ok(RateRow { period, rate, is_forecast })
    };
    figures.into_iter().map(row).collect()
}
