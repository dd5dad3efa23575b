//! Asks the schedds why attempts ended. The questions wait in the ledger, so a restart loses none.

use std::collections::HashSet;
use std::time::Duration;

use roost_condor::schedd::{self, Ended};
use roost_model::Timestamp;
use roost_program::clock;
use roost_store::{Answer, Question};
use tokio::task::JoinSet;

use crate::writer::{Ledger, Unavailable};

const POLL: Duration = Duration::from_secs(1);
/// Each runs one of HTCondor's tools at a time. A hung schedd holds up only its own questions.
const MAX_SCHEDDS_AT_ONCE: usize = 8;
const MAX_QUESTIONS_AT_ONCE: usize = 1000;
const LONGEST_PAUSE: Duration = Duration::from_secs(15 * 60);
/// By then the schedd's history has most likely rotated past the attempt.
const PATIENCE: Duration = Duration::from_secs(7 * 24 * 3600);

pub(crate) async fn follow(ledger: Ledger) {
    let mut asking = JoinSet::<(String, Result<Contact, Unavailable>)>::new();
    let (mut busy, mut unreachable) = (HashSet::new(), HashSet::new());
    loop {
        tokio::time::sleep(POLL).await;
        while let Some(asked) = asking.try_join_next() {
            let Ok((schedd, result)) = asked else { return };
            busy.remove(&schedd);
            match result {
                Ok(Contact::Failed(why)) if unreachable.insert(schedd.clone()) => tracing::info!(
                    ?schedd,
                    "cannot ask this schedd, so its interrupted attempts show as evicted: {why}"
                ),
                Ok(Contact::Made) => drop(unreachable.remove(&schedd)),
                _ => {}
            }
        }
        if ledger.fault().is_some() {
            continue;
        }
        let due = ledger.call(|store| store.schedds_to_ask(clock::now())).await;
        for schedd in due.unwrap_or_default() {
            if busy.len() < MAX_SCHEDDS_AT_ONCE && busy.insert(schedd.clone()) {
                let ledger = ledger.clone();
                asking.spawn(async move { (schedd.clone(), ask(&ledger, schedd).await) });
            }
        }
    }
}

enum Contact {
    NotNeeded,
    Made,
    Failed(String),
}

/// Puts one batch of questions to the schedd `name`, and stores the answers.
async fn ask(ledger: &Ledger, name: String) -> Result<Contact, Unavailable> {
    let of = name.clone();
    let questions = ledger.call(move |s| s.questions(&of, clock::now(), MAX_QUESTIONS_AT_ONCE));
    let questions = questions.await?;
    let attempts: Vec<Ended> = questions.iter().map(ended).collect();
    let replies = tokio::task::spawn_blocking(move || schedd::ask(&name, &attempts));
    let replies = replies.await.or(Err(Unavailable))?;
    let now = clock::now();
    let answers = questions.iter().zip(&replies);
    let answers: Vec<_> =
        answers.map(|(asked, reply)| (asked.id, answer(asked, reply, now))).collect();
    ledger.call(move |store| store.answer(&answers)).await?;
    if !questions.iter().any(|question| ended(question).is_in_doubt()) {
        return Ok(Contact::NotNeeded);
    }
    let failure = replies.into_iter().find_map(|reply| match reply {
        schedd::Answer::Unreachable(why) => Some(why),
        _ => None,
    });
    Ok(failure.map_or(Contact::Made, Contact::Failed))
}

fn ended(question: &Question) -> Ended {
    Ended {
        job: question.job.id,
        user: question.job.user.clone(),
        machine: question.machine.clone(),
        slot: question.slot.clone(),
        start: question.start,
        end: question.end.at,
        exit: question.end.exit,
        next_start: question.next_start,
    }
}

fn answer(question: &Question, reply: &schedd::Answer, now: Timestamp) -> Answer {
    match reply {
        schedd::Answer::Settled(outcome) if ended(question).is_in_doubt() => {
            Answer::Verdict(*outcome)
        }
        schedd::Answer::Settled(_) => Answer::Close,
        schedd::Answer::Later | schedd::Answer::Unreachable(_) => retry(question.raised, now),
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
}
