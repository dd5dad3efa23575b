//! What the code that interprets job ads needs of one, however it was read.

use std::borrow::Cow;

use roost_model::{JobId, Timestamp};

use crate::literal;

/// Its methods are inlined so that a name can be looked up as the program is compiled.
pub(crate) trait Attributes {
    /// The value in long form's syntax.
    fn expression(&self, name: &str) -> Option<&str>;

    #[inline(always)]
    fn string(&self, name: &str) -> Option<String> {
        self.text(name).map(Cow::into_owned)
    }

    /// As [`Self::string`], but seldom a copy.
    #[inline(always)]
    fn text(&self, name: &str) -> Option<Cow<'_, str>> {
        literal::string(self.expression(name)?)
    }

    #[inline(always)]
    fn integer(&self, name: &str) -> Option<i64> {
        literal::integer(self.expression(name)?)
    }

    #[inline(always)]
    fn real(&self, name: &str) -> Option<f64> {
        literal::real(self.expression(name)?)
    }

    #[inline(always)]
    fn boolean(&self, name: &str) -> Option<bool> {
        literal::boolean(self.expression(name)?)
    }

    #[inline(always)]
    fn count(&self, name: &str) -> Option<u32> {
        self.integer(name)?.try_into().ok()
    }

    #[inline(always)]
    fn date(&self, name: &str) -> Option<Timestamp> {
        crate::date(self.integer(name)?)
    }

    /// One attribute of a nested ad.
    #[inline(always)]
    fn member(&self, name: &str, member: &str) -> Option<&str> {
        among(self.expression(name)?, [member])?[0]
    }

    fn job_id(&self) -> Option<JobId> {
        Some(JobId { cluster: self.count("ClusterId")?, proc: self.count("ProcId")? })
    }

    /// The date of the ticket of execution, and whether it is for an exit of the job's own.
    fn ticket(&self) -> Option<(Timestamp, bool)> {
        let [when, how] = among(self.expression("ToE")?, ["When", "How"])?;
        Some((crate::date(when?.parse().ok()?)?, how? == "\"OF_ITS_OWN_ACCORD\""))
    }
}

/// The last value of each of these attributes of a nested ad.
fn among<'a, const N: usize>(ad: &'a str, wanted: [&str; N]) -> Option<[Option<&'a str>; N]> {
    let mut values = [None; N];
    literal::members(ad, |member| {
        let Some(equals) = member.bytes().position(|byte| byte == b'=') else { return };
        let name = member[..equals].trim_ascii();
        if let Some(at) = wanted.iter().position(|wanted| name.eq_ignore_ascii_case(wanted)) {
            values[at] = Some(member[equals + 1..].trim_ascii());
        }
    })?;
    Some(values)
}
