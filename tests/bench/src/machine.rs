//! A simulated worker's records. Its figures are as noisy as a real meter's, which decides how
//! well they pack.

use std::time::Duration;

use roost_model::{
    Attempt, AttemptEnd, AttemptId, Details, Energy, Entry, Exit, Footprint, Inputs, Job, JobId,
    KflopsSource, NodeFacts, NodeName, QUARTER_HOUR, Quality, Record, Sample, Share, Timestamp,
    Watts,
};

/// With two at a time on each of 1,400 nodes, this makes 20,000 attempts a day.
const MEAN_ATTEMPT: Duration = Duration::from_secs(12_096);
const USERS: u32 = 200;
const GROUPS: u32 = 20;
/// One in so many is evicted.
const EVICTION_ODDS: u8 = 10;
const IDLE_WATTS_PER_CORE: f64 = 15.0;
const BUSY_WATTS_PER_CORE: f64 = 20.0;
const OTHER_WATTS: f64 = 2.0;

/// An attempt that runs, with its end, which has yet to be told.
struct Slot {
    attempt: Attempt,
    end: Timestamp,
}

/// Half of its cores are always busy.
pub struct Machine {
    index: u32,
    random: fastrand::Rng,
    slots: Vec<Slot>,
    jobs: u32,
    records: u64,
    /// Its span so far.
    pub sample: Sample,
    /// All that it has drawn.
    pub energy: Energy,
    is_span_over: bool,
    entries: Vec<Entry>,
}

impl Machine {
    pub fn new(index: u32, attempts: usize, start: Timestamp) -> Self {
        let [total, idle, other, sleep, energy] = [Energy::ZERO; 5];
        let (elapsed, quality) = (Duration::ZERO, Quality::Measured);
        let (shares, inputs, slots, entries) = Default::default();
        let sample =
            Sample { span: 0, start, elapsed, quality, total, idle, other, sleep, shares, inputs };
        let (random, is_span_over) = (fastrand::Rng::with_seed(index.into()), true);
        let mut machine = Self {
            index,
            random,
            slots,
            jobs: 0,
            records: 0,
            sample,
            energy,
            is_span_over,
            entries,
        };
        machine.slots = (0..attempts).map(|slot| machine.start(slot)).collect();
        machine
    }

    pub fn name(index: u32) -> NodeName {
        format!("node{index:05}.example.org").parse().unwrap()
    }

    pub fn facts(&self, interval: Duration) -> NodeFacts {
        let cores = 2 * self.slots.len() as u32;
        NodeFacts {
            agent_version: env!("CARGO_PKG_VERSION").to_owned(),
            machine: Some(Self::name(self.index).to_string()),
            hardware: "Simulated".to_owned(),
            cores,
            kflops: Some((1_500_000, KflopsSource::Condor)),
            full_load: Watts::new((IDLE_WATTS_PER_CORE + BUSY_WATTS_PER_CORE) * f64::from(cores))
                .unwrap(),
            interfaces: Vec::new(),
            interval,
            hs23: None,
        }
    }

    fn start(&mut self, slot: usize) -> Slot {
        self.jobs += 1;
        let (start, user) = (self.sample.end(), self.random.u32(..USERS));
        let job = Job {
            schedd: "submit.example.org".to_owned(),
            // About as they rise in a real queue, with no two alike.
            id: JobId { cluster: self.jobs * 100 + self.index / 100, proc: self.index % 100 },
            submitted: Some(Timestamp::from_seconds(start.seconds() - 60)),
            user: format!("user{user:03}@example.org"),
            group: Some(format!("group_{:02}", user % GROUPS)),
            cores: 1,
            gpus: Vec::new(),
        };
        let (id, slot) = (AttemptId(self.random.u64(..)), format!("slot1_{}", slot + 1));
        let attempt = Attempt { id, slot, start, job: Some(job), end: None };
        self.tell(attempt.clone());
        let length = MEAN_ATTEMPT.mul_f64(-(1.0 - self.random.f64()).ln());
        Slot { attempt, end: start + length + Duration::from_secs(1) }
    }

    fn tell(&mut self, attempt: Attempt) {
        let footprint = Footprint {
            memory_mib: Some(2048),
            memory_used_mib: attempt.end.as_ref().map(|_| 1500),
            gpus_used: None,
            node_mib_per_core: Some(4096),
        };
        let details = Entry::Details(attempt.id, Details { footprint, ..Details::default() });
        self.entries.extend([Entry::Attempt(attempt), details]);
    }

    /// The records up to `until`: a sample that ends there, and one at each cut before it.
    pub fn advance(&mut self, until: Timestamp) -> Vec<Record> {
        while self.sample.end() < until {
            let edge = self.sample.end().quarter_hour() + QUARTER_HOUR;
            let cut = self.slots.iter().map(|slot| slot.end).fold(edge, Timestamp::min);
            self.meter(cut.min(until));
            self.is_span_over = cut <= until;
            for index in 0..self.slots.len() {
                if self.slots[index].end == self.sample.end() {
                    self.replace(index);
                }
            }
        }
        let numbered = self.entries.drain(..).map(|entry| {
            self.records += 1;
            Record { number: self.records, entry }
        });
        numbered.collect()
    }

    /// The records of one more interval, which is a little off as a real timer's is.
    pub fn tick(&mut self, interval: Duration) -> Vec<Record> {
        let lateness = Duration::from_micros(self.random.u64(..1000));
        self.advance(self.sample.end() + interval + lateness)
    }

    fn replace(&mut self, index: usize) {
        let (mut attempt, at) = (self.slots[index].attempt.clone(), self.sample.end());
        let is_evicted = self.random.u8(..EVICTION_ODDS) == 0;
        let exit = if is_evicted { Exit::Interrupted } else { Exit::Code(0) };
        attempt.end = Some(AttemptEnd { at, duration: at.since(attempt.start), exit });
        self.tell(attempt);
        self.slots[index] = self.start(index);
    }

    fn meter(&mut self, until: Timestamp) {
        let sample = &mut self.sample;
        let interval = until.since(sample.end());
        if self.is_span_over {
            let (zero, cpu) = (Energy::ZERO, Duration::ZERO);
            let share = |slot: &Slot| Share {
                attempt: slot.attempt.id,
                idle: zero,
                active: zero,
                gpu: zero,
                cpu,
            };
            (sample.span, sample.start) = (sample.span + 1, sample.end());
            (sample.elapsed, sample.total, sample.idle, sample.other) = (cpu, zero, zero, zero);
            sample.shares = self.slots.iter().map(share).collect();
        }
        let mut noisy = |mean: f64| mean * (0.9 + 0.2 * self.random.f64());
        let over = |watts: f64| Watts::new(watts).unwrap() * interval;
        let (idle, mut busy) = (over(noisy(IDLE_WATTS_PER_CORE)), Duration::ZERO);
        for share in &mut sample.shares {
            let cpu = Duration::from_micros((interval.as_micros() as f64 * noisy(0.9)) as u64);
            (share.idle, share.cpu, busy) = (share.idle + idle, share.cpu + cpu, busy + cpu);
            share.active += over(noisy(BUSY_WATTS_PER_CORE));
            sample.idle += idle;
        }
        sample.other += over(noisy(OTHER_WATTS));
        let total = sample.jobs() + sample.idle + sample.other;
        let drawn = total.saturating_sub(sample.total);
        let rapl = Energy::from_microjoules((drawn.microjoules() as f64 * noisy(0.6)) as u128);
        let (meter, machine, rapl) = ("hwmon".to_owned(), Some(drawn), Some(rapl));
        sample.inputs = Inputs { meter, interval, busy, machine, rapl, gpus: None };
        (sample.total, sample.elapsed) = (total, sample.elapsed + interval);
        self.energy += drawn;
        self.entries.push(Entry::Sample(sample.clone()));
    }
}
