//! Letters go once, whoever tries and however the tries end.

use roost_mail::{Letter, MailError};
use roost_store::Ledger;

use crate::{at, new_ledger};

fn letter(to: &str) -> Letter {
    Letter::new(vec![to.to_owned()], "Bill", "12.50")
}

fn states(ledger: &Ledger) -> Vec<&'static str> {
    ledger.outbox().unwrap().into_iter().map(|one| one.state.name()).collect()
}

#[test]
fn of_two_collectors_only_one_may_send_a_letter_and_its_key_is_never_sent_again() {
    let (dir, mut one) = new_ledger();
    let mut other = Ledger::open(dir.path()).unwrap();
    assert!(one.post_letter("bill", &letter("a@x.org"), at(0)).unwrap());
    assert!(!other.post_letter("bill", &letter("a@x.org"), at(1)).unwrap());
    let [own, others] = [&one, &other].map(|ledger| ledger.next_letter(at(1)).unwrap().unwrap());
    assert!(one.claim_letter(&own, at(2)).unwrap());
    assert!(!other.claim_letter(&others, at(2)).unwrap());
    // The other's failure to connect must not put back what the first is sending.
    let down = MailError::Unreachable("down".into());
    other.settle_letter(&others, false, Some(&down), at(2)).unwrap();
    assert_eq!(other.next_letter(at(9999)).unwrap(), None);
    assert_eq!(states(&other), ["unconfirmed"]);
    one.settle_letter(&own, true, None, at(3)).unwrap();
    assert!(!other.post_letter("bill", &letter("b@x.org"), at(4)).unwrap());
    assert_eq!(states(&other), ["sent"]);
}

#[test]
fn a_refused_letter_is_tried_for_five_days_and_can_be_readdressed() {
    let (_dir, mut ledger) = new_ledger();
    ledger.post_letter("bill", &letter("slip@x.org"), at(0)).unwrap();
    let refuse = |ledger: &mut Ledger, now| {
        let waiting = ledger.next_letter(at(now)).unwrap().unwrap();
        assert!(ledger.claim_letter(&waiting, at(now)).unwrap());
        let refused = MailError::Refused("550".into());
        ledger.settle_letter(&waiting, true, Some(&refused), at(now)).unwrap();
    };
    refuse(&mut ledger, 100);
    assert_eq!(ledger.next_letter(at(199)).unwrap(), None);
    refuse(&mut ledger, 200);
    refuse(&mut ledger, 5 * 86_400 + 1);
    assert_eq!(states(&ledger), ["failed"]);
    assert!(!ledger.post_letter("bill", &letter("slip@x.org"), at(500_000)).unwrap());
    assert!(ledger.post_letter("bill", &letter("right@x.org"), at(500_000)).unwrap());
    assert_eq!(ledger.next_letter(at(500_000)).unwrap().unwrap().letter, letter("right@x.org"));
}
