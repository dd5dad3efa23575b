//! What sleeping saved, against leaving the same nodes on and idle.

use roost_model::{Energy, Period, Quality, Timestamp};

use super::Sleep;
use crate::accounts::{Audit, NodePue, Pricing};

/// What sleep saved, against staying idle for the same time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Saving {
    /// What the time asleep would have drawn awake and idle.
    pub idle: Energy,
    /// What it drew.
    pub drawn: Energy,
    /// The difference. Its metered time is the time asleep.
    pub saved: Audit,
}

impl Saving {
    /// Adds the part of `sleep` that lies in `period`: time × (idle watts − asleep watts), at the
    /// PUE, price and carbon intensity of that time.
    pub fn add_sleep(
        &mut self,
        sleep: &Sleep,
        period: Period,
        pue: &NodePue,
        pricing: &Pricing,
        now: Timestamp,
    ) {
        let slept = Period::new(sleep.since, sleep.until.unwrap_or(now)).overlap(period);
        for (part, factors) in slept.into_iter().flat_map(|all| pricing.steady_parts(pue, all)) {
            let time = part.length();
            let idle = sleep.idle_watts * time;
            let drawn = (sleep.asleep_watts * time).min(idle);
            let saved = Audit::term(factors, idle.saturating_sub(drawn), time, Quality::Modelled);
            *self += Self { idle, drawn, saved };
        }
    }
}

impl std::ops::AddAssign for Saving {
    fn add_assign(&mut self, more: Self) {
        self.idle += more.idle;
        self.drawn += more.drawn;
        self.saved += more.saved;
    }
}

#[cfg(test)]
mod tests {
    use roost_model::{Pue, Watts};

    use super::*;
    use crate::Groups;
    use crate::accounts::{PueBook, PueSetting, Scope};

    #[test]
    fn a_saving_is_clipped_to_the_period_and_priced_at_the_pue_of_its_time() {
        let at = Timestamp::from_seconds;
        let setting = PueSetting { scope: Scope::Pool, from: at(300), pue: Pue::new(1.5).unwrap() };
        let pue = PueBook::new([setting], Groups::default()).of(&"w1".parse().unwrap());
        let (asleep_watts, idle_watts) = (Watts::whole(3), Watts::whole(60));
        let sleep = Sleep { since: at(100), until: None, asleep_watts, idle_watts };
        let (mut saving, period) = (Saving::default(), Period::new(at(200), at(9000)));
        saving.add_sleep(&sleep, period, &pue, &Pricing::default(), at(500));
        assert_eq!(saving.saved.metered.as_secs(), 300);
        assert_eq!(saving.saved.it.joules(), 17_100.0);
        assert_eq!(saving.saved.facility.joules(), 5700.0 + 11_400.0 * 1.5);
    }
}
