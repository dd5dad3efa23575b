//! The few lines that `roost run` prints of its job.

use std::fmt::Write;

use roost_core::accounts::{AttemptAccount, Audit};
use roost_model::{Period, Quality, Split};
use roost_program::table::{Cell, duration_for_people, energy_for_people, watts_for_people};

/// Its energy as the audit's product, what that is made of, and how far to trust it.
pub(super) fn summary(account: &AttemptAccount, audit: &Audit) -> String {
    let ran = duration_for_people(audit.seconds.as_secs_f64());
    let (Some(quality), Some(watts)) = (audit.quality, audit.watts()) else {
        return format!("energy  unknown, since none of its {ran} was metered\n");
    };
    let pue = Cell::from(audit.pue().unwrap_or(1.0)).for_people();
    let (energy, watts) =
        (energy_for_people(audit.facility.joules()), watts_for_people(watts.get()));
    let metered = duration_for_people(audit.metered.as_secs_f64());
    let mut lines = vec![("energy", format!("{energy} = PUE {pue} × {watts} × {metered}"))];
    lines.push(("share", share(account)));
    if let Some((cost, currency)) = audit.cost.amount.zip(account.pricing.currency) {
        lines.push(("cost", format!("{cost} {currency}")));
    }
    lines.extend(audit.carbon.amount.map(|carbon| ("carbon", format!("{carbon} kg CO₂e"))));
    lines.push(("quality", format!("{quality}: {}", meaning(quality))));
    lines.iter().fold(String::from("\n"), |mut text, (name, value)| {
        let _ = writeln!(text, "{name:>9}  {value}");
        text
    })
}

fn share(account: &AttemptAccount) -> String {
    if account.split == Split::WholeNode {
        return "the machine's whole draw".to_owned();
    }
    let usage = account.usage(Period::ALL);
    let [idle, active] = [usage.idle, usage.active].map(|part| energy_for_people(part.joules()));
    let cpu = duration_for_people(account.cpu(Period::ALL).unwrap_or_default().as_secs_f64());
    format!("{idle} for holding one core, and {active} for {cpu} of CPU time")
}

fn meaning(quality: Quality) -> &'static str {
    match quality {
        Quality::Measured => "read from the machine's own meter",
        Quality::Calibrated => "estimated by a fit to this machine",
        Quality::Modelled => "an estimate, since no meter reads the whole machine",
        Quality::Declared => "the draw that --watts gave",
    }
}
