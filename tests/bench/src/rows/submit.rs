//! One large submission through Roost, beside `condor_submit` on a schedd that has nothing of Roost's.

use std::time::Instant;

use roost_tests::{Host, HostSpec, Pool, Site, Submitter, User, eventually};

use crate::figure::{Figure, Target, median};
use crate::run::Run;

const FILE: &str = "/pool/many.sub";

pub fn run(run: &Run) -> Vec<Figure> {
    let (jobs, rounds) = (run.size(10_000, 100), run.size(5, 1));
    let site =
        Site::without_agents(Pool::boot(&[HostSpec::manager(), HostSpec::submit_host("bare")]));
    let user = Submitter::start(&site);
    let (brokered, bare) = (site.pool.manager(), site.pool.host("bare"));
    let descriptions = [("", ""), (" that have a Rank", "rank = TARGET.Memory")];
    let mut figures = Vec::new();
    for (kind, line) in &descriptions[..run.size(2, 1)] {
        let text =
            format!("executable = /bin/true\narguments = $(Process)\n{line}\nqueue {jobs}\n");
        brokered.write(FILE, &text, User::Condor, 0o644);
        let mut seconds = [Vec::new(), Vec::new(), Vec::new()];
        for _ in 0..rounds {
            seconds[0].push(time(brokered, &["roost", "submit"], jobs, &user));
            seconds[1].push(time(bare, &["condor_submit"], jobs, &user));
            seconds[2].push(time(brokered, &["condor_submit"], jobs, &user));
        }
        let [roost, alone, beside] = seconds.map(median);
        let peers =
            [("condor_submit with no Roost", alone), ("condor_submit on the same host", beside)];
        figures.extend(peers.map(|(peer_name, peer)| Figure {
            what: format!("submitting {jobs} jobs{kind}"),
            unit: "s",
            roost,
            peer_name,
            peer,
            target: Target::AtMost(1.2),
        }));
    }
    figures
}

/// Every run begins with an empty queue and an idle broker.
fn time(host: &Host, command: &[&str], jobs: usize, user: &Submitter) -> f64 {
    let login = host.login(User::Condor);
    let began = Instant::now();
    let said = login.run(&[command, &[FILE]].concat());
    let seconds = began.elapsed().as_secs_f64();
    assert!(said.contains(&format!("\n{jobs} job(s) submitted")), "{said}");
    let newest_is = |state: &str| {
        eventually(&format!("each job has an agreement that is {state}"), || {
            let newest = user.rows("agreement list").pop();
            let is_it = newest
                .as_ref()
                .is_some_and(|it| it.text("state") == state && it.number("jobs") == jobs as f64);
            (is_it || host.name() == "bare").then_some(()).ok_or(format!("{newest:?}"))
        });
    };
    newest_is("active");
    login.run(&["condor_rm", "-all"]);
    eventually("the queue is empty", || {
        let left = login.try_run(&["condor_q", "-limit", "1", "-af", "ProcId"])?;
        left.is_empty().then_some(()).ok_or(left)
    });
    newest_is("ended");
    seconds
}
