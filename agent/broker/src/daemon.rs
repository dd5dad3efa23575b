//! Starts the broker's socket, its link and its watch on the queue, and runs until told to stop.

use std::os::unix::fs::DirBuilderExt;
use std::sync::Arc;
use std::sync::mpsc::sync_channel;
use std::time::Duration;

use roost_link::{Enrolment, Join, Kind};
use roost_program::service::{self, Watchdog};
use roost_program::{Failure, clock};

use crate::book::{Book, BookError};
use crate::broker::Broker;
use crate::config::Settings;
use crate::schedd::Host;
use crate::watch::Watch;
use crate::{protocol, socket, uplink};

const HEARTBEAT: Duration = Duration::from_secs(1);
/// A pause this long may have made a client give up, and submit without an agreement.
const STALL: Duration = Duration::from_secs(2);

/// Runs the daemon until a signal or a fault stops it.
pub fn serve(settings: Settings, join: Option<Join>) -> Result<(), Failure> {
    let Settings { data_dir, collectors, name, poll, notifier } = settings;
    let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&data_dir);
    made.map_err(|error| Failure::failed(format!("cannot make {}: {error}", data_dir.display())))?;
    let path = data_dir.join("broker.sqlite");
    let book = Book::open(&path).map_err(|error| match error {
        BookError::Sql(error)
            if error.sqlite_error_code() == Some(rusqlite::ErrorCode::DatabaseBusy) =>
        {
            Failure::failed(format!("another broker is running on {}", data_dir.display()))
        }
        error => Failure::failed(format!("cannot use {}: {error}", path.display())),
    })?;
    let host_name = name.to_string();
    let enrolment = Enrolment::load(Kind::Broker, &data_dir, name, join)?;
    let (poke, pokes) = sync_channel(1);
    let host = Host::read(&host_name).unwrap_or(Host::without_condor(&host_name));
    let broker = Arc::new(Broker::new(book, host, poke));
    let mut watch = Watch::new(broker.clone(), host_name, notifier);
    watch.mark_history();

    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(socket::MAX_CALLS)
        .build()
        .map_err(Failure::failed)?;
    let served = runtime.block_on(async {
        let stop = service::stop_signal().map_err(Failure::failed)?;
        let listener = socket::listen(&protocol::socket_path())?;
        broker.lapse();
        let watching = std::thread::spawn(move || watch.run(poll, &pokes));
        service::ready();
        let ended = tokio::select! {
            () = stop => Ok(()),
            () = socket::serve(&broker, listener) => Ok(()),
            failure = uplink::run(&broker, enrolment, collectors) => Err(failure),
            () = heartbeat(&broker, &watching) => Err(Failure::failed("the watch on the queue has ended")),
        };
        service::stopping();
        ended
    });
    // Every change was saved as it was made, so nothing needs to finish.
    runtime.shutdown_background();
    served
}

/// Feeds the watchdog and notices stalls, for as long as the queue is watched.
async fn heartbeat(broker: &Broker, watching: &std::thread::JoinHandle<()>) {
    let mut watchdog = Watchdog::from_environment();
    while !watching.is_finished() {
        let before = clock::now();
        tokio::time::sleep(watchdog.period().unwrap_or(HEARTBEAT).min(HEARTBEAT)).await;
        drop(broker.book());
        if clock::now().distance(before) > STALL {
            broker.lapse();
        }
        watchdog.feed();
    }
}
