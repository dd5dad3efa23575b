//! An open month's statement after many closed months, beside the same after two.

use std::process::Command;
use std::time::Duration;

use roost_core::accounts::past::{Draw, Recorded};
use roost_model::{JobId, Outcome, Watts};
use roost_store::Ledger;
use roost_store::accounts::Author;
use roost_store::accounts::past::ImportedFiles;
use roost_terms::Month;
use roost_tests::binary;

use crate::figure::{Figure, Target, median};
use crate::run::Run;
use crate::usage::{self, Finished};

const CLOSED: [usize; 2] = [24, 2];
const USERS: u32 = 2000;
const CENTRES: u32 = 12;

pub fn run(run: &Run) -> Vec<Figure> {
    let [(many, roost), (few, peer)] = CLOSED.map(|closed| statement_after(run, closed));
    assert_eq!(many, few);
    let what = format!("CPU time of a statement after {} closed months", CLOSED[0]);
    vec![Figure { what, unit: "s", roost, peer_name: "after 2", peer, target: Target::AtMost(1.5) }]
}

/// January 2024's statement, and its time. Every month has the same work.
fn statement_after(run: &Run, closed: usize) -> (String, f64) {
    let (dir, attempts) = (run.folder.join(closed.to_string()), run.size(20_000, 20));
    let roost = |line: &str| -> Finished {
        usage::finish(
            Command::new(binary("roost")).arg("--data-dir").arg(&dir).args(line.split(' ')),
        )
    };
    let mut ledger = Ledger::open_or_create(&dir).unwrap();
    let table = (0..USERS).map(|user| format!("user{user},centre{}\n", user % CENTRES));
    let file = run.folder.join("centres.csv");
    std::fs::write(&file, "user,cost centre\n".to_owned() + &table.collect::<String>()).unwrap();
    for line in ["timezone set UTC", "pue set 1.4", "tariff set 0.245 --currency EUR"] {
        roost(line);
    }
    roost(&format!("cost-centres load {}", file.display()));
    let all = std::iter::successors("2022-01".parse().ok(), |month: &Month| Some(month.next()));
    let (months, zone) = (all.take(25).zip(0..).skip(24 - closed), ledger.time_zone().unwrap());
    for (month, number) in months {
        let began = month.period(&zone).since;
        let attempt = |n: u32| {
            let start = began + Duration::from_secs(u64::from(n) * 100);
            Recorded {
                user: Some(format!("user{}", n % USERS).into()),
                node: Some(format!("w{}", n % 1000).into()),
                number: 1,
                end: Some(start + Duration::from_secs(3600)),
                outcome: Outcome::Completed,
                draw: Some(Draw::new(Watts::whole(300))),
                is_imported: true,
                ..Recorded::new(JobId { cluster: number + 1, proc: n }, start)
            }
        };
        let files = ImportedFiles { all: Vec::new(), description: month.to_string() };
        let by = Author { name: "roost-bench".to_owned(), at: began };
        ledger.import(&Vec::from_iter((0..attempts).map(attempt)), &files, &by, drop).unwrap();
        if number < 24 {
            roost(&format!("statement {month} --close --part centres --format csv"));
        }
    }
    let rounds =
        Vec::from_iter((0..run.size(5, 1)).map(|_| roost("statement 2024-01 --format csv")));
    (rounds[0].output.clone(), median(rounds.iter().map(|done| done.cpu.as_secs_f64())))
}
