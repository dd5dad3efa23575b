use super::*;
use crate::{Draw, Inputs, Quality, Watts};

const JOB: AttemptId = AttemptId(1);

fn at(seconds: u64) -> Moment {
    Moment::ZERO + Duration::from_secs(seconds)
}

fn draw_100_watts(ledger: &mut Splitter, during: Range<u64>) {
    let total = Watts::whole(100) * Duration::from_secs(during.end - during.start);
    let (quality, inputs) = (Quality::Declared, Inputs::default());
    let draw = Draw { total, idle: total, gpus: vec![], quality, inputs };
    ledger.add(at(during.start)..at(during.end), Power::Awake(draw));
}

fn told(entries: &[Entry]) -> Vec<String> {
    let tell = |entry: &Entry| match entry {
        Entry::Sample(s) => {
            let (start, seconds) = (s.start.seconds(), s.elapsed.as_secs());
            format!("span {} at {start} for {seconds}: job {}", s.span, s.jobs().joules())
        }
        Entry::Attempt(Attempt { end: Some(end), .. }) => {
            format!("end at {} after {}", end.at.seconds(), end.duration.as_secs())
        }
        Entry::Attempt(attempt) => format!("start at {}", attempt.start.seconds()),
        Entry::Details(_, details) => format!("project {:?}", details.project),
        Entry::Restricted(s) => {
            let (start, seconds, joules) =
                (s.start.seconds(), s.elapsed.as_secs(), s.energy.joules());
            format!("speed {} at {start} for {seconds}: {joules}", s.speed)
        }
    };
    entries.iter().map(tell).collect()
}

#[test]
fn an_attempt_learnt_of_late_is_charged_if_its_interval_is_unsettled() {
    let mut ledger = Splitter::new(at(0), Timestamp::from_seconds(1000));
    draw_100_watts(&mut ledger, 0..10);
    assert_eq!(ledger.settle(at(9), 2), []);
    ledger.start(JOB, "slot1".into(), at(3));
    ledger.end(JOB, at(5), Exit::Code(0));
    let expected = [
        "start at 1003",
        "span 1 at 1000 for 3: job 0",
        "span 2 at 1003 for 2: job 100",
        "span 3 at 1005 for 5: job 0",
        "end at 1005 after 2",
    ];
    assert_eq!(told(&ledger.settle(at(10), 2)), expected);
}

#[test]
fn a_small_step_of_the_wall_clock_changes_neither_duration_nor_energy() {
    let mut ledger = Splitter::new(at(0), Timestamp::from_seconds(9000));
    ledger.start(JOB, "slot1".into(), at(0));
    draw_100_watts(&mut ledger, 0..10);
    draw_100_watts(&mut ledger, 10..20);
    ledger.set_clock(at(30), Timestamp::from_seconds(9030 - 15));
    draw_100_watts(&mut ledger, 20..30);
    ledger.end(JOB, at(30), Exit::Code(0));
    let expected = [
        "start at 9000",
        "span 1 at 9000 for 10: job 1000",
        "span 1 at 9000 for 20: job 2000",
        "span 2 at 9005 for 10: job 1000",
        "end at 9015 after 30",
    ];
    assert_eq!(told(&ledger.settle(at(30), 1)), expected);
}

#[test]
fn a_far_step_is_not_followed_though_the_nodes_own_dates_are_still_understood() {
    let mut ledger = Splitter::new(at(0), Timestamp::from_seconds(9000));
    ledger.set_clock(at(10), Timestamp::from_seconds(9010 + 86_400));
    assert_eq!(ledger.moment(Timestamp::from_seconds(9005 + 86_400)), at(5));
    draw_100_watts(&mut ledger, 0..10);
    assert_eq!(told(&ledger.settle(at(10), 1)), ["span 1 at 9000 for 10: job 0"]);
}

#[test]
fn a_clock_that_boots_two_hours_fast_adds_nothing_to_the_time_switched_off() {
    for settled in [0, 10_810] {
        let mut ledger = Splitter::new(at(0), Timestamp::from_seconds(9000));
        ledger.confirm_clock(at(0), Timestamp::from_seconds(9000));
        ledger.rebooted(at(0)..at(10_800));
        let asleep = Power::Asleep(Energy::from_joules(2 * 10_800), Quality::Modelled);
        ledger.add(at(0)..at(10_800), asleep);
        let early = ledger.settle(at(settled), 1);
        let moved = ledger.confirm_clock(at(10_810), Timestamp::from_seconds(12_610)).unwrap();
        let early = early.into_iter().filter_map(|entry| moved.apply(entry));
        let samples = early.chain(ledger.settle(at(10_810), 1)).map(|entry| match entry {
            Entry::Sample(sample) => (sample.start.seconds(), sample.sleep.joules()),
            _ => unreachable!(),
        });
        let expected = [9000, 9900, 10_800, 11_700].map(|start| (start, 1800.0));
        assert_eq!(samples.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_collector_whose_clock_has_gone_back_is_not_followed() {
    let mut ledger = Splitter::new(at(0), Timestamp::from_seconds(90_000));
    ledger.confirm_clock(at(0), Timestamp::from_seconds(90_000));
    ledger.confirm_clock(at(5), Timestamp::from_seconds(5));
    ledger.rebooted(at(10)..at(50));
    ledger.confirm_clock(at(60), Timestamp::from_seconds(60));
    draw_100_watts(&mut ledger, 60..70);
    assert_eq!(told(&ledger.settle(at(70), 1)), ["span 1 at 90060 for 10: job 0"]);
}

#[test]
fn the_collectors_clock_moves_this_boots_entries_and_no_earlier_ones() {
    let mut ledger = Splitter::new(at(0), Timestamp::from_seconds(9000));
    assert_eq!(ledger.confirm_clock(at(0), Timestamp::from_seconds(9029)), None);
    draw_100_watts(&mut ledger, 0..10);
    let mut entries = ledger.settle(at(10), 1);
    // It is back within a minute or two, with a clock that says a day has passed.
    ledger.rebooted(at(10)..at(86_490));
    ledger.start(JOB, "slot1".into(), at(86_500));
    draw_100_watts(&mut ledger, 86_500..86_510);
    entries.extend(ledger.settle(at(86_510), 1));
    let relabelling = ledger.confirm_clock(at(86_510), Timestamp::from_seconds(9150)).unwrap();
    entries = entries.into_iter().filter_map(|entry| relabelling.apply(entry)).collect();
    draw_100_watts(&mut ledger, 86_510..86_520);
    entries.extend(ledger.settle(at(86_520), 1));
    let expected = [
        "span 1 at 9000 for 10: job 0",
        "start at 9140",
        "span 2 at 9100 for 10: job 1000",
        "span 3 at 9150 for 10: job 1000",
    ];
    assert_eq!(told(&entries), expected);
}

#[test]
fn slowed_time_is_told_by_quarter_hour_and_in_full_before_an_attempts_end() {
    let mut ledger = Splitter::new(at(0), Timestamp::from_seconds(800));
    ledger.start(JOB, "slot1".into(), at(0));
    ledger.end(JOB, at(120), Exit::Code(0));
    ledger.restrict(Restriction { is_closed: true, ..Restriction::NONE }, 1.0);
    draw_100_watts(&mut ledger, 0..10);
    let clock = Some(crate::power::Frequency::from_khz(2_000_000));
    ledger.restrict(Restriction { clock, ..Restriction::NONE }, 0.5);
    (1..13).for_each(|step| draw_100_watts(&mut ledger, step * 10..step * 10 + 10));
    let mut entries = ledger.settle(at(130), 1);
    ledger.restrict(Restriction::NONE, 1.0);
    draw_100_watts(&mut ledger, 130..140);
    entries.extend(ledger.settle(at(140), 1));
    assert_eq!(entries.iter().try_for_each(Entry::check), Ok(()));
    entries.retain(|entry| !matches!(entry, Entry::Sample(_)));
    let expected = [
        "start at 800",
        "speed 0.5 at 810 for 10: 1000",
        "speed 0.5 at 810 for 70: 7000",
        "speed 0.5 at 810 for 90: 9000",
        "speed 0.5 at 900 for 10: 1000",
        "speed 0.5 at 900 for 20: 2000",
        "end at 920 after 120",
        "speed 0.5 at 900 for 30: 3000",
    ];
    assert_eq!(told(&entries), expected);
}

#[test]
fn progress_stands_for_the_splitter_until_an_attempt_or_the_clock_changes() {
    let mut ledger = Splitter::new(at(0), Timestamp::from_seconds(1000));
    ledger.start(JOB, "slot1".into(), at(0));
    draw_100_watts(&mut ledger, 0..10);
    ledger.settle(at(10), 2);
    let mut saved = ledger.clone();
    draw_100_watts(&mut ledger, 20..30);
    draw_100_watts(&mut ledger, 30..40);
    ledger.note_cpu(JOB, at(40), Duration::from_nanos(7_000_000_001));
    ledger.settle(at(30), 2);
    saved.advance(ledger.progress_since(&saved).unwrap());
    (saved.span, ledger.span) = (None, None);
    assert_eq!(format!("{saved:?}"), format!("{ledger:?}"));

    let changes: [fn(&mut Splitter); 3] = [
        |ledger| ledger.start(AttemptId(2), "slot2".into(), at(35)),
        |ledger| ledger.end(JOB, at(35), Exit::Lost),
        |ledger| ledger.set_clock(at(40), Timestamp::from_seconds(5000)),
    ];
    for change in changes {
        let mut changed = ledger.clone();
        change(&mut changed);
        assert!(changed.progress_since(&saved).is_none());
    }
}
