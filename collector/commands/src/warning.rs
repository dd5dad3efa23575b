//! Every warning that a command can give, with its code and its words.

use std::fmt;
use std::time::Duration;

use roost_core::GroupName;
use roost_model::{NodeName, Timestamp};
use roost_program::duration;
use roost_program::table::Cell;

/// Each entry is `Variant(fields) = "code" => (what format! takes);`.
macro_rules! warnings {
    ($($name:ident $(($($field:ident: $type:ty),+))? = $code:literal => ($($words:tt)+);)+) => {
        /// What a reader should know before relying on an answer. Match on it or on its
        /// [code](Self::code), never on its words.
        #[derive(Debug, Clone, PartialEq)]
        pub enum Warning {
            $($name $(($($type),+))?,)+
        }

        impl Warning {
            /// A name for its kind, which stays the same when its words change.
            pub fn code(&self) -> &'static str {
                match self {
                    $(Self::$name { .. } => $code,)+
                }
            }
        }

        impl fmt::Display for Warning {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$name $(($($field),+))? => write!(f, $($words)+),)+
                }
            }
        }
    };
}

warnings! {
    // Reports and statements.
    Unmetered(seconds: f64, document: Document) = "unmetered" => (
        "{} went unmetered, and {} energy is not in {}",
        document.time(*seconds),
        document.either("its", "their"),
        document.either("these figures", "the figures"));
    NoTariff(kwh: f64, document: Document) = "no-tariff" => (
        "no tariff covers {} kWh, whose cost is not in {}",
        shown(*kwh), document.either("these figures", "the amounts"));
    NoIntensity(kwh: f64, document: Document) = "no-intensity" => (
        "no carbon intensity covers {} kWh, whose CO₂e is not in {}",
        shown(*kwh), document.either("these figures", "the figures"));
    ChargedTwice(joules: f64) = "charged-twice" => (
        "the whole-node split charges energy twice here: {} J of IT energy is charged to \
         attempts that ran beside others", shown(*joules));
    ImportsChargedTwice(kwh: f64) = "imports-charged-twice" => (
        "imported attempts that shared a machine are each charged all of it, for {} kWh \
         before PUE", shown(*kwh));
    Uncharged(attempts: usize) = "uncharged" => (
        "no agent metered {attempts} of the schedds' attempts, and nobody pays for those");
    Objection(finding: String) = "objection" => ("{finding}");
    Unbalanced(fault: String) = "unbalanced" => ("{fault}");
    NoMarketIntensity(kwh: f64) = "no-market-intensity" => (
        "no market-based intensity covers {} kWh, whose CO₂e is not in those figures",
        shown(*kwh));
    NoEmbodiedCarbon(nodes: usize) = "no-embodied-carbon" => (
        "the embodied carbon leaves out {nodes} of the nodes, whose models have no figure");
    SeveralJobs = "several-jobs" => ("several jobs have this number, and each is summed apart");
    Unranked(nodes: usize) = "unranked" => (
        "no rank for {nodes} of the nodes: their speed or watts are unknown");
    Unscored(nodes: usize) = "unscored" => (
        "the pool ranks by kflops, since {nodes} of its workers have no HS23: see hs23_per_core in \
         `roost nodes --wide`, and add their models with `roost hs23 load`");

    // Settings.
    ClosedMonths(open_from: Timestamp) = "closed-months" => (
        "it would be refused for closed months: {}", around_closed_months(*open_from));
    FinalMonths(months: String) = "final-months" => (
        "no adjustment follows for {months}, as billed before a restore and so final: if that \
         bill was wrong, see `roost credit add`");
    SeriesGaps(rate: &'static str, missing: Duration, first: Timestamp) = "series-gaps" => (
        "the table has no {rate} for {}, first from {first}", duration::show(*missing));
    SeriesCutShort(start: Timestamp) = "series-cut-short" => (
        "it cuts short the series that starts at {start}");
    NotPublished(service: &'static str, since: Timestamp, until: Timestamp) = "not-published" => (
        "{service} has no figures from {since} to {until}");
    Forecasts(first: Timestamp) = "forecasts" => (
        "from {first} on, some figures are forecasts or estimates: fetch them again to bill them");
    FromService(remark: String) = "from-service" => ("{remark}");
    FeedEnded(service: &'static str) = "feed-ended" => ("it ends the feed from {service}");
    PublicToken(file: String) = "public-token" => (
        "every user can read the token in {file}: give the file to the collector's group, and \
         run chmod o-r on it");
    NoSuchOwner(rows: String) = "no-such-owner" => ("no job so far matches {rows}");
    UnmatchedMember(member: String) = "no-such-member" => ("{member} matches no enrolled node yet");
    NotEnrolled(node: NodeName) = "not-enrolled" => ("no node named {node} is enrolled yet");
    EmptyGroup(group: GroupName) = "empty-group" => (
        "group {group} has no members yet: see `roost group add`");

    // Limits and clocks.
    LimitNotMet(miss: String) = "limit-not-met" => ("{miss}");
    LimitWithoutRate(rate: &'static str) = "limit-without-rate" => (
        "there is no {rate} yet, and an unknown one does not bring a limit into force");
    UnmatchedCurves(machines: String) = "unmatched-curves" => (
        "no enrolled node has the name or the hardware of {machines}, so those curves apply to \
         none yet: see `hardware` in `roost nodes`");
    SlowedWithoutCurve(time: Duration) = "slowed-without-curve" => (
        "nodes with no curve were slowed for {}, and what that saved is not in these figures",
        duration::show(*time));
    ClocksWithoutRate(rate: &'static str, kwh: f64) = "clocks-without-rate" => (
        "no {rate} covers {} kWh of what the clocks changed", shown(*kwh));

    // Budgets.
    NobodyNotified(holders: String) = "nobody-notified" => (
        "no address is known for the notices of {holders}: give one with --notify");
    NoRelay = "no-relay" => (
        "no running collector has a mail relay, so no mail goes until an admin adds [mail] to \
         collector.toml and restarts the collector");
    BudgetsUnrated(rate: &'static str, holders: String) = "budgets-unrated" => (
        "no {rate} covers some of the energy of {holders}, which is not in their use");

    // Past work.
    InLog(problem: String) = "in-log" => ("{problem}");
    NotLogs(files: String) = "not-logs" => (
        "left out, as neither event logs nor histories: {files}");
    NoAttempts = "no-attempts" => ("the files show no attempt");
    NoWatts(nodes: String) = "no-watts" => (
        "no watts are known for {nodes}, so their energy is unknown and not in the sums; list \
         them in --machines, or give --watts");
    NoGpuWatts(nodes: String) = "no-gpu-watts" => (
        "attempts held GPUs on {nodes}, so their energy is unknown and not in the sums; give \
         those machines `gpus` and `gpu_watts` in --machines");
    SideBySide(nodes: String) = "side-by-side" => (
        "attempts ran side by side on {nodes}, and each is charged the whole machine; leave out \
         --split whole-node to share it");
    OnlyTotalTime(attempts: u64) = "only-total-time" => (
        "a history gives only the total time of a job's earlier attempts ({attempts} here), not \
         their nodes or dates; add the event log or the epoch history for those");
    NoCores = "no-cores" => (
        "it is not known what ran beside those, so their energy is unknown and not in the sums; \
         give --cores to charge their share, or --split whole-node if each job had a machine");
    NoGpuCount(attempts: u64) = "no-gpu-count" => (
        "attempts whose RequestGPUs is an expression have unknown energy, which is not in the \
         sums: {attempts}; add the event log, or give machines that have none 0 `gpus` in --machines");
    AssumedCores(attempts: u64) = "assumed-cores" => (
        "attempts whose cores are not recorded are charged one core: {attempts}");
    NoEnd(attempts: u64) = "no-end" => (
        "attempts whose end is in no file have no time or energy: {attempts}");
    Misdated(attempts: u64) = "misdated" => (
        "attempts are dated a time zone or whole years from the ledger's record of them \
         ({attempts} here); check --timezone and --year. For a log to replace the dates of an \
         earlier import, run `roost import --remove` first");
    Redeclared(attempts: u64) = "redeclared" => (
        "attempts keep the watts, cores, split and PUE of an earlier import ({attempts} here); to \
         replace those, run `roost import --remove` first");

    // The ledger, and access to it.
    NoCollector = "no-collector" => ("no collector is running on this ledger");
    Decisions(difference: String) = "decisions" => ("{difference}");
    DecisionsLost(data_dir: String) = "decisions-lost" => (
        "{data_dir} has no record of what followed the backup. A month closed since is open, and \
         later credits and revocations are lost: if any collector's decisions.sqlite survives, \
         copy it there and restore again");
    RecordsRejected(records: u64, node: String, last: Timestamp, reason: String) = "rejected" => (
        "{records} of {node}'s records were passed over, the last at {last}: {reason}");
    JoinTokenValid(id: String) = "join-token-valid" => (
        "a join token is still valid: if the machine holds it, `roost token revoke {id}`");
    TokenWithoutDomain(user: String) = "token-without-domain" => (
        "your token names no domain, so it shows only the jobs that were recorded without one: \
         ask the admin for one with `--user {user}@DOMAIN`");
}

/// What a warning is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Document {
    Report,
    Statement,
}

impl Document {
    fn either<T>(self, in_report: T, in_statement: T) -> T {
        if self == Self::Report { in_report } else { in_statement }
    }

    fn time(self, seconds: f64) -> String {
        let hours = format!("{} node-hours", shown(seconds / 3600.0));
        self.either(duration::show(Duration::from_secs(seconds as u64)), hours)
    }
}

fn shown(number: f64) -> String {
    Cell::from(number).for_people()
}

/// The two ways to make a change that would reach into the months before `open_from`.
pub(crate) fn around_closed_months(open_from: Timestamp) -> String {
    format!(
        "keep it to the time from {open_from}, or add --adjust-closed and --reason to bill the \
         difference on the next statement"
    )
}

#[cfg(test)]
mod tests {
    use super::{Document, Warning};

    #[test]
    fn a_report_and_a_statement_give_one_code_for_unmetered_time() {
        let [report, statement] =
            [Document::Report, Document::Statement].map(|it| Warning::Unmetered(7200.0, it));
        assert_eq!([report.code(), statement.code()], ["unmetered"; 2]);
        assert_eq!(report.to_string(), "2h went unmetered, and its energy is not in these figures");
        assert_eq!(
            statement.to_string(),
            "2 node-hours went unmetered, and their energy is not in the figures"
        );
    }
}
