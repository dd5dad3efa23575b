//! One broker's connection. It speaks only for the submit host that its certificate names.

use std::convert::Infallible;
use std::path::Path;
use std::time::Duration;

use roost_link::broker::{Answer, BrokerMessage, Notice, PoolMessage, Question, Welcome};
use roost_link::{CodecError, Link, LinkError, Receiver, Refusal, Sender};
use roost_model::{NodeName, StreamId};
use roost_program::clock;
use roost_store::{Ledger, LedgerError};
use roost_terms::agreement::{Limits, Negotiation, Rules};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval, timeout};

use super::commands::Commands;
use super::host::Host;
use super::{energy, progress, turns};
use crate::writer::{Unavailable, WriterHandle};

const HELLO_TIMEOUT: Duration = Duration::from_secs(10);
/// How soon a notice or a change of the rules reaches a broker, whichever collector made it.
const POLL: Duration = Duration::from_millis(500);
const NOTICES_AT_ONCE: usize = 64;
const OUTBOX: usize = 1024;
/// Questions about energy, each on a thread and a connection of its own.
const MAX_READINGS: usize = 4;

fn unavailable(_: Unavailable) -> LinkError {
    LinkError::Refused(Refusal::Unavailable)
}

fn malformed(what: &str) -> LinkError {
    CodecError::Malformed(what.to_owned()).into()
}

/// Serves a broker until its link fails. It may be dropped at any point.
pub(crate) async fn attend(
    writer: &WriterHandle,
    data_dir: &Path,
    broker: &NodeName,
    link: &mut Link<PoolMessage, BrokerMessage>,
) -> LinkError {
    let Err(error) = serve(writer, data_dir, broker, link).await;
    error
}

async fn serve(
    writer: &WriterHandle,
    data_dir: &Path,
    broker: &NodeName,
    link: &mut Link<PoolMessage, BrokerMessage>,
) -> Result<Infallible, LinkError> {
    let first = timeout(HELLO_TIMEOUT, link.receiver.receive()).await;
    let BrokerMessage::Hello(hello) = first.or(Err(LinkError::TimedOut))?? else {
        return Err(malformed("the first must be a hello"));
    };
    hello.schedd.parse::<NodeName>().map_err(|_| malformed("its schedd has no proper name"))?;
    let (host, stream) = (Host { name: broker.clone(), schedd: hello.schedd }, hello.stream);
    let greeted = host.clone();
    let welcome = writer.call(move |ledger| greet(ledger, &greeted, stream)).await;
    let rules = match welcome.map_err(unavailable)? {
        Ok(welcome) => {
            link.sender.send(&PoolMessage::Welcome(welcome.clone())).await?;
            welcome.rules
        }
        Err(why) => {
            tracing::warn!(%broker, "turned it away: {why}");
            link.sender.send(&PoolMessage::Unwelcome(why)).await?;
            // Closing first could discard the reason on its way.
            let _ = timeout(HELLO_TIMEOUT, link.receiver.receive()).await;
            return Err(LinkError::Closed);
        }
    };
    // Side by side, so that neither end waits to send while the other does too.
    let (outbox, outgoing) = mpsc::channel(OUTBOX);
    let (parts, printed) = mpsc::channel(1);
    let commands = Commands::new(data_dir, host.clone(), parts);
    let listener = Listener { writer, data_dir, host: &host, stream, outbox, commands };
    tokio::select! {
        ended = listener.listen(&mut link.receiver) => ended,
        ended = speak(writer, broker, rules, [outgoing, printed], &mut link.sender) => ended,
    }
}

fn greet(
    ledger: &mut Ledger,
    Host { name, schedd }: &Host,
    stream: StreamId,
) -> Result<Result<Welcome, String>, LedgerError> {
    let book = ledger.edit_agreements()?;
    if let Some(rival) = book.rival_for(schedd, name)? {
        return Ok(Err(format!(
            "the schedd {schedd} has a broker already, {rival}. If that one is gone, revoke it"
        )));
    }
    let stored = book.greet(name, schedd, stream)?;
    let welcome = Welcome { name: name.clone(), stored, rules: book.rules(name)? };
    book.commit()?;
    Ok(Ok(welcome))
}

/// What users' commands have `printed` goes last, so that no submission waits behind it.
async fn speak(
    writer: &WriterHandle,
    broker: &NodeName,
    mut rules: Rules,
    [mut outgoing, mut printed]: [mpsc::Receiver<PoolMessage>; 2],
    sender: &mut Sender<PoolMessage>,
) -> Result<Infallible, LinkError> {
    let (mut ticks, mut sent) = (interval(POLL), 0);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            biased;
            Some(message) = outgoing.recv() => {
                sender.send(&message).await?;
                continue;
            }
            _ = ticks.tick() => {}
            Some(part) = printed.recv() => {
                sender.send(&part).await?;
                continue;
            }
        }
        let name = broker.clone();
        let news = writer.call(move |ledger| {
            let book = ledger.read_agreements()?;
            Ok((book.rules(&name)?, book.notices::<Notice>(&name, sent, NOTICES_AT_ONCE)?))
        });
        let (latest, notices) = news.await.map_err(unavailable)?;
        if latest != rules {
            rules = latest;
            sender.send(&PoolMessage::Rules(rules.clone())).await?;
        }
        if notices.len() == NOTICES_AT_ONCE {
            ticks.reset_immediately();
        }
        for (number, notice) in notices {
            sender.send(&PoolMessage::Notice(number, notice)).await?;
            sent = number;
        }
    }
}

struct Listener<'a> {
    writer: &'a WriterHandle,
    data_dir: &'a Path,
    host: &'a Host,
    stream: StreamId,
    outbox: mpsc::Sender<PoolMessage>,
    commands: Commands,
}

impl Listener<'_> {
    async fn listen(
        mut self,
        receiver: &mut Receiver<BrokerMessage>,
    ) -> Result<Infallible, LinkError> {
        let mut readings = JoinSet::new();
        loop {
            let (message, host) = (receiver.receive().await?, self.host.clone());
            let reply = match message {
                BrokerMessage::Hello(_) => return Err(malformed("it said hello twice")),
                BrokerMessage::Ask(number, question) => {
                    let Some(answer) = self.answer(number, question, &mut readings).await else {
                        continue;
                    };
                    PoolMessage::Answer(number, answer)
                }
                BrokerMessage::Reports(reports) => {
                    let stream = self.stream;
                    let stored = self.writer.call(move |ledger| {
                        progress::store_reports(ledger, &host, stream, reports, clock::now())
                    });
                    let stored = stored.await.map_err(unavailable)?;
                    PoolMessage::Stored(stored.ok_or(LinkError::Refused(Refusal::Superseded))?)
                }
                BrokerMessage::Noted(numbers) => {
                    let forgotten = self.writer.call(move |ledger| {
                        let book = ledger.edit_agreements()?;
                        book.forget_notices(&host.name, &numbers)?;
                        book.commit()
                    });
                    forgotten.await.map_err(unavailable)?;
                    continue;
                }
            };
            self.outbox.send(reply).await.or(Err(LinkError::Closed))?;
        }
    }

    /// `None` if the answer is to follow, from a command or from one of `readings`.
    async fn answer(
        &mut self,
        number: u64,
        question: Question,
        readings: &mut JoinSet<()>,
    ) -> Option<Answer> {
        let (host, data_dir) = (self.host.clone(), self.data_dir.to_owned());
        let jobs = match question {
            Question::Turn { negotiation, is_dry_run, limits } => {
                return Some(turn(self.writer, host, *negotiation, limits, is_dry_run).await);
            }
            Question::Run(asker, command) => return self.commands.start(number, asker, *command),
            Question::Energy(jobs) => jobs,
        };
        while readings.try_join_next().is_some() {}
        if readings.len() >= MAX_READINGS {
            return Some(Answer::Failed("the collector is busy with others: try again".to_owned()));
        }
        let outbox = self.outbox.clone();
        readings.spawn(async move {
            let read = tokio::task::spawn_blocking(move || energy::answer(&data_dir, &host, &jobs));
            let answer = read.await.unwrap_or_else(|_| failed(Unavailable));
            let _ = outbox.send(PoolMessage::Answer(number, answer)).await;
        });
        None
    }
}

async fn turn(
    writer: &WriterHandle,
    host: Host,
    negotiation: Negotiation,
    limits: Limits,
    is_dry_run: bool,
) -> Answer {
    if let Some(fault) = writer.fault() {
        return Answer::Failed(fault);
    }
    let turn = writer.call(move |ledger| {
        turns::answer(ledger, &host, negotiation, &limits, is_dry_run, clock::now())
    });
    turn.await.unwrap_or_else(failed)
}

fn failed(_: Unavailable) -> Answer {
    Answer::Failed("the collector cannot use its ledger".to_owned())
}
