//! Answers users' requests: agrees submissions, takes answers to warnings, and passes on commands.

use std::time::{Duration, Instant};

use roost_link::broker::{Answer, Asker, COMMAND_PATIENCE, Command, Progress, Question, Report};
use roost_model::{JobId, Timestamp};
use roost_program::clock;
use roost_terms::agreement::{
    AgreementId, Decision, JobRange, Limits, MAX_TASKS, Negotiation, Origin, Party, Rules, State,
    Submission, Terms, WhenDown,
};
use roost_terms::policy;

use crate::broker::Broker;
use crate::protocol::{Agreed, Application, Reply, Request, Step};
use crate::records::{Held, Records};
use crate::{account, attributes};

/// For the collector's part in a submission, after which the broker goes on without it.
const PATIENCE: Duration = Duration::from_secs(3);
/// Where the collector has to plan.
pub const LONG_PATIENCE: Duration = Duration::from_secs(20);
const MAX_LABEL_CHARS: usize = 100;
const NO_COLLECTOR: &str = "the broker cannot reach Roost's collector";

#[derive(Debug, Clone, Copy)]
pub struct Caller {
    pub uid: u32,
    /// 0 if it is in another PID namespace.
    pub pid: i32,
}

/// Also gives the agreement that the caller may now submit under.
pub fn answer(
    broker: &Broker,
    caller: Caller,
    request: Request,
) -> (Vec<Reply>, Option<AgreementId>) {
    // With no reply the jobs go ahead, as they would with no broker.
    let hang_up = |error: &dyn std::fmt::Display| {
        tracing::warn!("cannot look up user {}: {error}", caller.uid);
        broker.lapse();
        (Vec::new(), None)
    };
    let owner = match account::name(caller.uid) {
        Ok(owner) => owner,
        Err(error) => return hang_up(&error),
    };
    let user = format!("{owner}@{}", broker.host().uid_domain);
    let is_root = caller.uid == 0;
    let reply = match request {
        Request::Zone => Reply::Zone(broker.rules().zone),
        Request::Keep(what) => {
            let owner = (!is_root).then_some(owner.as_str());
            let reply = broker.change(|records| keep(records, owner, what.trim(), clock::now()));
            broker.poke();
            reply
        }
        Request::Run(command) => {
            let address = format!("{owner}@{}", broker.host().mail_domain);
            return (run(broker, Asker { user, address, is_root }, command), None);
        }
        Request::Submit(application) => {
            let is_dry_run = application.is_dry_run;
            let groups = match account::groups(&owner) {
                Ok(groups) => groups,
                Err(error) => return hang_up(&error),
            };
            let reply = submit(broker, caller.pid, &owner, (user, groups), *application);
            if let (Reply::Agreed(agreed), false) = (&reply, is_dry_run) {
                let id = agreed.agreement.id;
                return (vec![reply], Some(id));
            }
            reply
        }
    };
    (vec![reply], None)
}

fn submit(
    broker: &Broker,
    pid: i32,
    owner: &str,
    (user, groups): (String, Vec<String>),
    asked: Application,
) -> Reply {
    let (host, rules) = (broker.host().clone(), broker.rules());
    if asked.schedd.is_some_and(|name| !host.is_named(&name)) {
        return Reply::Elsewhere;
    }
    if asked.deadline.as_ref().is_some_and(|deadline| deadline.tasks.len() > MAX_TASKS) {
        return Reply::Invalid(format!("a DAG with a deadline may have at most {MAX_TASKS} nodes"));
    }
    let rights = policy::rights(&rules.relationships, &user, &groups);
    let priority = asked.priority.unwrap_or(rights.default);
    let submission = Submission {
        id: AgreementId::from_random(fastrand::u64(..)),
        version: 0,
        state: State::Proposed,
        made: clock::now(),
        schedd: host.schedd,
        user,
        groups,
        relationship: rights.relationship,
        origin: if asked.is_dag { Origin::Dag } else { Origin::Submitted },
        label: asked.label.chars().filter(|c| !c.is_control()).take(MAX_LABEL_CHARS).collect(),
        terms: Terms {
            max_time: asked.max_time,
            deadline: asked.deadline,
            ..Terms::asking(priority)
        },
    };
    let holder = (!asked.is_dry_run).then_some(Holder { broker, owner, pid });
    let Some(negotiation) = negotiate(broker, holder, submission, &asked.limits, &rules) else {
        let why = format!(
            "{NO_COLLECTOR}, and the pool's admin has chosen to refuse submissions meanwhile"
        );
        return Reply::Refused { why, counter: None };
    };
    match negotiation.verdict() {
        Some(Decision::Agreed) => {}
        Some(Decision::Refused { why, counter, .. }) => {
            return Reply::Refused { why: why.clone(), counter: counter.clone() };
        }
        other => return Reply::Failed(other.map(ToString::to_string).unwrap_or_default()),
    }
    let Negotiation { agreement, held, is_provisional, .. } = negotiation;
    // A plan is described by how it differs from the one before.
    let mut unplanned = agreement.clone();
    unplanned.terms.plan = None;
    let changes = held.into_iter().map(|proposal| Step {
        party: proposal.party.to_string(),
        change: proposal.change.describe(&unplanned),
        policy: proposal.policy,
    });
    let (changes, attributes) = (changes.collect(), attributes::of_submission(&agreement));
    let settings = host.stand_ins;
    Reply::Agreed(Box::new(Agreed { agreement, is_provisional, changes, attributes, settings }))
}

/// Keeps a submission in the records, unless this is a dry run.
#[derive(Clone, Copy)]
struct Holder<'a> {
    broker: &'a Broker,
    owner: &'a str,
    pid: i32,
}

impl Holder<'_> {
    fn hold(self, submission: &Submission, report: Option<Report>) {
        self.broker.calling().insert(submission.id);
        let held = Held { submitter: Some(self.pid), ..Held::new(submission.clone(), self.owner) };
        self.broker.change(|records| {
            records.agreements.insert(submission.id, held);
            records.reports.extend(report);
        });
    }

    /// `is_in_doubt` if the collector may have agreed to it.
    fn release(self, id: AgreementId, is_in_doubt: bool) {
        self.broker.change(|records| {
            records.agreements.remove(id);
            if is_in_doubt {
                records.report(
                    id,
                    clock::now(),
                    "the collector answered too late",
                    Progress::Closed,
                );
            }
        });
        self.broker.calling().remove(&id);
    }
}

/// `None` if the collector is down, and submissions are then refused.
fn negotiate(
    broker: &Broker,
    holder: Option<Holder<'_>>,
    mut submission: Submission,
    limits: &Limits,
    rules: &Rules,
) -> Option<Negotiation> {
    let open = |submission| Negotiation::open(fastrand::u64(..), submission, "roost submit");
    let mut settled = None;
    if broker.pool.is_answering() {
        // It is on record before the collector hears of it, so that a crash leaves no orphan there.
        holder.inspect(|holder| holder.hold(&submission, None));
        settled = with_pool(broker, open(submission.clone()), limits, holder.is_none());
        if settled.is_none() {
            holder.inspect(|holder| holder.release(submission.id, true));
            submission.id = AgreementId::from_random(fastrand::u64(..));
        }
    }
    let (negotiation, report) = match settled {
        Some(negotiation) => (negotiation, None),
        None if rules.when_down == WhenDown::Refuse => return None,
        None => {
            let mut negotiation = open(submission);
            policy::settle_alone(&mut negotiation, rules, &mut policy::broker(), clock::now());
            (negotiation.clone(), Some(Report::Negotiation(Box::new(negotiation))))
        }
    };
    if let Some(holder) = holder {
        holder.hold(&negotiation.agreement, report);
        if negotiation.verdict() != Some(&Decision::Agreed) {
            holder.release(negotiation.agreement.id, false);
        }
    }
    Some(negotiation)
}

fn with_pool(
    broker: &Broker,
    mut negotiation: Negotiation,
    limits: &Limits,
    is_dry_run: bool,
) -> Option<Negotiation> {
    let has_deadline = negotiation.agreement.terms.deadline.is_some();
    let until = Instant::now() + if has_deadline { LONG_PATIENCE } else { PATIENCE };
    while let Some(party) = negotiation.next() {
        if party == Party::Broker {
            negotiation.take_turn(&mut policy::broker(), clock::now());
            // The pool keeps the outcome, so it hears of one that the broker decided too.
            if negotiation.next().is_some() {
                continue;
            }
        }
        let turn = Question::turn(negotiation, is_dry_run, limits);
        negotiation = match broker.pool.ask(turn, until).pop()? {
            Answer::Turn(negotiation) => *negotiation,
            other => {
                tracing::warn!("the collector did not take its turn: {other:?}");
                return None;
            }
        };
    }
    Some(negotiation)
}

/// `owner` is `None` for root, who may answer for anyone.
pub fn keep(records: &mut Records, owner: Option<&str>, what: &str, now: Timestamp) -> Reply {
    let (agreement, cluster, job) =
        (what.parse::<AgreementId>().ok(), what.parse::<u32>().ok(), what.parse::<JobId>().ok());
    if agreement.is_none() && cluster.is_none() && job.is_none() {
        return Reply::Invalid(
            "name a job such as 12.0, a cluster such as 12, or an agreement".into(),
        );
    }
    let until =
        now + records.site.rules.rogue.as_ref().map_or(Duration::ZERO, |rogue| rogue.keep_for);
    let mut kept: Vec<(AgreementId, JobId)> = Vec::new();
    for (&number, record) in records.clusters.iter() {
        let held = records.agreements.get(&record.agreement);
        if owner.is_some_and(|owner| held.is_none_or(|held| held.owner != owner)) {
            continue;
        }
        let is_whole = agreement == Some(record.agreement) || cluster == Some(number);
        let warned = record.suspects.iter().filter(|(_, suspect)| suspect.can_be_kept());
        let warned = warned.map(|(&proc, _)| JobId { cluster: number, proc });
        kept.extend(
            warned.filter(|&id| is_whole || job == Some(id)).map(|id| (record.agreement, id)),
        );
    }
    if kept.is_empty() {
        return Reply::Failed(format!(
            "you have no warning to answer about {}",
            what.escape_debug()
        ));
    }
    for (_, job) in &kept {
        records.clusters.edit(job.cluster, |cluster| {
            cluster.suspects.entry(job.proc).and_modify(|suspect| {
                (suspect.kept_until, suspect.is_shown) = (Some(until), false);
            });
        });
    }
    for part in kept.chunk_by(|a, b| a.0 == b.0) {
        for jobs in JobRange::covering(part.iter().map(|(_, job)| *job)) {
            records.report(part[0].0, now, "roost agreement keep", Progress::Kept { jobs, until });
        }
    }
    Reply::Kept { jobs: kept.len() as u64, until }
}

fn run(broker: &Broker, asker: Asker, command: Box<Command>) -> Vec<Reply> {
    let until = Instant::now() + COMMAND_PATIENCE + LONG_PATIENCE;
    let question = Question::Run(asker, command);
    // A message that the link cannot carry would break it for every user.
    if roost_link::encode(&(&question, [0u8; 32])).is_err() {
        return vec![Reply::Invalid("the command line is too long".to_owned())];
    }
    let answers = broker.pool.ask(question, until);
    if answers.is_empty() {
        return vec![Reply::Failed(format!("{NO_COLLECTOR}, which keeps the ledger"))];
    }
    let reply = |answer| match answer {
        Answer::Text(text) => Reply::Text(text),
        Answer::Remark(remark) => Reply::Remark(remark),
        Answer::Invalid(why) => Reply::Invalid(why),
        Answer::Failed(why) => Reply::Failed(why),
        _ => Reply::Done,
    };
    answers.into_iter().map(reply).collect()
}
