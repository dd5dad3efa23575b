//! A `multipart/form-data` body that reads its files as it is sent.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use jiff::fmt::rfc2822::DateTimePrinter;
use roost_commands::accounts::past::logs_at;
use roost_commands::{Kind, Parameter};
use roost_program::{Failure, files, note};

/// A parameter with what the command line gave for it.
pub(super) type Given<'a> = (Parameter, Vec<&'a OsStr>);

pub struct Multipart {
    boundary: String,
    pieces: VecDeque<Box<dyn Read>>,
}

impl Multipart {
    pub(super) fn of(given: &[Given]) -> Result<Self, Failure> {
        let boundary = format!("{:032x}", fastrand::u128(..));
        let mut body = Self { boundary: boundary.clone(), pieces: VecDeque::new() };
        for (parameter, values) in given {
            let name = &parameter.name;
            let head = format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"");
            for value in values {
                let text = value.to_string_lossy();
                if parameter.kind != Kind::File {
                    body.add(format!("{head}\r\n\r\n{text}\r\n"));
                    continue;
                }
                // Only HTCondor's logs come as a list of files, and so also by the folder.
                let (paths, warning) = match parameter.is_list {
                    true => logs_at(Path::new(value))?,
                    false => (vec![value.into()], None),
                };
                warning.iter().for_each(note);
                for path in paths {
                    body.add_file(&head, &path)?;
                    body.add("\r\n".to_owned());
                }
            }
        }
        body.add(format!("--{boundary}--\r\n"));
        Ok(body)
    }

    pub fn media_type(&self) -> String {
        format!("multipart/form-data; boundary={}", self.boundary)
    }

    fn add_file(&mut self, head: &str, path: &Path) -> Result<(), Failure> {
        if path == Path::new("-") {
            self.add(format!("{head}; filename=\"standard input\"\r\n\r\n"));
            self.pieces.push_back(Box::new(io::stdin()));
            return Ok(());
        }
        let (mut file, date) = open(path).map_err(|error| files::unreadable(path, &error))?;
        let name =
            path.to_string_lossy().replace(|c: char| c.is_control() || "\"\\".contains(c), "?");
        let date = date.map(|date| format!("Last-Modified: {date}\r\n")).unwrap_or_default();
        self.add(format!("{head}; filename=\"{name}\"\r\n{date}\r\n"));
        // A folder opens, and fails only now.
        file.fill_buf().map_err(|error| files::unreadable(path, &error))?;
        self.pieces.push_back(Box::new(file));
        Ok(())
    }

    fn add(&mut self, text: String) {
        self.pieces.push_back(Box::new(Cursor::new(text)));
    }
}

/// With when it last changed, as HTTP writes dates.
fn open(path: &Path) -> io::Result<(BufReader<File>, Option<String>)> {
    let file = File::open(path)?;
    let changed = jiff::Timestamp::try_from(file.metadata()?.modified()?).ok();
    let date = changed.and_then(|at| DateTimePrinter::new().timestamp_to_rfc9110_string(&at).ok());
    Ok((BufReader::new(file), date))
}

impl Read for Multipart {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(piece) = self.pieces.front_mut() {
            match piece.read(buffer)? {
                0 if !buffer.is_empty() => self.pieces.pop_front(),
                count => return Ok(count),
            };
        }
        Ok(0)
    }
}
