//! Reads the node's draw from its BMC over Redfish.

mod chassis;
mod credentials;
mod http;
mod origin;
mod tls;

use std::time::{Duration, Instant};

use roost_program::{Failure, files};
use serde_json::Value;

use self::chassis::{Chassis, links};
pub use self::origin::Origin;
pub use self::tls::Fingerprint;
use super::Search;
use super::polled::{Answer, Meter};
use crate::RedfishConfig;

const MOST_REDIRECTS: usize = 3;
/// A GPU server lists some forty chassis.
const MOST_MEMBERS: usize = 256;
/// BMCs lock an account after a few wrong passwords, so one is not tried again sooner than this.
const REFUSED_PAUSE: Duration = Duration::from_secs(15 * 60);

struct Bmc {
    config: RedfishConfig,
    client: http::Client,
    authorization: Option<String>,
    refused_at: Option<Instant>,
    chassis: Option<Chassis>,
}

pub(super) fn search(config: Option<&RedfishConfig>) -> Result<Search, Failure> {
    let Some(config) = config else { return Ok(Search::absent("[meters.redfish] is not set")) };
    let url = &config.url;
    let invalid = |cause: &str| Failure::bad_input(format!("[meters.redfish]: {cause}"));
    if !url.secure && (config.certificate.is_some() || config.fingerprint.is_some()) {
        return Err(invalid("a certificate is pinned, but `url` is not https://"));
    }
    let tls =
        url.secure.then(|| tls::client_config(config)).transpose().map_err(|e| invalid(&e))?;
    let authorization =
        config.credentials.as_deref().map(credentials::authorization).transpose()?;
    if let Some(file) = &config.credentials {
        credentials::warn_if_public(file);
        if !url.secure && !url.is_loopback() {
            tracing::warn!("the BMC's password goes to {url} unencrypted: use https://");
        }
    }
    let client = http::Client::new(url.clone(), tls);
    Ok(Search::found(Bmc {
        config: config.clone(),
        client,
        authorization,
        refused_at: None,
        chassis: None,
    }))
}

impl Meter for Bmc {
    fn ask(&mut self, _: &dyn Fn() -> bool) -> Result<Vec<Answer>, String> {
        self.read().map_err(|cause| format!("{}: {cause}", self.config.url))
    }
}

impl Bmc {
    fn read(&mut self) -> Result<Vec<Answer>, String> {
        if let Some(refused_at) = self.refused_at {
            let file = self.config.credentials.as_deref();
            let fresh =
                file.map(credentials::authorization).transpose().map_err(|e| e.to_string())?;
            if file.is_some() && fresh == self.authorization && refused_at.elapsed() < REFUSED_PAUSE
            {
                return Err(self.refusal());
            }
            (self.authorization, self.refused_at) = (fresh, None);
        }
        let own = self.chassis.clone().map_or_else(|| self.find_chassis(), Ok)?;
        self.chassis = Some(own.clone());
        let resources = [
            ("Power", &own.power, chassis::power_watts as fn(&Value) -> _),
            ("EnvironmentMetrics", &own.environment, chassis::environment_watts),
        ];
        let mut any_exists = false;
        for (name, link, watts) in resources {
            let Some(link) = link else { continue };
            let Some(resource) = self.get(link)? else { continue };
            any_exists = true;
            if let Some(watts) = watts(&resource) {
                let label = format!("{name} of chassis {:?} at {}", own.id, self.config.url);
                return Ok(Answer::machine(label, watts));
            }
        }
        // New firmware may have moved them.
        self.chassis.take_if(|_| !any_exists);
        Err(format!("chassis {:?} has no power reading", own.id))
    }

    fn find_chassis(&mut self) -> Result<Chassis, String> {
        let root = match self.get("/redfish/v1/")? {
            Some(root) => root,
            None => {
                self.get("/redfish/v1")?.ok_or("there is no Redfish service at /redfish/v1/")?
            }
        };
        let members = self.members(&root["Chassis"])?;
        let mut all = Vec::new();
        for member in &members {
            all.extend(self.get(member)?.map(|resource| Chassis::new(member, &resource)));
        }
        if let Some(id) = &self.config.chassis {
            let ids: Vec<&String> = all.iter().map(|chassis| &chassis.id).collect();
            let named = all.iter().find(|chassis| chassis.id == *id).cloned();
            return named.ok_or_else(|| format!("there is no chassis {id:?} among {ids:?}"));
        }
        let complete = all.len() == members.len();
        let chosen = chassis::own(&all, complete).ok().filter(|own| own.hosts() == 1);
        if chosen.is_none() && all.len() > 1 {
            // Some BMCs link only from the system to its chassis.
            for system in self.members(&root["Systems"])? {
                let its_chassis =
                    links(&self.get(&system)?.unwrap_or_default()["Links"]["Chassis"]);
                all.iter_mut().for_each(|chassis| chassis.claim(&system, &its_chassis));
            }
        }
        chassis::own(&all, complete).cloned()
    }

    /// The members of the collection behind `link`, from all its pages.
    fn members(&mut self, link: &Value) -> Result<Vec<String>, String> {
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
    fn get(&mut self, link: &str) -> Result<Option<Value>, String> {
        let mut path = self.config.url.path_of(link)?;
        for _ in 0..=MOST_REDIRECTS {
            let response = self.client.get(&path, self.authorization.as_deref());
            let response = response.map_err(|e| e.to_string().replace("unexpected error: ", ""))?;
            match (response.status, response.location) {
                (200, _) => {
                    let json = files::decode(&response.body).parse();
                    return json.map(Some).map_err(|_| format!("{path} is not JSON"));
                }
                (301 | 302 | 303 | 307 | 308, Some(to)) => path = self.config.url.path_of(&to)?,
                (401, _) => {
                    self.refused_at = Some(Instant::now());
                    return Err(self.refusal());
                }
                (404, _) => return Ok(None),
                (status, _) => return Err(format!("{path} gives HTTP status {status}")),
            }
        }
        Err(format!("{path} redirects too often"))
    }

    fn refusal(&self) -> String {
        match &self.config.credentials {
            Some(file) => format!("the BMC refuses the user and password in {}", file.display()),
            None => {
                "the BMC wants a user and password: set `credentials` in [meters.redfish]".into()
            }
        }
    }
}
