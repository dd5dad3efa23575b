//! Machines with a wrong clock, and machines that are copies of each other.

use std::fs;

use super::*;

/// Debian's libfaketime, which shifts the clock that one program sees.
fn with_clock(local: &mut Local, shift: &str) -> roost_tests::Login {
    let library =
        format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
    assert!(fs::exists(&library).unwrap(), "install libfaketime");
    let shifted = (local.login.clone().env("LD_PRELOAD", library))
        .env("FAKETIME", shift)
        .env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    std::mem::replace(&mut local.login, shifted)
}

#[test]
#[ignore = "needs libfaketime"]
fn a_clock_that_is_a_day_or_ten_years_out_still_bills_the_right_time() {
    let mut local = Local::default();
    let mut collector = local.collector("collector");
    let flags = ["--join", &collector.token(), "--interval", "100ms"];
    // They meter for a while before anything can tell them the time.
    collector.daemon.stop();
    let began = now();
    let shifts = [("fast", "+1d"), ("slow", "-1d"), ("future", "+3653d"), ("past", "-3653d")];
    let names = shifts.map(|(name, shift)| {
        let login = with_clock(&mut local, shift);
        let agent = local.agent(name, &collector, &flags);
        local.login = login;
        (name, agent)
    });
    for (name, _) in &names {
        let log = local.path(&format!("{name}/spool.db-wal"));
        roost_tests::wait_until("it meters", || {
            fs::metadata(&log).is_ok_and(|it| it.len() > 150_000)
        });
    }
    collector.daemon.restart();
    for (name, agent) in &names {
        agent.wait_for_words("clock is far from the collector's");
        catch_up(&collector, name);
        let whole = report(&collector, name, &[]).unwrap();
        let most = now().duration_since(began).as_secs_f64();
        assert!(whole.number("seconds") <= most, "its time has been stretched: {whole:?}");
        assert_eq!(whole.number("unknown_seconds"), 0.0);
    }
    collector.daemon.wait_for_words("away from the collector's: check NTP");
}

#[test]
fn a_copy_of_an_enrolled_machine_is_turned_away_until_it_enrols_as_itself() {
    let local = Local::default();
    let collector = local.collector("collector");
    let mut original = enrol(&local, "original", &collector);
    let since = now();
    original.stop();
    local.login.run(&["cp", "-a", &local.path("original"), &local.path("copy")]);
    original.restart();
    assert_exact(&collector, "original", since);

    let mut copy = local.agent("copy", &collector, &["--interval", "100ms"]);
    copy.wait_for_words("another machine is connected with this one's key");
    collector.daemon.wait_for_words("another machine is connected with this one's key");
    copy.stop();
    fs::remove_dir_all(local.path("copy")).unwrap();
    let _copy = enrol(&local, "copy", &collector);
    assert_exact(&collector, "copy", now());
    assert_exact(&collector, "original", since);
}
