//! Tells a user something, by mail or through the admin's command.

use std::time::Duration;

use roost_mail::Relay;
use roost_model::InvalidValue;
use roost_program::Subprocess;
use roost_terms::agreement::AgreementId;
use serde::Deserialize;

const COMMAND_PATIENCE: Duration = Duration::from_secs(10);

/// The configuration file's `[notify]`.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Notifier {
    command: Option<String>,
    /// An SMTP relay, as `HOST:PORT`.
    mail_server: Option<String>,
    mail_from: Option<String>,
}

#[derive(Debug)]
pub struct Letter {
    /// `warn`, `hold`, `remove` or `at-risk`.
    pub event: &'static str,
    pub owner: String,
    pub agreement: AgreementId,
    pub subject: String,
    pub body: String,
}

impl Notifier {
    pub fn check(&self) -> Result<(), InvalidValue> {
        let has_port = |server: &&String| {
            server
                .rsplit_once(':')
                .is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok())
        };
        if let Some(server) = self.mail_server.as_ref().filter(|server| !has_port(server)) {
            let fix = "give HOST:PORT, such as localhost:25";
            return Err(InvalidValue::new("`mail_server`", server, fix));
        }
        self.mail_from.as_deref().map_or(Ok(()), |from| roost_mail::address(from).map(drop))
    }

    /// Succeeds if any way that is set up does, or if none is set up.
    pub fn send(&self, letter: &Letter, domain: &str) -> Result<(), String> {
        let Letter { event, owner, agreement, subject, body } = letter;
        let address = format!("{owner}@{domain}");
        let ran = self.command.as_ref().map(|command| {
            let variables = [
                format!("ROOST_EVENT={event}"),
                format!("ROOST_USER={owner}"),
                format!("ROOST_ADDRESS={address}"),
                format!("ROOST_AGREEMENT={agreement}"),
                format!("ROOST_SUBJECT={subject}"),
            ];
            let tool = Subprocess::new("env").args(variables).args(["sh", "-c", command]);
            let ran = tool.stdin(body.as_bytes()).timeout(COMMAND_PATIENCE).run();
            ran.map(drop).map_err(|error| format!("the command in [notify] failed: {error}"))
        });
        let mailed = self.mail_server.as_ref().map(|server| {
            let from = self.mail_from.clone().unwrap_or_else(|| format!("roost@{domain}"));
            let letter = roost_mail::Letter::new(vec![address.clone()], subject, body);
            let sent = Relay { server: server.clone(), from }.send(&letter);
            sent.map_err(|error| format!("cannot mail {address} through {server}: {error}"))
        });
        ran.into_iter().chain(mailed).reduce(Result::or).unwrap_or(Ok(()))
    }
}
