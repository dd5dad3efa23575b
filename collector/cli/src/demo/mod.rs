//! `roost demo`: a collector of its own, with a pool of simulated nodes that has a past.

mod admin;
mod agent;
mod broker;
mod machine;
mod models;
mod pool;
mod promises;
mod site;
mod users;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use roost_commands::access::create_api_token;
use roost_core::power::{Command, Mode};
use roost_model::{Period, QUARTER_HOUR};
use roost_program::table::print_text;
use roost_program::{Failure, clock, logging, service};
use roost_server::power::PowerOptions;
use roost_server::{Collector, Options};
use roost_store::Ledger;
use roost_store::access::Role;
use roost_store::power::Order;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::UdpSocket;
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::{JoinSet, block_in_place};
use tokio::time::sleep;
use tracing::Level;

use self::agent::{Agent, World};
use self::machine::Status;
use self::pool::Pool;
use self::promises::PROMISES;

const ANY_PORT: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);
/// The quarter-hours of history are shared among the nodes, so that any pool is soon up.
const NODE_QUARTERS: u32 = 12_000;
const PAST_QUARTERS: std::ops::RangeInclusive<u32> = 4..=3 * 96 + 1;
/// Beside each node's socket: the ledger's files, and the dashboard's connections.
const SPARE_FILES: u64 = 256;
const SAMPLES_PER_SECOND: u32 = 80;
const SHORTEST_INTERVAL: Duration = Duration::from_secs(5);
/// How often waiting jobs wake nodes, and how long a node that woke is left awake.
const CYCLE: Duration = Duration::from_secs(600);
/// The longest wait for the nodes that are up to connect, after which they join in as they can.
const PATIENCE: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(200);

/// Show the dashboard on a pool of simulated nodes, until Ctrl-C
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Example:
  roost demo

It prints an address that signs you in. It listens only on loopback, needs no HTCondor, and keeps \
nothing.")]
pub struct Demo {
    /// How many nodes. Up to 40 have three days of history, and more have less
    #[arg(long, value_name = "N", default_value_t = 40)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=10_000))]
    nodes: u32,
}

impl Demo {
    pub fn run(self) -> Result<(), Failure> {
        logging::init(Level::ERROR);
        allow_files(u64::from(self.nodes) + SPARE_FILES)?;
        let scratch =
            tempfile::Builder::new().prefix("roost-demo-").tempdir().map_err(|error| {
                Failure::failed(format!("cannot make a scratch directory: {error}; set TMPDIR"))
            })?;
        tokio::runtime::Runtime::new().map_err(Failure::failed)?.block_on(async {
            let stop = service::stop_signal().map_err(Failure::failed)?;
            let mut hang_up = signal(SignalKind::hangup()).map_err(Failure::failed)?;
            tokio::select! {
                result = self.show(scratch.path()) => result,
                () = stop => Ok(()),
                _ = hang_up.recv() => Ok(()),
            }
        })
    }

    async fn show(&self, dir: &Path) -> Result<(), Failure> {
        eprintln!("Simulating the past of {} nodes…", self.nodes);
        let mut ledger = Ledger::open_or_create(dir)?;
        let (quarters, now) = (NODE_QUARTERS / self.nodes, clock::now());
        let quarters = quarters.clamp(*PAST_QUARTERS.start(), *PAST_QUARTERS.end());
        let past = Period::new((now - QUARTER_HOUR * quarters).quarter_hour(), now);
        let (world, agents) = self.make_past(dir, &mut ledger, past).await?;
        admin::hear_checkpoints(&mut ledger)?;

        let packets = UdpSocket::bind(ANY_PORT).await.map_err(Failure::failed)?;
        let wake_packets_to = Some(packets.local_addr().map_err(Failure::failed)?);
        let mut power = PowerOptions { wake_packets_to, ..PowerOptions::default() };
        (power.policy.mode, power.policy.min_awake) = (Mode::Auto, CYCLE);
        (power.policy.idle_for, power.policy.wear_delay) = (Duration::ZERO, Duration::ZERO);
        power.policy.mean_sleeps_per_day = power.policy.sleeps_per_day.into();
        let collector = Collector::start(options(dir, Some(power)))?;
        let mut tasks = JoinSet::new();
        for agent in agents {
            tasks.spawn(agent.run(collector.address().into()));
        }
        tasks.spawn(ring_bells(packets, world.clone()));
        tasks.spawn(keep_working(world.clone()));
        let _ = tokio::time::timeout(PATIENCE, connected(&world, &ledger)).await;
        let token = roost_commands::access::create_broker_token(&mut ledger, PATIENCE)?;
        broker::submit(&mut ledger, collector.address().into(), token, past.until).await?;
        block_in_place(|| {
            admin::set_policies(dir, &mut ledger, self.nodes, past.since)?;
            admin::close_last_month(dir, &mut ledger)
        })?;

        let token =
            create_api_token(&mut ledger, Role::Admin, Some("demo"), None, &site::author())?;
        let address = collector.http_address().expect("HTTP was asked for");
        print_text(&format!("http://{address}/#token={token}\n"))?;
        eprintln!(
            "Open that address. Every node, user and price there is simulated.\n\
             The commands work too: roost --data-dir {} nodes\n\
             Ctrl-C ends the demo and removes its files.",
            dir.display()
        );
        loop {
            sleep(CYCLE).await;
            block_in_place(|| wake_for_jobs(&world, &mut ledger))?;
        }
    }

    /// The nodes report their past to a first collector, which plans nothing. The second then
    /// starts as after a restart, with some of them asleep.
    async fn make_past(
        &self,
        dir: &Path,
        ledger: &mut Ledger,
        Period { since, until: now }: Period,
    ) -> Result<(Arc<World>, Vec<Agent>), Failure> {
        let mut pool = Pool::new(self.nodes as usize, site::configure(ledger)?, since)?;
        let promised = PROMISES.iter().filter(|promise| promise.made(now) >= since);
        pool.planned = promised.flat_map(|promise| promise.work(now)).collect();
        pool.live_until(now);
        let memory = site::memory(&pool.machines, now);
        let interval = Duration::from_secs((self.nodes / SAMPLES_PER_SECOND).into());
        let world = World::new(pool, interval.max(SHORTEST_INTERVAL));

        let collector = Collector::start(options(dir, None))?;
        let (address, token) = (collector.address(), collector.create_token(CYCLE * 6)?);
        let enrol = |index| Agent::enrol(world.clone(), index, address.into(), token.clone());
        let enrolments: JoinSet<_> = (0..world.bells.len()).map(enrol).collect();
        let agents = enrolments.join_all().await.into_iter().collect::<Result<_, _>>();
        collector.stop().await;
        let agents =
            agents.map_err(|e| Failure::failed(format!("a simulated node failed: {e}")))?;
        ledger.save_plan(&memory, &[])?;
        Ok((world, agents))
    }
}

fn options(dir: &Path, power: Option<PowerOptions>) -> Options {
    Options {
        http: power.is_some().then_some(ANY_PORT),
        agreements: power.is_some().then(Default::default),
        power,
        ..Options::local(dir)
    }
}

fn allow_files(needed: u64) -> Result<(), Failure> {
    let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
    if let Some(most) = maximum.filter(|&most| most < needed) {
        return Err(Failure::bad_input(format!(
            "each node needs a socket, and only {most} files may be open: give fewer --nodes"
        )));
    }
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).map_err(Failure::failed)
}

async fn connected(world: &World, ledger: &Ledger) {
    let up = world.pool().machines.iter().filter(|machine| machine.status == Status::Up).count();
    while !ledger.nodes().is_ok_and(|nodes| nodes.iter().filter(|n| n.connected).count() >= up) {
        sleep(POLL).await;
    }
}

/// Plays the network cards. One whose machine is up ignores its packet.
async fn ring_bells(packets: UdpSocket, world: Arc<World>) {
    let mut packet = [0; 128];
    while let Ok(length) = packets.recv(&mut packet).await {
        if let Some(index) = models::addressee(&packet[..length])
            && world.pool().machines.get(index).is_some_and(|machine| machine.status != Status::Up)
        {
            world.bells[index].notify_waiters();
        }
    }
}

async fn keep_working(world: Arc<World>) {
    loop {
        world.pool().advance(clock::now());
        sleep(world.interval).await;
    }
}

/// With no HTCondor to tell the planner of waiting jobs, the demo gives the orders itself.
fn wake_for_jobs(world: &World, ledger: &mut Ledger) -> Result<(), Failure> {
    let names: Vec<_> = {
        let pool = world.pool();
        pool.wanted_sleepers().into_iter().map(|index| pool.machines[index].name.clone()).collect()
    };
    let nodes = ledger.nodes()?;
    let ids: Vec<_> =
        nodes.iter().filter(|node| names.contains(&node.name)).map(|n| n.id).collect();
    let (command, reason) = (Command::Wake { until: None }, "simulated jobs are waiting");
    let order = Order { command, by: site::author(), reason: Some(reason.into()), dry_run: false };
    ledger.add_requests(&ids, &order).map(drop).map_err(Failure::from)
}
