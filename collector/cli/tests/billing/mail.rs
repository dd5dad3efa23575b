//! Which letters a month's end puts in the outbox.

use roost_commands::accounts::post_month_end;
use roost_mail::Letter;
use roost_model::Timestamp;
use roost_program::clock;
use roost_store::Ledger;
use serde_json::json;

use super::statements::{SEPTEMBER, pool};
use super::{Pool, time};

impl Pool {
    /// Those that come due at `now`, which then count as sent.
    fn letters(&self, now: Timestamp) -> Vec<Letter> {
        let (mut ledger, mut letters) = (Ledger::open(self.0.path()).unwrap(), Vec::new());
        post_month_end(&mut ledger, now).unwrap();
        while let Some(waiting) = ledger.next_letter(Timestamp::MAX).unwrap() {
            assert!(ledger.claim_letter(&waiting, now).unwrap());
            ledger.settle_letter(&waiting, true, None, now).unwrap();
            letters.push(waiting.letter);
        }
        letters
    }

    fn bills(&self) -> Vec<Letter> {
        let letters = self.letters(clock::now()).into_iter();
        letters.filter(|letter| letter.subject.starts_with("Energy bill for")).collect()
    }

    fn address(&self, list: &str) {
        self.ok(&format!(
            "cost-centres load --centres {}",
            self.file(format!("code,name,mail\n{list}"))
        ));
    }
}

#[test]
fn the_admin_who_asks_gets_one_draft_with_what_blocks_closing() {
    let pool = pool();
    pool.address("1,Physics,p@x.org");
    assert_eq!(pool.letters(time("2024-10-01T01:00:00Z")), []);
    pool.ok("billing set --mail admin@x.org");
    let august = pool.letters(time("2024-10-01T00:01:00Z"));
    assert!(august[0].subject.contains("August"), "September's last samples may be on their way");
    let [draft] = &pool.letters(time("2024-10-01T01:00:00Z"))[..] else { panic!("one draft") };
    assert_eq!(draft.subject, "Draft energy statement for September 2024: not ready to close");
    for said in
        ["Total: 4.92 EUR", "- 33.3% of the jobs' energy is assigned to no", "one: Biology."]
    {
        assert!(draft.text.contains(said), "{}", draft.text);
    }
    assert_eq!((&draft.to[..], draft.attachments.len()), (&["admin@x.org".to_owned()][..], 2));
    assert_eq!(pool.letters(time("2024-10-20T00:00:00Z")), []);
}

#[test]
fn a_bill_goes_once_for_each_closing_and_never_from_a_withdrawn_statement() {
    let pool = pool();
    pool.address("1,Physics,p@x.org");
    pool.ok("billing set --mail admin@x.org");
    pool.lines(SEPTEMBER);
    let mut ledger = Ledger::open(pool.0.path()).unwrap();
    post_month_end(&mut ledger, clock::now()).unwrap();
    pool.ok("statement 2024-09 --reopen --reason Slip");
    assert_eq!(pool.bills(), []);
    pool.lines(SEPTEMBER);
    let [bill] = &pool.bills()[..] else { panic!("one bill") };
    assert!(bill.to == ["p@x.org"] && bill.text.contains("replaces"), "{}", bill.text);
    // Physics has had its bill under another code and address. Biology has had none.
    pool.address("7,Physics,new@x.org\n8,Biology,b@x.org");
    assert_eq!(Vec::from_iter(pool.bills().into_iter().map(|bill| bill.to)), [["b@x.org"]]);
    assert_eq!(pool.bills(), []);
}

#[test]
fn a_restore_on_sqlite_repeats_no_letter_and_sends_no_withdrawn_bill() {
    for (is_queued, is_reopened) in [(false, false), (true, false), (true, true)] {
        let pool = pool();
        pool.address("1,Physics,p@x.org");
        pool.ok("billing set --mail admin@x.org");
        pool.lines(SEPTEMBER);
        let (now, backup) = (clock::now(), pool.0.path().join("backup"));
        if is_queued {
            post_month_end(&mut Ledger::open(pool.0.path()).unwrap(), now).unwrap();
        }
        pool.ok(&format!("backup {}", backup.display()));
        if is_reopened {
            pool.ok("statement 2024-09 --reopen --reason Slip");
        }
        // The admin's draft, and then the bill and the admin's word of it.
        assert_eq!(pool.letters(now).len(), if is_reopened { 1 } else { 3 });
        let sent = pool.columns("billing mail", "to subject state");
        std::fs::write(Ledger::path(pool.0.path()), "garbage").unwrap();
        pool.ok(&format!("restore {}", backup.display()));
        assert_eq!(pool.letters(now), []);
        assert_eq!(pool.columns("billing mail", "to subject state"), sent);
    }
}

#[test]
fn whoever_asks_for_mail_is_told_if_no_collector_has_a_relay() {
    let pool = pool();
    let are_told = || {
        ["monthly-mail on --user ann@a.org", "budget set --user ann@a.org --kwh 5"]
            .into_iter()
            .chain(["billing set --mail admin@x.org"])
            .filter(|line| pool.ok(line).said.contains("no running collector has a mail relay"))
            .count()
    };
    assert_eq!(are_told(), 3);
    let mut ledger = Ledger::open(pool.0.path()).unwrap();
    ledger.note_relay(clock::now()).unwrap();
    assert_eq!(are_told(), 0);
    ledger.note_relay(clock::now() - std::time::Duration::from_secs(3600)).unwrap();
    assert_eq!(are_told(), 3);
}

#[test]
fn a_waiting_bill_never_goes_to_an_address_that_its_centre_has_lost() {
    let pool = pool();
    pool.address("1,Physics,wrong@x.org\n2,Biology,left@x.org");
    pool.ok("billing set --mail admin@x.org");
    pool.lines(SEPTEMBER);
    post_month_end(&mut Ledger::open(pool.0.path()).unwrap(), clock::now()).unwrap();
    pool.address("1,Physics,p@x.org\n2,Biology,");
    // A collector that starts sends what waits before it looks at the list.
    assert_eq!(pool.columns("billing mail", "to"), json!([["admin@x.org"]]));
    assert_eq!(Vec::from_iter(pool.bills().into_iter().map(|bill| bill.to)), [["p@x.org"]]);
}
