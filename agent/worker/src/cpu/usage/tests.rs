use super::*;
use crate::cpu::scratch::Machine;

const CONTAINER: &str = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

fn with_starter() -> (Machine, Usage) {
    let machine = Machine::new();
    let usage =
        Usage::new(machine.process(10, "condor_starter").parent(2).write(), "slot1_1".into());
    (machine, usage)
}

fn seconds(machine: &Machine, usage: &mut Usage) -> u64 {
    usage.read(&machine.processes(), &machine.sysfs(), Duration::from_secs(100)).as_secs()
}

#[test]
fn exited_children_and_orphans_are_counted_once() {
    let (machine, mut usage) = with_starter();
    machine.process(11, "sh").parent(10).cpu(1, 0).write();
    machine.process(12, "cc").parent(11).cpu(4, 0).write();
    machine.process(13, "daemon").parent(1).session(11).cpu(10, 0).write();
    machine.process(99, "outsider").parent(1).cpu(500, 0).write();
    assert_eq!(seconds(&machine, &mut usage), 15);
    // cc ran 2 s more, another child came and went with 3 s, and init reaped the daemon.
    machine.exit(12);
    machine.exit(13);
    machine.process(11, "sh").parent(10).cpu(1, 9).write();
    assert_eq!(seconds(&machine, &mut usage), 20);
}

#[test]
fn a_cgroup_counts_from_when_it_is_found_in_both_versions() {
    let slot = "htcondor/condor_var_lib_condor_execute_slot1_1@host";
    let v2 = (
        format!("0::/{slot}.slice/job.scope/pilot"),
        format!("{slot}.slice/cpu.stat"),
        "usage_usec ",
        1_000_000,
    );
    let v1 = (
        format!("5:memory:/{slot}\n4:cpu,cpuacct:/{slot}\n0::/"),
        format!("cpu,cpuacct/{slot}/cpuacct.usage"),
        "",
        1_000_000_000u64,
    );
    // As a root HTCondor 25 lays it out.
    let (base, name) =
        ("system.slice/condor.service/htcondor", "_var_lib_condor_execute_slot1_1@w.example.org");
    let in_service = (
        format!("0::/{base}/{name}.slice/{name}.scope"),
        format!("{base}/{name}.slice/cpu.stat"),
        v2.2,
        v2.3,
    );
    for (membership, file, key, per_second) in [v2, v1, in_service] {
        let (machine, mut usage) = with_starter();
        machine.process(11, "job").parent(10).cpu(2, 0).write();
        machine.file("proc/11/cgroup", &membership);
        let count = |s: u64| {
            machine.file(&format!("sys/fs/cgroup/{file}"), &format!("{key}{}\n", s * per_second))
        };
        count(700);
        assert_eq!(seconds(&machine, &mut usage), 2);
        count(730);
        assert_eq!(seconds(&machine, &mut usage), 32);
    }
}

#[test]
fn the_processes_take_over_from_a_cgroup_that_is_gone_and_count_nothing_twice() {
    let (machine, mut usage) = with_starter();
    machine.file("proc/11/cgroup", "0::/execute_slot1_1@host");
    let file = "sys/fs/cgroup/execute_slot1_1@host/cpu.stat";
    for used in [2, 12, 22] {
        machine.process(11, "job").parent(10).cpu(used, 0).write();
        machine.file(file, &format!("usage_usec {used}000000"));
        assert_eq!((seconds(&machine, &mut usage), usage.heritable().as_secs()), (used, used));
    }
    machine.exit(11);
    machine.process(10, "condor_starter").parent(2).cpu(0, 25).write();
    std::fs::remove_file(machine.path(file)).unwrap();
    assert_eq!((seconds(&machine, &mut usage), usage.heritable().as_secs()), (25, 25));
}

#[test]
fn a_cgroup_that_is_not_the_slots_own_is_passed_over() {
    for shared in ["system.slice/condor.service", "htcondor/execute_slot1_11@host"] {
        let (machine, mut usage) = with_starter();
        machine.process(11, "job").parent(10).cpu(2, 0).write();
        machine.file("proc/11/cgroup", &format!("0::/{shared}"));
        for count in ["usage_usec 0", "usage_usec 900000000"] {
            machine.file(&format!("sys/fs/cgroup/{shared}/cpu.stat"), count);
            assert_eq!(seconds(&machine, &mut usage), 2);
        }
    }
}

#[test]
fn a_virtual_machines_time_is_its_jobs_own() {
    let with_systemd = r"machine.slice/machine-qemu\x2d3\x2dannpool7.1.scope";
    for own in [with_systemd, "machine/qemu-3-annpool7.1.libvirt-qemu"] {
        let (machine, mut usage) = with_starter();
        machine.process(11, "condor_vm-gahp").parent(10).write();
        let guest = |pid: u32, name: &str, cgroup: &str, seconds: u64| {
            machine.process(pid, "qemu-kvm").write();
            let line = format!("qemu-kvm\0-name\0guest={name},debug-threads=on\0-S\0");
            machine.file(&format!("proc/{pid}/cmdline"), &line);
            machine.file(&format!("proc/{pid}/cgroup"), &format!("0::/{cgroup}/emulator"));
            let count = format!("usage_usec {seconds}000000");
            machine.file(&format!("sys/fs/cgroup/{cgroup}/cpu.stat"), &count);
        };
        guest(20, "ann_pool_7.10", "machine.slice/machine-qemu-other.scope", 999);
        guest(21, "ann_pool_7.1", own, 40);
        assert_eq!(seconds(&machine, &mut usage), 0);
        usage.name(&Job {
            schedd: "submit".into(),
            id: "7.1".parse().unwrap(),
            submitted: None,
            user: "ann@pool".into(),
            group: None,
            cores: 1,
            gpus: vec![],
        });
        assert_eq!(seconds(&machine, &mut usage), 40);
    }
}

#[test]
fn a_containers_time_is_its_jobs_own() {
    for (name, client) in [("docker", "docker"), ("sudo", "sudo\0docker"), ("wrap", "sh\0wrap")] {
        charges_a_container_started_by(name, client);
    }
}

fn charges_a_container_started_by(name: &str, client: &str) {
    let (machine, mut usage) = with_starter();
    machine.process(11, name).parent(10).write();
    machine.file("proc/11/cmdline", &format!("{client}\0start\0-a\0HTCJob7_0_slot1_1_PID10\0"));
    let container = |pid: u32, slice: &str, folder: &str, seconds: u64| {
        let cgroup = format!("{slice}/docker-{CONTAINER}.scope");
        machine.process(pid, "job").parent(1).write();
        machine.file(&format!("proc/{pid}/cgroup"), &format!("0::/{cgroup}"));
        let mount = format!(
            "9 8 8:1 /lib/condor/execute/{folder} /var/lib/condor/execute/{folder} rw - xfs /dev/sda1 rw"
        );
        machine.file(&format!("proc/{pid}/mountinfo"), &mount);
        machine.file(
            &format!("sys/fs/cgroup/{cgroup}/cpu.stat"),
            &format!("usage_usec {seconds}000000"),
        );
    };
    container(20, "user.slice", "dir_10", 999);
    container(21, "other.slice", "dir_100", 888);
    assert_eq!(seconds(&machine, &mut usage), 0);
    container(22, "system.slice", "dir_10", 40);
    assert_eq!(seconds(&machine, &mut usage), 40);
}
