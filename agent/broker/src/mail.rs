//! Hands one plain message to an SMTP relay (RFC 5321).
//!
//! `sendmail` is no use here: it is set-gid, which the broker's systemd unit forbids.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use roost_model::InvalidValue;

const PATIENCE: Duration = Duration::from_secs(10);
/// Of all that the relay says about one message.
const MAX_REPLY_BYTES: u64 = 64 << 10;

pub fn check_address(address: &str) -> Result<(), InvalidValue> {
    let is_plain = |c: char| c.is_ascii_graphic() && !"<>()[],;:\\\"".contains(c);
    let is_whole = address.split_once('@').is_some_and(|(a, b)| !a.is_empty() && !b.is_empty());
    let invalid =
        || InvalidValue::new("a mail address", address, "give one such as roost@example.org");
    (is_whole && address.chars().all(is_plain)).then_some(()).ok_or_else(invalid)
}

pub fn send(server: &str, from: &str, to: &str, subject: &str, body: &str) -> io::Result<()> {
    [from, to].into_iter().try_for_each(check_address).map_err(io::Error::other)?;
    let mut connected = Err(io::Error::other("it has no address"));
    for address in server.to_socket_addrs()? {
        connected = connected.or_else(|_| TcpStream::connect_timeout(&address, PATIENCE));
    }
    let stream = connected?;
    stream.set_read_timeout(Some(PATIENCE))?;
    stream.set_write_timeout(Some(PATIENCE))?;
    let domain = from.rsplit('@').next().unwrap_or_default();
    let date = jiff::fmt::rfc2822::to_string(&jiff::Zoned::now()).map_err(io::Error::other)?;
    let subject = subject.replace(|c: char| !c.is_ascii_graphic(), " ");
    let mut message = format!(
        "From: {from}\r\nTo: {to}\r\nDate: {date}\r\nSubject: {subject}\r\n\
         Auto-Submitted: auto-generated\r\nMIME-Version: 1.0\r\n\
         Content-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: 8bit\r\n\r\n"
    );
    for line in body.lines() {
        message.extend([if line.starts_with('.') { "." } else { "" }, line, "\r\n"]);
    }
    let dialogue = [
        (String::new(), '2'),
        (format!("HELO {domain}\r\n"), '2'),
        (format!("MAIL FROM:<{from}>\r\n"), '2'),
        (format!("RCPT TO:<{to}>\r\n"), '2'),
        ("DATA\r\n".to_owned(), '3'),
        (message + ".\r\n", '2'),
    ];
    let mut replies = BufReader::new((&stream).take(MAX_REPLY_BYTES)).lines();
    for (said, expected) in dialogue {
        (&stream).write_all(said.as_bytes())?;
        let is_last =
            |line: &io::Result<String>| !line.as_ref().is_ok_and(|it| it.get(3..4) == Some("-"));
        let reply = replies.find(is_last).ok_or(io::ErrorKind::UnexpectedEof)??;
        if !reply.starts_with(expected) {
            return Err(io::Error::other(format!("it said {}", reply.escape_debug())));
        }
    }
    // The relay has taken the message by now.
    let _ = (&stream).write_all(b"QUIT\r\n");
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    /// Gives how the sending ended, and all that a relay with these replies heard.
    fn relay(replies: &'static str, subject: &str, body: &str) -> (io::Result<()>, String) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap().to_string();
        let heard = std::thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            stream.write_all(replies.as_bytes()).unwrap();
            io::read_to_string(stream).unwrap_or_default()
        });
        (
            send(&server, "roost@example.org", "ada@example.org", subject, body),
            heard.join().unwrap(),
        )
    }

    #[test]
    fn text_can_neither_add_a_header_nor_end_the_message() {
        let replies = "220-one\r\n220 two\r\n250 a\r\n250 b\r\n250 c\r\n354 d\r\n250 e\r\n";
        let (sent, heard) = relay(replies, "job\r\nBcc: eve", "one\n.\nQUIT");
        sent.unwrap();
        assert!(heard.contains("RCPT TO:<ada@example.org>\r\nDATA\r\n"), "{heard}");
        assert!(heard.contains("Subject: job  Bcc: eve\r\n"), "{heard}");
        assert!(heard.ends_with("\r\n\r\none\r\n..\r\nQUIT\r\n.\r\nQUIT\r\n"), "{heard}");
    }

    #[test]
    fn a_refused_recipient_is_an_error() {
        let (sent, _) = relay("220 x\r\n250 a\r\n250 b\r\n550 no such user\r\n", "s", "b");
        assert_eq!(sent.unwrap_err().to_string(), "it said 550 no such user");
    }
}
