//! The watch, on views of the queue that are written out here.

use std::time::Duration;

use roost_link::broker::{Progress, Report};
use roost_model::{JobId, Timestamp};
use roost_terms::agreement::{
    AgreementId, Deadline, Goal, JobState, Offence, Origin, Outlay, Plan, Priority, RogueRules,
    Sanction, State, Submission, Task, Terms, Window,
};

use super::follow::follow;
use super::look::Look;
use super::rogue::judge;
use crate::attributes::{self, REQUIREMENTS};
use crate::protocol::Reply;
use crate::records::{Held, Records, Suspect};
use crate::requests::keep;
use crate::schedd::View;
use crate::sighting::Sighting;

const ID: AgreementId = AgreementId::from_random(1);

fn at(seconds: i64) -> Timestamp {
    Timestamp::from_seconds(seconds)
}

/// An idle job of ada's, queued at 100.
fn job(cluster: u32, proc: u32) -> Sighting {
    let line = format!(
        "{cluster}\t{proc}\t\"ada\"\t\"ada@x\"\t1\t5\t100\t100\tundefined\tundefined\t\
         0\tfalse\t-1\terror\t\
         false\terror\terror\terror\terror\t\"/bin/true\"\t1\t64\t0"
    );
    Sighting::parse(&line).unwrap()
}

fn claiming(cluster: u32, is_original: bool) -> Sighting {
    let priority = Some(Priority::High);
    Sighting { agreement: Some(ID), priority, is_original, ..job(cluster, 0) }
}

/// Ada has an agreement at high priority, and is submitting.
fn agreed() -> Records {
    let submission = Submission {
        id: ID,
        version: 1,
        state: State::Agreed,
        made: at(100),
        schedd: "ap".into(),
        user: "ada@x".into(),
        groups: Vec::new(),
        relationship: None,
        origin: Origin::Submitted,
        label: String::new(),
        terms: Terms::asking(Priority::High),
    };
    let mut records = Records::default();
    records.agreements.insert(ID, Held { submitter: Some(7), ..Held::new(submission, "ada") });
    records
}

/// Gives what is reported of [`ID`].
fn see(records: &mut Records, view: &View, has_finished: bool) -> Vec<String> {
    let finished = records.agreements.keys().copied().filter(|_| has_finished).collect();
    let (groups, schedd) = (Default::default(), "ap".to_owned());
    follow(records, &Look { view, now: at(200), finished, groups, schedd, attentive_since: at(0) });
    let brief = |report| match report {
        Report::Progress { agreement: ID, progress, .. } => Some(match progress {
            Progress::Queued { jobs, .. } => format!("queued {jobs}"),
            Progress::Jobs { jobs, state, .. } => format!("{state} {jobs}"),
            Progress::Tasks(tasks) => format!("task after {:?}", tasks.last()?.parents),
            other => format!("{other:?}"),
        }),
        _ => None,
    };
    records.reports.drain(..).filter_map(brief).collect()
}

fn queue(queue: impl Into<Vec<Sighting>>) -> View {
    View { queue: queue.into(), ..View::default() }
}

fn priority_of(records: &Records, cluster: u32) -> Priority {
    records.agreements[&records.clusters[&cluster].agreement].submission.terms.priority
}

#[test]
fn an_agreement_takes_only_the_clusters_of_its_own_submission() {
    let mut records = agreed();
    let stolen = Sighting { owner: "eve".into(), ..claiming(1, true) };
    let mut jobs = vec![stolen, claiming(2, true), claiming(3, true), claiming(4, false)];
    assert_eq!(see(&mut records, &queue(jobs.clone()), true), ["queued 2.0", "queued 3.0"]);
    jobs.push(claiming(5, true));
    assert_eq!(see(&mut records, &queue(jobs), true), [""; 0]);
    assert_eq!([1, 4, 5].map(|cluster| priority_of(&records, cluster)), [Priority::Normal; 3]);
}

#[test]
fn only_its_owners_nodes_join_a_dag_and_a_new_one_is_reported() {
    let mut records = agreed();
    records.agreements.edit(ID, |held| plan(&mut held.submission));
    let dagman = Sighting { needs_worker: false, is_dagman: true, ..claiming(1, false) };
    let node = |cluster, name: &str| Sighting {
        dagman: Some(1),
        node: name.into(),
        parents: "B".into(),
        ..job(cluster, 0)
    };
    let stranger = Sighting { owner: "eve".into(), ..node(4, "A") };
    let reported =
        see(&mut records, &queue([dagman, node(2, "A"), node(3, "New"), stranger]), true);
    assert_eq!(reported, ["queued 1.0", "queued 2.0", "task after [1]", "queued 3.0"]);
    assert_eq!(priority_of(&records, 4), Priority::Normal);
}

/// Makes it a DAG whose node A starts at 500, and B at 900 on two cores.
fn plan(submission: &mut Submission) {
    let (estimate, max_time) = (Some(Duration::from_secs(60)), None);
    let task = |name: &str| {
        let (name, parents) = (name.into(), Vec::new());
        Task { name, parents, jobs: 1, cores: 1, memory_mib: 0, gpus: 0, estimate, max_time }
    };
    let window =
        |start, cores| Window { start: at(start), finish: at(999), cores, estimate, max_time };
    let (tasks, windows) = (vec![task("A"), task("B")], vec![window(500, 1), window(900, 2)]);
    let (expected, unshifted) = (Outlay::default(), Outlay::default());
    submission.origin = Origin::Dag;
    submission.terms.deadline = Some(Deadline {
        earliest: None,
        finish_by: at(999),
        goal: Goal::Cheapest,
        tasks,
        terms_file: None,
        only_on: Vec::new(),
    });
    submission.terms.plan =
        Some(Plan { windows, expected, unshifted, price: None, currency: None });
}

#[test]
fn each_node_is_deferred_to_its_window_and_dagman_is_not() {
    let mut submission = agreed().agreements[&ID].submission.clone();
    plan(&mut submission);
    let of = |task| attributes::of_task(&submission, task);
    let deferrals =
        [Some("A"), Some("B"), Some("New"), None].map(|task| of(task)[REQUIREMENTS].clone());
    let [early, late] = ["ifThenElse(time() >= 500", "ifThenElse(time() >= 900"];
    let conditions = deferrals.each_ref().map(|it| it.split(',').next().unwrap());
    assert_eq!(conditions, [early, late, early, "true"]);
    assert!(deferrals[1].contains("waits for its agreed start at 1970-01-01T00:15:00Z"));
    assert_eq!((of(Some("A")).get("RequestCpus"), &*of(Some("B"))["RequestCpus"]), (None, "2"));
    assert!(attributes::of_submission(&submission)[REQUIREMENTS].contains(
        r#"time() >= ifThenElse(MY.JobUniverse == 7, 0, ifThenElse(MY.DAGNodeName =?= "B", 900, 500)),"#
    ));
}

#[test]
fn a_factory_stays_open_between_its_jobs_and_a_job_that_is_never_seen_queued_counts() {
    let mut records = agreed();
    assert_eq!(see(&mut records, &View::default(), false), [""; 0]);
    let done = |proc| Sighting {
        state: JobState::Completed,
        ..Sighting { job: JobId { cluster: 1, proc }, ..claiming(1, true) }
    };
    let view = View {
        factories: vec![claiming(1, true)],
        queue: Vec::new(),
        left: vec![done(1), done(0)],
    };
    assert_eq!(see(&mut records, &view, true), ["queued 1.0 to 1.1", "completed 1.0 to 1.1"]);
    assert_eq!(records.site.read_up_to, Some(JobId { cluster: 1, proc: 1 }));

    assert_eq!(
        see(&mut records, &queue([done(2)]), true),
        ["queued 1.2", "completed 1.2", "Closed"]
    );
    assert_eq!(see(&mut records, &View { left: vec![done(2)], ..View::default() }, true), [""; 0]);
    assert!(records.agreements.is_empty() && records.clusters.is_empty());
}

#[test]
fn a_job_that_vanishes_ends_its_agreement() {
    let mut records = agreed();
    see(&mut records, &queue([claiming(1, true)]), true);
    assert_eq!(see(&mut records, &View::default(), true), ["removed 1.0", "Closed"]);
}

/// Three jobs that have restarted too often. Two may be stopped in an hour, 50 s after a warning.
fn rogues(action: Sanction, action_since: i64) -> (Records, Vec<Sighting>) {
    let mut records = agreed();
    records.site.rules.rogue = Some(RogueRules {
        grace: Duration::from_secs(50),
        keep_for: Duration::from_secs(1000),
        action,
        action_since: at(action_since),
        max_actions_per_hour: 2,
        ..RogueRules::default()
    });
    let rogue =
        |proc| Sighting { job: JobId { cluster: 1, proc }, restarts: 11, ..claiming(1, true) };
    let view = queue([0, 1, 2].map(rogue));
    see(&mut records, &view, true);
    assert_eq!(due(&mut records, &view.queue, 200), [(Sanction::Warn, vec![0, 1, 2])]);
    let warned = Suspect {
        offence: Offence::Restarted(11),
        warned: at(200),
        kept_until: None,
        is_shown: true,
    };
    records
        .clusters
        .edit(1, |cluster| cluster.suspects = (0..3).map(|proc| (proc, warned)).collect());
    (records, view.queue)
}

fn due(records: &mut Records, queue: &[Sighting], now: i64) -> Vec<(Sanction, Vec<u32>)> {
    let due = judge(records, queue, at(0), at(now)).into_iter();
    due.map(|((sanction, _), jobs)| (sanction, jobs.iter().map(|(job, _)| job.proc).collect()))
        .collect()
}

#[test]
fn the_action_waits_for_the_grace_time_and_is_rate_limited() {
    let (mut records, queue) = rogues(Sanction::Hold, 100);
    assert_eq!(due(&mut records, &queue, 249), []);
    assert_eq!(due(&mut records, &queue, 250), [(Sanction::Hold, vec![0, 1])]);
    records.site.sanctions = vec![at(250); 2];
    assert_eq!(due(&mut records, &queue[2..], 3849), []);
    assert_eq!(due(&mut records, &queue[2..], 3850), [(Sanction::Hold, vec![2])]);
}

#[test]
fn time_lost_to_clocks_and_pauses_does_not_make_a_job_rogue() {
    let mut records = agreed();
    let max_run_time = Duration::from_secs(1000);
    records.site.rules.rogue = Some(RogueRules { max_run_time, ..RogueRules::default() });
    let lost = Duration::from_secs(300);
    let view = queue([Sighting { state: JobState::Running, lost, ..claiming(1, true) }]);
    see(&mut records, &view, true);
    assert_eq!(due(&mut records, &view.queue, 1399), []);
    assert_eq!(due(&mut records, &view.queue, 1400), [(Sanction::Warn, vec![0])]);
}

#[test]
fn a_restart_of_the_broker_gives_the_whole_grace_time_again() {
    let (mut records, queue) = rogues(Sanction::Remove, 100);
    assert!(judge(&mut records, &queue, at(900), at(949)).is_empty());
    assert_eq!(judge(&mut records, &queue, at(900), at(950))[&(Sanction::Remove, ID)].len(), 2);
}

#[test]
fn jobs_are_only_warned_by_default_or_if_they_are_older_than_the_action() {
    for (mut records, queue) in [rogues(Sanction::Warn, 0), rogues(Sanction::Remove, 101)] {
        assert_eq!(due(&mut records, &queue, 1_000_000), []);
    }
}

#[test]
fn only_its_owners_answer_keeps_a_job_and_then_it_is_warned_anew() {
    let (mut records, queue) = rogues(Sanction::Remove, 0);
    assert!(matches!(keep(&mut records, Some("eve"), "1", at(210)), Reply::Failed(_)));
    assert!(matches!(keep(&mut records, Some("ada"), "1.0", at(210)), Reply::Kept { jobs: 1, .. }));
    assert_eq!(due(&mut records, &queue, 1209), [(Sanction::Remove, vec![1, 2])]);
    assert_eq!(due(&mut records, &queue[..1], 1210), [(Sanction::Warn, vec![0])]);
}
