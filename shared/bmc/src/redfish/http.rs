//! HTTP over one kept-alive connection, bounded in time and size.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rustls::ClientConfig;
use ureq::http::{Request, request};
use ureq::{Agent, AsSendBody, Error};

use super::connector;
use super::origin::Origin;

/// For one request. BMCs take seconds to answer.
const TIMEOUT: Duration = Duration::from_secs(10);
/// The largest `Power` resources are some tens of kilobytes.
const MOST_BYTES: u64 = 1 << 20;
const BUFFER_BYTES: usize = 32 << 10;
/// A TLS handshake is slow work for a BMC, so the connection outlasts the wait between readings.
const MOST_IDLE: Duration = Duration::from_secs(3600);

pub type Response = ureq::http::Response<Vec<u8>>;

pub struct Client {
    agent: Agent,
    base: String,
    /// Whether the last request was answered, and so may have left its connection open.
    was_answered: bool,
}

impl Client {
    pub fn new(origin: Origin, tls: Option<Arc<ClientConfig>>) -> Self {
        // Neither a proxy nor a redirect may take the password elsewhere.
        let config = (Agent::config_builder().proxy(None).max_redirects(0))
            .http_status_as_error(false)
            .user_agent("roost")
            .accept("application/json")
            .max_idle_age(MOST_IDLE)
            .input_buffer_size(BUFFER_BYTES)
            .output_buffer_size(BUFFER_BYTES);
        let base = origin.without_prefix();
        Self { agent: connector::agent(config.build(), origin, tls), base, was_answered: false }
    }

    /// A POST if there is `json` to send, and otherwise a GET.
    pub fn request(
        &mut self,
        path: &str,
        authorization: Option<&str>,
        json: Option<&str>,
    ) -> Result<Response, String> {
        let deadline = Instant::now() + TIMEOUT;
        let ask = || {
            let mut head = Request::get(self.base.clone() + path).header("odata-version", "4.0");
            if let Some(value) = authorization {
                head = head.header("authorization", value);
            }
            let Some(json) = json else { return self.exchange(head, (), deadline) };
            self.exchange(
                head.method("POST").header("content-type", "application/json"),
                json,
                deadline,
            )
        };
        let answer = match ask() {
            // The BMC may have closed the idle connection.
            Err(Error::Io(_)) if self.was_answered => ask(),
            answer => answer,
        };
        self.was_answered = answer.is_ok();
        answer.map_err(cause)
    }

    fn exchange(
        &self,
        head: request::Builder,
        body: impl AsSendBody,
        deadline: Instant,
    ) -> Result<Response, Error> {
        let left = deadline.saturating_duration_since(Instant::now());
        let request = self.agent.configure_request(head.body(body)?).timeout_global(Some(left));
        let (head, body) = self.agent.run(request.build())?.into_parts();
        Ok(Response::from_parts(head, body.into_with_config().limit(MOST_BYTES).read_to_vec()?))
    }
}

fn cause(error: Error) -> String {
    match error {
        Error::Timeout(_) => format!("no answer in {TIMEOUT:?}"),
        Error::BodyExceedsLimit(_) => "the answer is over 1 MiB".to_owned(),
        Error::Protocol(error) => format!("the answer is not HTTP: {error}"),
        Error::Io(error) => match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(rustls::Error::General(untrusted)) => untrusted.clone(),
            _ => error.to_string(),
        },
        error => error.to_string(),
    }
}

/// A header's value, if it has one in ASCII.
pub fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;

    /// The body that is read from a BMC that sends a 200 with this `rest`, and hangs up.
    fn body(rest: String) -> Result<Vec<u8>, String> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap()).try_into().unwrap();
        std::thread::spawn(move || {
            let mut stream = listener.accept().unwrap().0;
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let _ = write!(stream, "HTTP/1.1 200 OK\r\n{rest}");
        });
        Client::new(origin, None).request("/", None, None).map(Response::into_body)
    }

    #[test]
    fn a_body_ends_by_length_by_chunks_or_with_the_connection() {
        for rest in [
            "Content-Length: 2\r\n\r\n{}",
            "transfer-encoding: Chunked\r\n\r\n1;x\r\n{\r\n1\r\n}\r\n0\r\nT: 1\r\n\r\n",
            "\r\n{}",
        ] {
            assert_eq!(body(rest.into()), Ok(b"{}".into()));
        }
    }

    #[test]
    fn a_body_that_is_cut_short_or_too_long_is_an_error() {
        assert!(body("Content-Length: 9\r\n\r\n{}".into()).is_err());
        assert!(body("Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n".into()).is_err());
        assert_eq!(
            body(format!("\r\n{}", " ".repeat(2 << 20))),
            Err("the answer is over 1 MiB".into())
        );
    }
}
