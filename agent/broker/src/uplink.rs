//! The broker's link to the collector: it carries questions, sends reports and takes notices.

use std::time::{Duration, Instant};

use roost_link::broker::{BrokerMessage, Hello, PoolMessage};
use roost_link::{Collectors, Enrolment, Link, LinkError};
use roost_program::logging::Warning;
use roost_program::{Failure, clock};
use tokio::sync::mpsc::unbounded_channel;
use tokio::time::{Instant as Due, sleep, timeout, timeout_at};

use crate::broker::Broker;
use crate::notices;

/// For a welcome, or for reports to be stored. After it the next collector is tried.
const PATIENCE: Duration = Duration::from_secs(60);
/// A connection that lasted this long starts the back-off afresh.
const STEADY: Duration = Duration::from_secs(30);
/// How often a change of the schedd's name is looked for.
const TICK: Duration = Duration::from_secs(5);

/// Ends only if the broker can never join.
pub async fn run(broker: &Broker, mut enrolment: Enrolment, mut collectors: Collectors) -> Failure {
    let mut warning = Warning::default();
    loop {
        let mut lasted = Duration::ZERO;
        let error = match enrolment.connect(collectors.current()).await {
            Ok(mut link) => {
                let began = Instant::now();
                let error = converse(broker, &mut link, &mut warning).await;
                broker.pool.disconnect();
                lasted = began.elapsed();
                link.close().await;
                error
            }
            Err(error) => error,
        };
        if let Err(failure) = enrolment.heed(&error) {
            return failure;
        }
        warning
            .raise(format_args!("no link to the collector at {}: {error}", collectors.current()));
        if lasted > STEADY {
            collectors.reset();
        }
        sleep(collectors.move_on()).await;
    }
}

fn fault(cause: impl ToString) -> LinkError {
    std::io::Error::other(cause.to_string()).into()
}

async fn converse(
    broker: &Broker,
    link: &mut Link<BrokerMessage, PoolMessage>,
    warning: &mut Warning,
) -> LinkError {
    let hello = Hello { stream: broker.book().stream, schedd: broker.host().schedd.clone() };
    let (line, mut outgoing) = unbounded_channel();
    let schedd = hello.schedd.clone();
    let Link { sender, receiver, .. } = link;
    // The two run side by side, so that neither party waits to send while the other does too.
    let send = async {
        let mut next = Some(BrokerMessage::Hello(hello));
        while let Some(message) = next {
            sender.send(&message).await?;
            next = outgoing.recv().await;
        }
        Ok(())
    };
    let receive = async {
        let welcome = match timeout(PATIENCE, receiver.receive()).await.map_err(fault)?? {
            PoolMessage::Welcome(welcome) => welcome,
            PoolMessage::Unwelcome(why) => return Err(fault(why)),
            _ => return Err(fault("it sent no welcome")),
        };
        broker.book().acknowledge(welcome.stored).map_err(fault)?;
        broker.change(|records| records.site.rules = welcome.rules);
        broker.pool.connect(line.clone());
        tracing::info!("connected to the collector as {}", welcome.name);
        *warning = Warning::default();
        // The last report that is on its way, and when it must have been stored.
        let mut unstored: Option<(u64, Due)> = None;
        while broker.host().schedd == schedd {
            if unstored.is_some_and(|(_, due)| Due::now() > due) {
                return Err(fault("it stores no reports"));
            }
            if unstored.is_none() {
                let reports = broker.book().reports().map_err(fault)?;
                if let Some((last, _)) = reports.last() {
                    unstored = Some((*last, Due::now() + PATIENCE));
                    line.send(BrokerMessage::Reports(reports)).map_err(fault)?;
                }
            }
            let message = tokio::select! {
                message = receiver.receive() => message?,
                _ = timeout_at(Due::now() + TICK, broker.has_reports.notified()) => continue,
            };
            broker.pool.heard();
            match message {
                PoolMessage::Rules(rules) => broker.change(|records| records.site.rules = rules),
                PoolMessage::Answer(number, answer) => broker.pool.deliver(number, answer),
                PoolMessage::Stored(number) => {
                    broker.book().acknowledge(number).map_err(fault)?;
                    unstored = unstored.filter(|(last, _)| *last > number);
                }
                PoolMessage::Notice(number, notice) => {
                    broker.change(|records| notices::take(records, notice, clock::now()));
                    broker.poke();
                    line.send(BrokerMessage::Noted(vec![number])).map_err(fault)?;
                }
                PoolMessage::Welcome(_) | PoolMessage::Unwelcome(_) => {
                    return Err(fault("it sent a second welcome"));
                }
            }
        }
        Err::<(), _>(fault("the schedd has another name now"))
    };
    let ended: Result<(), LinkError> = tokio::select! {
        ended = send => ended,
        ended = receive => ended,
    };
    ended.err().unwrap_or(LinkError::Closed)
}
