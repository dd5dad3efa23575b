//! `roost-agent arm`, on a scratch tree that has a clock and no network card; and bad settings.

use crate::rig::Rig;

const ALARM: &str = "sys/class/rtc/rtc0/wakealarm";

#[tokio::test]
async fn the_alarm_is_set_and_cleared_and_takes_nothing_but_a_bounded_number() {
    let rig = Rig::new("");
    let arm = |seconds| rig.command().args(["arm", "--", seconds]).output().unwrap().status.code();
    assert_eq!((arm("3600"), rig.read(ALARM).as_str()), (Some(0), "+3600\n"));
    for bad in ["2419201", "-1", "1h", "--sysfs=/", "../x"] {
        assert_eq!((arm(bad), rig.read(ALARM).as_str()), (Some(2), "+3600\n"), "{bad}");
    }
    assert_eq!((arm("0"), rig.read(ALARM).as_str()), (Some(0), "0\n"));

    std::fs::remove_file(rig.path(ALARM)).unwrap();
    assert_eq!(arm("3600"), Some(0));
    assert!(rig.read("run/roost-arm/report").contains("no clock can wake the machine"));
}

#[tokio::test]
async fn bad_settings_are_refused_at_the_start_and_a_password_is_not_repeated() {
    for (table, cause) in [
        ("kind = 'nap'", "power-off"),
        ("outside_cores = 0", "above 0"),
        ("command = ' '", "is empty"),
        ("kind = 'power-off'\nignore_locked_after = '1h'", "would end the session"),
        ("secure_on_file = 'password'", "six bytes"),
    ] {
        let rig = Rig::new(table);
        rig.write("password", "hunter2\n");
        let flags = ["--data-dir", "data", "--collector", "127.0.0.1:1"];
        let output = rig.command().args(flags).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{said}");
        assert!(said.contains(cause) && !said.contains("hunter2"), "{said}");
    }
}
