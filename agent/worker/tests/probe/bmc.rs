//! A mock BMC on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::{ServerConfig, ServerConnection, StreamOwned};

/// From a path and the whole request, the status line's end with any headers, and the body.
type Handler = dyn Fn(&str, &str) -> (String, String) + Send + Sync;

pub struct Bmc {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

pub fn found(body: Option<String>) -> (String, String) {
    body.map_or(("404 Not Found".into(), String::new()), |body| ("200 OK".into(), body))
}

impl Bmc {
    pub fn start(
        tls: Option<Arc<ServerConfig>>,
        handler: impl Fn(&str, &str) -> (String, String) + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let requests = Arc::<Mutex<Vec<String>>>::default();
        let log = Arc::clone(&requests);
        thread::spawn(move || {
            for tcp in listener.incoming().flatten() {
                let _ = match tls.clone().map(|tls| ServerConnection::new(tls).unwrap()) {
                    Some(tls) => serve(StreamOwned::new(tls, tcp), &handler, &log),
                    None => serve(tcp, &handler, &log),
                };
            }
        });
        Self { url, requests }
    }

    pub fn requests(&self) -> usize {
        self.requests.lock().unwrap().len()
    }
}

/// Hangs up without notice after two requests, as a BMC does with an idle connection.
fn serve(stream: impl Read + Write, handler: &Handler, log: &Mutex<Vec<String>>) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    for _ in 0..2 {
        let mut request = String::new();
        while !request.ends_with("\r\n\r\n") {
            if stream.read_line(&mut request)? == 0 {
                return Ok(());
            }
        }
        let (head, body) = handler(request.split(' ').nth(1).unwrap(), &request);
        log.lock().unwrap().push(request);
        let response = format!("HTTP/1.1 {head}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
        stream.get_mut().write_all(response.as_bytes())?;
        stream.get_mut().flush()?;
    }
    Ok(())
}
