//! When jobs arrive: Calzarossa and Serazzi's working day, and a constant rate at night.

use fastrand::Rng;

/// Lowest power first, in a variable that runs from −0.5 at 08:30 to 0.5 at 18:00.
const POLYNOMIAL: [f64; 9] = [3.1, -8.5, 24.7, 130.8, 107.7, -804.2, -2038.5, 1856.8, 4618.6];
const WORKING_HOURS: std::ops::RangeInclusive<f64> = 8.5..=18.0;
/// Just above the polynomial's peak, at 10:20.
const PEAK: f64 = 5.6;

/// Relative, as is `night`.
pub fn arrival_rate(hour_of_day: f64, night: f64) -> f64 {
    if !WORKING_HOURS.contains(&hour_of_day) {
        return night;
    }
    let (opens, closes) = WORKING_HOURS.into_inner();
    let t = (hour_of_day - opens) / (closes - opens) - 0.5;
    POLYNOMIAL.iter().rev().fold(0.0, |sum, coefficient| sum * t + coefficient)
}

/// Rising seconds from midnight. Given their number, a Poisson process's arrivals are independent.
pub(super) fn arrivals(count: usize, seconds: f64, night: f64, rng: &mut Rng) -> Vec<i64> {
    let (opens, closes) = WORKING_HOURS.into_inner();
    // A workload that would end before the first morning starts with it, so that some time in it
    // has arrivals whatever the night's rate.
    let first = if seconds < closes * 3600.0 { opens * 3600.0 } else { 0.0 };
    let draw = || loop {
        let time = first + rng.f64() * seconds;
        if rng.f64() * PEAK.max(night) < arrival_rate(time / 3600.0 % 24.0, night) {
            return time as i64;
        }
    };
    let mut times: Vec<i64> = std::iter::repeat_with(draw).take(count).collect();
    times.sort_unstable();
    times
}
