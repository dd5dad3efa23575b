//! When the next sample falls.

use std::time::Duration;

use roost_model::Timestamp;

/// Samples fall on these steps of the wall clock. A pool's then reach the collector in groups,
/// which cost it far less than being woken for each.
const BEAT: Duration = Duration::from_millis(250);

/// Moves a `wait` from `wall` so that it ends on the nearest [`BEAT`], if every `interval` can.
pub(super) fn on_the_beat(wait: Duration, interval: Duration, wall: Timestamp) -> Duration {
    let beat = BEAT.as_micros();
    if interval < 4 * BEAT || !interval.as_micros().is_multiple_of(beat) {
        return wait;
    }
    let end = (wall + wait + BEAT / 2).since(Timestamp::MIN).as_micros();
    Timestamp::from_micros((end - end % beat) as i64).since(wall)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_moves_to_the_nearest_beat_unless_its_interval_is_short_or_odd() {
        let wait = |interval, wall: i64| {
            let interval = Duration::from_millis(interval);
            on_the_beat(interval, interval, Timestamp::from_micros(wall * 1000)).as_millis()
        };
        assert_eq!(
            [wait(10_000, 5000), wait(10_000, 5100), wait(10_000, 5249)],
            [10_000, 9900, 10_001]
        );
        assert_eq!([wait(500, 5100), wait(1100, 5100)], [500, 1100]);
    }
}
