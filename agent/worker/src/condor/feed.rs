//! The startd's cron job, which passes on what the agent writes for the machine ad.
//!
//! Between changes it becomes `roost-wait`, which takes almost no memory and becomes this again.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use roost_condor::Tool;
use rustix::process::{Signal, set_parent_process_death_signal};

use super::machine_ad::{ANNOUNCED, CLOSED_UNTIL, FILE, for_startd, value, without};
use crate::alarm::Alarm;
use crate::clock;

const WAITER: &str = "roost-wait";
/// The variable that carries the attributes last printed through the waiter.
const PRINTED: &str = "ROOST_FEED_PRINTED";
/// How often the feed looks for a data directory that does not exist yet.
const RETRY: Duration = Duration::from_secs(5);
/// With no waiter beside the program, how often it looks whether the directory was replaced.
const QUIET: Duration = Duration::from_secs(900);

/// Prints the attributes whenever they change, until the startd goes away.
pub fn run(data_dir: &Path) -> io::Result<()> {
    set_parent_process_death_signal(Some(Signal::KILL))?;
    let (alarm, program, tools) = (Alarm::new()?, env::current_exe()?, Arc::new(()));
    let mut printed = env::var(PRINTED).unwrap_or_default();
    loop {
        let is_watched = alarm.watch_folder(data_dir);
        let text = for_startd(&fs::read_to_string(data_dir.join(FILE)).unwrap_or_default());
        if text != printed {
            let is_news = without(&text, &[CLOSED_UNTIL]) != without(&printed, &[CLOSED_UNTIL]);
            writeln!(io::stdout().lock(), "{text}- update:{is_news}")?;
            let announced = value(&text, ANNOUNCED);
            if let Some(time) = announced.filter(|_| announced != value(&printed, ANNOUNCED)) {
                force_update(format!("{ANNOUNCED} = {time}\n\n"), tools.clone(), &alarm);
            }
            printed = text;
        }
        if let Some(changes) = alarm.changes().filter(|_| is_watched)
            && Arc::strong_count(&tools) == 1
        {
            let mut waiter = Command::new(program.with_file_name(WAITER));
            waiter.arg(&program).args(env::args_os().skip(1)).env(PRINTED, &printed);
            let _ = waiter.stdin(changes).exec();
        }
        alarm.wait_until(clock::uptime() + if is_watched { QUIET } else { RETRY })?;
    }
}

/// Before 24.0.18 and 25.0.8 the startd ignores `update:true`. Any change made by this tool has it
/// update the pool, with none of a reconfiguration's effects. It needs the WRITE right.
fn force_update(attribute: String, running: Arc<()>, alarm: &Alarm) {
    let done = alarm.nudge();
    // On a thread, so that a slow tool never delays a closing.
    let _ = std::thread::Builder::new().spawn(move || {
        if let Err(error) = Tool::new("condor_update_machine_ad").stdin(attribute).run() {
            tracing::warn!("the pool may not see this node until its next update: {error}");
        }
        drop(running);
        done.send();
    });
}
