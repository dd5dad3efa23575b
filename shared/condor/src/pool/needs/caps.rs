//! The concurrency limits, group quotas and ceilings that jobs run under, as HTCondor shows them.

use std::collections::{BTreeMap, BTreeSet};

use roost_terms::agreement::{Cap, expected_end};

use super::super::{PoolError, now, status};
use crate::attributes::Attributes;
use crate::{Ad, Tool};

/// HTCondor's value for a concurrency limit that nobody has set.
const UNLIMITED: f64 = 2_308_032.0;

/// What some jobs count against.
#[derive(Debug, Default)]
pub struct Claims {
    /// The most that one of them takes of each concurrency limit, by its name in lower case.
    limits: BTreeMap<String, u64>,
    /// As the accountant knows them, without the domain.
    submitters: BTreeSet<String>,
}

impl Claims {
    /// `ad` is a job's, or that of the slot on which one runs.
    pub fn add(&mut self, ad: &Ad) {
        let listed = ad.string("ConcurrencyLimits").unwrap_or_default().to_lowercase();
        for limit in listed.split([',', ' ']).filter(|limit| !limit.is_empty()) {
            let (name, count) = limit.split_once(':').unwrap_or((limit, "1"));
            let count = count.parse().ok().filter(|&count: &f64| count > 0.0).unwrap_or(1.0);
            let most = self.limits.entry(name.to_owned()).or_default();
            *most = thousandths(count).max(*most);
        }
        let submitter =
            ["AccountingGroup", "RemoteUser", "User"].iter().find_map(|it| ad.string(it));
        self.submitters.extend(submitter.as_deref().map(without_domain));
    }
}

/// The negotiator's settings and the accountant's records, with names in lower case.
#[derive(Debug, Default)]
struct Negotiator {
    settings: BTreeMap<String, f64>,
    accounts: BTreeMap<String, Vec<Ad>>,
}

/// One cap, as some jobs meet it.
struct Met {
    most: u64,
    takes: u64,
    is_per_core: bool,
}

/// Every cap that one of the tasks is under, with what running jobs have of it.
pub fn read(tasks: &[&Claims]) -> Result<Vec<Cap>, PoolError> {
    let mut settings = String::new();
    if tasks.iter().any(|task| !task.limits.is_empty()) {
        // Reading needs no identity, and a user may have none on the central manager.
        settings =
            (Tool::new("condor_config_val").args(["-negotiator", "-expand", "-dump", "LIMIT"]))
                .variable("_CONDOR_SEC_CLIENT_AUTHENTICATION", "OPTIONAL")
                .variable("_CONDOR_SEC_CLIENT_ENCRYPTION", "OPTIONAL")
                .variable("_CONDOR_SEC_CLIENT_INTEGRITY", "OPTIONAL")
                .run()?;
    }
    let capping = r#"MyType == "Accounting" && (IsAccountingGroup =?= true || Ceiling >= 0)"#;
    let shown = ["Name", "SubtreeQuota", "SurplusPolicy", "Ceiling"];
    let negotiator = Negotiator::new(&settings, status::ads(Some("-any"), capping, shown)?);
    let mut caps = negotiator.caps(tasks);
    if !caps.is_empty() {
        let shown = ["ConcurrencyLimits", "AccountingGroup", "RemoteUser", "Cpus", "JobStart"];
        let running = status::ads(status::SLOTS, r#"State == "Claimed""#, shown)?;
        negotiator.count(&running, &mut caps, now());
    }
    Ok(caps)
}

impl Negotiator {
    fn new(dump: &str, accounts: Vec<Ad>) -> Self {
        let mut known = Self::default();
        let dump = dump.to_lowercase();
        let setting = |line: &str| {
            let (name, value) = line.split_once('=')?;
            Some((name.trim().to_owned(), value.trim().parse().ok()?))
        };
        known.settings = dump.lines().filter_map(setting).collect();
        for account in accounts {
            let name = account.string("Name").as_deref().map(without_domain).unwrap_or_default();
            known.accounts.entry(name).or_default().push(account);
        }
        known
    }

    fn limit(&self, name: &str) -> f64 {
        let of_set =
            name.rsplit_once('.').map(|(set, _)| format!("concurrency_limit_default_{set}"));
        let names =
            [Some(format!("{name}_limit")), of_set, Some("concurrency_limit_default".into())];
        let value = |name: String| {
            self.settings.get(&format!("negotiator.{name}")).or(self.settings.get(&name)).copied()
        };
        names.into_iter().flatten().find_map(value).unwrap_or(UNLIMITED)
    }

    fn met_by(&self, claims: &Claims) -> BTreeMap<String, Met> {
        let mut met = BTreeMap::new();
        for (name, &takes) in claims.limits.iter().filter(|(name, _)| self.limit(name) < UNLIMITED)
        {
            let most = thousandths(self.limit(name));
            met.insert(
                format!("the concurrency limit {name}"),
                Met { most, takes, is_per_core: false },
            );
        }
        let cores = |most| Met { most: thousandths(most), takes: Cap::UNIT, is_per_core: true };
        let accounts = |name: &str| self.accounts.get(name).into_iter().flatten();
        for submitter in &claims.submitters {
            let ceiling =
                accounts(submitter).find_map(|it| it.real("Ceiling").filter(|it| *it >= 0.0));
            met.extend(ceiling.map(|most| (format!("the ceiling of {submitter}"), cores(most))));
            // From its own group upwards, until one may use whatever the pool has left.
            for group in submitter.rmatch_indices('.').map(|(at, _)| &submitter[..at]) {
                let quota = |it: &Ad| it.string("SurplusPolicy").zip(it.real("SubtreeQuota"));
                match accounts(group).find_map(quota) {
                    Some((surplus, _)) if surplus == "regroup" => break,
                    Some((surplus, most)) if surplus == "no" => {
                        met.insert(format!("the quota of {group}"), cores(most));
                    }
                    _ => {}
                }
            }
        }
        met
    }

    fn caps(&self, tasks: &[&Claims]) -> Vec<Cap> {
        let mut caps = BTreeMap::new();
        for (place, task) in tasks.iter().enumerate() {
            for (name, Met { most, takes, is_per_core }) in self.met_by(task) {
                let cap = caps.entry(name).or_insert_with_key(|name| {
                    let (name, takes) = (name.clone(), vec![0; tasks.len()]);
                    Cap { name, most, takes, is_per_core, in_use: Vec::new() }
                });
                cap.takes[place] = takes;
            }
        }
        caps.into_values().collect()
    }

    fn count(&self, running: &[Ad], caps: &mut [Cap], now: roost_model::Timestamp) {
        let mut in_use = BTreeMap::<String, BTreeMap<_, u64>>::new();
        for slot in running {
            let mut claims = Claims::default();
            claims.add(slot);
            let end = expected_end(slot.date("JobStart").unwrap_or(now), now);
            let cores = slot.real("Cpus").unwrap_or(1.0) as u64;
            for (name, Met { takes, is_per_core, .. }) in self.met_by(&claims) {
                let sum = in_use.entry(name).or_default().entry(end).or_default();
                *sum =
                    sum.saturating_add(takes.saturating_mul(if is_per_core { cores } else { 1 }));
            }
        }
        for cap in caps {
            cap.in_use = in_use.remove(&cap.name).into_iter().flatten().collect();
        }
    }
}

fn thousandths(amount: f64) -> u64 {
    (amount * Cap::UNIT as f64).round() as u64
}

fn without_domain(name: &str) -> String {
    name.rsplit_once('@').map_or(name, |(name, _)| name).to_lowercase()
}

#[cfg(test)]
mod tests {
    use roost_model::Timestamp;

    use super::*;

    const SETTINGS: &str = "# Parameters with names that match LIMIT:\nLIC_LIMIT = 2\n\
        NEGOTIATOR.LIC_LIMIT = 3\nCONCURRENCY_LIMIT_DEFAULT_db = 5\n\
        CONCURRENCY_LIMIT_DEFAULT = 2308032\nCGROUP_MEMORY_LIMIT_POLICY = hard\n";
    const ACCOUNTS: &str = r#"
        Name = "group_a"
        SubtreeQuota = 8.0
        SurplusPolicy = "no"

        Name = "group_a.greedy"
        SubtreeQuota = 2.0
        SurplusPolicy = "byquota"

        Name = "group_a.free"
        SubtreeQuota = 2.0
        SurplusPolicy = "regroup"

        Name = "ann@example.org"
        Ceiling = 4
    "#;

    fn negotiator() -> Negotiator {
        Negotiator::new(SETTINGS, Ad::parse_all(ACCOUNTS))
    }

    fn caps(job: &str) -> Vec<Cap> {
        let mut claims = Claims::default();
        claims.add(&Ad::parse(&format!("User = \"ann@example.org\"\n{job}")));
        negotiator().caps(&[&Claims::default(), &claims])
    }

    fn brief(job: &str) -> Vec<String> {
        caps(job).iter().map(|cap| format!("{} {} {:?}", cap.name, cap.most, cap.takes)).collect()
    }

    #[test]
    fn a_limit_is_its_own_setting_or_its_sets_and_is_otherwise_no_cap() {
        let job = "ConcurrencyLimits = \"LIC:0.5, db.main,other\"\nAccountingGroup = \"b.ann\"";
        assert_eq!(
            brief(job),
            [
                "the concurrency limit db.main 5000 [0, 1000]",
                "the concurrency limit lic 3000 [0, 500]"
            ]
        );
    }

    #[test]
    fn a_quota_caps_a_group_and_those_below_it_unless_they_may_go_beyond_it() {
        let of = |group: &str| brief(&format!("AccountingGroup = \"{group}.ann\""));
        assert_eq!(of("Group_A"), ["the quota of group_a 8000 [0, 1000]"]);
        assert_eq!(of("group_a.greedy"), of("group_a"));
        assert_eq!(of("group_a.free"), [""; 0]);
        assert_eq!(brief(""), ["the ceiling of ann 4000 [0, 1000]"]);
    }

    #[test]
    fn running_jobs_hold_their_part_for_as_long_again() {
        let mut caps = caps("ConcurrencyLimits = \"lic\"\nAccountingGroup = \"group_a.ann\"");
        let running = "AccountingGroup = \"group_a.greedy.bob@example.org\"\nCpus = 4\n\
                       JobStart = 8800\nConcurrencyLimits = \"lic:2\"\n\n\
                       RemoteUser = \"cy@example.org\"\nCpus = 2\nConcurrencyLimits = \"lic\"";
        let at = Timestamp::from_seconds;
        negotiator().count(&Ad::parse_all(running), &mut caps, at(10_000));
        assert_eq!(caps[0].in_use, [(at(10_600), 1000), (at(11_200), 2000)]);
        assert_eq!(caps[1].in_use, [(at(11_200), 4000)]);
    }
}
