//! Copies a ledger in SQLite to one file while it is in use, and puts such a copy back.

mod carry;
mod decisions;
mod rows;

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, chown};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use roost_program::progress;

use crate::accounts::Author;
use crate::changes;
use crate::error::Result;
use crate::open::file::{create_private_file, io_error, open_or_create_file};
use crate::{Ledger, LedgerError};

pub use decisions::Comparison;

/// What SQLite adds to a file's name for the files that it keeps beside it.
const COMPANIONS: [&str; 2] = ["-wal", "-shm"];
const LOOK_EVERY: Duration = Duration::from_millis(200);

/// What a file is, by its header (<https://sqlite.org/fileformat2.html>).
#[derive(PartialEq)]
enum Kind {
    Backup,
    /// A ledger in use, whose latest commits may be in the log beside it.
    Live,
    Other,
}

/// What a restore did, for the admin to read.
#[derive(Debug)]
pub struct Restored {
    /// The folder to which the ledger that was there has moved.
    pub aside: Option<PathBuf>,
    /// What the backup lacked.
    pub comparison: Comparison,
}

impl Ledger {
    /// Writes the ledger of `data_dir` as of one moment, and gives the size of the copy.
    /// `to` is replaced only by a whole backup, and only if it is one itself.
    pub fn back_up(data_dir: &Path, to: &Path) -> Result<u64> {
        refuse_database(data_dir, "pg_dump")?;
        // Before the ledger is opened: were `to` the ledger, closing it would drop our locks.
        match kind(to) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Ok(Kind::Backup) => {}
            Err(error) if error.kind() != ErrorKind::IsADirectory => return Err(failed(to, error)),
            _ => return refuse(to, "is there already, and is no backup: name another file"),
        }
        let ledger = Self::open(data_dir)?;
        let draft = with_suffix(to, &format!(".{}.partial", std::process::id()));
        let written = ledger.copy_to(&draft).and_then(|bytes| {
            publish(&draft, to).map_err(|error| failed(to, error))?;
            Ok(bytes)
        });
        if written.is_err() {
            let _ = fs::remove_file(&draft);
        }
        written
    }

    fn copy_to(&self, path: &Path) -> Result<u64> {
        let cannot = |error| failed(path, error);
        // It holds the certificate authority's key.
        File::options().write(true).create_new(true).mode(0o600).open(path).map_err(cannot)?;
        let absolute = std::path::absolute(path).map_err(cannot)?;
        let db = self.db.sqlite().expect("the data directory names no database");
        let (bar, (finished, waiting)) =
            (progress::bytes("backing up", self.size().ok()), channel::<()>());
        std::thread::scope(|scope| {
            // SQLite says nothing while it copies, so the file's size stands for how far it has got.
            scope.spawn(move || {
                while waiting.recv_timeout(LOOK_EVERY) == Err(RecvTimeoutError::Timeout) {
                    bar.set_position(fs::metadata(path).map_or(0, |file| file.len()));
                }
            });
            let _finished = finished;
            db.execute("VACUUM INTO CAST(? AS TEXT)", [absolute.as_os_str().as_bytes()])
        })?;
        Ok(fs::metadata(path).map_err(cannot)?.len())
    }

    /// Makes a copy of `backup` the ledger of `data_dir`, on which no collector may be running.
    pub fn restore(data_dir: &Path, backup: &Path, by: &Author) -> Result<Restored> {
        refuse_database(data_dir, "pg_restore")?;
        let has_log = fs::metadata(with_suffix(backup, "-wal")).is_ok_and(|log| log.len() > 0);
        match kind(backup) {
            Err(error) => return refuse(backup, &format!("cannot be read: {error}")),
            Ok(Kind::Other) => return refuse(backup, "is not a backup made by `roost backup`"),
            Ok(Kind::Live) if has_log => {
                return refuse(
                    backup,
                    "lacks what is in its log: run `roost backup` on its folder",
                );
            }
            Ok(_) => {}
        }
        let staging = data_dir.join("restoring");
        let _ = fs::remove_dir_all(&staging);
        let restored = stage(backup, &staging, data_dir, by).and_then(|comparison| {
            let aside = swap(data_dir, &Self::path(&staging), by);
            Ok(Restored { aside: aside.map_err(|error| failed(data_dir, error))?, comparison })
        });
        let _ = fs::remove_dir_all(&staging);
        restored
    }
}

/// Leaves in `staging` a ledger of today's schema whose file is sound, and which has the closed
/// months, credits and revocations of the one in `data_dir`.
fn stage(backup: &Path, staging: &Path, data_dir: &Path, by: &Author) -> Result<Comparison> {
    let copy = Ledger::path(staging);
    let bar = progress::bytes("restoring", fs::metadata(backup).ok().map(|file| file.len()));
    create_private_file(&copy)
        .and_then(move |()| {
            io::copy(
                &mut bar.wrap_read(File::open(backup)?),
                &mut File::create(Ledger::path(staging))?,
            )
        })
        .map_err(|error| io_error(&copy, error))?;
    let _checking = progress::waiting("checking the backup");
    let opened = Ledger::open(staging).and_then(|ledger| Ok((ledger.db.file_faults()?, ledger)));
    let damaged =
        |cause: &str| refuse(backup, &format!("is damaged, so try an older one: {cause}"));
    let mut ledger = match opened {
        Ok((faults, ledger)) if faults.is_empty() => ledger,
        Ok((faults, _)) => return damaged(&faults[0]),
        Err(LedgerError::Newer { found, known, .. }) => {
            return Err(LedgerError::Newer { place: backup.display().to_string(), found, known });
        }
        Err(error) if error.is_outage() => return Err(error),
        Err(error) => return damaged(&error.to_string()),
    };
    // A ledger that is beyond reading is the usual reason to restore. The file then has to do.
    let _ = Ledger::open(data_dir).and_then(|mut replaced| replaced.keep_decisions(data_dir, by));
    let path = Ledger::decisions_path(data_dir);
    let decisions = open_or_create_file(&path).or_else(|error| {
        let held = "holds the closed months, credits and revocations since the backup";
        refuse(
            &path,
            &format!("{held}, but cannot be read ({error}): remove it to do without them"),
        )
    })?;
    let comparison = ledger.take_decisions(&decisions, &path, by)?;
    let what = format!("restored the ledger from {}", backup.display());
    ledger.transact(|tx| changes::log(tx, by, &what))?;
    // Closing would do this too, but would keep quiet about a full disk.
    ledger.db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")?;
    Ok(comparison)
}

/// At every step there is a ledger: a collector that found none would make a new authority.
fn swap(data_dir: &Path, staged: &Path, by: &Author) -> io::Result<Option<PathBuf>> {
    let (ledger, owner) = (Ledger::path(data_dir), fs::metadata(data_dir)?);
    let hand_over = |path: &Path| match fs::metadata(path)?.uid() {
        0 => chown(path, Some(owner.uid()), Some(owner.gid())),
        _ => Ok(()),
    };
    let aside = ledger.exists().then(|| data_dir.join(format!("replaced-{}", by.at.micros())));
    if let Some(aside) = &aside {
        fs::create_dir(aside)?;
        hand_over(aside)?;
        fs::hard_link(&ledger, Ledger::path(aside))?;
    }
    for suffix in COMPANIONS {
        let companion = with_suffix(&ledger, suffix);
        let gone = match &aside {
            Some(aside) => fs::rename(companion, with_suffix(&Ledger::path(aside), suffix)),
            None => fs::remove_file(companion),
        };
        gone.or_else(
            |error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) },
        )?;
    }
    hand_over(staged)?;
    publish(staged, &ledger)?;
    Ok(aside)
}

fn publish(draft: &Path, to: &Path) -> io::Result<()> {
    File::open(draft)?.sync_all()?;
    fs::rename(draft, to)?;
    let to = std::path::absolute(to)?;
    File::open(to.parent().unwrap_or(&to))?.sync_all()
}

fn kind(path: &Path) -> io::Result<Kind> {
    const WRITE_VERSION: usize = 18;
    const APPLICATION_ID: std::ops::Range<usize> = 68..72;
    let mut header = Vec::new();
    // Not a pipe or a device, which may never end.
    if fs::metadata(path)?.is_file() {
        File::open(path)?.take(100).read_to_end(&mut header)?;
    }
    Ok(match header.get(APPLICATION_ID) {
        Some(b"Roos") if header[WRITE_VERSION] == 1 => Kind::Backup,
        Some(b"Roos") => Kind::Live,
        _ => Kind::Other,
    })
}

fn refuse_database(data_dir: &Path, tool: &str) -> Result<()> {
    match Ledger::database(data_dir)? {
        Some(database) => Err(LedgerError::Refused(format!(
            "this ledger is in {database}: use PostgreSQL's own {tool}"
        ))),
        None => Ok(()),
    }
}

fn refuse<T>(path: &Path, why: &str) -> Result<T> {
    Err(LedgerError::Refused(format!("{} {why}", path.display())))
}

fn failed(path: &Path, source: io::Error) -> LedgerError {
    LedgerError::Io { path: path.to_owned(), source }
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
