//! A fleet that returns at once with its backlogs, beside live nodes and an admin.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use roost_model::Timestamp;
use roost_program::clock;
use roost_worker::spool::BatchBytes;
use tokio::task::JoinSet;

use crate::daemon::{Storage, assert_same};
use crate::figure::{Figure, Target};
use crate::fleet::{Fleet, Uplink, deliver};
use crate::machine::Machine;
use crate::run::Run;
use crate::usage;

const ATTEMPTS: usize = 8;
const INTERVAL: Duration = Duration::from_secs(10);
const OUTAGE: Duration = Duration::from_secs(3600);
const LIVE_NODES: usize = 10;
/// Between a live node's samples, and between the admin's commands.
const PAUSE: Duration = Duration::from_millis(200);

type Machines = Arc<Vec<Mutex<Machine>>>;

pub fn run(run: &Run) -> Vec<Figure> {
    let (nodes, ledger) = (run.size(5000, 20), Storage::new(run.folder, "ledger"));
    let (collector, now) = (ledger.collector(), clock::now());
    let start = |index| if index < LIVE_NODES { now } else { now - OUTAGE };
    let machines = (0..LIVE_NODES + nodes).map(|at| Machine::new(at as u32, ATTEMPTS, start(at)));
    let fleet = Fleet::enrol(&ledger, &collector, machines.collect(), INTERVAL);
    let mut links = fleet.connect(&collector).into_iter().enumerate();

    let (is_over, longest) = (Arc::new(AtomicBool::new(false)), Arc::<Mutex<Duration>>::default());
    let mut live = JoinSet::new();
    for (index, link) in links.by_ref().take(LIVE_NODES) {
        let node = stay_live(fleet.machines.clone(), index, link, is_over.clone(), longest.clone());
        live.spawn_on(node, fleet.runtime.handle());
    }
    // The longest wait of a live node and of the admin, and the collector's greatest memory.
    let watch = |goes_on: &mut dyn FnMut() -> bool| {
        let mut admin = Duration::ZERO;
        loop {
            admin = admin.max(ledger.roost(&["token", "create"]).wall);
            std::thread::sleep(PAUSE);
            if !goes_on() {
                let node = std::mem::take(&mut *longest.lock().unwrap());
                let memory = usage::megabytes(collector.daemon.pid(), "VmHWM").unwrap();
                return [node.as_secs_f64(), admin.as_secs_f64(), memory];
            }
        }
    };
    let mut rounds = 0..run.size(25, 2);
    let calm = watch(&mut || rounds.next().is_some());

    let (mut returning, began) = (JoinSet::new(), Instant::now());
    for (index, link) in links {
        let node = catch_up(fleet.machines.clone(), index, link, now);
        returning.spawn_on(node, fleet.runtime.handle());
    }
    let busy = watch(&mut || {
        std::iter::from_fn(|| returning.try_join_next()).for_each(Result::unwrap);
        !returning.is_empty()
    });
    let took = began.elapsed().as_secs_f64();
    is_over.store(true, Ordering::Relaxed);
    fleet.runtime.block_on(live.join_all());
    assert_same("the ledger", ledger.joules(), fleet.joules());

    let figure = |what, unit, roost, peer_name, peer| {
        let what = format!("{what}, as {nodes} nodes return");
        Figure { what, unit, roost, peer_name, peer, target: Target::None }
    };
    vec![
        figure("a live node's longest wait", "s", busy[0], "before", calm[0]),
        figure("the longest admin command", "s", busy[1], "before", calm[1]),
        figure("the collector's peak memory", "MB", busy[2], "before", calm[2]),
        figure("the time to catch up", "s", took, "the outage", OUTAGE.as_secs_f64()),
    ]
}

async fn stay_live(
    machines: Machines,
    index: usize,
    mut link: Uplink,
    is_over: Arc<AtomicBool>,
    longest: Arc<Mutex<Duration>>,
) {
    while !is_over.load(Ordering::Relaxed) {
        let (records, sent) =
            (machines[index].lock().unwrap().advance(clock::now()), Instant::now());
        deliver(&mut link, records).await;
        let _ = longest.lock().map(|mut longest| *longest = sent.elapsed().max(*longest));
        tokio::time::sleep(PAUSE).await;
    }
}

/// Sends the samples up to `until` in batches of the sizes that an agent would choose.
async fn catch_up(machines: Machines, index: usize, mut link: Uplink, until: Timestamp) {
    let (mut limit, mut time) = (BatchBytes::FIRST, until - OUTAGE);
    while time < until {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while bytes < limit.0 && time < until {
            time = time + INTERVAL;
            let records = machines[index].lock().unwrap().advance(time);
            bytes += roost_link::encode(&records).unwrap().len();
            batch.extend(records);
        }
        let sent = Instant::now();
        deliver(&mut link, batch).await;
        limit = limit.after(sent.elapsed());
    }
}
