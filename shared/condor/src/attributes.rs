//! What the code that interprets job ads needs of one, however it was read.

use roost_model::{JobId, Timestamp};

use crate::literal;

pub(crate) trait Attributes {
    /// The value in long form's syntax.
    fn expression(&self, name: &str) -> Option<&str>;

    fn string(&self, name: &str) -> Option<String> {
        literal::string(self.expression(name)?)
    }

    fn integer(&self, name: &str) -> Option<i64> {
        self.expression(name)?.parse().ok()
    }

    fn real(&self, name: &str) -> Option<f64> {
        literal::real(self.expression(name)?)
    }

    fn boolean(&self, name: &str) -> Option<bool> {
        literal::boolean(self.expression(name)?)
    }

    fn count(&self, name: &str) -> Option<u32> {
        self.integer(name)?.try_into().ok()
    }

    fn date(&self, name: &str) -> Option<Timestamp> {
        crate::date(self.integer(name)?)
    }

    /// One attribute of a nested ad.
    fn member(&self, name: &str, member: &str) -> Option<&str> {
        among(&literal::members(self.expression(name)?)?, member)
    }

    fn job_id(&self) -> Option<JobId> {
        Some(JobId { cluster: self.count("ClusterId")?, proc: self.count("ProcId")? })
    }

    /// The date of the ticket of execution, and whether it is for an exit of the job's own.
    fn ticket(&self) -> Option<(Timestamp, bool)> {
        let ticket = literal::members(self.expression("ToE")?)?;
        let when = crate::date(among(&ticket, "When")?.parse().ok()?)?;
        Some((when, among(&ticket, "How")? == "\"OF_ITS_OWN_ACCORD\""))
    }
}

fn among<'a>(members: &[&'a str], wanted: &str) -> Option<&'a str> {
    members.iter().rev().find_map(|member| {
        let (name, value) = member.split_once('=')?;
        name.trim().eq_ignore_ascii_case(wanted).then(|| value.trim())
    })
}
