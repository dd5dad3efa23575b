use std::fs;

use roost_model::{Attempt, AttemptId, Energy, Inputs, Quality, Sample, Share};

use super::*;

const ROOMY: u64 = 1 << 30;

fn sample(span: u64, joules: u64) -> Entry {
    let total = Energy::from_joules(joules);
    Entry::Sample(Sample {
        span,
        start: Timestamp::MIN,
        elapsed: Duration::from_secs(joules),
        quality: Quality::Declared,
        total,
        idle: total,
        other: Energy::ZERO,
        sleep: Energy::ZERO,
        shares: vec![],
        inputs: Inputs::default(),
    })
}

fn all(spool: &Spool) -> Vec<Record> {
    spool.after(0, usize::MAX).unwrap()
}

#[test]
fn records_checkpoint_and_stream_survive_a_restart() {
    let dir = tempfile::tempdir().unwrap();
    let mut spool = Spool::open(dir.path(), ROOMY).unwrap();
    spool.append(&[sample(1, 10), sample(1, 20)], "1").unwrap();
    let stream = spool.stream();
    drop(spool);
    let mut spool = Spool::open(dir.path(), ROOMY).unwrap();
    assert_eq!((spool.stream(), spool.checkpoint().unwrap()), (stream, Some(1)));
    spool.append(&[sample(2, 10)], "2").unwrap();
    let expected =
        [Record { number: 2, entry: sample(1, 20) }, Record { number: 3, entry: sample(2, 10) }];
    assert_eq!(spool.after(1, usize::MAX).unwrap(), expected);
}

#[test]
fn progress_is_kept_with_its_records_until_the_next_checkpoint() {
    let dir = tempfile::tempdir().unwrap();
    let after = |write: &dyn Fn(&mut Spool) -> Result<(), SpoolError>| {
        write(&mut Spool::open(dir.path(), ROOMY).unwrap()).unwrap();
        let mut spool = Spool::open(dir.path(), ROOMY).unwrap();
        (spool.last(), spool.checkpoint_with(|sum: &mut u8, more: u8| *sum += more).unwrap())
    };
    assert_eq!(after(&|spool| spool.append(&[sample(1, 10)], "10")), (1, Some(10)));
    assert_eq!(after(&|spool| spool.append_progress(&[sample(2, 10)], "1")), (2, Some(11)));
    assert_eq!(after(&|spool| spool.append_progress(&[sample(3, 10)], "2")), (3, Some(12)));
    assert_eq!(after(&|spool| spool.append(&[sample(4, 10)], "20")), (4, Some(20)));
}

#[test]
fn a_full_spool_drops_records_without_losing_energy_or_attempts() {
    let dir = tempfile::tempdir().unwrap();
    let mut spool = Spool::open(dir.path(), 80 << 10).unwrap();
    let attempt = |id| {
        Entry::Attempt(Attempt {
            id: AttemptId(id),
            slot: "slot1".into(),
            start: Timestamp::MIN,
            job: None,
            end: None,
        })
    };
    for span in 1..=100 {
        let entries: Vec<Entry> =
            (1..=90).map(|joules| sample(span, joules)).chain([attempt(span)]).collect();
        spool.append(&entries, "").unwrap();
    }
    let kept: Vec<Entry> = all(&spool).into_iter().map(|record| record.entry).collect();
    assert!(kept.len() < 2500, "{} records were kept", kept.len());
    assert!(
        (1..=100).all(|span| kept.contains(&sample(span, 90)) && kept.contains(&attempt(span)))
    );
}

#[test]
fn acknowledged_records_stay_until_their_room_is_needed_and_then_go_first() {
    let dir = tempfile::tempdir().unwrap();
    let mut spool = Spool::open(dir.path(), 80 << 10).unwrap();
    spool.append(&(1..=900).map(|span| sample(span, 1)).collect::<Vec<_>>(), "").unwrap();
    spool.stored = 900;
    spool.append(&[sample(901, 1)], "").unwrap();
    assert_eq!(all(&spool).len(), 901);
    spool.append(&(2..=800).map(|joules| sample(901, joules)).collect::<Vec<_>>(), "").unwrap();
    assert!(all(&spool)[0].number > 1);
    assert_eq!(spool.after(900, usize::MAX).unwrap().len(), 800);
}

#[test]
fn a_damaged_spool_is_set_aside_and_a_new_stream_begins() {
    let dir = tempfile::tempdir().unwrap();
    let stream = Spool::open(dir.path(), ROOMY).unwrap().stream();
    fs::write(Spool::path(dir.path()), [7; 8192]).unwrap();
    assert_ne!(Spool::open(dir.path(), ROOMY).unwrap().stream(), stream);
    assert_eq!(fs::read(dir.path().join("spool.damaged")).unwrap(), [7; 8192]);
}

#[test]
fn an_unreadable_checkpoint_costs_the_spool_and_not_the_agent() {
    let dir = tempfile::tempdir().unwrap();
    let mut spool = Spool::open(dir.path(), ROOMY).unwrap();
    spool.append(&[sample(1, 1)], "{ torn").unwrap();
    let stream = spool.stream();
    assert_eq!(spool.checkpoint::<u8>().unwrap(), None);
    assert_ne!(spool.stream(), stream);
    assert!(dir.path().join("spool.damaged").exists());
}

#[test]
fn a_spool_knows_whether_the_collectors_records_are_its_own() {
    let dir = tempfile::tempdir().unwrap();
    let mut spool = Spool::open(dir.path(), ROOMY).unwrap();
    spool.append(&[sample(1, 10), sample(1, 20)], "").unwrap();
    let wrote = |number, until| spool.wrote(number, Some(Timestamp::from_seconds(until))).unwrap();
    assert_eq!(
        [wrote(1, 10), wrote(2, 20), wrote(2, 19), wrote(3, 30)],
        [true, true, false, false]
    );
}

#[test]
fn a_spool_that_began_with_attempts_did_not_write_the_collectors_samples() {
    let dir = tempfile::tempdir().unwrap();
    let mut spool = Spool::open(dir.path(), ROOMY).unwrap();
    let (id, slot, start) = (AttemptId(1), "slot1".into(), Timestamp::MIN);
    spool.append(&[Entry::Attempt(Attempt { id, slot, start, job: None, end: None })], "").unwrap();
    assert_eq!([None, Some(start)].map(|until| spool.wrote(1, until).unwrap()), [true, false]);
}

#[test]
#[ignore = "writes 200 MB"]
fn a_week_of_a_busy_64_core_node_fits_the_default_spool_with_every_sample() {
    const SAMPLES: u64 = 7 * 24 * 360;
    let dir = tempfile::tempdir().unwrap();
    let mut spool = Spool::open(dir.path(), u64::from(DEFAULT_MIB) << 20).unwrap();
    // Each counter is as wide as at the end of a quarter-hour, and a job ends every minute.
    let (energy, cpu) = (Energy::from_joules(5000), Duration::from_micros(899_999_999));
    let attempt = AttemptId(u64::MAX);
    let share = Share { attempt, idle: energy, active: energy, gpu: Energy::ZERO, cpu };
    let Entry::Sample(idle) = sample(0, 900) else { unreachable!() };
    let job = roost_model::Job {
        schedd: "submit-01.cluster.example.org".into(),
        id: roost_model::JobId { cluster: 1_234_567, proc: 999 },
        submitted: Some(Timestamp::MAX),
        user: "a.researcher@cluster.example.org".into(),
        group: Some("group_physics.theory".into()),
        cores: 1,
        gpus: vec![],
    };
    let (slot, start) = ("slot1_64".into(), Timestamp::MAX);
    let told = Entry::Attempt(Attempt { id: attempt, slot, start, job: Some(job), end: None });
    let minute = |span| {
        let sample = Entry::Sample(Sample { span, shares: vec![share; 64], ..idle.clone() });
        // The end and the start each cut one more sample.
        [vec![sample; 6 + 2], vec![told.clone(); 3]].concat()
    };
    for hour in 0..SAMPLES / 360 {
        let entries: Vec<Entry> = (hour * 60..(hour + 1) * 60).flat_map(minute).collect();
        spool.append(&entries, "").unwrap();
    }
    let count = "SELECT count(*) FROM records";
    let kept: u64 = spool.database.query_row(count, [], |row| row.get(0)).unwrap();
    println!("{} MiB", fs::metadata(Spool::path(dir.path())).unwrap().len() >> 20);
    assert_eq!((kept, spool.last()), (110_880, 110_880));
}

#[test]
fn a_newer_spool_is_refused_untouched() {
    let dir = tempfile::tempdir().unwrap();
    let path = Spool::path(dir.path());
    Connection::open(&path).unwrap().pragma_update(None, "user_version", 3).unwrap();
    let before = fs::read(&path).unwrap();
    assert!(matches!(Spool::open(dir.path(), ROOMY), Err(SpoolError::Newer(3))));
    assert_eq!(fs::read(&path).unwrap(), before);
}

#[test]
fn batches_grow_only_while_the_collector_answers_quickly() {
    let mut bytes = BatchBytes::FIRST;
    let kibibytes = [1, 1, 1, 1, 1, 1, 900, 900, 900, 900, 900, 900].map(|wait| {
        bytes = bytes.after(Duration::from_millis(wait));
        bytes.0 >> 10
    });
    assert_eq!(kibibytes, [4, 8, 16, 32, 64, 64, 32, 16, 8, 4, 2, 2]);
}
