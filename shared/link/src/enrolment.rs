//! A daemon's key and certificates in its data directory: getting, keeping and renewing them.
//!
//! All are in DER, which `openssl` reads with `-inform der`.

use std::fmt::Display;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use roost_model::NodeName;
use roost_program::{Failure, files};

use crate::{
    Certificate, CollectorAddress, Credentials, Join, JoinToken, Kind, Link, LinkError, NodeKey,
    Refusal, client,
};

const PRIVATE: u32 = 0o600;

/// A daemon's key and certificate. It joins and renews as it connects.
pub struct Enrolment {
    kind: Kind,
    paths: Paths,
    name: NodeName,
    join: Option<Join>,
    key: NodeKey,
    state: State,
}

enum State {
    Joining(JoinToken),
    Enrolled(Credentials),
    /// The collector said that the certificate is due.
    Renewing(Credentials),
    /// The collector said that it does not know the certificate, as after a restore of its ledger.
    Rejoining(Credentials, JoinToken),
}

struct Paths {
    key: PathBuf,
    certificate: PathBuf,
    authority: PathBuf,
}

impl Paths {
    fn new(kind: Kind, data_dir: &Path) -> Self {
        Self {
            key: data_dir.join(format!("{kind}.key")),
            certificate: data_dir.join(format!("{kind}.crt")),
            authority: data_dir.join("authority.crt"),
        }
    }

    fn credentials(&self) -> Result<Option<Credentials>, Failure> {
        let both =
            read(&self.authority)?.map(Certificate).zip(read(&self.certificate)?.map(Certificate));
        Ok(both.map(|(authority, certificate)| Credentials { authority, certificate }))
    }
}

impl Enrolment {
    /// What an enrolled daemon has in `data_dir`. Nothing is made or changed.
    pub fn held(kind: Kind, data_dir: &Path) -> Result<Option<(Credentials, NodeKey)>, Failure> {
        let paths = Paths::new(kind, data_dir);
        let key = read(&paths.key)?.map(|bytes| NodeKey::from_pkcs8(&bytes)).transpose();
        Ok(paths.credentials()?.zip(key.map_err(|error| unusable(&paths.key, error))?))
    }

    /// `name` and `join` are used only to join.
    pub fn load(
        kind: Kind,
        data_dir: &Path,
        name: NodeName,
        join: Option<Join>,
    ) -> Result<Self, Failure> {
        let paths = Paths::new(kind, data_dir);
        let key = read(&paths.key)?;
        let state = match (&key, paths.credentials()?, &join) {
            (Some(_), Some(credentials), _) => State::Enrolled(credentials),
            (.., Some(join)) => State::Joining(join.token(kind)?),
            (.., None) => {
                return Err(Failure::failed(format!(
                    "this {kind} has no certificate in {}: make a token with `{}`, and give it \
                     with --join or --join-file",
                    data_dir.display(),
                    kind.token_command()
                )));
            }
        };
        let key = match key {
            Some(bytes) => NodeKey::from_pkcs8(&bytes).map_err(|e| unusable(&paths.key, e))?,
            // It is saved before it is used, so that a join whose answer is lost can be repeated.
            None => {
                let key = NodeKey::generate().map_err(Failure::failed)?;
                let _ = fs::remove_file(&paths.certificate);
                files::replace(&paths.key, &key.to_pkcs8(), PRIVATE)
                    .map_err(|error| unusable(&paths.key, error))?;
                key
            }
        };
        Ok(Self { kind, paths, name, join, key, state })
    }

    /// Connects with mutual TLS, after joining or renewing if that is due. The collector's
    /// answer comes with its first message.
    pub async fn connect<Out, In>(
        &mut self,
        collector: &CollectorAddress,
    ) -> Result<Link<Out, In>, LinkError> {
        let (kind, name, key) = (self.kind, &self.name, &self.key);
        let credentials = match &self.state {
            State::Enrolled(credentials) => credentials.clone(),
            State::Joining(token) => {
                let credentials = client::join(collector, token, name, key).await?;
                self.save(&credentials)?;
                tracing::info!("enrolled as {name}");
                credentials
            }
            State::Renewing(old) => self.keep(client::renew(collector, kind, old, key).await?),
            State::Rejoining(_, token) => {
                self.keep(client::join(collector, token, name, key).await?)
            }
        };
        self.state = State::Enrolled(credentials.clone());
        client::connect_as(collector, kind, &credentials, key).await
    }

    /// Takes note of why a connection failed or ended, for the next. Fails if the daemon is not
    /// enrolled and trying again would get the same answer.
    pub fn heed(&mut self, error: &LinkError) -> Result<(), Failure> {
        let refusal = if let LinkError::Refused(refusal) = error { Some(*refusal) } else { None };
        let credentials = match &self.state {
            State::Joining(_) => {
                let is_final = refusal.is_some_and(|refusal| !refusal.is_passing())
                    || matches!(error, LinkError::Untrusted(_));
                let failure = || Failure::failed(format!("cannot join: {error}"));
                return if is_final { Err(failure()) } else { Ok(()) };
            }
            State::Enrolled(held) | State::Renewing(held) | State::Rejoining(held, _) => {
                held.clone()
            }
        };
        let Some(refusal) = refusal.filter(|refusal| !refusal.is_passing()) else { return Ok(()) };
        // The file is read afresh, so that a new token needs no restart.
        let token = || self.join.as_ref()?.token(self.kind).ok();
        let ours = |token: &JoinToken| token.authority == credentials.authority.fingerprint();
        self.state = match refusal {
            Refusal::RenewalDue => State::Renewing(credentials),
            Refusal::UnknownNode | Refusal::Lapsed => match token().filter(ours) {
                Some(token) => State::Rejoining(credentials, token),
                None => State::Enrolled(credentials),
            },
            _ => State::Enrolled(credentials),
        };
        Ok(())
    }

    /// A full disk must not cut the daemon off, so the new certificate is used even if unsaved.
    fn keep(&self, renewed: Credentials) -> Credentials {
        match self.save(&renewed) {
            Ok(()) => tracing::info!("renewed this {}'s certificate", self.kind),
            Err(error) => tracing::warn!("cannot save the renewed certificate: {error}"),
        }
        renewed
    }

    fn save(&self, credentials: &Credentials) -> io::Result<()> {
        files::replace(&self.paths.authority, &credentials.authority.0, PRIVATE)?;
        files::replace(&self.paths.certificate, &credentials.certificate.0, PRIVATE)
    }
}

fn read(path: &Path) -> Result<Option<Vec<u8>>, Failure> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).map_err(|error| unusable(path, error)),
    }
}

fn unusable(path: &Path, error: impl Display) -> Failure {
    Failure::failed(format!("cannot use {}: {error}", path.display()))
}
