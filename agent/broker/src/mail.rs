//! Hands one plain message to an SMTP relay (RFC 5321).
//!
//! `sendmail` is no use here: it is set-gid, which the broker's systemd unit forbids.

use std::error::Error;
use std::time::Duration;

use lettre::message::header::{ContentType, HeaderName, HeaderValue};
use lettre::transport::smtp::client::SmtpConnection;
use lettre::transport::smtp::extension::ClientId;
use lettre::{Address, Message};
use roost_model::InvalidValue;

const PATIENCE: Duration = Duration::from_secs(10);

pub fn address(text: &str) -> Result<Address, InvalidValue> {
    text.parse().map_err(|_| {
        InvalidValue::new("a mail address", text, "give one such as roost@example.org")
    })
}

/// `server` is `HOST:PORT`. Text beyond ASCII is encoded, so that any relay can carry it.
pub fn send(
    server: &str,
    from: &str,
    to: &str,
    subject: &str,
    body: &str,
) -> Result<(), Box<dyn Error>> {
    let from = address(from)?;
    let client = ClientId::Domain(from.domain().to_owned());
    let automatic = HeaderName::new_from_ascii_str("Auto-Submitted");
    let message = Message::builder()
        .from(from.into())
        .to(address(to)?.into())
        .subject(subject.replace(char::is_control, " "))
        .raw_header(HeaderValue::new(automatic, "auto-generated".to_owned()))
        .header(ContentType::TEXT_PLAIN)
        .body(body.to_owned())?;
    let mut relay = SmtpConnection::connect(server, Some(PATIENCE), &client, None, None)?;
    relay.send(message.envelope(), &message.formatted())?;
    // The relay has taken the message by now.
    let _ = relay.quit();
    Ok(())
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
        let sent = send(&server, "roost@example.org", "ada@example.org", subject, body);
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
    fn a_refused_recipient_is_an_error() {
        let error = relay("550 no such user", "s", "b").0.unwrap_err();
        assert!(error.contains("550") && error.contains("no such user"), "{error}");
    }
}
