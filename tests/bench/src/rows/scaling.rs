//! Each reader of large files on ten times the input: its CPU time, and its memory if it streams.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::process::Command;

use roost_model::Timestamp;
use roost_tests::binary;
use serde_json::Value;

use crate::figure::{Figure, Target};
use crate::run::Run;
use crate::usage::{self, Finished};

struct Reader {
    what: &'static str,
    /// The text of the nth job.
    job: fn(u64) -> String,
    /// The file's name is added.
    command: &'static str,
    /// The column that adds up to the number of jobs.
    counted: &'static str,
    streams: bool,
}

const AUDIT: &str = "audit --watts 100 --by user";
const READERS: [Reader; 4] = [
    Reader { what: "event log", job: events, command: AUDIT, counted: "attempts", streams: true },
    Reader { what: "history", job: ad, command: AUDIT, counted: "attempts", streams: true },
    Reader { what: "JSON history", job: json, command: AUDIT, counted: "attempts", streams: true },
    Reader {
        what: "SWF trace",
        job: |n| format!("{n} {} 0 30 1 -1 -1 1 60 -1 1 1 1 1 1 1 -1 -1\n", n * 10),
        command: "simulate schedule --cpus 4 --policy easy",
        counted: "jobs",
        streams: false,
    },
];

pub fn run(run: &Run) -> Vec<Figure> {
    let jobs = run.size(100_000, 500);
    let figures = READERS.iter().flat_map(|reader| {
        let [small, large] = [jobs, jobs * 10].map(|jobs| reader.read(run, jobs));
        let figure = |what: &str, unit, measure: fn(&Finished) -> f64, most| Figure {
            what: format!("{} of {} jobs, {what}", reader.what, jobs * 10),
            unit,
            roost: measure(&large),
            peer_name: "a tenth of the jobs",
            peer: measure(&small),
            target: Target::AtMost(most),
        };
        let memory = figure("peak memory", "MB", |done| done.peak_megabytes, 1.25);
        let time = figure("CPU time", "s", |done| done.cpu.as_secs_f64(), 13.0);
        [Some(time), reader.streams.then_some(memory)]
    });
    figures.flatten().collect()
}

impl Reader {
    fn read(&self, run: &Run, jobs: u64) -> Finished {
        let path = run.folder.join("input");
        let mut file = BufWriter::new(File::create(&path).unwrap());
        (1..=jobs).for_each(|n| file.write_all((self.job)(n).as_bytes()).unwrap());
        file.flush().unwrap();
        let mut command = Command::new(binary("roost"));
        let done =
            usage::finish(command.args(self.command.split(' ')).arg(&path).arg("--format=json"));
        let rows: Vec<Value> = serde_json::from_str(&done.output).unwrap();
        assert_eq!(rows.iter().map(|row| row[self.counted].as_u64().unwrap()).sum::<u64>(), jobs);
        done
    }
}

fn start(job: u64) -> u64 {
    1_700_000_000 + job * 10
}

fn events(job: u64) -> String {
    let event = |code: &str, after: u64, text: &str| {
        let at = Timestamp::from_seconds((start(job) + after) as i64);
        format!("{code} ({job}.000.000) {at} {text}\n...\n")
    };
    event("000", 0, "Job submitted from host: <10.0.0.1:9618>")
        + &event("001", 1, &format!("Job executing on host: <10.0.1.{}:9618>", job % 200))
        + &event("005", 9, "Job terminated.\n\t(1) Normal termination (return value 0)")
}

fn attributes(job: u64) -> [(&'static str, String); 9] {
    [
        ("ClusterId", job.to_string()),
        ("ProcId", "0".to_owned()),
        ("User", format!("\"user{}@pool.test\"", job % 50)),
        ("JobStatus", "4".to_owned()),
        ("NumJobStarts", "1".to_owned()),
        ("LastRemoteHost", format!("\"slot1@w{}\"", job % 200)),
        ("LastRemoteWallClockTime", "8.0".to_owned()),
        ("JobCurrentStartDate", start(job).to_string()),
        ("CompletionDate", (start(job) + 8).to_string()),
    ]
}

fn ad(job: u64) -> String {
    attributes(job).map(|(name, value)| format!("{name} = {value}\n")).concat() + "***\n"
}

fn json(job: u64) -> String {
    let members = attributes(job).map(|(name, value)| format!("\"{name}\": {value}"));
    format!("{{{}}}\n", members.join(", "))
}
