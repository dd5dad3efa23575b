//! The queue of questions for the schedds.

use roost_model::{Entry, Exit, Outcome, Period};
use roost_store::Ledger;
use roost_store::accounts::Answer;

use crate::fixture::*;
use crate::{accounts, new_ledger};

#[test]
fn a_question_outlives_a_restart_and_the_schedd_has_the_last_word() {
    let (dir, mut ledger) = new_ledger();
    let w1 = node(&mut ledger, "w1");
    let ended = Entry::Attempt(attempt(1, "ann", 0, 10, Exit::Interrupted));
    send(&mut ledger, w1, numbered(1, [ended.clone()]));
    let asked = ledger.questions("submit", at(0), 10).unwrap().remove(0);
    assert_eq!(asked.machine.as_deref(), Some("w.example.org"));
    ledger.answer(&[(asked.id, Answer::AskAgainAt(at(5)))]).unwrap();

    let mut ledger = Ledger::open(dir.path()).unwrap();
    assert_eq!(ledger.schedds_to_ask(at(4)).unwrap(), [""; 0]);
    assert_eq!(ledger.schedds_to_ask(at(5)).unwrap(), ["submit"]);
    assert_eq!(accounts(&mut ledger, Period::ALL)[0].outcome(), Outcome::Evicted);
    ledger.answer(&[(asked.id, Answer::Outcome(Outcome::Held))]).unwrap();
    send(&mut ledger, w1, numbered(2, [ended]));
    assert_eq!(accounts(&mut ledger, Period::ALL)[0].outcome(), Outcome::Held);
    assert_eq!(ledger.schedds_to_ask(at(99)).unwrap(), [""; 0]);
}

#[test]
fn a_job_that_runs_again_puts_its_clean_exit_back_in_question() {
    for answered_first in [true, false] {
        let (_dir, mut ledger) = new_ledger();
        let w1 = node(&mut ledger, "w1");
        send(
            &mut ledger,
            w1,
            numbered(1, [Entry::Attempt(attempt(1, "ann", 0, 10, Exit::Code(0)))]),
        );
        let asked = ledger.questions("submit", at(0), 10).unwrap().remove(0);
        assert_eq!(asked.next_start, None);
        let close = |ledger: &mut Ledger| ledger.answer(&[(asked.id, Answer::Close)]).unwrap();
        if answered_first {
            close(&mut ledger);
        }
        let mut next = attempt(2, "ann", 50, 10, Exit::Code(0));
        next.end = None;
        send(&mut ledger, w1, numbered(2, [Entry::Attempt(next)]));
        if !answered_first {
            close(&mut ledger);
        }
        let open = ledger.questions("submit", at(0), 10).unwrap();
        let open: Vec<_> = open.iter().map(|asked| (asked.start, asked.next_start)).collect();
        assert_eq!(open, [(at(0), Some(at(50)))]);
    }
}
