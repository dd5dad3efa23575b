//! Hands a letter to an SMTP relay.

use std::time::Duration;

use lettre::transport::smtp::client::SmtpConnection;
use lettre::transport::smtp::commands::{Data, Mail, Rcpt};
use lettre::transport::smtp::extension::{ClientId, MailParameter};

use crate::{Letter, address};

const PATIENCE: Duration = Duration::from_secs(10);
/// A relay may scan a letter before it answers, and giving up then leaves the letter in doubt.
const PATIENCE_AT_THE_END: Duration = Duration::from_secs(60);

/// An SMTP server that asks for no login, and whom the mail is from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Relay {
    /// `HOST:PORT`.
    pub server: String,
    pub from: String,
}

/// Why a letter is not known to have gone.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum MailError {
    /// The relay could not be reached, and has nothing.
    #[error("{0}")]
    Unreachable(String),
    /// The relay would not take this letter.
    #[error("{0}")]
    Refused(String),
    /// The relay may have the letter, and did not say.
    #[error("{0}")]
    Unconfirmed(String),
}

/// A relay that awaits a letter's text. If this is dropped, the relay delivers nothing.
pub struct Announced {
    connection: SmtpConnection,
    bytes: Vec<u8>,
}

impl Relay {
    /// Both steps at once.
    pub fn send(&self, letter: &Letter) -> Result<(), MailError> {
        self.announce(letter)?.hand_over()
    }

    /// Connects, and has the relay accept the sender and every recipient.
    pub fn announce(&self, letter: &Letter) -> Result<Announced, MailError> {
        let from = address(&self.from).map_err(refused)?;
        let message = letter.message(from.clone()).map_err(refused)?;
        let (bytes, client) = (message.formatted(), ClientId::Domain(from.domain().to_owned()));
        let mut connection =
            SmtpConnection::connect(&*self.server, Some(PATIENCE), &client, None, None)
                .map_err(|error| MailError::Unreachable(error.to_string()))?;
        let failed = |error| refused_or(error, MailError::Unreachable);
        // Only an address can still hold anything but ASCII.
        let options = Vec::from_iter((!bytes.is_ascii()).then_some(MailParameter::SmtpUtfEight));
        connection.command(Mail::new(Some(from), options)).map_err(failed)?;
        for to in message.envelope().to() {
            connection.command(Rcpt::new(to.clone(), Vec::new())).map_err(failed)?;
        }
        connection.command(Data).map_err(failed)?;
        let patient = connection.set_timeout(Some(PATIENCE_AT_THE_END));
        patient.map_err(|error| MailError::Unreachable(error.to_string()))?;
        Ok(Announced { connection, bytes })
    }
}

impl Announced {
    /// Sends the text, which cannot be taken back.
    pub fn hand_over(mut self) -> Result<(), MailError> {
        let answer = self.connection.message(&self.bytes);
        answer.map_err(|error| refused_or(error, MailError::Unconfirmed))?;
        // The relay has taken the letter by now.
        let _ = self.connection.set_timeout(Some(PATIENCE)).map(|()| self.connection.quit());
        Ok(())
    }
}

fn refused(cause: impl ToString) -> MailError {
    MailError::Refused(cause.to_string())
}

/// Only a reply with a code is the relay's own word.
fn refused_or(
    error: lettre::transport::smtp::Error,
    otherwise: fn(String) -> MailError,
) -> MailError {
    if error.status().is_some() { refused(error) } else { otherwise(error.to_string()) }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;

    /// Gives how the sending ended, and all that was heard by a relay with this answer to `RCPT`.
    fn relay(to_rcpt: &'static str, subject: &str, body: &str) -> (Result<(), String>, String) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap().to_string();
        let heard = std::thread::spawn(move || {
            let (stream, _) = listener.accept().unwrap();
            let say = |reply: &str| (&stream).write_all(format!("{reply}\r\n").as_bytes()).unwrap();
            say("220-one\r\n220 two");
            let (mut heard, mut is_in_data) = (String::new(), false);
            for line in BufReader::new(&stream).lines().map_while(Result::ok) {
                match line.as_str() {
                    "." => {
                        is_in_data = false;
                        say("250 queued");
                    }
                    _ if is_in_data => {}
                    "DATA" => {
                        is_in_data = true;
                        say("354 go on");
                    }
                    "QUIT" => say("221 bye"),
                    _ if line.starts_with("RCPT") => say(to_rcpt),
                    _ => say("250 fine"),
                }
                heard += &(line + "\n");
            }
            heard
        });
        let letter = Letter::new(vec!["ada@example.org".into()], subject, body);
        let sent = Relay { server, from: "roost@example.org".into() }.send(&letter);
        (sent.map_err(|error| error.to_string()), heard.join().unwrap())
    }

    #[test]
    fn text_can_neither_add_a_header_nor_end_the_message() {
        let (sent, heard) = relay("250 fine", "job\r\nBcc: eve", "one\n.\nQUIT");
        sent.unwrap();
        assert!(heard.contains("RCPT TO:<ada@example.org>\nDATA\n"), "{heard}");
        assert!(heard.contains("Subject: job  Bcc: eve\n"), "{heard}");
        assert!(heard.contains("Auto-Submitted: auto-generated\n"), "{heard}");
        assert!(heard.ends_with("\n\none\n..\nQUIT\n.\nQUIT\n"), "{heard}");
    }

    #[test]
    fn text_beyond_ascii_passes_a_relay_of_seven_bits() {
        let (sent, heard) = relay("250 fine", "Zoë", "These jobs were submitted by Zoë.");
        sent.unwrap();
        assert!(heard.starts_with("EHLO example.org\n") && heard.is_ascii(), "{heard}");
        assert!(heard.contains("submitted by Zo=C3=AB."), "{heard}");
    }

    #[test]
    fn a_subject_cannot_pass_for_an_encoded_one() {
        let heard = relay("250 fine", "=?utf-8?q?a=0D=0Ab?=", "b").1;
        assert!(heard.contains("Subject: = ?utf-8?q?a=0D=0Ab?=\n"), "{heard}");
    }

    #[test]
    fn a_refused_recipient_is_an_error() {
        let error = relay("550 no such user", "s", "b").0.unwrap_err();
        assert!(error.contains("550") && error.contains("no such user"), "{error}");
    }
}
