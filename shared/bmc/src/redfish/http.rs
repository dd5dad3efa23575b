//! HTTP over one kept-alive connection, bounded in time and size.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustls::pki_types::ServerName;
use rustls::{ClientConfig, ClientConnection};

use super::Origin;

/// For one request. BMCs take seconds to answer.
const TIMEOUT: Duration = Duration::from_secs(10);
/// The largest `Power` resources are some tens of kilobytes.
const MOST_BYTES: u64 = 1 << 20;
const MOST_HEADERS: usize = 64;

#[derive(Debug, Default, PartialEq)]
pub struct Response {
    pub status: u16,
    pub location: Option<String>,
    pub retry_after: Option<String>,
    /// By the BMC's own clock.
    pub date: Option<String>,
    pub body: Vec<u8>,
    closes: bool,
}

pub struct Client {
    origin: Origin,
    tls: Option<Arc<ClientConfig>>,
    connection: Option<(TcpStream, Option<ClientConnection>)>,
}

impl Client {
    pub fn new(origin: Origin, tls: Option<Arc<ClientConfig>>) -> Self {
        Self { origin, tls, connection: None }
    }

    /// A POST if there is `json` to send, and otherwise a GET.
    pub fn request(
        &mut self,
        path: &str,
        authorization: Option<&str>,
        json: Option<&str>,
    ) -> io::Result<Response> {
        let authorization = authorization.map(|value| format!("Authorization: {value}\r\n"));
        let (method, rest) = match json {
            Some(json) => {
                let head =
                    format!("Content-Type: application/json\r\nContent-Length: {}", json.len());
                ("POST", format!("{head}\r\n\r\n{json}"))
            }
            None => ("GET", "\r\n".to_owned()),
        };
        let request = format!(
            "{method} {path} HTTP/1.1\r\nHost: {}\r\nAccept: application/json\r\nOData-Version: 4.0\r\n\
             User-Agent: roost\r\n{}{rest}",
            self.origin.authority(),
            authorization.unwrap_or_default()
        );
        let deadline = Instant::now() + TIMEOUT;
        let was_open = self.connection.is_some();
        match self.exchange(&request, deadline) {
            // The BMC may have closed the idle connection.
            Err(_) if was_open => self.exchange(&request, deadline),
            result => result,
        }
    }

    fn exchange(&mut self, request: &str, deadline: Instant) -> io::Result<Response> {
        fn over(mut stream: impl Read + Write, request: &str) -> io::Result<Response> {
            stream.write_all(request.as_bytes())?;
            stream.flush()?;
            read_response(&mut BufReader::new(stream).take(MOST_BYTES))
        }
        let (tcp, mut tls) = self.connection.take().map_or_else(|| self.connect(deadline), Ok)?;
        let mut timed = Timed { tcp: &tcp, deadline };
        let response = match &mut tls {
            Some(tls) => over(rustls::Stream::new(tls, &mut timed), request)?,
            None => over(timed, request)?,
        };
        self.connection = (!response.closes).then_some((tcp, tls));
        Ok(response)
    }

    fn connect(&self, deadline: Instant) -> io::Result<(TcpStream, Option<ClientConnection>)> {
        let addresses = (self.origin.host.as_str(), self.origin.port).to_socket_addrs()?;
        let mut tcp = Err(io::Error::other("the name has no address"));
        // `localhost` may be sent a password in the clear, so no resolver may put it elsewhere.
        for address in addresses.filter(|to| to.ip().is_loopback() || !self.origin.is_loopback()) {
            // A dead address leaves time for the next.
            tcp = tcp.or_else(|_| TcpStream::connect_timeout(&address, time_left(deadline)? / 2));
        }
        let tcp = tcp?;
        tcp.set_nodelay(true)?;
        let start = |config| {
            let name = ServerName::try_from(self.origin.host.clone()).map_err(io::Error::other)?;
            ClientConnection::new(config, name).map_err(io::Error::other)
        };
        Ok((tcp, self.tls.clone().map(start).transpose()?))
    }
}

fn time_left(deadline: Instant) -> io::Result<Duration> {
    let left = deadline.checked_duration_since(Instant::now()).filter(|left| !left.is_zero());
    left.ok_or_else(too_slow)
}

fn too_slow() -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {TIMEOUT:?}"))
}

/// A socket's own timeout starts again with every byte, so a trickle would outlast it.
struct Timed<'a> {
    tcp: &'a TcpStream,
    deadline: Instant,
}

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.tcp.set_read_timeout(Some(time_left(self.deadline)?))?;
        let read = self.tcp.read(buffer);
        read.map_err(
            |error| if error.kind() == io::ErrorKind::WouldBlock { too_slow() } else { error },
        )
    }
}

impl Write for Timed<'_> {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        self.tcp.set_write_timeout(Some(time_left(self.deadline)?))?;
        self.tcp.write(buffer)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.tcp.flush()
    }
}

pub(super) fn read_response(input: &mut impl BufRead) -> io::Result<Response> {
    let head = read_section(input)?;
    let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
    let mut parsed = httparse::Response::new(&mut headers);
    parsed
        .parse(&head)
        .map_err(|error| io::Error::other(format!("the answer is not HTTP: {error}")))?;
    let header = |name: &str| {
        let header = parsed.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name))?;
        Some(String::from_utf8_lossy(header.value).trim().to_owned())
    };
    let says = |name, word| header(name).is_some_and(|value| value.to_lowercase().contains(word));
    let mut response = Response {
        status: parsed.code.unwrap_or_default(),
        location: header("location"),
        retry_after: header("retry-after"),
        date: header("date"),
        body: Vec::new(),
        closes: parsed.version != Some(1) || says("connection", "close"),
    };
    if response.status == 204 {
        return Ok(response);
    }
    if says("transfer-encoding", "chunked") {
        while let httparse::Status::Complete((_, size @ 1..)) =
            httparse::parse_chunk_size(&read_line(input)?).map_err(|_| cut_short())?
        {
            read_exactly(input, size, &mut response.body)?;
            read_line(input)?;
        }
        read_section(input)?;
    } else if let Some(length) = header("content-length") {
        read_exactly(input, length.parse().map_err(|_| cut_short())?, &mut response.body)?;
    } else {
        response.closes = true;
        // Many BMCs close without TLS's goodbye; a body that was cut short fails as JSON.
        match input.read_to_end(&mut response.body) {
            Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => return Err(error),
            _ => {}
        }
    }
    Ok(response)
}

fn cut_short() -> io::Error {
    io::Error::other("the answer is cut short, or is over 1 MiB")
}

fn read_line(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    input.read_until(b'\n', &mut line)?;
    if line.ends_with(b"\n") { Ok(line) } else { Err(cut_short()) }
}

/// Lines up to and including an empty one.
fn read_section(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut section = Vec::new();
    loop {
        let line = read_line(input)?;
        section.extend(&line);
        if line.trim_ascii().is_empty() {
            return Ok(section);
        }
    }
}

fn read_exactly(input: &mut impl BufRead, length: u64, body: &mut Vec<u8>) -> io::Result<()> {
    if input.take(length).read_to_end(body)? as u64 == length { Ok(()) } else { Err(cut_short()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_body_ends_by_length_by_chunks_or_with_the_connection() {
        for (rest, closes) in [
            ("Content-Length: 7\r\n\r\n{\"a\":1}", false),
            (
                "transfer-encoding: Chunked\r\n\r\n2;x\r\n{\"\r\n5\r\na\":1}\r\n0\r\nT: 1\r\n\r\n",
                false,
            ),
            ("\r\n{\"a\":1}", true),
        ] {
            let text = format!("HTTP/1.1 200 OK\r\n{rest}");
            let mut input = text.as_bytes();
            let expected =
                Response { status: 200, body: b"{\"a\":1}".into(), closes, ..Response::default() };
            assert_eq!(read_response(&mut input).unwrap(), expected);
            assert!(input.is_empty());
        }
    }

    #[test]
    fn a_body_that_is_cut_short_is_an_error() {
        for rest in ["Content-Length: 9\r\n\r\n{}", "Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n"]
        {
            assert!(read_response(&mut format!("HTTP/1.1 200 OK\r\n{rest}").as_bytes()).is_err());
        }
    }
}
