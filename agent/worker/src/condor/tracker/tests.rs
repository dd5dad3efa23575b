use roost_model::{Attempt, Draw, Energy, Entry, Inputs, JobId, Power, Quality, Timestamp};

use super::*;
use crate::clock::Clock;
use crate::cpu::scratch::Machine;

const STARTD: u32 = 5;
/// The wall clock at boot.
const BOOT: i64 = 1_800_000_000;

struct Worker {
    machine: Machine,
    startd: ProcessId,
    clock: Clock,
    tracker: Tracker,
    splitter: Splitter,
    now: u64,
}

fn at(seconds: u64) -> Moment {
    Moment::ZERO + Duration::from_secs(seconds)
}

fn job(cluster: u32) -> Job {
    let id = JobId { cluster, proc: 0 };
    Job {
        schedd: "submit".into(),
        id,
        submitted: None,
        user: "ann@pool".into(),
        group: None,
        cores: 1,
        gpus: vec![],
    }
}

fn ad(cluster: u32, slot: &str, start: u64, end: u64) -> Ended {
    Ended {
        slot: Some(slot.into()),
        job: Job { schedd: "edited".into(), ..job(cluster) },
        details: Details::default(),
        completed: Timestamp::from_seconds(BOOT + end as i64),
        written: Timestamp::MAX,
        duration: Duration::from_secs(end - start),
        cpu: Duration::ZERO,
        exit: Exit::Code(0),
        evidence: format!("{cluster} {slot} {end}"),
    }
}

/// An ad that was written a quarter of a second into its last second.
fn prompt_ad(cluster: u32, slot: &str, start: u64, end: u64) -> Ended {
    let written = Timestamp::from_seconds(BOOT + end as i64) + Duration::from_millis(250);
    Ended { written, ..ad(cluster, slot, start, end) }
}

impl Worker {
    fn new() -> Self {
        let machine = Machine::new();
        let startd = machine.process(STARTD, "condor_startd").write();
        let splitter = Splitter::new(at(0), Timestamp::from_seconds(BOOT));
        let mut worker = Self {
            machine,
            startd,
            clock: Clock::start().unwrap(),
            tracker: Tracker::default(),
            splitter,
            now: 0,
        };
        worker.look(0, vec![]);
        worker
    }

    fn starter(&self, pid: u32, slot: &str, started: u64, cpu: u64) {
        self.machine
            .process(pid, "condor_starter")
            .parent(STARTD)
            .started(started)
            .cpu(0, cpu)
            .write();
        self.machine.file(
            &format!("proc/{pid}/cmdline"),
            &format!("condor_starter\0-f\0-a\0{slot}\0submit\0"),
        );
    }

    fn reap(&self, pid: u32, inherited: u64) {
        self.machine.exit(pid);
        self.machine.process(STARTD, "condor_startd").cpu(0, inherited).write();
    }

    fn look(&mut self, now: u64, ads: Vec<Ended>) {
        let (processes, sysfs) = (self.machine.processes(), self.machine.sysfs());
        let view = View { processes: &processes, sysfs: &sysfs, clock: &self.clock, now: at(now) };
        self.tracker.update(&view, Some(self.startd), ads, &mut self.splitter);
        self.tracker.read_cpu(&view, &mut self.splitter);
        let draw = Draw {
            total: Energy::ZERO,
            idle: Energy::ZERO,
            gpus: vec![],
            quality: Quality::Declared,
            inputs: Inputs::default(),
        };
        self.splitter.add(at(self.now)..at(now), Power::Awake(draw));
        self.now = now;
    }

    fn identify(&mut self, slot: &str, cluster: u32, asked: u64) {
        self.tracker.identify(
            vec![(slot.into(), job(cluster), Details::default())],
            at(asked),
            &mut self.splitter,
        );
    }

    #[track_caller]
    fn assert_ended(self, attempt: &str) {
        let ended = self.ended();
        assert!(ended.iter().any(|one| one == attempt), "{ended:#?}");
    }

    /// Each ended attempt, with its CPU seconds.
    fn ended(mut self) -> Vec<String> {
        let entries = self.splitter.settle(at(self.now), 4);
        let mut cpu = std::collections::BTreeMap::new();
        let mut told = vec![];
        for entry in entries {
            match entry {
                Entry::Sample(sample) => {
                    cpu.extend(sample.shares.iter().map(|s| ((s.attempt, sample.span), s.cpu)))
                }
                Entry::Attempt(Attempt { id, start, job, end: Some(end), .. }) => {
                    let cpu: Duration =
                        cpu.iter().filter(|((of, _), _)| *of == id).map(|(_, cpu)| *cpu).sum();
                    let job =
                        job.map_or("nobody's".into(), |job| format!("{} {}", job.schedd, job.id));
                    told.push(format!(
                        "{job} from {} for {:?}, {cpu:?} CPU, {:?}",
                        start.seconds() - BOOT,
                        end.duration,
                        end.exit
                    ));
                }
                _ => {}
            }
        }
        told
    }
}

#[test]
fn a_starter_and_its_ad_are_one_attempt_with_all_its_cpu_time() {
    let mut worker = Worker::new();
    worker.starter(10, "slot1_1", 9, 0);
    worker.look(10, vec![]);
    worker.identify("slot1_1", 7, 10);
    worker.starter(10, "slot1_1", 9, 10);
    worker.look(20, vec![]);
    worker.reap(10, 14);
    worker.look(25, vec![ad(7, "slot1_1", 9, 25)]);
    assert_eq!(worker.ended(), ["submit 7.0 from 9 for 16s, 14s CPU, Code(0)"]);
}

#[test]
fn attempts_that_ended_or_ran_whole_while_the_agent_was_down_keep_their_times() {
    let mut worker = Worker::new();
    worker.starter(10, "slot1_1", 9, 0);
    worker.look(10, vec![]);
    worker.identify("slot1_1", 7, 10);
    worker.tracker =
        serde_json::from_str(&serde_json::to_string(&worker.tracker).unwrap()).unwrap();
    worker.reap(10, 0);
    worker.look(500, vec![ad(7, "slot1_1", 9, 100), ad(7, "slot1_1", 200, 300)]);
    let expected = [
        "edited 7.0 from 200 for 100s, 0ns CPU, Code(0)",
        "submit 7.0 from 9 for 91.5s, 0ns CPU, Code(0)",
    ];
    let mut ended = worker.ended();
    ended.sort();
    assert_eq!(ended, expected);
}

#[test]
fn an_answer_from_before_a_starter_was_seen_does_not_name_it() {
    let mut worker = Worker::new();
    worker.starter(10, "slot1", 9, 0);
    worker.look(10, vec![]);
    worker.identify("slot1", 6, 8);
    assert_eq!(worker.tracker.newest_nameless(), Some(at(10)));
    assert_eq!(worker.tracker.hold(at(11)), Some(at(9)));
    assert_eq!(worker.tracker.hold(at(40)), None);
}

#[test]
fn a_starter_that_leaves_no_ad_is_lost_and_a_late_ad_is_no_second_attempt() {
    let mut worker = Worker::new();
    worker.starter(10, "slot1", 9, 0);
    worker.look(10, vec![]);
    worker.identify("slot1", 7, 10);
    worker.reap(10, 0);
    worker.look(12, vec![]);
    worker.look(30, vec![]);
    worker.look(40, vec![ad(7, "slot1", 9, 12)]);
    assert_eq!(worker.ended(), ["submit 7.0 from 9 for 3s, 0ns CPU, Lost"]);
}

#[test]
fn a_power_cut_ends_an_attempt_when_it_was_last_seen() {
    let mut worker = Worker::new();
    worker.starter(10, "slot1", 9, 0);
    worker.look(10, vec![]);
    worker.identify("slot1", 7, 10);
    worker.look(20, vec![]);
    worker.tracker.rebooted();
    worker.reap(10, 0);
    worker.look(9000, vec![]);
    worker.look(9020, vec![]);
    assert_eq!(worker.ended(), ["submit 7.0 from 9 for 11s, 0ns CPU, Lost"]);
}

#[test]
fn a_step_of_the_wall_clock_leaves_one_attempt_of_the_true_length() {
    let mut worker = Worker::new();
    worker.starter(10, "slot1", 9, 0);
    worker.look(10, vec![]);
    worker.identify("slot1", 7, 10);
    worker.splitter.set_clock(at(20), Timestamp::from_seconds(BOOT + 20 + 3600));
    worker.reap(10, 0);
    worker.look(20, vec![ad(7, "slot1", 3609, 3620)]);
    assert_eq!(worker.ended(), ["submit 7.0 from 9 for 11s, 0ns CPU, Code(0)"]);
}

#[test]
fn only_the_startds_own_children_are_starters() {
    let mut worker = Worker::new();
    worker.machine.process(11, "condor_starter").parent(1).session(STARTD).started(1).write();
    worker.machine.file("proc/11/cmdline", "condor_starter\0-a\0slot1\0");
    worker.look(10, vec![]);
    assert_eq!(worker.tracker.newest_nameless(), None);
}

#[test]
fn a_data_slot_is_no_attempt() {
    let mut worker = Worker::new();
    worker.starter(10, "data1_2", 9, 0);
    worker.look(10, vec![]);
    worker.identify("data1_2", 7, 10);
    assert!(!worker.tracker.has_attempts());
    worker.reap(10, 0);
    worker.look(20, vec![]);
    worker.look(40, vec![]);
    assert_eq!(worker.ended(), [""; 0]);
}

#[test]
fn an_attempt_ends_when_its_ad_was_written_and_before_its_slot_is_used_again() {
    let mut worker = Worker::new();
    worker.starter(10, "slot1", 9, 0);
    worker.starter(11, "slot2", 9, 0);
    worker.look(10, vec![]);
    worker.identify("slot1", 7, 10);
    worker.identify("slot2", 8, 10);
    worker.reap(10, 0);
    worker.reap(11, 0);
    worker.starter(12, "slot1", 20, 0);
    worker.look(21, vec![prompt_ad(7, "slot1", 9, 20), prompt_ad(8, "slot2", 9, 20)]);
    let mut ended = worker.ended();
    ended.sort();
    let expected = [
        "submit 7.0 from 9 for 11s, 0ns CPU, Code(0)",
        "submit 8.0 from 9 for 11.25s, 0ns CPU, Code(0)",
    ];
    assert_eq!(ended, expected);
}

#[test]
fn a_starter_that_lingers_after_its_claim_ended_is_not_billed() {
    let mut worker = Worker::new();
    worker.starter(10, "slot1", 9, 0);
    worker.machine.process(11, "job").parent(10).started(9).write();
    worker.look(10, vec![]);
    worker.identify("slot1", 7, 10);
    let ends = |worker: &mut Worker, now| {
        worker.look(now, vec![]);
        worker.tracker.end_lingering(&["slot1".into()], at(now), at(now), &mut worker.splitter)
    };
    assert!(!ends(&mut worker, 20), "a job that is being vacated still runs");
    worker.machine.exit(11);
    assert!(!ends(&mut worker, 30) && ends(&mut worker, 34));
    worker.look(5000, vec![]);
    worker.reap(10, 0);
    worker.look(5010, vec![ad(7, "slot1", 9, 5010)]);
    assert_eq!(worker.ended(), ["submit 7.0 from 9 for 21s, 0ns CPU, Interrupted"]);
}

#[test]
fn attempts_known_from_the_history_alone_keep_their_length_back_to_back() {
    let mut worker = Worker::new();
    worker.look(100, vec![ad(1, "slot1", 10, 12), ad(2, "slot1", 11, 13)]);
    let mut ended = worker.ended();
    ended.sort();
    let expected = [
        "edited 1.0 from 10 for 2s, 0ns CPU, Code(0)",
        "edited 2.0 from 12 for 2s, 0ns CPU, Code(0)",
    ];
    assert_eq!(ended, expected);
}

#[test]
fn a_starter_that_the_kernel_dates_early_begins_when_its_slot_came_free() {
    let mut worker = Worker::new();
    worker.look(21, vec![prompt_ad(7, "slot1", 10, 20)]);
    worker.starter(10, "slot1", 20, 0);
    worker.look(22, vec![]);
    worker.reap(10, 0);
    worker.look(31, vec![prompt_ad(8, "slot1", 20, 30)]);
    worker.assert_ended("edited 8.0 from 20 for 10s, 0ns CPU, Code(0)");
}

#[test]
fn an_attempt_known_from_the_history_alone_follows_one_that_an_earlier_look_ended() {
    let mut worker = Worker::new();
    worker.look(21, vec![prompt_ad(7, "slot1", 10, 20)]);
    worker.look(25, vec![prompt_ad(8, "slot1", 19, 21)]);
    worker.assert_ended("edited 8.0 from 20 for 2s, 0ns CPU, Code(0)");
}

#[test]
fn ads_that_name_no_slot_do_not_queue_behind_each_other() {
    let mut worker = Worker::new();
    worker.look(21, [7, 8].map(|id| Ended { slot: None, ..prompt_ad(id, "slot1", 10, 20) }).into());
    worker.assert_ended("edited 8.0 from 10 for 10s, 0ns CPU, Code(0)");
}

#[test]
fn a_lost_attempt_ends_before_its_slot_is_used_again() {
    for (is_next_seen, length) in [(true, "5s"), (false, "5.25s")] {
        let mut worker = Worker::new();
        worker.starter(10, "slot1", 9, 0);
        worker.look(10, vec![]);
        worker.identify("slot1", 7, 10);
        worker.reap(10, 0);
        if is_next_seen {
            worker.starter(11, "slot1", 14, 0);
            worker.look(20, vec![]);
            worker.reap(11, 0);
        }
        worker.look(22, vec![prompt_ad(8, "slot1", 14, 21)]);
        worker.look(40, vec![]);
        worker.assert_ended(&format!("submit 7.0 from 9 for {length}, 0ns CPU, Lost"));
    }
}

#[test]
fn an_attempt_squeezed_between_two_others_does_not_reach_into_the_later() {
    let mut worker = Worker::new();
    worker.starter(10, "slot1", 20, 0);
    worker.look(25, vec![prompt_ad(7, "slot1", 10, 20), prompt_ad(8, "slot1", 19, 20)]);
    worker.assert_ended("edited 8.0 from 20 for 0ns, 0ns CPU, Code(0)");
}

#[test]
fn progress_stands_for_the_tracker_until_it_learns_more_of_an_attempt() {
    let mut worker = Worker::new();
    worker.starter(10, "slot1_1", 1, 0);
    worker.machine.process(11, "job").parent(10).started(1).write();
    worker.machine.file("proc/11/cgroup", "0::/execute_slot1_1@host");
    let count = "sys/fs/cgroup/execute_slot1_1@host/cpu.stat";
    worker.machine.file(count, "usage_usec 5");
    worker.starter(20, "slot1_2", 1, 0);
    worker.machine.process(21, "job").parent(20).started(1).write();
    worker.look(2, vec![]);
    let mut saved = worker.tracker.clone();

    worker.machine.file(count, "usage_usec 7000001");
    worker.machine.process(22, "child").parent(21).started(5).cpu(3, 1).write();
    worker.look(12, vec![]);
    let text = serde_json::to_string(&worker.tracker.progress_since(&saved).unwrap()).unwrap();
    saved.advance(serde_json::from_str(&text).unwrap());
    assert_eq!(format!("{saved:?}"), format!("{:?}", worker.tracker));

    worker.identify("slot1_1", 7, 12);
    assert!(worker.tracker.progress_since(&saved).is_none());
}
