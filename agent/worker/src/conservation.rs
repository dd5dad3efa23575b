//! A seeded property test of the meters and the splitter together: whatever happens to a node,
//! every microjoule and every microsecond is accounted for once.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use roost_meters::{Interval, MeterConfig, Meters};
use roost_model::{
    AttemptId, Energy, Entry, Exit, GpuDraw, Job, JobId, Moment, Power, Quality, Sample, Splitter,
    Timestamp, Watts,
};

use crate::cpu::scratch::Machine;

const SEEDS: u64 = 200;
const STEPS: usize = 120;
const ZONE: &str = "sys/class/powercap/intel-rapl:0";
const RANGE_MICROJOULES: u64 = 262_143_328_850;
const MOST_RAPL_WATTS: u64 = 200;

/// What really happened, kept apart from the code under test.
#[derive(Default)]
struct Truth {
    energy: Energy,
    known: Vec<(Moment, Moment)>,
    attempts: BTreeMap<AttemptId, (Moment, Option<Moment>)>,
    wraps: u32,
}

struct Node {
    random: Rng,
    machine: Machine,
    meters: Meters,
    splitter: Splitter,
    cores: u32,
    counter: u64,
    now: Moment,
    truth: Truth,
    entries: Vec<Entry>,
}

impl Node {
    fn new(seed: u64) -> Self {
        let (mut random, machine) = (Rng::with_seed(seed), Machine::new());
        let counter = RANGE_MICROJOULES - random.u64(1..5_000_000_000);
        machine.file(&format!("{ZONE}/name"), "package-0\n");
        machine.file(&format!("{ZONE}/max_energy_range_uj"), &RANGE_MICROJOULES.to_string());
        machine.file(&format!("{ZONE}/energy_uj"), &counter.to_string());
        let config = MeterConfig { sysfs: Some(machine.sysfs()), ..MeterConfig::default() };
        let meters = Meters::open(&config, None, Duration::from_secs(10)).unwrap();
        let splitter =
            Splitter::new(Moment::ZERO, Timestamp::from_seconds(random.i64(1 << 30..1 << 31)));
        let (cores, truth) = (random.u32(1..=16), Truth::default());
        Self {
            random,
            machine,
            meters,
            splitter,
            cores,
            counter,
            now: Moment::ZERO,
            truth,
            entries: vec![],
        }
    }

    fn up_to(&mut self, most: Duration) -> Duration {
        Duration::from_micros(self.random.u64(0..=most.as_micros() as u64))
    }

    fn step(&mut self) {
        let most = [1, 10_000, 10_000, 10_000, 3_000_000][self.random.usize(..5)];
        let (from, length) =
            (self.now, self.up_to(Duration::from_millis(most)) + Duration::from_micros(1));
        self.now = from + length;
        if self.random.u8(..10) == 0 {
            let stepped = self.splitter.label(self.now) + self.up_to(Duration::from_secs(7200));
            self.splitter.set_clock(self.now, stepped - Duration::from_secs(3600));
        }
        self.move_attempts(from, length);
        let power = match self.random.u8(..12) {
            0 => None,
            1 => Some(Power::Asleep(Watts::whole(3) * length, Quality::Modelled)),
            _ => Some(self.read_meters(length)),
        };
        if let Some(power) = power {
            self.truth.energy += match &power {
                Power::Awake(draw) => draw.total,
                Power::Asleep(energy, _) => *energy,
            };
            self.truth.known.push((from, self.now));
            self.splitter.add(from..self.now, power);
        }
        if self.random.bool() {
            self.entries.extend(self.splitter.settle(self.now, self.cores));
        }
        if self.random.u8(..20) == 0 {
            self.splitter =
                serde_json::from_str(&serde_json::to_string(&self.splitter).unwrap()).unwrap();
        }
    }

    fn move_attempts(&mut self, from: Moment, length: Duration) {
        for _ in 0..self.random.u8(..3) {
            let (id, start) = (AttemptId(self.random.u64(..)), from + self.up_to(length));
            self.splitter.start(id, "slot".into(), start);
            self.truth.attempts.insert(id, (start, None));
            let gpus = if self.random.bool() { vec!["GPU-a".to_owned()] } else { vec![] };
            let (cores, number) = (self.random.u32(..6), JobId { cluster: 1, proc: 0 });
            let job = Job {
                schedd: "s".into(),
                id: number,
                submitted: None,
                user: "u".into(),
                group: None,
                cores,
                gpus,
            };
            self.splitter.describe(id, job);
        }
        let running = self.truth.attempts.iter().filter(|(_, (_, end))| end.is_none());
        for (id, start) in running.map(|(id, (start, _))| (*id, *start)).collect::<Vec<_>>() {
            let cpu = self.up_to(self.now.since(start) * 2);
            self.splitter.note_cpu(id, self.now, cpu);
            if self.random.u8(..4) == 0 {
                let end = start.max(from + self.up_to(length));
                self.splitter.end(id, end, Exit::Code(0));
                self.truth.attempts.insert(id, (start, Some(end)));
            }
        }
    }

    fn read_meters(&mut self, awake: Duration) -> Power {
        let drawn = self.random.u64(1..=MOST_RAPL_WATTS) * awake.as_micros() as u64;
        let (before, suspended) = (self.counter, self.random.u8(..15) == 0);
        self.counter = if suspended { 0 } else { (before + drawn) % RANGE_MICROJOULES };
        self.machine.file(&format!("{ZONE}/energy_uj"), &self.counter.to_string());
        let busy = self.up_to(awake * self.cores);
        let mut draw = self.meters.read(Interval { awake, busy, suspended });
        if let Some(read) = draw.inputs.rapl {
            assert_eq!(read.microjoules(), u128::from(drawn), "RAPL gives the truth or nothing");
            self.truth.wraps += u32::from(self.counter < before);
        }
        if self.random.bool() {
            let energy = Watts::whole(self.random.u16(..300)) * awake;
            draw.gpus.push(GpuDraw { names: vec!["GPU-a".into()], energy });
        }
        Power::Awake(draw)
    }

    fn finish(mut self) -> (Truth, Vec<Entry>) {
        for (id, (_, end)) in self.truth.attempts.iter_mut().filter(|(_, (_, end))| end.is_none()) {
            self.splitter.end(*id, self.now, Exit::Lost);
            *end = Some(self.now);
        }
        let last = self.now + Duration::from_secs(1);
        self.splitter.add(self.now..last, Power::Asleep(Energy::ZERO, Quality::Modelled));
        self.truth.known.push((self.now, last));
        self.entries.extend(self.splitter.settle(last, self.cores));
        (self.truth, self.entries)
    }
}

fn check(seed: u64, truth: &Truth, entries: &[Entry]) {
    let (mut spans, mut ends) = (BTreeMap::<u64, &Sample>::new(), BTreeMap::new());
    for entry in entries {
        assert_eq!(entry.check(), Ok(()), "seed {seed}: {entry:?}");
        match entry {
            Entry::Sample(sample) => _ = spans.insert(sample.span, sample),
            Entry::Restricted(_) | Entry::Details(..) => {}
            Entry::Attempt(attempt) => {
                let earlier =
                    attempt.end.as_ref().and_then(|end| ends.insert(attempt.id, end.duration));
                assert_eq!(earlier, None, "seed {seed}: an attempt ended twice");
            }
        }
    }
    let shares = spans.values().flat_map(|span| &span.shares).map(|s| s.idle + s.active + s.gpu);
    let rest = spans.values().map(|span| span.idle + span.other + span.sleep);
    assert_eq!(shares.chain(rest).sum::<Energy>(), truth.energy, "seed {seed}");

    let known = |from: Moment, to: Moment| {
        truth.known.iter().map(|&(a, b)| b.min(to).since(a.max(from))).sum::<Duration>()
    };
    let all = truth.known.iter().map(|&(from, to)| to.since(from)).sum::<Duration>();
    assert_eq!(spans.values().map(|span| span.elapsed).sum::<Duration>(), all, "seed {seed}");
    for (id, &(start, end)) in &truth.attempts {
        let charged =
            spans.values().filter(|span| span.shares.iter().any(|share| share.attempt == *id));
        assert_eq!(
            charged.map(|span| span.elapsed).sum::<Duration>(),
            known(start, end.unwrap()),
            "seed {seed}"
        );
        assert_eq!(ends.get(id), Some(&end.unwrap().since(start)), "seed {seed}");
    }
}

#[test]
fn energy_is_conserved_over_starts_ends_wraps_resets_gaps_and_clock_steps() {
    let mut wraps = 0;
    for seed in 0..SEEDS {
        let mut node = Node::new(seed);
        (0..STEPS).for_each(|_| node.step());
        let (truth, entries) = node.finish();
        check(seed, &truth, &entries);
        wraps += truth.wraps;
    }
    assert!(wraps > 20, "only {wraps} wraps were exercised");
}
