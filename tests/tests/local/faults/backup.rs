//! `roost backup` and `roost restore`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::*;

#[test]
fn after_a_restore_agents_resend_what_they_hold_and_the_rest_is_unknown() {
    let local = Local::default();
    let mut collector = local.collector("collector");
    let flags = ["--join", &collector.token(), "--interval", "100ms"];
    let (_keeper, mut wiped) =
        (enrol(&local, "keeper", &collector), enrol(&local, "wiped", &collector));
    let since = now();
    let (backed_up, _) = metered(&collector, "wiped", since);
    let backup = local.path("backup.sqlite");
    collector.roost.run(&["backup", &backup]);
    assert_eq!(fs::metadata(&backup).unwrap().permissions().mode() & 0o777, 0o600);

    let mut late = local.agent("late", &collector, &flags);
    late.serves("it reports", || collector.roost.has_sampled("late"));
    let joined = now();
    let_samples_gather();
    wiped.stop();
    fs::remove_file(local.path("wiped/spool.db")).unwrap();
    let refusal = collector.roost.try_run(&["restore", &backup]).unwrap_err();
    assert!(refusal.contains("stop it first"), "{refusal}");
    collector.daemon.kill();
    collector.roost.run(&["restore", &backup]);
    assert!(report(&collector, "late", &[]).is_err());

    collector.daemon.restart();
    wiped.restart();
    assert_exact(&collector, "keeper", since);
    assert_exact(&collector, "late", joined);
    let (seconds, length) = metered(&collector, "wiped", since);
    assert!(backed_up <= seconds && seconds <= length - 1.0, "{seconds} s of {length}");
    assert!(collector.roost.run(&["changes"]).contains("restored the ledger from"));
}

#[test]
fn a_restore_lets_in_nobody_who_was_revoked_since_the_backup() {
    let local = Local::default();
    let mut collector = local.collector("collector");
    let (mut kept, mut stolen) =
        (enrol(&local, "kept", &collector), enrol(&local, "stolen", &collector));
    let (roost, backup) = (&collector.roost, local.path("backup"));
    let ids =
        || Vec::from_iter(roost.rows(&["token", "list"]).iter().map(|it| it.text("id").to_owned()));
    roost.run(&["token", "create", "--role", "admin"]);
    let tokens = ids();
    roost.run(&["backup", &backup]);
    [&mut kept, &mut stolen].into_iter().for_each(Daemon::stop);
    roost.run(&["node", "revoke", "stolen"]);
    roost.run(&["token", "revoke", &tokens[2]]);
    collector.daemon.kill();

    roost.run(&["restore", &backup]);
    assert_eq!(ids(), tokens[..2]);
    collector.daemon.restart();
    [&mut kept, &mut stolen].into_iter().for_each(Daemon::restart);
    stolen.wait_for_words("its key was revoked");
    catch_up(&collector, "kept");

    // A ledger that is beyond reading is the usual reason to restore.
    collector.daemon.stop();
    fs::write(local.path("collector/ledger.sqlite"), "garbage").unwrap();
    roost.run(&["restore", &backup]);
    assert_eq!(ids(), tokens[..2]);
}

#[test]
fn neither_command_harms_a_file_or_a_ledger_when_given_the_wrong_one() {
    let local = Local::default();
    let mut collector = local.collector("collector");
    collector.daemon.stop();
    let roost = &collector.roost;
    let [ledger, backup, notes, cut, newer] =
        ["collector/ledger.sqlite", "backup", "notes", "cut", "newer"].map(|it| local.path(it));
    roost.run(&["backup", &backup]);
    roost.run(&["pue", "set", "1.25"]);
    roost.run(&["backup", &backup]);
    roost.run(&["pue", "set", "1.75"]);
    let mut bytes = fs::read(&backup).unwrap();
    fs::write(&notes, "my notes").unwrap();
    fs::write(&cut, &bytes[..bytes.len() / 2]).unwrap();
    // The schema's version, in the header.
    bytes[62] = 1;
    fs::write(&newer, bytes).unwrap();

    let before = fs::read(&ledger).unwrap();
    for (command, file, words) in [
        ("backup", &notes, "is no backup"),
        ("backup", &ledger, "is no backup"),
        ("backup", &local.path("collector"), "is no backup"),
        ("backup", &local.path("absent/backup"), "No such file"),
        ("restore", &notes, "is not a backup"),
        ("restore", &local.path("absent"), "No such file"),
        ("restore", &cut, "is damaged"),
        ("restore", &newer, "upgrade Roost"),
    ] {
        let refusal = roost.try_run(&[command, file]).unwrap_err();
        assert!(refusal.contains(words), "{refusal}");
    }
    assert!(fs::read(&ledger).unwrap() == before && fs::read(&notes).unwrap() == b"my notes");

    roost.run(&["restore", &backup]);
    assert_eq!(roost.rows(&["pue", "list"]).len(), 1);
    let aside = local.login.run(&["sh", "-c", r#"echo "$0"/replaced-*"#, &local.path("collector")]);
    let program = roost_tests::binary("roost").display().to_string();
    let kept = local.login.run(&[&program, "--data-dir", aside.trim(), "pue", "list"]);
    assert!(kept.contains("1.75"), "{kept}");
}
