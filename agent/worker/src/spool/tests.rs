use std::time::Duration;

use roost_model::{Attempt, AttemptId, Energy, Inputs, Quality, Sample, Timestamp};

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
    spool.append(&[sample(1, 10), sample(1, 20)], "here").unwrap();
    let stream = spool.stream();
    drop(spool);
    let mut spool = Spool::open(dir.path(), ROOMY).unwrap();
    assert_eq!((spool.stream(), spool.checkpoint().unwrap()), (stream, Some("here".into())));
    spool.append(&[sample(2, 10)], "there").unwrap();
    let expected =
        [Record { number: 2, entry: sample(1, 20) }, Record { number: 3, entry: sample(2, 10) }];
    assert_eq!(spool.after(1, usize::MAX).unwrap(), expected);
}

#[test]
fn a_full_spool_drops_records_without_losing_energy_or_attempts() {
    let dir = tempfile::tempdir().unwrap();
    let mut spool = Spool::open(dir.path(), 64 << 10).unwrap();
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
    assert!(kept.len() < 2000, "{} records were kept", kept.len());
    assert!(
        (1..=100).all(|span| kept.contains(&sample(span, 90)) && kept.contains(&attempt(span)))
    );
}

#[test]
fn acknowledged_records_stay_until_their_room_is_needed_and_then_go_first() {
    let dir = tempfile::tempdir().unwrap();
    let mut spool = Spool::open(dir.path(), 64 << 10).unwrap();
    spool.append(&(1..=900).map(|span| sample(span, 1)).collect::<Vec<_>>(), "").unwrap();
    spool.note_stored(900);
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
fn an_old_copy_of_a_spool_resends_only_what_is_new() {
    let dir = tempfile::tempdir().unwrap();
    Spool::open(dir.path(), ROOMY).unwrap().append(&[sample(1, 1)], "").unwrap();
    let mut spool = Spool::open(dir.path(), ROOMY).unwrap();
    spool.append(&[sample(2, 1)], "").unwrap();
    let stream = spool.stream();
    spool.fork().unwrap();
    assert_ne!(spool.stream(), stream);
    assert_eq!(all(&spool), [Record { number: 2, entry: sample(2, 1) }]);
}

#[test]
fn a_newer_spool_is_refused_untouched() {
    let dir = tempfile::tempdir().unwrap();
    let path = Spool::path(dir.path());
    Connection::open(&path).unwrap().pragma_update(None, "user_version", 2).unwrap();
    let before = fs::read(&path).unwrap();
    assert!(matches!(Spool::open(dir.path(), ROOMY), Err(SpoolError::Newer(2))));
    assert_eq!(fs::read(&path).unwrap(), before);
}
