//! Leaves a busy BMC alone for as long as its `Retry-After` asks.

use std::collections::BTreeMap;
use std::time::{Duration, Instant, SystemTime};

use super::http::{Response, header};

/// A longer wait is likelier to be a fault of the firmware than its wish.
const LONGEST: Duration = Duration::from_secs(3600);

#[derive(Debug, Default)]
pub struct Pauses {
    /// "Too many requests" is said of the client, and so holds for every path.
    all: Option<Instant>,
    /// Any other refusal may be of one resource, while the others answer.
    paths: BTreeMap<String, Instant>,
}

impl Pauses {
    /// How long `path` is still to be left alone.
    pub fn left(&self, path: &str, now: Instant) -> Option<Duration> {
        let until = self.all.max(self.paths.get(path).copied())?;
        (until > now).then(|| until - now)
    }

    pub fn note(&mut self, path: &str, response: &Response, now: Instant) {
        let Some(wait) = wait(response).filter(|_| response.status().as_u16() >= 400) else {
            return;
        };
        let until = now + wait.min(LONGEST);
        self.paths.retain(|_, until| *until > now);
        if response.status() == 429 {
            self.all = Some(until);
        } else {
            self.paths.insert(path.to_owned(), until);
        }
    }
}

/// A date is taken against the BMC's own clock, which is often years out.
fn wait(response: &Response) -> Option<Duration> {
    let asked = header(response, "retry-after")?;
    asked.parse().map(Duration::from_secs).ok().or_else(|| {
        let sent = header(response, "date").and_then(|date| httpdate::parse_http_date(date).ok());
        let until = httpdate::parse_http_date(asked).ok()?;
        until.duration_since(sent.unwrap_or_else(SystemTime::now)).ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds left for the path that was refused, and for another, `later` seconds on.
    fn left(head: &str, later: u64) -> [Option<u64>; 2] {
        let (mut pauses, now) = (Pauses::default(), Instant::now());
        let headers = head.lines().filter_map(|line| line.split_once(": "));
        let start = ureq::http::Response::builder().status(&head[..3]);
        let response = headers.fold(start, |head, (name, value)| head.header(name, value));
        pauses.note("/a", &response.body(Vec::new()).unwrap(), now);
        let then = now + Duration::from_secs(later);
        ["/a", "/b"].map(|path| pauses.left(path, then).map(|left| left.as_secs()))
    }

    #[test]
    fn a_bmc_is_left_alone_for_the_seconds_or_until_the_date_that_it_gives() {
        assert_eq!(left("503 Busy\r\nRetry-After: 30", 10), [Some(20), None]);
        assert_eq!(left("503 Busy\r\nRetry-After: 30", 30), [None, None]);
        assert_eq!(left("429 Too Many\r\nretry-after: 30", 0), [Some(30); 2]);
        let dates = "503 Busy\r\nDate: Sat, 01 Jan 2000 00:00:00 GMT\r\n\
                     Retry-After: Sat, 01 Jan 2000 00:02:00 GMT";
        assert_eq!(left(dates, 0), [Some(120), None]);
        assert_eq!(left("503 Busy\r\nRetry-After: 18446744073709551615", 0), [Some(3600), None]);
        assert_eq!(left("503 Busy\r\nRetry-After: soon", 0), [None, None]);
    }
}
