//! Sees through the deferred start that an agreement gives a job.

use roost_model::Timestamp;

use crate::Ad;

const ATTRIBUTE: &str = "RoostRequirements";
const CLAUSE: &str = "time() >= ";

/// The job as it will be once its time has come, and that time.
pub fn undeferred(job: Ad) -> (Ad, Option<Timestamp>) {
    let found = job.expression(ATTRIBUTE).and_then(|text| {
        let (before, rest) = text.split_once(CLAUSE)?;
        let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let start = crate::date(rest[..rest.len() - after.len()].parse().ok()?)?;
        Some((format!("{before}true{after}"), start))
    });
    match found {
        Some((expression, start)) => (job.with(ATTRIBUTE, expression), Some(start)),
        None => (job, None),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_time_is_taken_out() {
        let seen = |text: &str| {
            let (job, start) = undeferred(Ad::parse(&format!("{ATTRIBUTE} = {text}")));
            (job.expression(ATTRIBUTE).unwrap().to_owned(), start.map(Timestamp::seconds))
        };
        assert_eq!(
            seen("(time() >= 1798176599) && TARGET.Offline =!= true"),
            ("(true) && TARGET.Offline =!= true".to_owned(), Some(1_798_176_599))
        );
        assert_eq!(seen("time() >= Later"), ("time() >= Later".to_owned(), None));
    }
}
