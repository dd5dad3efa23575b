//! One call on the broker's socket, which never waits for long.

use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use roost_link::broker::COMMAND_PATIENCE;
use roost_program::Failure;
use rustix::io::FdFlags;

use crate::protocol::{Reply, Request, socket_path};
use crate::requests::LONG_PATIENCE;

/// Above the broker's own wait for the collector. It is all that a hung broker can cost a submission.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Call(BufReader<UnixStream>);

impl Call {
    /// [`Failure::Unavailable`] says, here and for a reply, that no broker answers.
    pub fn open(request: &Request, is_slow: bool) -> Result<Self, Failure> {
        let mut patience = if is_slow { LONG_PATIENCE + PATIENCE } else { PATIENCE };
        if matches!(request, Request::Run(_)) {
            patience += COMMAND_PATIENCE;
        }
        let open = || {
            // Only a socket that does not block gives up on a stopped broker whose backlog is full.
            let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
            let mut stream =
                runtime.block_on(tokio::net::UnixStream::connect(socket_path()))?.into_std()?;
            stream.set_nonblocking(false)?;
            stream.set_read_timeout(Some(patience))?;
            stream.set_write_timeout(Some(PATIENCE))?;
            let line = [serde_json::to_vec(request)?, b"\n".into()].concat();
            match stream.write_all(&line) {
                // A broker that hangs up early has said why.
                Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error),
                _ => Ok(Self(BufReader::new(stream))),
            }
        };
        open().map_err(absent)
    }

    pub fn reply(&mut self) -> Result<Reply, Failure> {
        let mut line = Vec::new();
        self.0.read_until(b'\n', &mut line).map_err(absent)?;
        match serde_json::from_slice(&line).map_err(|error| absent(error.into()))? {
            Reply::Invalid(why) => Err(Failure::BadInput(why)),
            Reply::Failed(why) => Err(Failure::Failed(why)),
            reply => Ok(reply),
        }
    }

    /// Lets the program that replaces this one hold the call open.
    pub fn hand_on(&self) -> Result<(), Failure> {
        rustix::io::fcntl_setfd(self.0.get_ref(), FdFlags::empty()).map_err(Failure::failed)
    }
}

fn absent(error: io::Error) -> Failure {
    let cause = match error.kind() {
        ErrorKind::WouldBlock => "it timed out".to_owned(),
        ErrorKind::UnexpectedEof => "it hung up".to_owned(),
        _ => error.to_string(),
    };
    Failure::Unavailable(format!(
        "no roost-broker answers at {} ({cause})",
        socket_path().display()
    ))
}

pub fn unexpected(reply: &Reply) -> Failure {
    Failure::failed(format!("the broker's reply does not fit the request: {reply:?}"))
}
