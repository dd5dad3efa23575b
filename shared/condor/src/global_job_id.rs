//! A job's `GlobalJobId`: `schedd#cluster.proc#submitted`.

use roost_model::{JobId, Timestamp};

/// A job's owner can edit this attribute, so it proves nothing: `ClusterId` and `ProcId` are the
/// job's real number.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GlobalJobId {
    pub schedd: String,
    pub job: JobId,
    /// Absent where the schedd sets `GLOBAL_JOB_ID_WITH_TIME = False`.
    pub submitted: Option<Timestamp>,
}

impl GlobalJobId {
    /// Also takes an id with no time of submission. `None` if it is malformed or names no schedd.
    pub fn parse(text: &str) -> Option<Self> {
        let (schedd, job, submitted) = Self::parts(text)?;
        Some(Self { schedd: schedd.to_owned(), job, submitted })
    }

    pub(crate) fn parts(text: &str) -> Option<(&str, JobId, Option<Timestamp>)> {
        let (rest, last) = text.rsplit_once('#')?;
        let (schedd, job, submitted) = match last.parse() {
            Ok(seconds) => {
                let (schedd, middle) = rest.rsplit_once('#')?;
                (schedd, middle.parse().ok()?, Some(crate::date(seconds)?))
            }
            Err(_) => (rest, last.parse().ok()?, None),
        };
        (!schedd.is_empty()).then_some((schedd, job, submitted))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schedd_name_may_hold_an_at_sign() {
        let id = GlobalJobId::parse("alice@submit.example#12.10#1417808351").unwrap();
        assert_eq!(
            (id.schedd.as_str(), id.job.to_string()),
            ("alice@submit.example", "12.10".into())
        );
        assert_eq!(id.submitted, Some(Timestamp::from_seconds(1_417_808_351)));
    }

    #[test]
    fn only_the_time_is_optional() {
        assert_eq!(GlobalJobId::parse("submit#2.0").unwrap().submitted, None);
        for text in ["", "submit", "#2.0#1", "submit#2#1", "submit#2.0#-1", "submit#2.0#soon"] {
            assert_eq!(GlobalJobId::parse(text), None, "{text}");
        }
    }
}
