//! A broker speaks for its own host alone, and says each thing once.

use roost_link::broker::*;
use roost_program::clock;
use roost_terms::agreement::*;

use crate::site::*;

fn normal() -> Terms {
    Terms::asking(Priority::Normal)
}

#[test]
fn a_broker_cannot_touch_or_see_another_hosts_agreements() {
    let site = Site::new();
    let (mut submit, mut lab) = (site.broker("submit"), site.broker("lab"));
    let why = site.broker_for("third", "submit").err().unwrap();
    assert!(why.starts_with("the schedd submit has a broker already, submit"), "{why}");

    let mut foreign = submit.proposal("ann", normal());
    foreign.take_turn(&mut [], clock::now());
    let answer = lab.ask(Question::turn(foreign, false, &Limits::default()));
    assert_eq!(answer, Answer::Invalid("a broker may speak only for its own schedd".into()));

    let id = submit.agree("ann", normal()).id;
    submit.agree("bob", normal());
    lab.queue(id, clock::now(), job(7), "");
    lab.progress(id, clock::now(), Progress::Closed);
    assert_eq!(site.rows("agreement list", "state jobs"), ["agreed 0", "agreed 0"]);

    let missing = format!("roost: there is no agreement {id}\n");
    assert_eq!(lab.run("root", "agreement show", &format!("id={id}")).2, missing);
    assert_eq!(submit.run("bob", "agreement show", &format!("id={id}")).2, missing);
    let file = format!("file={}", site.data_dir.join("agreements.toml").display());
    let (status, _, why) = submit.run("root", "agreement import", &file);
    assert!(status == 2 && why.contains("takes no `agreement import`"), "{why}");
    assert_eq!(brief(&submit.run("bob", "agreement list", "").1, "user"), ["bob@a.example"]);
    assert_eq!(brief(&submit.run("root", "agreement list", "").1, "state"), ["agreed"; 2]);
    assert_eq!(lab.run("root", "agreement list", "").1, "[]\n");
}

#[test]
fn reports_that_come_again_after_a_restart_count_once() {
    let mut site = Site::new();
    let mut broker = site.broker("submit");
    let (id, now) = (broker.agree("ann", normal()).id, clock::now());
    let (all, some) =
        (JobRange { last: 9999, ..job(7) }, JobRange { last: 10_499, first: 9000, cluster: 7 });
    broker.queue(id, now, all, "");
    broker.queue(id, now, some, "");
    broker.set(id, now, job(7), JobState::Held);
    broker.set(id, now, job(7), JobState::Idle);

    site.restart("");
    broker = site.reconnect(broker);
    assert_eq!(broker.stored, 4);
    let progress = Progress::Jobs { jobs: job(7), state: JobState::Held, ran: None };
    broker.report_as(3, Report::Progress { agreement: id, at: now, trigger: "x".into(), progress });
    let mut history = site.rows("agreement show 7", "event job detail");
    history.retain(|line| line.contains(" 7."));
    let expected = [
        "queued 7.0 to 7.9999 10000 jobs",
        "queued 7.10000 to 7.10499 500 jobs",
        "job 7.0 held",
        "job 7.0 idle",
    ];
    assert_eq!(history, expected);

    broker.progress(id, now, Progress::Closed);
    assert_eq!(site.rows("agreement list", "state jobs ended_jobs"), ["ended 10500 10500"]);
    site.roost("verify");
}

#[test]
fn a_dry_run_leaves_nothing_and_an_agreement_with_no_job_is_abandoned() {
    let site = Site::new();
    let mut broker = site.broker("submit");
    let dry = broker.negotiate(broker.proposal("ann", normal()), true);
    let policies: Vec<_> = dry.held.iter().map(|held| held.policy.as_deref()).collect();
    assert_eq!(policies, [None, Some("efficient"), Some("priority")]);
    let id = broker.agree("ann", normal()).id;
    broker.progress(id, clock::now(), Progress::Closed);
    assert_eq!(site.rows("agreement list", "agreement state"), [format!("{id} abandoned")]);
}
