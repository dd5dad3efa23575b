//! This host's schedd, through HTCondor's tools.

use std::time::Duration;

use roost_condor::{Ad, Tool, ToolError, config_values};
use roost_model::JobId;
use roost_terms::agreement::Sanction;

use crate::attributes::{Attributes, RANK, REQUIREMENTS};
use crate::sighting::{COLUMNS, Sighting};

/// Records read at once, which is about what fits in a tool's output. Older ones are passed over.
const MAX_HISTORY: u32 = 150_000;
/// A listing that timed out would be no shorter the next time.
const LISTING_PATIENCE: Duration = Duration::from_secs(600);

/// What HTCondor's configuration says of this host.
#[derive(Debug, Clone, PartialEq)]
pub struct Host {
    /// The schedd's name, as its jobs' ids have it.
    pub schedd: String,
    pub uid_domain: String,
    pub mail_domain: String,
    /// For `condor_submit`, if the drop-in is missing: they do what they can of its work.
    pub stand_ins: Vec<(String, String)>,
}

impl Host {
    pub fn without_condor(name: &str) -> Self {
        let (schedd, uid_domain, mail_domain) = (name.into(), name.into(), name.into());
        Self { schedd, uid_domain, mail_domain, stand_ins: Vec::new() }
    }

    pub fn read(name: &str) -> Result<Self, ToolError> {
        let mut values = config_values(&[
            "SCHEDD_DAEMON_AD_FILE",
            "FULL_HOSTNAME",
            "UID_DOMAIN",
            "EMAIL_DOMAIN",
            "ROOST_REQUIREMENTS",
            "APPEND_REQUIREMENTS",
            "APPEND_RANK",
        ])?
        .into_iter();
        let [ad, host, uid_domain, mail_domain, drop_in, requirements, rank] =
            std::array::from_fn(|_| values.next().flatten());
        let ad = ad.and_then(|path| std::fs::read_to_string(path).ok()).unwrap_or_default();
        let host = host.unwrap_or_else(|| name.to_owned());
        let uid_domain = uid_domain.unwrap_or_else(|| host.clone());
        let mut stand_ins = Vec::new();
        if drop_in.is_none() {
            let requirements = requirements.map(|own| format!("({own}) && ")).unwrap_or_default();
            let rank = rank.map(|own| format!("({own}) + ")).unwrap_or_default();
            stand_ins = vec![
                (
                    "APPEND_REQUIREMENTS".into(),
                    format!("{requirements}(MY.{REQUIREMENTS} =!= false)"),
                ),
                ("APPEND_RANK".into(), format!("{rank}1e-6 * (1 - 1e6 / (1e6 + MY.{RANK}))")),
            ];
        }
        Ok(Self {
            schedd: Ad::parse(&ad).string("Name").unwrap_or(host),
            mail_domain: mail_domain.unwrap_or_else(|| uid_domain.clone()),
            uid_domain,
            stand_ins,
        })
    }

    /// Whether `name`, as a user would give it to `-name`, is this host's schedd.
    pub fn is_named(&self, name: &str) -> bool {
        let (own, name) = (self.schedd.to_lowercase(), name.to_lowercase());
        own.strip_prefix(&name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}

/// The queue, and what has left it. A job that was ever submitted before the view was begun is in
/// one or the other, or was in an earlier view.
#[derive(Debug, Default)]
pub struct View {
    /// Clusters that may yet materialise jobs.
    pub factories: Vec<Sighting>,
    pub queue: Vec<Sighting>,
    /// The newest first.
    pub left: Vec<Sighting>,
}

/// With `read_up_to` as `None` the whole history is new.
pub fn view(read_up_to: Option<JobId>) -> Result<View, ToolError> {
    // In the order in which a job passes through them, so that none slips between two.
    let factories = list(Tool::new("condor_q").args(["-allusers", "-factory"]))?;
    let queue = list(Tool::new("condor_q").args(["-allusers"]))?;
    let since = read_up_to.map(|job| ["-since".to_owned(), job.to_string()]);
    Ok(View { factories, queue, left: history(MAX_HISTORY, since.into_iter().flatten())? })
}

pub fn newest_in_history() -> Result<Option<JobId>, ToolError> {
    Ok(history(1, [])?.first().map(|sighting| sighting.job))
}

/// A schedd may keep no history, or have none yet.
fn history(
    most: u32,
    bounds: impl IntoIterator<Item = String>,
) -> Result<Vec<Sighting>, ToolError> {
    match list(Tool::new("condor_history").args(["-limit", &most.to_string()]).args(bounds)) {
        Err(ToolError::Failed { stderr, .. }) if stderr.to_lowercase().contains("history file") => {
            tracing::debug!("no history: {stderr}");
            Ok(Vec::new())
        }
        listed => listed,
    }
}

fn list(tool: Tool) -> Result<Vec<Sighting>, ToolError> {
    Ok(tool
        .args(["-af:Vt"])
        .args(COLUMNS)
        .timeout(LISTING_PATIENCE)
        .run()?
        .lines()
        .filter_map(Sighting::parse)
        .collect())
}

/// `jobs` are clusters or jobs. A cluster's own ad is edited too, for the jobs still to come.
pub fn edit(jobs: &[impl ToString], attributes: &Attributes) -> Result<(), ToolError> {
    let edits = attributes.iter().map(|(name, value)| format!("{name}={value}"));
    Tool::new("condor_qedit").args(jobs.iter().map(ToString::to_string)).args(edits).run().map(drop)
}

/// Makes the schedd's record of the broker's user where `condor_qusers -add` does nothing, as in
/// HTCondor 23.9. A submission of no jobs makes it there. Later versions take `queue 0` for one job,
/// so it is sent only if a dry run of the same words gives no job.
pub fn introduce() -> Result<(), ToolError> {
    let words = ["-terse", "-file", "/dev/null", "executable=/bin/true", "-queue", "0"];
    let jobs = Tool::new("condor_submit").args(["-dry-run", "-"]).args(words).run()?;
    if jobs.trim().is_empty() {
        Tool::new("condor_submit").args(words).run()?;
    }
    Ok(())
}

pub fn stop(job: JobId, sanction: Sanction, reason: &str) -> Result<(), ToolError> {
    let tool = Tool::new(if sanction == Sanction::Remove { "condor_rm" } else { "condor_hold" });
    tool.args(["-reason", reason, &job.to_string()]).run().map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schedd_is_known_by_its_short_name_too() {
        let host = Host::without_condor("ap1.example.org");
        assert!(host.is_named("AP1.example.org") && host.is_named("ap1"));
        assert!(!host.is_named("ap") && !host.is_named("ap1.example.com"));
    }
}
