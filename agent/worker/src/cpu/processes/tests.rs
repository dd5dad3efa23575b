use super::*;

#[test]
fn a_name_cannot_forge_the_fields_after_it() {
    let stat = "97 (a) Z 1 1 1) R 93 97 97 0 -1 4194304 1 2 3 4 150 50 30 20 20 0 1 0 12345 9 9";
    let process = Stat::parse(stat).unwrap();
    let State { parent, is_zombie, own_cpu, reaped_cpu } = process.state;
    assert_eq!((process.name, parent, is_zombie), ("a) Z 1 1 1", 93, false));
    assert_eq!((own_cpu.as_millis(), reaped_cpu.as_millis()), (2000, 500));
    assert_eq!(process.id.started, Duration::from_millis(123_450));
}

#[test]
fn a_process_whose_file_is_kept_open_is_seen_to_end_at_the_next_scan() {
    let mut child = std::process::Command::new("sleep").arg("600").spawn().unwrap();
    let mut processes = Processes::new("/proc");
    let id = processes.read(child.id()).unwrap().id;
    assert!(processes.reread(id).is_some());
    child.kill().and_then(|()| child.wait()).unwrap();
    processes.scan(crate::clock::uptime());
    assert_eq!(processes.reread(id), None);
}

#[test]
fn a_child_that_has_slept_through_looks_is_seen_to_exit() {
    let mut child = std::process::Command::new("sleep").arg("600").spawn().unwrap();
    let mut processes = Processes::new("/proc");
    let ids = [std::process::id(), child.id()].map(|pid| processes.read(pid).unwrap().id);
    let mut is_zombie = || {
        std::thread::sleep(Duration::from_millis(10));
        processes.scan(crate::clock::uptime());
        ids.map(|id| processes.reread(id).unwrap().is_zombie)[1]
    };
    assert!(!(0..5).any(|_| is_zombie()));
    child.kill().unwrap();
    assert!((0..6000).any(|_| is_zombie()));
    child.wait().unwrap();
}

#[test]
fn the_real_proc_lists_this_process_under_its_parent() {
    let mut processes = Processes::new("/proc");
    processes.scan(crate::clock::uptime());
    let parent = processes.get(std::os::unix::process::parent_id()).unwrap().id;
    assert!(processes.kin(parent).any(|process| process.id.pid == std::process::id()));
}

#[test]
fn a_busy_process_has_the_same_time_by_its_clock_as_by_its_file() {
    let mut busy = std::process::Command::new("sh");
    let mut child = busy.args(["-c", "while :; do :; done"]).spawn().unwrap();
    let processes = Processes::new("/proc");
    let id = processes.read(child.id()).unwrap().id;
    processes.reread(id).unwrap();
    let by_clock = || {
        std::thread::sleep(Duration::from_millis(10));
        assert!(processes.followed().begin_look());
        processes.followed().by_clock(id).unwrap().own_cpu
    };
    let has_run = (0..6000).any(|_| by_clock() >= Duration::from_millis(200));
    child.kill().unwrap();
    assert!(has_run);
    while !processes.read(id.pid).unwrap().state.is_zombie {
        std::thread::yield_now();
    }
    let (by_clock, by_file) = (by_clock(), processes.reread(id).unwrap().own_cpu);
    assert!(by_clock.abs_diff(by_file) <= Duration::from_millis(50), "{by_clock:?} {by_file:?}");
    child.wait().unwrap();
    assert!(!processes.followed().begin_look());
}
