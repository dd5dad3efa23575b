//! Simulated nodes that speak the agent's protocol to a real collector, each on its own socket.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use roost_link::{AgentMessage, CollectorMessage, Credentials, Hello, Link, LinkError, NodeKey};
use roost_model::{Record, StreamId};
use roost_program::clock;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::runtime::Runtime;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use crate::daemon::{Collector, Storage};
use crate::machine::Machine;

pub const STREAM: StreamId = StreamId(1);
/// An agent samples on these steps of the wall clock.
const BEAT: Duration = Duration::from_millis(250);
/// How far apart their clocks, and their spools' commits, put the samples of one beat.
const SPREAD: Duration = Duration::from_millis(10);
const HANDSHAKES_AT_ONCE: usize = 128;
/// On a busy machine a handshake can time out.
const TRIES: usize = 5;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub type Uplink = Link<AgentMessage, CollectorMessage>;

pub struct Fleet {
    pub runtime: Runtime,
    pub machines: Arc<Vec<Mutex<Machine>>>,
    identities: Arc<Vec<(NodeKey, Credentials)>>,
    interval: Duration,
}

/// A fleet that is sending samples.
pub struct Live<'a> {
    fleet: &'a Fleet,
    nodes: JoinSet<()>,
    is_over: Arc<AtomicBool>,
    /// For how long each delivery waited to be durable.
    waits: Arc<Mutex<Vec<Duration>>>,
}

impl Fleet {
    pub fn enrol(
        ledger: &Storage,
        collector: &Collector,
        machines: Vec<Machine>,
        interval: Duration,
    ) -> Self {
        make_room_for_sockets();
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(1).enable_all().build().unwrap();
        let token: roost_link::JoinToken =
            ledger.roost(&["token", "create"]).output.trim().parse().unwrap();
        let (address, token) = (collector.address, Arc::new(token));
        let identities = runtime.block_on(each_node(machines.len(), move |index| {
            let token = token.clone();
            async move {
                let (key, name) = (NodeKey::generate()?, Machine::name(index as u32));
                let credentials = roost_link::join(&address.into(), &token, &name, &key).await?;
                Ok((key, credentials))
            }
        }));
        let machines = Arc::new(machines.into_iter().map(Mutex::new).collect());
        Self { runtime, machines, identities: Arc::new(identities), interval }
    }

    pub fn connect(&self, collector: &Collector) -> Vec<Uplink> {
        let (identities, machines) = (self.identities.clone(), self.machines.clone());
        let (address, interval) = (collector.address, self.interval);
        self.runtime.block_on(each_node(machines.len(), move |index| {
            let facts = machines[index].lock().unwrap().facts(interval);
            let identities = identities.clone();
            async move {
                let (key, credentials) = &identities[index];
                let mut link = roost_link::connect(&address.into(), credentials, key).await?;
                let hello = Hello { stream: STREAM, facts, now: clock::now() };
                link.sender.send(&AgentMessage::Hello(hello)).await?;
                link.receiver.receive().await?;
                Ok(link)
            }
        }))
    }

    /// Connects, and has each node send a sample every interval. They are spread evenly over the
    /// beats, as agents are.
    pub fn go_live(&self, collector: &Collector) -> Live<'_> {
        let mut live = Live {
            fleet: self,
            nodes: JoinSet::new(),
            is_over: Arc::default(),
            waits: Arc::default(),
        };
        let (links, start, interval) = (self.connect(collector), Instant::now(), self.interval);
        for (index, mut link) in links.into_iter().enumerate() {
            let (machines, is_over) = (self.machines.clone(), live.is_over.clone());
            let waits = live.waits.clone();
            let beats = interval.div_duration_f64(BEAT) * index as f64 / machines.len() as f64;
            let mut next = start + BEAT * beats as u32 + SPREAD.mul_f64(fastrand::f64());
            let node = async move {
                sleep_until(next).await;
                while !is_over.load(Ordering::Relaxed) {
                    let records = machines[index].lock().unwrap().advance(clock::now());
                    let sent = Instant::now();
                    deliver(&mut link, records).await;
                    waits.lock().unwrap().push(sent.elapsed());
                    next += interval;
                    sleep_until(next).await;
                }
            };
            live.nodes.spawn_on(node, self.runtime.handle());
        }
        live
    }

    pub fn joules(&self) -> f64 {
        let energy = self.machines.iter().map(|machine| machine.lock().unwrap().energy);
        energy.sum::<roost_model::Energy>().joules()
    }
}

impl Live<'_> {
    /// The longest that a sample has waited to be durable since the last call, in seconds.
    pub fn longest_wait(&self) -> f64 {
        self.waits.lock().unwrap().drain(..).max().unwrap_or_default().as_secs_f64()
    }

    /// Returns when all that the nodes have drawn is durable. Fails if any lost its connection.
    pub fn stop(self) {
        self.is_over.store(true, Ordering::Relaxed);
        self.fleet.runtime.block_on(self.nodes.join_all());
    }
}

/// Each socket has a buffer of 3 MB that is hardly touched. Once one has been freed, glibc would
/// take the rest from its heap and clear them, and ten thousand would fill the memory.
#[allow(unsafe_code)]
fn make_room_for_sockets() {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    // SAFETY: it takes two integers, and only sets the size from which blocks are mapped.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 2 << 20);
    }
}

/// Returns when the records are durable.
pub async fn deliver(link: &mut Uplink, records: Vec<Record>) {
    let Some(last) = records.last().map(|record| record.number) else { return };
    link.sender.send(&AgentMessage::Records(records)).await.unwrap();
    loop {
        let answer = timeout(LONGEST_WAIT, link.receiver.receive()).await;
        if answer.expect("the collector answers").unwrap() == CollectorMessage::Stored(last) {
            return;
        }
    }
}

/// The results of `dial` for each node, in order.
async fn each_node<T: Send + 'static, Dial: Future<Output = Result<T, LinkError>> + Send>(
    nodes: usize,
    dial: impl Fn(usize) -> Dial + Send + Sync + 'static,
) -> Vec<T> {
    let shared = Arc::new((dial, Semaphore::new(HANDSHAKES_AT_ONCE)));
    let tasks = (0..nodes).map(|index| {
        let shared = shared.clone();
        async move {
            let (dial, _turn) = (&shared.0, shared.1.acquire().await);
            for _ in 1..TRIES {
                if let Ok(done) = dial(index).await {
                    return (index, done);
                }
                sleep(Duration::from_secs(1)).await;
            }
            (index, dial(index).await.unwrap())
        }
    });
    let mut done = tasks.collect::<JoinSet<_>>().join_all().await;
    done.sort_by_key(|&(index, _)| index);
    done.into_iter().map(|(_, done)| done).collect()
}
