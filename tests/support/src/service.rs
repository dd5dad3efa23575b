//! A stand-in for a web service, on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

/// One request.
#[derive(Debug, Clone)]
pub struct Asked {
    /// Its path and query.
    pub target: String,
    headers: Vec<String>,
}

impl Asked {
    /// Without the query.
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    /// A value of the query, as it was sent.
    pub fn query(&self, name: &str) -> Option<&str> {
        let mut pairs = self.target.split_once('?')?.1.split('&');
        pairs.find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }

    /// Takes the header's name in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

/// A whole answer with this status and body.
pub fn answer(status: u16, body: impl ToString) -> String {
    let body = body.to_string();
    format!("HTTP/1.1 {status} -\r\nContent-Length: {}\r\n\r\n{body}", body.len())
}

/// It sends the bytes that its function gives for each request, and hangs up.
#[derive(Debug)]
pub struct StandIn {
    /// Its scheme, host and port.
    pub url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
}

impl StandIn {
    /// Listens on a free port until the program ends.
    pub fn start(reply: impl FnMut(&Asked) -> String + Send + 'static) -> Self {
        Self::on(TcpListener::bind("127.0.0.1:0").unwrap(), reply)
    }

    /// The same on a given socket.
    pub fn on(
        listener: TcpListener,
        mut reply: impl FnMut(&Asked) -> String + Send + 'static,
    ) -> Self {
        let url = format!("http://{}", listener.local_addr().unwrap());
        let asked = Arc::<Mutex<Vec<Asked>>>::default();
        let log = asked.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let headers: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                let Some(target) = headers.first().and_then(|line| line.split(' ').nth(1)) else {
                    continue;
                };
                let request = Asked { target: target.to_owned(), headers };
                log.lock().unwrap().push(request.clone());
                let _ = stream.write_all(reply(&request).as_bytes());
            }
        });
        Self { url, asked }
    }

    /// Every request so far.
    pub fn asked(&self) -> Vec<Asked> {
        self.asked.lock().unwrap().clone()
    }
}
