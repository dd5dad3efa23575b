//! Tells a budget's holder when a share of it is used, and when the month's pace will pass it.

use roost_core::accounts::Directory;
use roost_core::accounts::budget::{Budget, Holder, Quantity, Standing};
use roost_mail::Letter;
use roost_model::Timestamp;
use roost_program::table::paragraph;
use roost_store::{Ledger, LedgerError};
use roost_terms::Month;

/// Finds who is told about a budget.
pub(super) struct Recipients {
    pub directory: Directory,
    admin: Option<String>,
}

impl Recipients {
    pub(super) fn read(ledger: &Ledger) -> Result<Self, LedgerError> {
        let admin = ledger.billing_mail()?.map(|mail| mail.admin);
        Ok(Self { directory: ledger.centre_directory()?, admin })
    }

    pub(super) fn of(&self, Budget { holder, name, notify, .. }: &Budget) -> Vec<String> {
        let own = match holder {
            _ if !notify.is_empty() => notify.clone(),
            Holder::Centre => self.directory.identify(name).mail,
            Holder::User if roost_mail::address(name).is_ok() => vec![name.clone()],
            _ => Vec::new(),
        };
        if own.is_empty() { self.admin.iter().cloned().collect() } else { own }
    }

    fn called(&self, Budget { holder, name, .. }: &Budget) -> String {
        match holder {
            Holder::Centre => format!("centre {}", self.directory.identify(name)),
            _ => format!("{holder} {name}"),
        }
    }
}

/// Works out where every budget stands, keeps that for the metrics, and posts the notices that are
/// due. Each goes once for a month and an amount, so a budget that is raised warns again.
pub fn post_notices(ledger: &mut Ledger, now: Timestamp) -> Result<(), LedgerError> {
    let budgets = ledger.budgets()?;
    if budgets.is_empty() {
        return Ok(());
    }
    let (recipients, snapshot) = (Recipients::read(ledger)?, ledger.snapshot()?);
    let (month, currency) = (Month::of(now, snapshot.time_zone()), snapshot.pricing().currency);
    let standings = snapshot.standings(budgets, now)?;
    drop(snapshot);
    ledger.note_budgets(&standings)?;
    for (_, standing) in &standings {
        let (budget, to) = (&standing.budget, recipients.of(&standing.budget));
        if to.is_empty() {
            continue;
        }
        let (holder, name, measure) = budget.key();
        let key = |notice: &dyn std::fmt::Display| {
            format!("budget/{month}/{holder}/{name}/{measure}/{}/{notice}", budget.amount)
        };
        let (who, mut due) = (recipients.called(budget), Vec::new());
        if let Some(share) = standing.share_reached() {
            // A correction can take the use back under a share that has had its notice.
            let mut is_told = false;
            for higher in budget.shares.iter().filter(|&&higher| higher > share) {
                is_told |= ledger.is_posted(&key(higher), &to)?;
            }
            due.extend((!is_told).then(|| (key(&share), format!("has used {share}% of"))));
        }
        due.extend(standing.will_pass().then(|| (key(&"pace"), "is set to pass".to_owned())));
        for (key, news) in due {
            if !ledger.is_posted(&key, &to)? {
                let subject = format!("Roost: {who} {news} its {measure} budget for {month}");
                let text = text(standing, &who, month, &measure.unit(currency));
                ledger.post_letter(&key, &Letter::new(to.clone(), subject, text), now)?;
            }
        }
    }
    Ok(())
}

fn text(standing: &Standing, who: &str, month: Month, unit: &str) -> String {
    let Standing { budget, spent, projected, is_pace_known } = standing;
    let line = |what: &str, quantity: Option<Quantity>| {
        let percent = (standing.ratio(quantity)? * 100.0).floor();
        Some(format!("{what}: {} {unit} ({percent}%)\n", quantity?.for_people()))
    };
    let lines = [
        Some(format!("Budget of {who} for {month}: {} {unit}\n", budget.amount.for_people())),
        line("Used so far", spent.used),
        line("By the month's end, at this pace", projected.filter(|_| *is_pace_known)),
    ];
    let partial = match spent.is_partial {
        true => "Some of the energy has no rate yet, so the true figure is higher. ",
        false => "",
    };
    let closing = paragraph(&format!("{partial}A budget only warns: it stops no job."));
    format!("{}\n{}\n", lines.into_iter().flatten().collect::<String>(), closing.trim_end())
}
