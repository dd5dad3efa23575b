//! `roost-agent hold-clocks`: the process that sets the clocks, and the only one with that right.
//!
//! It takes a [`RestrictionOrder`] on each line of its input, and answers with an [`Outcome`]. So
//! all that the agent can ask of it is a lower clock or GPU limit, for an hour at most. It puts
//! them back when the order lapses, when its input ends, and when it is told to stop.

use std::io::{self, BufRead, Read, Write};
use std::path::Path;
use std::time::Duration;

use roost_meters::MeterConfig;
use roost_meters::clocks::{Controls, Outcome, gpu_ranges};
use roost_model::power::{RestrictionLease, RestrictionOrder};
use roost_program::logging::Warning;
use roost_program::{Failure, service};
use rustix::thread::{CapabilitySet, CapabilitySets, set_capabilities};
use tokio::sync::mpsc;

use crate::clock::{self, since_boot};
use crate::readings::SHORTEST_SUSPEND;

/// An order takes about 150 bytes.
const MAX_LINE: u64 = 1024;
/// Timers stand still through a suspend, so the boot clock is read this often.
const TICK: Duration = Duration::from_secs(1);
/// Another program may write the same files, a CPU may come online, and a driver may be reloaded.
const SET_AGAIN: Duration = Duration::from_secs(10);

/// Serves until its input ends. `folder` is where the record of what it changed is kept.
pub fn run(config: &MeterConfig, folder: Option<&Path>) -> Result<(), Failure> {
    // So that `pkill -9 roost-agent` leaves it to put the clocks back.
    let _ = rustix::thread::set_name(c"roost-clocks");
    // Root owns cpufreq's files, so only NVIDIA's driver asks for a capability.
    if config.sysfs.is_none() && gpu_ranges(config).is_empty() {
        let none = CapabilitySet::empty();
        let sets = CapabilitySets { effective: none, permitted: none, inheritable: none };
        set_capabilities(None, sets).map_err(Failure::failed)?;
    }
    let mut controls = Controls::open(config, folder).map_err(|error| {
        let why = format!("cannot take the clocks: {error}");
        let _ = answer(&Outcome::failed(why.clone()));
        Failure::failed(why)
    })?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let served = runtime.and_then(|runtime| runtime.block_on(serve(&mut controls)));
    put_back(&mut controls).and(served.map_err(Failure::failed))
}

/// Puts back whatever a holder that was killed left behind, unless another has taken over.
pub fn release(config: &MeterConfig, folder: Option<&Path>) -> Result<(), Failure> {
    match Controls::open(config, folder) {
        Ok(mut controls) => put_back(&mut controls),
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(()),
        Err(error) => Err(Failure::failed(format!("cannot put the clocks back: {error}"))),
    }
}

fn put_back(controls: &mut Controls) -> Result<(), Failure> {
    let Outcome { clock, gpus } = controls.set(None, None);
    clock.and(gpus).map_err(Failure::failed)
}

async fn serve(controls: &mut Controls) -> io::Result<()> {
    let mut stop = std::pin::pin!(service::stop_signal()?);
    let (sender, mut orders) = mpsc::channel(1);
    std::thread::Builder::new().spawn(move || {
        while next_order().is_some_and(|order| sender.blocking_send(order).is_ok()) {}
    })?;
    let (mut lease, mut warning) = (RestrictionLease::default(), Warning::default());
    let (mut due, mut suspended) = (since_boot(), clock::suspended());
    loop {
        let is_asked = tokio::select! {
            () = &mut stop => return Ok(()),
            order = orders.recv() => match order {
                Some(order) => {
                    lease.order(order, since_boot());
                    true
                }
                None => return Ok(()),
            },
            () = tokio::time::sleep(TICK.min(due.since(since_boot()))) => false,
        };
        let (now, has_resumed) = (since_boot(), clock::suspended() >= suspended + SHORTEST_SUSPEND);
        if !(is_asked || has_resumed || now >= due) {
            continue;
        }
        let held = lease.in_force(now);
        let outcome = controls.set(held.clock, held.gpu_watts);
        let end = lease.ends().filter(|&end| end > now);
        (due, suspended) = (end.into_iter().fold(now + SET_AGAIN, Ord::min), clock::suspended());
        match (is_asked, outcome.clock.as_ref().and(outcome.gpus.as_ref())) {
            (true, _) => answer(&outcome)?,
            (false, Err(why)) => warning.raise(why),
            (false, Ok(())) => warning.clear("the clocks can be set again"),
        }
    }
}

/// `None` at the end of the input, and after anything that is not an order.
fn next_order() -> Option<RestrictionOrder> {
    let mut line = String::new();
    io::stdin().lock().take(MAX_LINE).read_line(&mut line).ok()?;
    serde_json::from_str(&line).ok()
}

fn answer(outcome: &Outcome) -> io::Result<()> {
    writeln!(io::stdout().lock(), "{}", serde_json::to_string(outcome)?)
}
