//! `roost budget list`.

use roost_core::accounts::Directory;
use roost_core::accounts::budget::{Budget, Holder, Measure, Quantity, Standing};
use roost_model::user::{is_user, is_within};
use roost_program::table::Cell;
use roost_program::{Failure, clock};
use roost_store::access::{Owner, Role};
use roost_terms::Month;

use super::notices::Recipients;
use crate::rows::table_of;
use crate::text::a_few;
use crate::{Context, Warning};

pub(super) fn run(context: &Context) -> Result<(), Failure> {
    let (mut ledger, now) = (context.open()?, clock::now());
    let (mut budgets, recipients) = (ledger.budgets()?, Recipients::read(&ledger)?);
    budgets.retain(|(_, budget)| is_shown(budget, &context.caller.role, &recipients.directory));
    let snapshot = ledger.snapshot()?;
    let (month, currency) = (Month::of(now, snapshot.time_zone()), snapshot.pricing().currency);
    let standings = snapshot.standings(budgets, now)?;
    drop(snapshot);

    let shown = |quantity: Quantity| Cell::Decimal(quantity.to_string());
    let table = table_of! {
        for (id, standing) in &standings;
        let Standing { budget, spent, projected, .. } = standing;
        let percent = |quantity| standing.ratio(quantity).map(|ratio| ratio * 100.0);
        let shares = budget.shares.iter().map(u32::to_string).collect::<Vec<_>>();
        "id": *id,
        "holder": budget.holder.name(),
        "name": budget.name.as_str(),
        "measure": budget.measure.name(),
        "month": Cell::text(month),
        "budget": shown(budget.amount),
        "unit": budget.measure.unit(currency),
        "used": spent.used.map(shown),
        "used_percent": percent(spent.used),
        "projected": projected.map(shown),
        "projected_percent": percent(*projected),
        "state": state(standing),
        "notices_at": shares.join(","),
        "notify": Some(recipients.of(budget).join(",")).filter(|to| !to.is_empty()),
    };
    context.rows(table.brief("id holder name budget unit used used_percent? projected state"))?;
    for (measure, rate) in [(Measure::Cost, "tariff"), (Measure::Carbon, "carbon intensity")] {
        let short = standings.iter().map(|(_, it)| it);
        let short = short.filter(|it| it.budget.measure == measure && it.spent.is_partial);
        let names = a_few(short.map(|it| format!("{} {}", it.budget.holder, it.budget.name)));
        context.warn(names.map(|names| Warning::BudgetsUnrated(rate, names)));
    }
    Ok(())
}

fn is_shown(Budget { holder, name, .. }: &Budget, role: &Role, directory: &Directory) -> bool {
    match role {
        Role::Admin | Role::Viewer => true,
        Role::Own(Owner::User(user)) => *holder == Holder::User && is_user(user, name),
        Role::Own(Owner::Group(group)) => *holder == Holder::Group && is_within(name, group),
        Role::Centre(own) => {
            *holder == Holder::Centre
                && directory.identify(name).key() == directory.identify(own).key()
        }
    }
}

fn state(standing: &Standing) -> Option<&'static str> {
    standing.spent.used.map(|_| match standing {
        _ if standing.has_reached(100) => "used-up",
        _ if standing.will_pass() => "will-pass",
        _ if standing.share_reached().is_some() => "near",
        _ => "within",
    })
}
