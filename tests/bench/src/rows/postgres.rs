//! A live fleet's samples, one from each node in turn, into PostgreSQL and into SQLite.

use std::time::{Duration, Instant};

use roost_program::clock;
use roost_store::Ledger;
use roost_store::accounts::{Delivery, News};
use roost_test_support::server::Server;

use crate::daemon::{Storage, assert_same};
use crate::figure::{Figure, Target, median};
use crate::fleet::{Fleet, STREAM};
use crate::machine::Machine;
use crate::run::Run;

const INTERVAL: Duration = Duration::from_secs(10);
const ATTEMPTS: usize = 8;
/// What 10,000 nodes send while a commit lingers.
const SAMPLES_PER_COMMIT: usize = 250;

pub fn run(run: &Run) -> Vec<Figure> {
    let (nodes, rounds) = run.size((500, 20), (4, 3));
    let start = (clock::now() - INTERVAL * (rounds + 100)).quarter_hour();
    let ledgers = ["postgres", "sqlite"].map(|name| Storage::new(run.folder, name));
    let machines = (0..nodes).map(|index| Machine::new(index, ATTEMPTS, start)).collect();
    let fleet = Fleet::enrol(&ledgers[0], &ledgers[0].collector(), machines, INTERVAL);
    std::fs::create_dir(&ledgers[1].0).unwrap();
    for file in std::fs::read_dir(&ledgers[0].0).unwrap().map(Result::unwrap) {
        std::fs::copy(file.path(), ledgers[1].0.join(file.file_name())).unwrap();
    }
    let server = Server::create(5432);
    server.configure("fsync = on\n");
    server.resume();
    ledgers[0].roost(&["migrate", "--to", &server.url()]);
    let mut stores = ledgers.each_ref().map(|ledger| Ledger::open(&ledger.0).unwrap());
    stores[0].add_partitions(start).unwrap();
    let (enrolled, mut times) = (stores[0].nodes().unwrap(), Vec::new());
    for _ in 0..rounds {
        let deliveries = (0..nodes).zip(&*fleet.machines).map(|(index, machine)| {
            let place = enrolled.binary_search_by(|node| node.name.cmp(&Machine::name(index)));
            let news = News::Records(machine.lock().unwrap().tick(INTERVAL));
            Delivery {
                node: enrolled[place.unwrap()].id,
                stream: STREAM,
                at: clock::now(),
                news,
                acknowledged: 0,
            }
        });
        let deliveries: Vec<_> = deliveries.collect();
        times.push(stores.each_mut().map(|store| {
            let started = Instant::now();
            for batch in deliveries.chunks(SAMPLES_PER_COMMIT) {
                store.ingest(batch).unwrap().into_iter().for_each(|receipt| drop(receipt.unwrap()));
            }
            started.elapsed().as_secs_f64()
        }));
    }
    ledgers.iter().for_each(|ledger| assert_same("the ledger", ledger.joules(), fleet.joules()));
    let figure = |what: &str, seconds: &dyn Fn(usize) -> f64, target| {
        let [roost, peer] = [0, 1].map(|side| f64::from(nodes) / seconds(side));
        let (what, unit, peer_name) = (what.to_owned(), "a second", "Roost on SQLite");
        Figure { what, unit, roost, peer_name, peer, target }
    };
    vec![
        figure(
            "durable samples on PostgreSQL",
            &|side| median(times.iter().map(|pair| pair[side])),
            Target::AtLeast(0.5),
        ),
        figure(
            "attempts begun on PostgreSQL",
            &|side| times[0][side] / ATTEMPTS as f64,
            Target::None,
        ),
    ]
}
