//! Follows the schedds' own records, to learn of attempts that no agent metered and of checkpoints.

use std::collections::HashSet;
use std::time::Duration;

use roost_commands::accounts::past::recorded::recorded;
use roost_condor::past::remote::{self, Bookmark};
use roost_core::accounts::past::Recorded;
use roost_model::Timestamp;
use roost_program::clock;
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;

use crate::writer::{Unavailable, WriterHandle};

/// A busy schedd can rotate its epoch history within minutes. A reading costs it one short process.
const PAUSE: Duration = Duration::from_secs(60);
/// Keeps a commit to tens of milliseconds, for which the agents' records wait.
const ATTEMPTS_PER_COMMIT: usize = 500;

pub(crate) async fn follow(writer: WriterHandle) {
    let mut unreachable = HashSet::new();
    loop {
        if writer.fault().is_none() {
            // The ledger has logged its own fault, and the next round starts from the bookmarks.
            let _ = round(&writer, &mut unreachable).await;
        }
        tokio::time::sleep(PAUSE).await;
    }
}

/// Reads each schedd in turn, back to when the first agent enrolled.
async fn round(
    writer: &WriterHandle,
    unreachable: &mut HashSet<String>,
) -> Result<(), Unavailable> {
    let nodes = writer.call(|ledger| ledger.nodes()).await?;
    let Some(earliest) = nodes.iter().map(|node| node.enrolled).min() else { return Ok(()) };
    let schedds = spawn_blocking(remote::schedds).await.or(Err(Unavailable))?;
    let schedds = schedds.inspect_err(|error| tracing::debug!("cannot list the schedds: {error}"));
    for schedd in schedds.unwrap_or_default() {
        match catch_up(writer, schedd.clone(), earliest).await? {
            Ok(()) => drop(unreachable.remove(&schedd)),
            Err(why) if unreachable.insert(schedd.clone()) => tracing::info!(
                ?schedd,
                "cannot read this schedd's history, so statements will not list its unmetered \
                 attempts: {why}"
            ),
            Err(_) => {}
        }
    }
    Ok(())
}

async fn catch_up(
    writer: &WriterHandle,
    schedd: String,
    earliest: Timestamp,
) -> Result<Result<(), remote::RemoteError>, Unavailable> {
    let name = schedd.clone();
    let bookmark = writer.call(move |ledger| ledger.bookmark(&name)).await?;
    let (name, bookmark) = (schedd.clone(), Bookmark::parse(&bookmark.unwrap_or_default()));
    let (send, mut batches) = mpsc::channel(1);
    let reading = spawn_blocking(move || -> Result<Bookmark, remote::RemoteError> {
        let reading = remote::read(&name, bookmark.no_later_than(clock::now()), earliest)?;
        let mut batch = Vec::new();
        // Where nothing takes the batches, the ledger has failed and the bookmark stays.
        reading.reader.finish_by_job(|job| {
            batch.extend(
                recorded(job).into_iter().map(|one| Recorded { is_from_schedd: true, ..one }),
            );
            if batch.len() >= ATTEMPTS_PER_COMMIT {
                let _ = send.blocking_send(std::mem::take(&mut batch));
            }
        })?;
        if !batch.is_empty() {
            let _ = send.blocking_send(batch);
        }
        Ok(reading.bookmark)
    });
    while let Some(batch) = batches.recv().await {
        writer.call(move |ledger| ledger.hear(&batch)).await?;
    }
    let reached = match reading.await.or(Err(Unavailable))? {
        Ok(reached) => reached,
        Err(error) => return Ok(Err(error)),
    };
    if reached != bookmark {
        writer.call(move |ledger| ledger.set_bookmark(&schedd, &reached.to_string())).await?;
    }
    Ok(Ok(()))
}
