//! Runs the commands of one broker's users. They take turns, so that none can hold up the others.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use roost_commands::{Brokered, SubmitHost};
use roost_link::broker::{Answer, Asker, COMMAND_PATIENCE, Command, PoolMessage};
use roost_program::Failure;
use roost_program::table::{Format, View};
use tokio::sync::{Mutex, Semaphore, mpsc};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{Instant, timeout_at};

use super::host::Host;

/// Each has a thread and a connection to the ledger.
const MAX_RUNNING: usize = 4;
/// More than a broker takes calls.
const MAX_WAITING: usize = 1024;
/// The broker keeps an answer in memory until its user has read it.
const MAX_OUTPUT_MIB: usize = 64;
/// Small, since a submission's answer may have to wait for one part.
const PART_BYTES: usize = 64 << 10;

pub(super) struct Commands {
    data_dir: PathBuf,
    host: Host,
    parts: mpsc::Sender<PoolMessage>,
    tasks: JoinSet<()>,
    running: Arc<Semaphore>,
    /// Each user has one command running at a time.
    turns: HashMap<String, Weak<Mutex<()>>>,
}

/// Stops a command's queries when nobody waits for it any more.
#[derive(Default)]
struct Awaited(Arc<AtomicBool>);

impl Drop for Awaited {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Commands {
    /// The answers go to `parts`.
    pub(super) fn new(data_dir: &Path, host: Host, parts: mpsc::Sender<PoolMessage>) -> Self {
        let (data_dir, running) = (data_dir.to_owned(), Arc::new(Semaphore::new(MAX_RUNNING)));
        Self { data_dir, host, parts, tasks: JoinSet::new(), running, turns: HashMap::new() }
    }

    /// Gives an answer only if it does not take the command.
    pub(super) fn start(&mut self, number: u64, asker: Asker, command: Command) -> Option<Answer> {
        while self.tasks.try_join_next().is_some() {}
        if self.tasks.len() >= MAX_WAITING {
            return Some(Answer::Failed("the collector is busy with others: try again".to_owned()));
        }
        self.turns.retain(|_, turn| turn.strong_count() > 0);
        let turn = self.turns.get(&asker.user).and_then(Weak::upgrade).unwrap_or_default();
        self.turns.insert(asker.user.clone(), Arc::downgrade(&turn));
        let (data_dir, host) = (self.data_dir.clone(), self.host.clone());
        let (running, parts) = (self.running.clone(), self.parts.clone());
        let until = Instant::now() + COMMAND_PATIENCE;
        self.tasks.spawn(async move {
            let send = async |answer| drop(parts.send(PoolMessage::Answer(number, answer)).await);
            let ran = timeout_at(until, async {
                let held = (turn.lock_owned().await, running.acquire_owned().await);
                let awaited = Awaited::default();
                let abandoned = awaited.0.clone();
                // The thread has the turn, since it may outlast its asker's patience.
                spawn_blocking(move || (run(&data_dir, host, asker, command, abandoned), held))
                    .await
            });
            match ran.await {
                Ok(Ok((answers, _held))) => {
                    for answer in answers {
                        send(answer).await;
                    }
                }
                Ok(Err(_)) => send(Answer::Failed("the collector failed to run it".into())).await,
                Err(_) => send(Answer::Failed("it took too long: ask for less".into())).await,
            }
        });
        None
    }
}

fn run(
    data_dir: &Path,
    Host { name, schedd }: Host,
    Asker { user, address, is_root }: Asker,
    Command { name: command, arguments, format, columns, wide, sort, limit }: Command,
    abandoned: Arc<AtomicBool>,
) -> Vec<Answer> {
    let format = match <Format as clap::ValueEnum>::from_str(&format, true) {
        Ok(format) => format,
        Err(why) => return vec![Answer::Invalid(why)],
    };
    let (host, view) =
        (SubmitHost { broker: name, schedd, address }, View { columns, wide, sort, limit });
    let asked = Brokered { host, user, is_root, command, arguments, format, view };
    let (answer, ended) = asked.run(data_dir, abandoned);
    let mut text = answer.text.unwrap_or_default();
    if let Some(table) = answer.table.filter(|_| text.is_empty()) {
        let mut rows = Vec::new();
        table.write(format, &mut rows).expect("memory takes all that is written");
        text = String::from_utf8_lossy(&rows).into_owned();
    }
    if text.len() > MAX_OUTPUT_MIB << 20 {
        let why = format!("the answer is over {MAX_OUTPUT_MIB} MiB: ask for a shorter period");
        return vec![Answer::Invalid(why)];
    }
    let (mut rest, mut answers) = (text.as_str(), Vec::new());
    while !rest.is_empty() {
        let end = (0..=PART_BYTES.min(rest.len())).rfind(|&end| rest.is_char_boundary(end));
        let (part, after) = rest.split_at(end.unwrap_or(rest.len()));
        answers.push(Answer::Text(part.to_owned()));
        rest = after;
    }
    answers.extend(answer.remarks.iter().map(|remark| Answer::Remark(bounded(remark))));
    answers.push(match ended {
        Ok(()) => Answer::Done,
        Err(Failure::BadInput(why)) => Answer::Invalid(bounded(why)),
        Err(other) => Answer::Failed(bounded(other)),
    });
    answers
}

/// A message may quote its user's arguments, and one too long for the link would break it.
fn bounded(message: impl ToString) -> String {
    message.to_string().chars().take(PART_BYTES).collect()
}
