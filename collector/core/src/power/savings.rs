//! What sleeping saved, against leaving the same nodes on and idle.

use std::time::Duration;

use roost_model::{Energy, FacilityEnergy, Timestamp};

use super::Sleep;
use crate::{NodePue, Period};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Saving {
    pub asleep: Duration,
    /// What that time would have drawn awake and idle.
    pub idle: Energy,
    /// What it drew.
    pub drawn: Energy,
    pub facility: FacilityEnergy,
}

impl Saving {
    /// Adds the part of `sleep` that lies in `period`: time × (idle watts − asleep watts) × PUE.
    pub fn add_sleep(&mut self, sleep: &Sleep, period: Period, pue: &NodePue, now: Timestamp) {
        let slept = Period::new(sleep.since, sleep.until.unwrap_or(now)).overlap(period);
        for part in slept.into_iter().flat_map(|slept| pue.steady_parts(slept)) {
            let idle = sleep.idle_watts * part.length();
            let drawn = (sleep.asleep_watts * part.length()).min(idle);
            let facility = pue.at(part.since) * idle.saturating_sub(drawn);
            *self += Self { asleep: part.length(), idle, drawn, facility };
        }
    }

    /// Before PUE.
    pub fn it(&self) -> Energy {
        self.idle.saturating_sub(self.drawn)
    }
}

impl std::ops::AddAssign for Saving {
    fn add_assign(&mut self, more: Self) {
        self.asleep += more.asleep;
        self.idle += more.idle;
        self.drawn += more.drawn;
        self.facility += more.facility;
    }
}

#[cfg(test)]
mod tests {
    use roost_model::{Pue, Watts};

    use super::*;
    use crate::{Groups, PueBook, PueSetting, Scope};

    #[test]
    fn a_saving_is_clipped_to_the_period_and_priced_at_the_pue_of_its_time() {
        let at = Timestamp::from_seconds;
        let setting = PueSetting { scope: Scope::Pool, from: at(300), pue: Pue::new(1.5).unwrap() };
        let pue = PueBook::new([setting], Groups::default()).of(&"w1".parse().unwrap());
        let (asleep_watts, idle_watts) = (Watts::whole(3), Watts::whole(60));
        let sleep = Sleep { since: at(100), until: None, asleep_watts, idle_watts };
        let mut saving = Saving::default();
        saving.add_sleep(&sleep, Period::new(at(200), at(9000)), &pue, at(500));
        assert_eq!(saving.asleep, Duration::from_secs(300));
        assert_eq!(saving.it().joules(), 17_100.0);
        assert_eq!(saving.facility.joules(), 5700.0 + 11_400.0 * 1.5);
    }
}
