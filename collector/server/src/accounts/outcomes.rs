//! Asks the schedds why attempts ended. The questions wait in the ledger, so a restart loses none.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use roost_condor::schedd::{self, Subject};
use roost_model::{Outcome, Timestamp};
use roost_program::clock;
use roost_store::accounts::{Answer, Question};
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::polling;
use crate::writer::{Unavailable, WriterHandle};

const POLL: Duration = Duration::from_secs(1);
/// Each runs one of HTCondor's tools at a time. A hung schedd holds up only its own questions.
const MAX_SCHEDDS_AT_ONCE: usize = 8;
const MAX_QUESTIONS_AT_ONCE: usize = 1000;
/// A busy schedd ends jobs all the time. After each batch it is left alone for this many times as
/// long as the batch took, so that asking never takes much of its time.
const REST_FACTOR: u32 = 4;
const LONGEST_REST: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);
/// By then the schedd's history has most likely rotated past the attempt.
const PATIENCE: Duration = Duration::from_secs(7 * 24 * 3600);

pub(crate) async fn follow(writer: WriterHandle) {
    let mut asking = JoinSet::<(String, Instant, Result<Contact, Unavailable>)>::new();
    let (mut busy, mut unreachable) = (HashSet::new(), HashSet::new());
    let mut resting = HashMap::new();
    loop {
        polling::pause(POLL).await;
        while let Some(asked) = asking.try_join_next() {
            let Ok((schedd, rested, result)) = asked else { return };
            resting.insert(schedd.clone(), rested);
            busy.remove(&schedd);
            match result {
                Ok(Contact::Failed(why)) if unreachable.insert(schedd.clone()) => tracing::info!(
                    ?schedd,
                    "cannot ask this schedd, so its attempts keep the outcomes that their \
                     workers saw: {why}"
                ),
                Ok(Contact::Made) => drop(unreachable.remove(&schedd)),
                _ => {}
            }
        }
        if writer.fault().is_some() {
            continue;
        }
        let due = writer.call(|ledger| ledger.schedds_to_ask(clock::now())).await;
        resting.retain(|_, rested| *rested > Instant::now());
        for schedd in due.unwrap_or_default().into_iter().filter(|s| !resting.contains_key(s)) {
            if busy.len() < MAX_SCHEDDS_AT_ONCE && busy.insert(schedd.clone()) {
                let writer = writer.clone();
                asking.spawn(async move {
                    let began = Instant::now();
                    let result = ask(&writer, schedd.clone()).await;
                    let rest = LONGEST_REST.min(began.elapsed() * REST_FACTOR);
                    (schedd, Instant::now() + rest, result)
                });
            }
        }
    }
}

enum Contact {
    Made,
    Failed(String),
}

/// Puts one batch of questions to the schedd `name`, and stores the answers.
async fn ask(writer: &WriterHandle, name: String) -> Result<Contact, Unavailable> {
    let of = name.clone();
    let questions = writer.call(move |s| s.questions(&of, clock::now(), MAX_QUESTIONS_AT_ONCE));
    let questions = questions.await?;
    let attempts: Vec<Subject> = questions.iter().map(subject).collect();
    let replies = tokio::task::spawn_blocking(move || schedd::ask(&name, &attempts));
    let replies = replies.await.or(Err(Unavailable))?;
    let (now, all) = (clock::now(), || questions.iter().zip(&replies));
    let ranks: Vec<_> =
        all().filter_map(|(asked, reply)| Some((asked.id, reply.parallel_run?))).collect();
    let answers: Vec<_> =
        all().map(|(asked, reply)| (asked.id, answer(asked, &reply.answer, now))).collect();
    if !ranks.is_empty() {
        writer.call(move |ledger| ledger.join_ranks(&ranks)).await?;
    }
    writer.call(move |ledger| ledger.answer(&answers)).await?;
    let failure = replies.into_iter().find_map(|reply| match reply.answer {
        schedd::Answer::Unreachable(why) => Some(why),
        _ => None,
    });
    Ok(failure.map_or(Contact::Made, Contact::Failed))
}

fn subject(question: &Question) -> Subject {
    Subject {
        job: question.job.id,
        user: question.job.user.clone(),
        machine: question.machine.clone(),
        slot: question.slot.clone(),
        start: question.start,
        end: question.end.clone(),
        next_start: question.next_start,
    }
}

fn answer(question: &Question, reply: &schedd::Answer, now: Timestamp) -> Answer {
    let workers = question.end.as_ref().map(|end| Outcome::from(end.exit));
    match (reply, workers) {
        (&schedd::Answer::Settled(outcome), _) => Answer::Outcome(outcome),
        (&schedd::Answer::Requeued(sequel), _) => Answer::Requeued(sequel),
        // Its end raises the question again.
        (schedd::Answer::Later, None) => Answer::Close,
        (schedd::Answer::Unreachable(_), Some(Outcome::Completed)) => {
            retry_exit(question.raised, now)
        }
        (schedd::Answer::Later | schedd::Answer::Unreachable(_), _) => retry(question.raised, now),
    }
}

/// Most attempts exit, and few of them are in fact anything else. So that a schedd which never
/// answers does not keep the ledger busy with them, their pauses double without a bound.
fn retry_exit(raised: Timestamp, now: Timestamp) -> Answer {
    match retry(raised, now) {
        Answer::AskAgainAt(_) => Answer::AskAgainAt(now + now.since(raised).max(LONGEST_REST)),
        answer => answer,
    }
}

/// The pause grows with the question's age, so the back-off needs no state of its own.
fn retry(raised: Timestamp, now: Timestamp) -> Answer {
    match now.since(raised) {
        age if age > PATIENCE => Answer::Close,
        age => Answer::AskAgainAt(now + (age / 4).min(LONGEST_PAUSE)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn questions_are_repeated_ever_more_rarely_for_a_week() {
        let at = Timestamp::from_seconds;
        assert_eq!(retry(at(0), at(4)), Answer::AskAgainAt(at(5)));
        assert_eq!(retry(at(0), at(400)), Answer::AskAgainAt(at(500)));
        assert_eq!(retry(at(0), at(86_400)), Answer::AskAgainAt(at(87_300)));
        assert_eq!(retry(at(0), at(604_801)), Answer::Close);
    }

    #[test]
    fn an_exit_is_put_to_a_silent_schedd_only_a_few_times() {
        let raised = Timestamp::from_seconds(0);
        let next = |&now: &Timestamp| match retry_exit(raised, now) {
            Answer::AskAgainAt(due) => Some(due),
            _ => None,
        };
        assert_eq!(std::iter::successors(Some(raised), next).count(), 17);
    }
}
