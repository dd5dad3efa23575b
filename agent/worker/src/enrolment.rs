//! The node's key and certificates in its data directory, and getting them in the first place.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use roost_link::{Certificate, CollectorAddress, Credentials, JoinToken, LinkError, NodeKey};
use roost_model::NodeName;
use roost_program::{Failure, files};

use crate::Settings;

/// All three are in DER, which `openssl` reads with `-inform der`.
const KEY: &str = "node.key";
const CERTIFICATE: &str = "node.crt";
const AUTHORITY: &str = "authority.crt";

pub struct Enrolment {
    data_dir: PathBuf,
    pub key: NodeKey,
    state: State,
}

enum State {
    Enrolled(Credentials),
    Joining(JoinToken, NodeName),
}

impl Enrolment {
    pub fn load(settings: &Settings) -> Result<Self, Failure> {
        let data_dir = settings.data_dir.clone();
        let fault = |name: &str, error: &dyn std::fmt::Display| {
            Failure::failed(format!("cannot use {}: {error}", data_dir.join(name).display()))
        };
        let read = |name| read(&data_dir.join(name)).map_err(|error| fault(name, &error));
        let key = read(KEY)?;
        let state = match (&key, read(AUTHORITY)?, read(CERTIFICATE)?, &settings.join) {
            (Some(_), Some(authority), Some(certificate), _) => State::Enrolled(Credentials {
                authority: Certificate(authority),
                certificate: Certificate(certificate),
            }),
            (.., Some(join)) => State::Joining(join.token()?, settings.name.clone()),
            (.., None) => {
                let fix = "make a token with `roost token create`, and give it with --join or --join-file";
                return Err(Failure::failed(format!(
                    "this node has no certificate in {}: {fix}",
                    data_dir.display()
                )));
            }
        };
        let key = match key {
            Some(bytes) => NodeKey::from_pkcs8(&bytes).map_err(|error| fault(KEY, &error))?,
            // It is saved before it is used, so that a join whose answer is lost can be repeated.
            None => {
                let key = NodeKey::generate().map_err(Failure::failed)?;
                let _ = fs::remove_file(data_dir.join(CERTIFICATE));
                files::replace(&data_dir.join(KEY), &key.to_pkcs8(), 0o600)
                    .map_err(|error| fault(KEY, &error))?;
                key
            }
        };
        Ok(Self { data_dir, key, state })
    }

    pub fn is_enrolled(&self) -> bool {
        matches!(self.state, State::Enrolled(_))
    }

    /// Joins first, if the node has not yet.
    pub async fn credentials(
        &mut self,
        collector: &CollectorAddress,
    ) -> Result<Credentials, LinkError> {
        let (token, name) = match &self.state {
            State::Enrolled(credentials) => return Ok(credentials.clone()),
            State::Joining(token, name) => (token, name),
        };
        let credentials = roost_link::join(collector, token, name, &self.key).await?;
        files::replace(&self.data_dir.join(AUTHORITY), &credentials.authority.0, 0o600)?;
        files::replace(&self.data_dir.join(CERTIFICATE), &credentials.certificate.0, 0o600)?;
        tracing::info!("enrolled as {name}");
        self.state = State::Enrolled(credentials.clone());
        Ok(credentials)
    }
}

fn read(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}
