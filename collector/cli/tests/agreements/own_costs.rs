//! Users' own reports and monthly mail, through their submit host's broker.

use roost_commands::accounts::monthly_mail::post_letters;
use roost_model::{Entry, Exit};
use roost_store::Ledger;
use roost_store::accounts::MonthlyMail;

use crate::fixture::*;
use crate::site::*;

/// Each job has a node of its own, and draws 25 W at a PUE of 1.5.
fn meter(store: &mut Ledger, jobs: &[(&str, &str, u32, u32, Exit)]) {
    for &(user, schedd, cluster, seconds, exit) in jobs {
        let mut attempt = attempt(1, user, 0, seconds, exit);
        let job = attempt.job.as_mut().unwrap();
        (job.schedd, job.id.cluster) = (schedd.into(), cluster);
        job.group = Some(format!("group{cluster}"));
        let sample = Entry::Sample(sample(1, 0, seconds.into(), &[1]));
        let node = node(store, &format!("{schedd}-{cluster}"));
        send(store, node, numbered(1, [Entry::Attempt(attempt), sample]));
    }
}

const ANNS: [(&str, &str, u32, u32, Exit); 2] = [
    ("ann@a.example", "submit", 7, 800, Exit::Code(0)),
    ("ann@a.example", "submit", 8, 160, Exit::Code(1)),
];
const OTHERS: [(&str, &str, u32, u32, Exit); 4] = [
    ("bob@a.example", "submit", 9, 100, Exit::Interrupted),
    ("ann@b.example", "submit", 10, 100, Exit::Code(0)),
    ("bob@a.example", "lab", 7, 100, Exit::Code(0)),
    ("ann@a.example", "lab", 11, 100, Exit::Code(0)),
];

#[test]
fn a_user_gets_the_commands_own_output_and_warnings() {
    let site = Site::new();
    meter(&mut site.store(), &ANNS);
    site.roost("tariff set 0.3 --currency EUR --from 2026-11-01T00:05:00Z");
    let mut broker = site.broker("submit");
    for format in ["table", "csv", "json"] {
        let report = broker.run("ann", "report", &format!("by=user format={format}"));
        assert!(report.2.contains("no tariff covers"), "{report:?}");
        assert_eq!(report, site.run(&format!("report --by user --format {format}")));
        for job in ["7.0", "99.0"] {
            let brokered = broker.run("ann", "job", &format!("id={job} format={format}"));
            assert_eq!(brokered, site.run(&format!("job {job} --format {format}")));
        }
    }
}

#[test]
fn no_answer_to_a_user_changes_with_the_jobs_of_other_users_or_hosts() {
    let site = Site::new();
    meter(&mut site.store(), &ANNS);
    let mut broker = site.broker("submit");
    let route = roost_commands::Brokered::route("report").unwrap();
    let by = route.parameters().into_iter().find(|it| it.name == "by").unwrap();
    let roost_commands::Kind::Choice(keys) = by.kind else { panic!("{by:?}") };
    let mut questions = Vec::new();
    for key in keys {
        questions.push(("report", format!("by={key}")));
        questions.push(("report", format!("by={key} wasted=true")));
    }
    for flag in [
        "user=bob",
        "user=ann@b.example",
        "schedd=lab",
        "node=lab-7",
        "outcome=evicted",
        "group=group9",
        "by=group,node",
    ] {
        questions.push(("report", flag.to_owned()));
    }
    for job in ["id=7.0", "id=9.0", "id=10.0", "id=11.0", "id=7.0 schedd=lab"] {
        questions.push(("job", job.to_owned()));
    }
    let mut answers = |user| -> Vec<_> {
        questions.iter().map(|(name, flags)| broker.run(user, name, flags)).collect()
    };
    let alone = [answers("ann"), answers("root")];
    meter(&mut site.store(), &OTHERS);
    for (alone, among_others) in alone.into_iter().zip([answers("ann"), answers("root")]) {
        for ((alone, among_others), asked) in alone.iter().zip(&among_others).zip(&questions) {
            assert_eq!(alone, among_others, "{asked:?}");
        }
    }
    assert_eq!(brief(&broker.run("ann", "report", "").1, "job"), ["7.0", "8.0"]);
    assert_eq!(brief(&broker.run("bob", "report", "").1, "job"), ["9.0"]);
    for command in ["nodes", "statement", "deadlines report", "token list", "pue set"] {
        assert_eq!(broker.run("root", command, "").0, 2, "{command}");
    }
}

#[test]
fn one_users_many_reports_are_all_answered_and_another_user_does_not_wait_for_them() {
    let site = Site::new();
    meter(&mut site.store(), &ANNS);
    let mut broker = site.broker("submit");
    (1..=40).for_each(|number| broker.start(number, "ann", "report", ""));
    broker.start(0, "bob", "report", "");
    let order: Vec<u64> = (0..=40).map(|_| broker.next_done()).collect();
    assert!(order[..30].contains(&0), "{order:?}");
}

#[test]
fn a_user_turns_only_their_own_mail_on_and_off() {
    let site = Site::new();
    let (mut submit, mut lab) = (site.broker("submit"), site.broker("lab"));
    let changes = site.store().changes().unwrap();
    assert_eq!(submit.run("ann", "monthly-mail on", "").0, 0);
    assert_eq!(submit.run("bob", "monthly-mail on", "to=robert@example.org").0, 0);
    assert_eq!(submit.run("bob", "monthly-mail on", "to=a@x.org,b@x.org").0, 2);
    for change in ["monthly-mail on", "monthly-mail off"] {
        assert_eq!(submit.run("bob", change, "user=ann@a.example").0, 1);
    }
    assert!(lab.run("ann", "monthly-mail off", "").2.contains("was not on"));
    assert_eq!(lab.run("ann", "monthly-mail list", "").1, "[]\n");
    let own = submit.run("ann", "monthly-mail list", "").1;
    assert_eq!(brief(&own, "user address schedd"), ["ann@a.example ann@mail.example submit"]);
    assert_eq!(submit.run("ann", "monthly-mail off", "").0, 0);
    assert_eq!(site.rows("monthly-mail list", "address"), ["robert@example.org"]);
    assert_eq!(site.store().changes().unwrap(), changes);
}

#[test]
fn the_monthly_mail_goes_once_with_the_users_own_energy_cost_and_waste() {
    let folder = tempfile::tempdir().unwrap();
    let mut store = crate::postgres::create_ledger(folder.path());
    meter(&mut store, &[ANNS.as_slice(), &OTHERS].concat());
    let tariff = ["tariff", "set", "360", "--currency", "EUR", "--data-dir"];
    let mut roost = std::process::Command::new(env!("CARGO_BIN_EXE_roost"));
    assert!(roost.args(tariff).arg(folder.path()).output().unwrap().status.success());
    let day = |days: i64| at(days * 86_400);
    let mails = [("ann", 29), ("bob", 30), ("idle", 0)].map(|(name, since)| MonthlyMail {
        user: format!("{name}@a.example"),
        schedd: Some("submit".into()),
        address: format!("{name}@mail.example"),
        since: day(since),
    });
    mails.iter().for_each(|mail| store.start_monthly_mail(mail, None).unwrap());
    post_letters(&mut store, day(30)).unwrap();
    assert_eq!(store.outbox().unwrap(), []);
    [31, 32].into_iter().for_each(|days| post_letters(&mut store, day(days)).unwrap());
    assert_eq!(store.outbox().unwrap().len(), 1);
    let letter = store.next_letter(day(32)).unwrap().unwrap().letter;
    assert_eq!(letter.to, ["ann@mail.example"]);
    let line = |name| letter.text.lines().find(|line| line.trim().starts_with(name)).unwrap();
    // 960 s and 160 s at 25 W, and a cent for every 100 J.
    assert!(line("Energy").ends_with("Wh, 2.40 EUR"), "{}", letter.text);
    assert!(line("jobs that failed").ends_with(", 0.40 EUR"), "{}", letter.text);
    assert!(line("Waste").ends_with(", 0.40 EUR"), "{}", letter.text);

    store.stop_monthly_mail(&mails[0], None).unwrap();
    post_letters(&mut store, day(33)).unwrap();
    assert_eq!(store.next_letter(day(33)).unwrap(), None);
}
