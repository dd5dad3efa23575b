//! What the agent takes from the startd's ads: those of its slots, and those in its history.

use std::time::Duration;

use roost_condor::{Ad, GlobalJobId, is_parallel, starter_exit};
use roost_model::{Details, Exit, Job, JobId, Timestamp};

/// Longer names are cut, so that a job's owner cannot make a record too large to send.
const MAX_NAME_CHARS: usize = 255;
const MAX_GPUS: usize = 256;
/// Longer than a starter takes to remove a job's files and exit.
const CLEANING_SECONDS: i64 = 30;

pub const SLOT_ATTRIBUTES: &str = "Name,Machine,TotalCpus,KFlops,ApelSpecs,RoostStartdPid,Cpus,JobId,\
    GlobalJobId,RemoteScheddName,User,RemoteUser,AcctGroup,AcctGroupUser,AccountingGroup,QDate,\
    Memory,TotalMemory,AssignedGPUs,DynamicSlot,BackfillSlot,State,Activity,EnteredCurrentActivity,MyCurrentTime";

/// What the startd says of itself and of the jobs that it is running.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Slots {
    pub machine: Option<String>,
    pub cores: Option<u32>,
    pub mib_per_core: Option<u32>,
    pub kflops: Option<u64>,
    /// Of one core, as HTCondor-CE's accounting has sites publish it.
    pub hs23: Option<f64>,
    /// Published by the drop-in.
    pub startd_pid: Option<u32>,
    /// The GPUs that jobs can be given. One that slots share is named once for each share.
    pub gpus: Vec<String>,
    /// By slot.
    pub jobs: Vec<(String, Job, Details)>,
    /// The slots whose claims are being ended.
    pub preempting: Vec<String>,
}

impl Slots {
    /// `project` names an attribute.
    pub fn from_ads(ads: &[Ad], project: &str) -> Self {
        let positive = |name| ads.iter().find_map(|ad| ad.real(name).filter(|&n| n >= 1.0));
        let running = |ad: &Ad| {
            let job = job(ad, ad.string("JobId")?.parse().ok()?, "Cpus")?;
            let schedd = text(ad, "RemoteScheddName").unwrap_or(job.schedd);
            Some((slot(ad, "Name")?, Job { schedd, ..job }, details(ad, project)))
        };
        // These two kinds of slot repeat the GPUs of another.
        let has_own_gpus = |ad: &&Ad| {
            ["DynamicSlot", "BackfillSlot"].iter().all(|is| ad.boolean(is) != Some(true))
        };
        Self {
            machine: ads.iter().find_map(|ad| text(ad, "Machine")),
            cores: positive("TotalCpus").map(|cores| cores as u32),
            mib_per_core: (positive("TotalMemory").zip(positive("TotalCpus")))
                .map(|(mib, cores)| (mib / cores) as u32),
            kflops: positive("KFlops").map(|kflops| kflops as u64),
            hs23: ads.iter().find_map(|ad| ad.nested("ApelSpecs")?.real("HEPscore23")),
            startd_pid: positive("RoostStartdPid").map(|pid| pid as u32),
            gpus: ads.iter().filter(has_own_gpus).flat_map(gpus).collect(),
            jobs: ads.iter().filter_map(running).collect(),
            preempting: ads.iter().filter(is_ending).filter_map(|ad| slot(ad, "Name")).collect(),
        }
    }
}

/// From HTCondor 25.11 a slot whose job is over is `Cleaning` until its starter exits, and cannot
/// turn `Preempting` meanwhile.
fn is_ending(slot: &&Ad) -> bool {
    let is = |name, value| slot.string(name).as_deref() == Some(value);
    let times = slot.integer("MyCurrentTime").zip(slot.integer("EnteredCurrentActivity"));
    let is_long = times.is_some_and(|(now, since)| now.saturating_sub(since) >= CLEANING_SECONDS);
    is("State", "Preempting") || is("Activity", "Cleaning") && is_long
}

/// An attempt as the startd's history gives it.
#[derive(Debug, Clone, PartialEq)]
pub struct Ended {
    /// Backfill work has none, and neither has a rank whose ad does not list it.
    pub slot: Option<String>,
    pub job: Job,
    pub details: Details,
    /// The start of the second in which the starter exited.
    pub completed: Timestamp,
    /// The ad was in the history by this time, which is finer but may be later.
    pub written: Timestamp,
    /// The starter's life.
    pub duration: Duration,
    /// HTCondor's count, which often misses a job's children.
    pub cpu: Duration,
    pub exit: Exit,
    /// Tells this ad from every other of the node.
    pub evidence: String,
}

impl Ended {
    /// `None` for a data slot's ad, whose `ProcId` is negative.
    pub fn from_ad(ad: &Ad, project: &str) -> Option<Self> {
        let number = |name| u32::try_from(ad.integer(name)?).ok();
        let seconds = |name| Duration::try_from_secs_f64(ad.real(name)?.min(u32::MAX.into())).ok();
        let id = JobId { cluster: number("ClusterId")?, proc: number("ProcId")? };
        let mut job = job(ad, id, "CpusProvisioned")?;
        // An earlier attempt, or the owner, may have left names there.
        job.gpus.truncate(number("GPUsProvisioned").unwrap_or(0) as usize);
        // The startd always writes the whole seconds itself. The finer figure may be left from an
        // earlier attempt and omits file transfers, so it is used only where the two agree.
        let whole = seconds("RemoteWallClockTime").unwrap_or_default();
        let fine =
            seconds("JobDuration").filter(|fine| fine.abs_diff(whole) < Duration::from_secs(1));
        let marks =
            ["RemoteHost", "CompletionDate", "JobPid", "StarterIpAddr", "ClusterId", "ProcId"];
        let marks = marks.map(|name| ad.expression(name).unwrap_or_default()).join(" ");
        // Every rank's ad is a copy of the first one's, but for its number.
        let rank = number("Node").filter(|&rank| rank > 0 && is_parallel(ad));
        Some(Self {
            slot: rank.map_or_else(|| slot(ad, "RemoteHost"), |rank| slot_of_rank(ad, rank)),
            job,
            details: details(ad, project),
            completed: Timestamp::from_seconds(ad.integer("CompletionDate")?),
            written: Timestamp::MAX,
            duration: fine.unwrap_or(whole).max(Duration::from_millis(1)),
            cpu: ["RemoteUserCpu", "RemoteSysCpu"].into_iter().filter_map(seconds).sum(),
            exit: starter_exit(ad),
            evidence: rank.map(|rank| format!("{marks} {rank}")).unwrap_or(marks),
        })
    }
}

/// Whether a line of a history ad must be kept even when the ad is over its size limit.
pub fn is_needed(line: &[u8]) -> bool {
    const NEEDED: [&str; 9] = [
        "ClusterId",
        "ProcId",
        "CompletionDate",
        "RemoteWallClockTime",
        "RemoteHost",
        "User",
        "GlobalJobId",
        "QDate",
        "CpusProvisioned",
    ];
    let name = line.split(|&byte| byte == b' ').next().unwrap_or_default();
    NEEDED.iter().any(|needed| needed.as_bytes().eq_ignore_ascii_case(name))
}

fn job(ad: &Ad, id: JobId, cores: &str) -> Option<Job> {
    let global = ad.string("GlobalJobId").and_then(|id| GlobalJobId::parse(&id));
    let submitted = ad.integer("QDate").map(Timestamp::from_seconds);
    Some(Job {
        schedd: global.map(|global| clipped(&global.schedd)).unwrap_or_default(),
        id,
        submitted: submitted.filter(|time| (Timestamp::MIN..Timestamp::MAX).contains(time)),
        user: ["User", "RemoteUser", "Owner"].into_iter().find_map(|name| text(ad, name))?,
        group: text(ad, "AcctGroup").or_else(|| group_of(ad)),
        cores: ad.real(cores).map_or(1, |cores| cores.ceil() as u32),
        gpus: gpus(ad),
    })
}

fn details(ad: &Ad, project: &str) -> Details {
    let Details { project, group_user, footprint } = roost_condor::details(ad, project);
    let [project, group_user] = [project, group_user].map(|name| name.as_deref().map(clipped));
    Details { project, group_user, footprint }
}

fn gpus(ad: &Ad) -> Vec<String> {
    let names = ad.string("AssignedGPUs").unwrap_or_default();
    names.split([',', ' ']).filter(|name| !name.is_empty()).take(MAX_GPUS).map(clipped).collect()
}

/// `AccountingGroup` is `group.user`, with `@domain` in a slot's ad.
fn group_of(ad: &Ad) -> Option<String> {
    let whole = text(ad, "AccountingGroup")?;
    let name = whole.split('@').next()?;
    // A user's name may have dots of its own, and may stand there with no group.
    let owner = ["AcctGroupUser", "User", "RemoteUser"].into_iter().find_map(|name| text(ad, name));
    let user = owner.as_deref().and_then(|owner| owner.split('@').next()).unwrap_or_default();
    if name == user {
        return None;
    }
    let group = name.strip_suffix(user).and_then(|rest| rest.strip_suffix('.'));
    Some(group.or(name.rsplit_once('.').map(|(group, _)| group)).unwrap_or(name).to_owned())
}

fn slot(ad: &Ad, name: &str) -> Option<String> {
    Some(text(ad, name)?.split('@').next()?.to_owned())
}

fn slot_of_rank(ad: &Ad, rank: u32) -> Option<String> {
    let all = ad.string("AllRemoteHosts")?;
    Some(clipped(all.split(',').nth(rank as usize)?.split('@').next()?))
}

fn text(ad: &Ad, name: &str) -> Option<String> {
    ad.string(name).filter(|text| !text.is_empty()).map(|text| clipped(&text))
}

fn clipped(text: &str) -> String {
    text.chars().take(MAX_NAME_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_running_job_is_named_by_its_claim_not_by_what_its_owner_can_edit() {
        let ads = Ad::parse_all(
            "Name = \"slot1@w\"\nTotalCpus = 8.0\nTotalMemory = 16384\nKFlops = 0\n\n\
             Name = \"slot1_2@w\"\nJobId = \"7.1\"\nCpus = 3\nRemoteUser = \"ann@pool\"\n\
             GlobalJobId = \"forged#1.0#5\"\nRemoteScheddName = \"ann@submit\"\n\
             AccountingGroup = \"physics.hep.ann@pool.test\"\nAssignedGPUs = \"GPU-aa,GPU-bb\"\n",
        );
        let slots = Slots::from_ads(&ads, "P");
        assert_eq!((slots.cores, slots.kflops), (Some(8), None));
        let expected = Job {
            schedd: "ann@submit".into(),
            id: JobId { cluster: 7, proc: 1 },
            submitted: None,
            user: "ann@pool".into(),
            group: Some("physics.hep".into()),
            cores: 3,
            gpus: vec!["GPU-aa".into(), "GPU-bb".into()],
        };
        let details = Details { group_user: Some("ann".into()), ..Details::default() };
        assert_eq!(slots.jobs, [("slot1_2".to_owned(), expected, details)]);
        assert_eq!(slots.mib_per_core, Some(2048));
    }

    #[test]
    fn each_share_of_a_divided_gpu_is_offered_once() {
        let ads = Ad::parse_all(
            "PartitionableSlot = true\nAssignedGPUs = \"GPU-aa,GPU-aa,GPU-aa\"\n\n\
             DynamicSlot = true\nAssignedGPUs = \"GPU-aa\"\n\n\
             AssignedGPUs = \"GPU-aa\"\n\n\
             BackfillSlot = true\nAssignedGPUs = \"GPU-aa,GPU-aa\"\n",
        );
        assert_eq!(Slots::from_ads(&ads, "P").gpus, ["GPU-aa"; 4]);
    }

    #[test]
    fn a_claim_is_ending_if_its_slot_is_preempting_or_has_long_been_cleaning() {
        let slots = [("Preempting", "Vacating", 99), ("Claimed", "Busy", 0)]
            .into_iter()
            .chain([("Claimed", "Cleaning", 71), ("Claimed", "Cleaning", 70)]);
        let ads = slots.zip(1..).map(|((state, activity, since), number)| {
            Ad::parse(&format!(
                "Name = \"slot{number}@w\"\nState = \"{state}\"\nActivity = \"{activity}\"\n\
                 EnteredCurrentActivity = {since}\nMyCurrentTime = 100"
            ))
        });
        assert_eq!(Slots::from_ads(&ads.collect::<Vec<_>>(), "P").preempting, ["slot1", "slot4"]);
    }

    #[test]
    fn values_left_by_an_earlier_attempt_are_not_believed() {
        let ended = |more: &str| {
            let ad = "ClusterId = 1\nProcId = 0\nUser = \"ann@pool\"\nCompletionDate = 99\nRemoteWallClockTime = 5\n";
            Ended::from_ad(&Ad::parse(&format!("{ad}{more}")), "P").unwrap()
        };
        assert_eq!(ended("JobDuration = 5.5").duration.as_millis(), 5500);
        assert_eq!(ended("JobDuration = 0.01").duration.as_millis(), 5000);
        assert_eq!(ended("AssignedGPUs = \"GPU-aa\"\nGpusProvisioned = 0").job.gpus, [""; 0]);
    }

    #[test]
    fn each_rank_of_a_parallel_job_is_an_attempt_in_its_own_slot() {
        let history = include_str!("../../../../shared/condor/tests/recorded/25/startd_history");
        let ads = Ad::parse_all(history).into_iter().filter(|ad| ad.integer("Node").is_some());
        // As under pid namespaces, where every job has the same pid.
        let ranks: Vec<_> =
            ads.filter_map(|ad| Ended::from_ad(&ad.with("JobPid", "2".into()), "P")).collect();
        let slots: Vec<_> = ranks.iter().filter_map(|rank| rank.slot.as_deref()).collect();
        assert_eq!(slots, ["slot1_1", "slot1_2", "slot1_1", "slot1_3", "slot1_2"]);
        let evidence: std::collections::HashSet<_> = ranks.iter().map(|r| &r.evidence).collect();
        assert_eq!(evidence.len(), 5);
    }

    #[test]
    fn a_dot_in_a_users_name_makes_no_group() {
        let group = |name: &str| {
            group_of(&Ad::parse(&format!(
                "AcctGroupUser = \"j.doe\"\nAccountingGroup = \"{name}\""
            )))
        };
        assert_eq!(group("j.doe"), None);
        assert_eq!(group("physics.j.doe@pool.test").as_deref(), Some("physics"));
    }
}
