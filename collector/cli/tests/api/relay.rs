//! A stand-in for an SMTP relay, on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};

/// A letter whose text was sent to its end.
#[derive(Debug, Clone)]
pub struct Mail {
    pub to: Vec<String>,
    pub raw: String,
}

impl Mail {
    /// The names of its headers.
    pub fn headers(&self) -> Vec<&str> {
        let head = self.raw.lines().take_while(|line| !line.is_empty());
        head.filter(|line| !line.starts_with(' '))
            .filter_map(|line| line.split(':').next())
            .collect()
    }

    /// The attachment of this media type.
    pub fn file(&self, media_type: &str) -> String {
        let part = self.raw.split_once(&format!("Content-Type: {media_type}")).unwrap().1;
        let lines = part.split_once("\n\n").unwrap().1.lines();
        let encoded: String = lines.take_while(|line| !line.starts_with("--")).collect();
        String::from_utf8(BASE64_STANDARD.decode(encoded).unwrap()).unwrap()
    }
}

pub struct Relay {
    pub address: String,
    taken: Arc<Mutex<Vec<Mail>>>,
}

impl Relay {
    /// It takes `pause` to confirm each letter, and hangs up unheard on any for `mute@`.
    pub fn start(pause: Duration) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, taken) = (listener.local_addr().unwrap().to_string(), Arc::default());
        let shared = Arc::clone(&taken);
        std::thread::spawn(move || {
            for stream in listener.incoming().map_while(Result::ok) {
                let taken = Arc::clone(&shared);
                std::thread::spawn(move || serve(&stream, &taken, pause));
            }
        });
        Self { address, taken }
    }

    /// All that it has taken, once that is `enough`.
    pub fn taken_when(&self, enough: impl Fn(&[Mail]) -> bool) -> Vec<Mail> {
        let began = Instant::now();
        loop {
            let taken = self.taken.lock().unwrap().clone();
            if enough(&taken) {
                return taken;
            }
            let to: Vec<_> = taken.iter().map(|mail| &mail.to).collect();
            assert!(began.elapsed() < Duration::from_secs(120), "the relay has only {to:?}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

fn serve(mut stream: &TcpStream, taken: &Mutex<Vec<Mail>>, pause: Duration) -> std::io::Result<()> {
    let (mut lines, mut to) = (BufReader::new(stream).lines().map_while(Result::ok), Vec::new());
    stream.write_all(b"220 ready\r\n")?;
    while let Some(line) = lines.next() {
        to.extend(line.strip_prefix("RCPT TO:<").map(|rest| rest.trim_end_matches('>').to_owned()));
        if line == "DATA" {
            stream.write_all(b"354 go on\r\n")?;
            let mut raw = String::new();
            loop {
                match lines.next() {
                    None => return Ok(()),
                    Some(line) if line == "." => break,
                    Some(line) => raw += &(line + "\n"),
                }
            }
            taken.lock().unwrap().push(Mail { to: to.clone(), raw });
            if to.iter().any(|address| address.starts_with("mute@")) {
                return Ok(());
            }
            std::thread::sleep(pause);
        }
        stream.write_all(b"250 fine\r\n")?;
    }
    Ok(())
}
