//! Enrolment, PUEs and groups.

use roost_core::accounts::Scope;
use roost_model::{Pue, Timestamp};
use roost_store::access::{Applicant, Enrolment};

use crate::fixture::{applicant, at};
use crate::{admin, new_ledger};

#[test]
fn a_token_enrols_a_fleet_until_it_expires_and_no_name_twice() {
    let (_dir, mut ledger) = new_ledger();
    ledger.add_token([1; 32], at(0), at(100)).unwrap();
    let with_token = |name| Applicant { token_digest: [1; 32], ..applicant(name) };
    let enrolled = |name: &str| Enrolment::Enrolled(name.parse().unwrap());
    let mut enrol = |applicant, now| ledger.enrol(&applicant, at(now)).unwrap();
    assert_eq!(enrol(with_token("w1"), 1), enrolled("w1"));
    assert_eq!(enrol(with_token("w2"), 99), enrolled("w2"));
    let again = Applicant { name: "new-host-name".parse().unwrap(), ..with_token("w1") };
    assert_eq!(enrol(again, 2), enrolled("w1"));
    let other_key = Applicant { fingerprint: [9; 32], ..with_token("w1") };
    assert_eq!(enrol(other_key, 2), Enrolment::NameTaken);
    assert_eq!(enrol(with_token("w3"), 100), Enrolment::ExpiredToken);
    assert_eq!(enrol(applicant("w3"), 1), Enrolment::UnknownToken);
}

#[test]
fn a_restart_with_the_same_pue_does_not_undo_an_admins_change() {
    let (_dir, mut ledger) = new_ledger();
    let pue = |value| Pue::new(value).unwrap();
    assert_eq!(ledger.configure_pue(pue(1.5), &admin(0)).unwrap(), Some(Timestamp::MIN));
    assert_eq!(ledger.set_pue(&Scope::Pool, pue(1.3), None, &admin(10)).unwrap(), at(10));
    assert_eq!(ledger.configure_pue(pue(1.5), &admin(20)).unwrap(), None);
    assert_eq!(ledger.configure_pue(pue(1.6), &admin(30)).unwrap(), Some(at(30)));
    let log: Vec<_> = ledger.changes().unwrap().into_iter().map(|change| change.what).collect();
    let expected = [
        "set the PUE of the pool to 1.5 from the beginning",
        "set the PUE of the pool to 1.3 from 2026-11-01T00:00:10Z",
        "set the PUE of the pool to 1.6 from 2026-11-01T00:00:30Z",
    ];
    assert_eq!(log, expected);
}

#[test]
fn removing_a_member_that_is_not_there_removes_none() {
    let (_dir, mut ledger) = new_ledger();
    let group = "lab".parse().unwrap();
    let members = ["pc*", "w1", "w2"].map(|member| member.parse().unwrap());
    ledger.add_to_group(&group, &members[..2], None, &admin(0)).unwrap();
    let absent = ledger.remove_from_group(&group, &members[1..], None, &admin(1)).unwrap_err();
    assert!(absent.to_string().contains("does not list w2"), "{absent}");
    assert_eq!((ledger.group_members().unwrap().len(), ledger.revision().unwrap()), (2, 2));
}
