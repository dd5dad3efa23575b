//! Writes each user's mail about the month that has ended.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_core::accounts::{Filter, Grouping, Key, Loss, Total, Totals};
use roost_mail::Letter;
use roost_model::user::{is_user, split_user};
use roost_model::{FacilityEnergy, Timestamp};
use roost_program::table::{Cell, Format, energy_for_people};
use roost_store::accounts::MonthlyMail;
use roost_store::{Ledger, LedgerError};
use roost_terms::{Cost, Currency, Month};

use crate::rows;

/// After a month's end, for the records of workers that were out of touch.
const GRACE: Duration = Duration::from_secs(86_400);

/// Posts last month's letters, each once. A user who ran no job gets none.
pub fn post_letters(ledger: &mut Ledger, now: Timestamp) -> Result<(), LedgerError> {
    let zone = ledger.time_zone()?;
    let end = Month::of(now - GRACE, &zone).period(&zone).since;
    let month = Month::of(end - GRACE, &zone);
    let mut due = BTreeMap::<Option<String>, Vec<MonthlyMail>>::new();
    for mail in ledger.monthly_mails()?.into_iter().filter(|mail| mail.since < end) {
        if !ledger.is_posted(&mail.key(month), std::slice::from_ref(&mail.address))? {
            due.entry(mail.schedd.clone()).or_default().push(mail);
        }
    }
    for (schedd, mails) in due {
        let snapshot = ledger.snapshot()?;
        let mut totals = Totals::new(Grouping::User, month.period(&zone), zone.clone());
        let filter = Filter { schedds: schedd.into_iter().collect(), ..Filter::default() };
        snapshot.add_up(&mut totals, &filter)?;
        let currency = snapshot.pricing().currency;
        drop(snapshot);
        let mut users = BTreeMap::<String, Vec<(String, Total)>>::new();
        for (key, total) in totals.into_rows() {
            if let Key::Name(user) = key {
                users.entry(split_user(&user).0.to_owned()).or_default().push((user, total));
            }
        }
        for mail in mails {
            let namesakes = users.get(split_user(&mail.user).0).into_iter().flatten();
            let own = namesakes.filter(|(user, _)| {
                is_user(user, &mail.user) && user.contains('@') == mail.user.contains('@')
            });
            let mut total = Total::default();
            own.for_each(|(_, more)| total += *more);
            if total.attempts > 0 {
                let subject = format!("Roost: your jobs' energy in {month}");
                let text = text(&mail, month, &total, currency);
                ledger.post_letter(
                    &mail.key(month),
                    &Letter::new(vec![mail.address], subject, text),
                    now,
                )?;
            }
        }
    }
    Ok(())
}

fn text(mail: &MonthlyMail, month: Month, total: &Total, currency: Option<Currency>) -> String {
    let (audit, waste) = (&total.audit, &total.waste);
    let priced = |energy: FacilityEnergy, cost: Option<Cost>| {
        let cost =
            currency.zip(cost).map(|(it, cost)| format!(", {} {it}", it.show(it.round(cost))));
        format!("{}{}", energy_for_people(energy.joules()), cost.unwrap_or_default())
    };
    let lost = |loss: Option<Loss>| {
        loss.filter(|it| it.facility > FacilityEnergy::ZERO).map(|it| priced(it.facility, it.cost))
    };
    let thrown_away = Loss { facility: total.wasted.facility, cost: total.wasted.cost.amount };
    let carbon = audit.carbon.amount.map(|kg| rows::amount(kg, Format::Table).for_people());
    let hours = |hours: Option<f64>| hours.map(|hours| Cell::from(hours).for_people());
    let unpriced = Some(audit.cost.uncovered).filter(|&it| it > FacilityEnergy::ZERO);
    let lines = [
        ("Attempts", Some(total.attempts.to_string())),
        ("Core-hours reserved", hours(total.resources.cores.hours())),
        ("CPU-hours used", hours(total.resources.cpu.hours())),
        ("Energy", audit.quality.map(|_| priced(audit.facility, audit.cost.amount))),
        ("  with no tariff yet", currency.and(unpriced).map(|it| priced(it, None))),
        ("  known as", audit.quality.map(|quality| quality.to_string())),
        ("Carbon", carbon.map(|kg| format!("{kg} kg CO₂e"))),
        ("Waste", waste.all.get().map(|it| priced(it.facility, it.cost))),
        ("  work thrown away", lost(Some(thrown_away))),
        ("  jobs that failed", lost(waste.failed.get())),
        ("  cores not used", lost(waste.unused_cores.get())),
        ("  GPUs left idle", lost(waste.idle_gpus.get())),
        ("  memory not used", lost(waste.unused_memory.get())),
    ];
    let line = |(name, value): (_, Option<String>)| Some(format!("{name:22}{}\n", value?));
    let lines: String = lines.into_iter().filter_map(line).collect();
    let from = mail.schedd.as_ref().map(|it| format!(", submitted on {it}")).unwrap_or_default();
    format!(
        "The jobs of {} in {month}{from}:\n\n{lines}\n\
         This is no bill. To see which jobs these were, run\n  \
         roost report --period {month}\n  \
         roost report --period {month} --wasted\n\n\
         You asked for this mail. To stop it, run\n  roost monthly-mail off\n",
        mail.user
    )
}
