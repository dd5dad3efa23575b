//! Budgets as an admin gives them, in flags or in the site file.

use roost_core::accounts::budget::{Budget, Holder, Measure, Quantity};
use roost_program::Failure;
use roost_store::Ledger;

use super::notices::Recipients;
use crate::accounts::billing::check_relay;
use crate::text::{a_few, one_line};
use crate::{Context, Warning};

/// One holder, with an amount of one or more measures.
pub(in crate::accounts) struct Wanted {
    pub centre: Option<String>,
    pub group: Option<String>,
    pub user: Option<String>,
    pub cost: Option<Quantity>,
    pub kwh: Option<Quantity>,
    pub carbon_kg: Option<Quantity>,
    pub at: Vec<u32>,
    pub notify: Vec<String>,
}

impl Wanted {
    /// One for each amount.
    pub(in crate::accounts) fn budgets(self) -> Result<Vec<Budget>, Failure> {
        let (holder, name) = match (self.centre, self.group, self.user) {
            (Some(name), None, None) => (Holder::Centre, name),
            (None, Some(name), None) => (Holder::Group, name),
            (None, None, Some(name)) => (Holder::User, name),
            _ => return Err(Failure::bad_input("a budget is for one centre, group or user")),
        };
        let (name, shares) = (one_line(&name)?, Budget::shares(self.at)?);
        let notify = self.notify.iter().map(|to| Ok(roost_mail::address(to.trim())?.to_string()));
        let notify = notify.collect::<Result<Vec<_>, Failure>>()?;
        let budget = |(measure, amount): (_, Option<_>)| {
            let (name, shares, notify) = (name.clone(), shares.clone(), notify.clone());
            Some(Budget { holder, name, measure, amount: amount?, shares, notify })
        };
        let amounts = Measure::ALL.into_iter().zip([self.cost, self.kwh, self.carbon_kg]);
        let budgets: Vec<_> = amounts.filter_map(budget).collect();
        match budgets.is_empty() {
            true => Err(Failure::bad_input(format!(
                "the budget of {holder} {name} needs an amount: give a cost, kWh or kg of carbon"
            ))),
            false => Ok(budgets),
        }
    }
}

/// Gives each centre by its code, and refuses one that does not exist. A user or a group may have
/// yet to run a job, so those get a warning.
pub(in crate::accounts) fn checked(
    context: &Context,
    ledger: &Ledger,
    mut budgets: Vec<Budget>,
) -> Result<Vec<Budget>, Failure> {
    for budget in budgets.iter_mut().filter(|it| it.holder == Holder::Centre) {
        budget.name = ledger.known_centre(&budget.name)?.code;
    }
    let named = |is_it: &dyn Fn(&Budget) -> bool| {
        let those = budgets.iter().filter(|it| is_it(it));
        let names = those.map(|it| format!("{} {}", it.holder, it.name));
        a_few(names.collect::<std::collections::BTreeSet<_>>())
    };
    if budgets.iter().any(|it| it.holder != Holder::Centre) {
        let (names, users) = (ledger.known_names()?, ledger.users_with_attempts()?);
        // Unlike a group's, a user's name counts with its letter case.
        let bare = users.iter().map(|user| roost_model::user::split_user(user).0);
        let bare: std::collections::BTreeSet<_> = bare.collect();
        let is_unseen = |Budget { holder, name, .. }: &Budget| match holder {
            Holder::Centre => false,
            Holder::Group => !names.has_group(name),
            Holder::User => {
                !names.has_user(name) || !bare.contains(roost_model::user::split_user(name).0)
            }
        };
        context.warn(named(&is_unseen).map(Warning::NoSuchOwner));
    }
    let recipients = Recipients::read(ledger)?;
    context.warn(named(&|it| recipients.of(it).is_empty()).map(Warning::NobodyNotified));
    if budgets.iter().any(|it| !recipients.of(it).is_empty()) {
        check_relay(context, ledger)?;
    }
    Ok(budgets)
}
