//! Fetches a BMC's resources, and spares its account and its time.

use std::time::{Duration, Instant};

use roost_program::{Failure, files};
use serde_json::Value;

use super::access::Access;
use super::pauses::Pauses;
use super::resources::links;
use super::{http, tls};
use crate::credentials;

const MOST_REDIRECTS: usize = 3;
/// A GPU server lists some forty chassis.
const MOST_MEMBERS: usize = 256;
/// BMCs lock an account after a few wrong passwords, so one is not tried again sooner than this.
const REFUSED_PAUSE: Duration = Duration::from_secs(15 * 60);

/// One BMC's Redfish service. An error is a cause for people to read, and holds no password.
pub struct Service {
    access: Access,
    client: http::Client,
    authorization: Option<String>,
    refused_at: Option<Instant>,
    pauses: Pauses,
}

impl Service {
    /// Reads the files that `access` names, but does not connect yet.
    pub fn new(access: &Access) -> Result<Self, Failure> {
        access.check()?;
        let url = &access.url;
        if !url.secure && (access.certificate.is_some() || access.fingerprint.is_some()) {
            return Err(Failure::bad_input("a certificate is pinned, but the URL is not https://"));
        }
        let tls = url.secure.then(|| {
            tls::client_config(access.certificate.as_deref(), access.fingerprint.as_ref())
        });
        let client = http::Client::new(url.clone(), tls.transpose().map_err(Failure::bad_input)?);
        let authorization =
            access.credentials.as_deref().map(credentials::authorization).transpose()?;
        let pauses = Pauses::default();
        Ok(Self { access: access.clone(), client, authorization, refused_at: None, pauses })
    }

    /// The service root, which links to all the rest.
    pub fn root(&mut self) -> Result<Value, String> {
        match self.get("/redfish/v1/")? {
            Some(root) => Ok(root),
            None => {
                Ok(self.get("/redfish/v1")?.ok_or("there is no Redfish service at /redfish/v1/")?)
            }
        }
    }

    /// The members of the collection behind `link`, from all its pages.
    pub fn members(&mut self, link: &Value) -> Result<Vec<String>, String> {
        let (mut members, mut next) = (Vec::new(), links(link).pop());
        while let Some(page) = next.map(|link| self.get(&link)).transpose()?.flatten() {
            let found = links(&page["Members"]);
            next = page["Members@odata.nextLink"]
                .as_str()
                .filter(|_| !found.is_empty())
                .map(str::to_owned);
            members.extend(found);
            if members.len() > MOST_MEMBERS {
                return Err(format!("a collection has over {MOST_MEMBERS} members"));
            }
        }
        Ok(members)
    }

    /// `None` if there is no such resource.
    pub fn get(&mut self, link: &str) -> Result<Option<Value>, String> {
        let (path, response) = self.request(link, None)?;
        match response.status().as_u16() {
            200 => {
                let json = files::decode(response.body()).parse();
                json.map(Some).map_err(|_| format!("{path} is not JSON"))
            }
            404 => Ok(None),
            status => Err(format!("{path} gives HTTP status {status}")),
        }
    }

    /// Only for an action that is harmless twice: it is repeated if a kept connection has closed.
    pub(super) fn post(&mut self, link: &str, body: &Value) -> Result<(), String> {
        let (path, response) = self.request(link, Some(&body.to_string()))?;
        match response.status().as_u16() {
            200..300 => Ok(()),
            403 => Err("the BMC's account may not control the power: make it an Operator".into()),
            status => Err(format!("{path} gives HTTP status {status}")),
        }
    }

    fn request(
        &mut self,
        link: &str,
        body: Option<&str>,
    ) -> Result<(String, http::Response), String> {
        self.spare_the_account()?;
        let mut path = self.access.url.path_of(link)?;
        for _ in 0..=MOST_REDIRECTS {
            if self.pauses.left(&path, Instant::now()).is_some() {
                return Err(format!("{path} is busy, and the BMC has asked for a pause"));
            }
            let response = self.client.request(&path, self.authorization.as_deref(), body)?;
            self.pauses.note(&path, &response, Instant::now());
            match (response.status().as_u16(), http::header(&response, "location")) {
                (301 | 302 | 303 | 307 | 308, Some(to)) => path = self.access.url.path_of(to)?,
                (401, _) => {
                    self.refused_at = Some(Instant::now());
                    return Err(self.refusal());
                }
                _ => return Ok((path, response)),
            }
        }
        Err(format!("{path} redirects too often"))
    }

    /// After a refusal, waits until the file has changed or the pause is over.
    fn spare_the_account(&mut self) -> Result<(), String> {
        let Some(refused_at) = self.refused_at else { return Ok(()) };
        let file = self.access.credentials.as_deref();
        let fresh = file.map(credentials::authorization).transpose().map_err(|e| e.to_string())?;
        if file.is_some() && fresh == self.authorization && refused_at.elapsed() < REFUSED_PAUSE {
            return Err(self.refusal());
        }
        (self.authorization, self.refused_at) = (fresh, None);
        Ok(())
    }

    fn refusal(&self) -> String {
        match &self.access.credentials {
            Some(file) => format!("the BMC refuses the user and password in {}", file.display()),
            None => "the BMC wants a user and password: set `credentials`".into(),
        }
    }
}
