//! Runs the shell blocks of every other page on the installed pool.

use roost_tests::manual::{self, Block};
use roost_tests::{User, eventually};

use super::walk::{Walk, sh};

/// How a block begins, and what runs it or its like instead.
const ELSEWHERE: [(&str, &str); 8] = [
    ("cargo ", ".ci/run"),
    ("ROOST_SEEDS=", "the simulation, with fewer seeds"),
    ("roost simulate slides", "the simulator's tests, with fewer seeds"),
    ("tests/", ".ci/run"),
    ("sudo -u postgres", "the PostgreSQL tests' own server"),
    ("systemctl stop roost-collector\nroost migrate", "the PostgreSQL tests"),
    ("condor_token_create", "nothing: it is HTCondor's own"),
    ("roost agreement keep", "the test of rogue jobs"),
];

/// Their blocks need the agents or the broker connected, and can be repeated.
const NEED_DAEMONS: [&str; 3] =
    ["docs/guide/save-energy.md", "docs/guide/submit.md", "docs/reference/api.md"];

/// What stands in this pool for the examples' names and times.
const NAMES: [(&str, &str); 8] = [
    ("--close --html", "--close --accept before-first-sample --html"),
    ("\"lab-*\"", "\"worker*\""),
    ("1234.0", "$(cat job-id)"),
    ("'rack1-*'", "'worker1*'"),
    ("'lib-pc*'", "'worker*'"),
    ("'fri 17:00'", "+72h"),
    ("roost-2026-11-30", "roost-$(ls /srv/backup | cut -c7-16)"),
    ("kth5k.swf", "made.swf"),
];

/// The files that the examples name, but for the tables that the manual itself shows.
const FILES: &str = r#"
    mkdir -p /srv/backup
    cp job*/events.log --backup=numbered . && mv events.log job.log
    roost workload --seed 1 --jobs 200 --cpus 100 --swf > made.swf
    printf 'datetime,carbon intensity direct\n2026-01-01 00:00,90\n2026-01-01 01:00,80\n' > ES_2026_hourly.csv
    printf 'executable = /bin/true\nrequest_memory = 64\nrequest_disk = 1024\nqueue\n' > job.sub
    printf 'JOB a job.sub\nJOB b job.sub\nPARENT a CHILD b\n' > workflow.dag
    cp day-ahead.csv prices.csv"#;

pub fn run_all(walk: &Walk) {
    let manager = walk.pool.manager();
    let tables = |page| manual::blocks(page).into_iter().filter(|block| block.language == "csv");
    let pages = ["docs/reference/tables.md", "docs/guide/bill.md", "docs/guide/try.md"];
    let tables = pages.into_iter().flat_map(tables);
    for (table, name) in tables.zip(["day-ahead.csv", "centres.csv", "machines.csv"]) {
        manager.write(&format!("/pool/{name}"), &table.text, User::Root, 0o644);
    }
    sh(manager, FILES);
    manager.run(&["sh", "-ec", "cd /pool; roost submit job.sub -terse | cut -d' ' -f1 > job-id"]);
    eventually("the job is in the ledger", || {
        manager.login(User::Root).try_run(&["sh", "-c", "roost job $(cat /pool/job-id)"])
    });

    let pages = manual::pages().into_iter().filter(|page| page != "docs/guide/install.md");
    let blocks = pages.flat_map(|page| manual::blocks(&page)).filter(|block| {
        block.language == "sh" && !ELSEWHERE.iter().any(|(start, _)| block.text.starts_with(start))
    });
    let (mut ran, mut failures) = (0, Vec::new());
    for Block { page, text, .. } in blocks {
        let text = NAMES.iter().fold(text, |text, (example, real)| text.replace(example, real));
        let user = if page == "docs/guide/submit.md" { User::Condor } else { User::Root };
        let script = format!("cd /pool\n{text}");
        let run = || manager.login(user).try_run(&["bash", "-eo", "pipefail", "-c", &script]);
        // An earlier block may just have restarted the collector.
        let ended = match NEED_DAEMONS.contains(&page.as_str()) {
            true => Ok(eventually(&format!("this works:\n{text}"), run)),
            false => run(),
        };
        let last_lines = |said: String| said.lines().rev().take(4).collect::<Vec<_>>().join("\n");
        failures.extend(ended.err().map(|said| format!("{page}:\n{text}{}", last_lines(said))));
        ran += 1;
    }
    assert!(failures.is_empty() && ran >= 20, "of {ran} blocks:\n{}", failures.join("\n\n"));
    manager.run(&["sh", "-c", "condor_rm -all || true"]);
}
