//! The policies' outcomes, as a table and as a report.

use std::time::Duration;

use roost_program::table::{Cell, Table};
use roost_program::{duration, note};
use roost_sim::report::{Axis, Plot, Report, Section};
use roost_sim::trace::power::{Kind, Machines, Outcome, Scenario};
use roost_terms::{Amount, Rated, Unit};

pub struct Results {
    /// From always-on and the floor to Roost's own.
    pub rows: Vec<(&'static str, Outcome)>,
    pub machines: Machines,
    pub scenario: Scenario,
}

/// A sum over only some of the time would not compare with the other rows'.
fn amount<U: Unit>(rated: Rated<U>) -> Cell {
    let whole = rated.amount.filter(|_| rated.uncovered.picojoules() == 0);
    whole.map(|amount| Cell::Decimal(amount.to_places(Amount::<U>::PLACES))).into()
}

impl Results {
    pub fn warn_of_missing_rates(&self) {
        let (pricing, audits) = (&self.scenario.pricing, self.rows.iter().map(|row| row.1.audit));
        let missing = audits.fold([0.0; 2], |most, it| {
            [it.cost.uncovered.kwh().max(most[0]), it.carbon.uncovered.kwh().max(most[1])]
        });
        let given = [
            ("tariff", pricing.tariff.settings().len()),
            ("carbon series", pricing.carbon.settings().len()),
        ];
        for ((name, _), kwh) in given.into_iter().zip(missing).filter(|it| it.0.1 > 0 && it.1 > 0.0)
        {
            note(format_args!(
                "warning: the {name} has no figure for up to {kwh:.1} kWh, so it gives no total; \
                 give a longer one, or move the trace with --start"
            ));
        }
    }

    pub fn table(&self) -> Table {
        let mut table = Table::new([
            "policy",
            "it_kwh",
            "saving_percent",
            "added_wait_s",
            "sleeps_per_node_day",
            "share_of_floor_percent",
            "worst_node_day",
            "cost",
            "currency",
            "co2e_kg",
            "work_lost_percent",
            "slowdown_percent",
            "over_limit_s",
        ]);
        let (always_on, Scenario { pricing, limit, max_slowdown, .. }) =
            (&self.rows[0].1, &self.scenario);
        let most = self.rows[1].1.saving_percent(always_on);
        for (name, row) in &self.rows {
            let saving = row.saving_percent(always_on);
            table.push([
                Cell::from(*name),
                row.energy.kwh().into(),
                saving.into(),
                row.added_wait_seconds.into(),
                row.sleeps_per_node_day.into(),
                (saving / most * 100.0).into(),
                row.worst_node_day.map(u64::from).into(),
                amount(row.audit.cost),
                pricing.currency.map(Cell::text).into(),
                amount(row.audit.carbon),
                row.work_lost_percent.into(),
                row.slowdown_percent.into(),
                limit.as_ref().map(|_| row.over_limit).into(),
            ]);
        }
        table.brief(match limit.is_some() || max_slowdown.is_some() {
            true => {
                "policy it_kwh saving_percent cost co2e_kg work_lost_percent added_wait_s? \
                 over_limit_s? slowdown_percent?"
            }
            false => {
                "policy it_kwh saving_percent cost co2e_kg added_wait_s sleeps_per_node_day? \
                 share_of_floor_percent?"
            }
        })
    }

    pub fn report(&self, timeout: Duration, normal_wait: Duration) -> Report {
        let (always_on, roost) = (&self.rows[0].1, &self.rows[self.rows.len() - 1].1);
        let describe = |Kind { nodes, cores, idle, full, asleep, .. }: &Kind| {
            let [idle, full, asleep] =
                [idle, full, asleep].map(|it| (it.get() * 10.0).round() / 10.0);
            format!(
                "{nodes} nodes of {cores} cores draw {idle} W idle, {full} W full and {asleep} W \
                 asleep. "
            )
        };
        let lead = format!(
            "{}Waking takes {} and going to sleep {}, both at idle watts.",
            self.machines.kinds.iter().map(describe).collect::<String>(),
            duration::show(self.machines.wake_time),
            duration::show(self.machines.sleep_time)
        );
        let nodes = self.machines.nodes() as f64;
        let broker = match normal_wait {
            Duration::ZERO => String::new(),
            wait => format!(", behind a broker whose jobs wait {}", duration::show(wait)),
        };
        let limit = self.scenario.limit.as_ref().map(|it| format!("a limit of {}", it.ceiling));
        let slowdown = self.scenario.max_slowdown.map(|it| format!("a slowdown of up to {it}"));
        let orders = match Vec::from_iter(limit.into_iter().chain(slowdown)).join(" and ") {
            none if none.is_empty() => none,
            both => format!(" It has {both}, and sleep-only is the same without."),
        };
        let legend = format!(
            "always-on sleeps no node. floor keeps just enough awake, as if waking were instant and \
             jobs could move: no policy reaches it. timeout sleeps a node after {}. roost is the \
             collector's own planner, seeing only the past{broker}.{orders} The energy is the machines' own, before PUE.",
            duration::show(timeout)
        );
        let rows = &self.rows;
        let names = rows.iter().map(|(name, _)| (*name).to_owned()).collect();
        let energy = Plot::new("Energy", Axis::categories("policy", names), Axis::linear("kWh"))
            .bars("energy", (0..).map(f64::from).zip(rows.iter().map(|(_, row)| row.energy.kwh())));
        let time = Axis::linear(roost.nodes_asleep.time_label());
        let awake = Plot::new("Nodes awake", time, Axis::linear("nodes"));
        let awake = rows.iter().fold(awake, |plot, (name, row)| {
            let points = row.nodes_asleep.points();
            plot.line(*name, points.map(|(at, asleep)| (at, (nodes - asleep).max(0.0))))
        });
        Report::new(
            if orders.is_empty() {
                "What sleeping would have saved"
            } else {
                "What Roost would have saved"
            },
            lead,
        )
        .headline("Roost saves", format!("{:.1}%", roost.saving_percent(always_on)))
        .headline("Energy saved", format!("{:.0} kWh", always_on.energy.kwh() - roost.energy.kwh()))
        .headline("Added to the mean wait", format!("{:.0} s", roost.added_wait_seconds))
        .headline("Sleeps a node-day", format!("{:.1}", roost.sleeps_per_node_day))
        .section(Section::new("Policies").text(legend).table(self.table()).plot(energy))
        .section(Section::new("Over time").plot(awake))
    }
}
