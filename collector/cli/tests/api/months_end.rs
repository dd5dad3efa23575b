//! A year of a pool that recharges twelve cost centres, from the finance office's sheet to the mail.

use std::time::Duration;

use roost_commands::accounts::post_month_end;
use roost_mail::Letter;
use roost_model::{Entry, Exit, Timestamp};
use roost_program::clock;
use roost_server::{Collector, Options};
use serde_json::{Value, json};

use crate::fixture::{at, attempt, node, numbered, sample, send};
use crate::relay::{Mail, Relay};
use crate::site::Site;

const ADMIN: &str = "admin@example.org";
/// Centre 7's name, which would be a tag, a formula and a header if it did not stay text.
const HOSTILE: &str = "=<img src=x> Bcc: eve@example.org =?utf-8?q?=0D=0ABcc:_eve?= Zoë";

fn mailing(relay: &Relay) -> impl Fn(&mut Options) {
    let (server, from) = (relay.address.clone(), "roost@example.org".to_owned());
    move |options| {
        options.mail = Some(roost_mail::Relay { server: server.clone(), from: from.clone() })
    }
}

fn people(centre: usize) -> [String; 2] {
    ["ann", "bob"].map(|name| format!("{name}-{centre:02}-x"))
}

/// In each month of 2024, everybody runs one job. `visitor` is shared by centres 1, 2 and 3.
fn live_through_2024(site: &Site) {
    let users: Vec<String> = (1..=12).flat_map(people).chain(["visitor".into()]).collect();
    let mut store = site.store();
    for (number, users) in (0..).zip(users.chunks(3)) {
        let mut entries = Vec::new();
        for month in 1..=12_u32 {
            let tenth: jiff::Timestamp = format!("2024-{month:02}-10T00:00:00Z").parse().unwrap();
            let (start, quarters) = (tenth.as_second() - at(0).seconds(), 1 + (month + number) % 3);
            let ids = (0..users.len() as u32).map(|slot| month * 1000 + number * 10 + slot);
            let ids: Vec<u64> = ids.map(u64::from).collect();
            for (&id, user) in ids.iter().zip(users) {
                let mut run = attempt(id, user, start, quarters * 900, Exit::Code(0));
                let job = run.job.as_mut().unwrap();
                (job.id.cluster, job.submitted) = (id as u32, None);
                entries.push(Entry::Attempt(run));
            }
            entries.extend((0..quarters).map(|quarter| {
                let (span, since) = (month * 10 + quarter, start + i64::from(quarter) * 900);
                Entry::Sample(sample(span.into(), since, 900, &ids))
            }));
        }
        let node = node(&mut store, &format!("n{number}"));
        send(&mut store, node, numbered(1, entries));
    }
    let (mut finance, mut table) = (
        "\u{feff}Cost Centre Code;Name;E-mail\r\n".to_owned(),
        "user,cost centre,share\n".to_owned(),
    );
    for centre in 1..=12 {
        let name = if centre == 7 { HOSTILE.to_owned() } else { format!("School {centre:02}") };
        finance += &format!("CC{centre:02};{name};Office <office{centre:02}@example.org>\r\n");
        table.extend(people(centre).map(|user| format!("{user},cc{centre:02},\n")));
    }
    site.write("finance.csv", finance);
    site.write(
        "users.csv",
        table + "visitor,CC01,33.3%\nvisitor,School 02,33.3%\nvisitor,CC03,33.3%\n",
    );
    for line in [
        "timezone set Europe/Madrid",
        "tariff set 7.77 --currency EUR",
        "carbon set 207 --source Grid",
        "carbon market 35 --from 2024-01 --source Supplier",
        "carbon embodied box --kg 1200 --years 5 --source Maker",
        "cost-centres load finance.csv --centres",
        "cost-centres load users.csv",
        "billing set --idle users --standing-charge 2.50 --overhead 12.5",
    ] {
        ok(site, line);
    }
}

#[track_caller]
fn ok(site: &Site, line: &str) -> String {
    let ran = site.local(line);
    assert_eq!(ran.status, 0, "{line}: {}", ran.said);
    ran.out
}

fn rows(site: &Site, line: &str) -> Vec<Value> {
    serde_json::from_str(&ok(site, &format!("{line} --format json"))).unwrap()
}

fn scaled(number: &Value, places: i32) -> i64 {
    (number.as_f64().unwrap() * 10_f64.powi(places)).round() as i64
}

fn bills(all: &[Mail]) -> Vec<&Mail> {
    all.iter().filter(|mail| mail.to[0].starts_with("office")).collect()
}

/// Everything that the collector would send by now, which a letter queued last shows to have gone.
fn all_mail(site: &Site, relay: &Relay) -> Vec<Mail> {
    let (mut store, last) = (site.store(), format!("last{}@example.org", fastrand::u32(..)));
    post_month_end(&mut store, clock::now()).unwrap();
    store.post_letter(&last, &Letter::new(vec![last.clone()], "", ""), clock::now()).unwrap();
    relay.taken_when(|all| {
        let is_waiting = store.next_letter(Timestamp::MAX).unwrap().is_some();
        !is_waiting && all.iter().any(|mail| mail.to == [last.clone()])
    })
}

/// Where the ledger is in PostgreSQL, another collector can share it.
fn second_collector(site: &Site, relay: &Relay) -> Option<(Collector, tokio::runtime::Runtime)> {
    let (own, other) = (site.dir.path().join("ledger"), site.dir.path().join("other"));
    let database = roost_store::Ledger::database(&own).unwrap()?;
    roost_store::Ledger::open_in(&other, &database).unwrap();
    let (mut options, runtime) = (Options::local(other), tokio::runtime::Runtime::new().unwrap());
    mailing(relay)(&mut options);
    Some((runtime.block_on(async { Collector::start(options) }).unwrap(), runtime))
}

#[test]
fn a_year_of_twelve_centres_goes_from_a_spreadsheet_to_twelve_mails() {
    let relay = Relay::start(Duration::from_millis(50));
    let site = Site::with(mailing(&relay)).unwrap();
    live_through_2024(&site);
    let _other = second_collector(&site, &relay);
    let mut statements = Vec::new();
    for month in 1..=12 {
        if month == 12 {
            ok(&site, &format!("billing set --mail {ADMIN}"));
        }
        statements.push(rows(&site, &format!("statement 2024-{month:02} --close")).pop().unwrap());
    }
    // It is restarted while the relay has a letter that it has yet to confirm, and after them all.
    relay.taken_when(|all| bills(all).len() >= 3);
    let site = site.restart(mailing(&relay));
    relay.taken_when(|all| bills(all).len() >= 12);
    let site = site.restart(mailing(&relay));
    let all = all_mail(&site, &relay);
    let mut bills = bills(&all);
    bills.sort_by_key(|mail| &mail.to);
    assert_eq!(bills.len(), 12);
    let outbox = rows(&site, "billing mail");
    let of_bills = outbox.iter().filter(|row| row["to"].as_str().unwrap().starts_with("office"));
    assert_eq!(Vec::from_iter(of_bills.map(|row| &row["state"])), [&json!("sent"); 12]);

    let mut cents = 0;
    for (centre, mail) in (1..).zip(bills) {
        assert_eq!(mail.to, [format!("office{centre:02}@example.org")]);
        let mut headers = mail.headers();
        headers.sort_unstable();
        let expected =
            ["Auto-Submitted", "Content-Type", "Date", "From", "MIME-Version", "Subject", "To"];
        assert_eq!(headers, expected);
        let (page, csv) = (mail.file("text/html"), mail.file("text/csv"));
        assert!(!page.contains("<img") && page.contains("&#60;img") == (centre == 7));
        assert_eq!(
            csv,
            ok(&site, &format!("statement 2024-12 --centre CC{centre:02} --format csv"))
        );
        for text in [&page, &csv] {
            assert_eq!(text.contains("visitor"), centre <= 3);
            for other in 1..=12 {
                let named = people(other).map(|user| text.contains(&user));
                assert_eq!(named, [other == centre; 2], "{other} on the bill of {centre}");
                assert!(other == centre || !text.contains(&format!("School {other:02}")));
            }
        }
        let jobs = csv.lines().skip(1).filter(|line| line.contains(",job,")).count();
        assert_eq!(jobs, if centre <= 3 { 3 } else { 2 });
        let total = csv.lines().last().unwrap().split(',').nth(8).unwrap();
        cents += total.replace('.', "").parse::<i64>().unwrap();
    }
    assert_eq!(cents, scaled(&statements[11]["amount"], 2));

    let year = rows(&site, "statement 2024 --carbon --part months");
    for (month, statement) in year.iter().zip(&statements) {
        let billed = ["month", "facility_kwh", "co2e_kg"].map(|name| &statement[name]);
        assert_eq!(["month", "facility_kwh", "location_co2e_kg"].map(|name| &month[name]), billed);
    }
    let centres = rows(&site, "statement 2024-12 --carbon --part centres");
    assert_eq!((centres.len(), &centres[12]), (13, &year[12]));
    for column in ["facility_kwh", "location_co2e_kg", "market_co2e_kg", "embodied_co2e_kg"] {
        for table in [&year, &centres] {
            let sum: i64 = table[..12].iter().map(|row| scaled(&row[column], 9)).sum();
            assert!(sum.abs_diff(scaled(&year[12][column], 9)) <= 6, "{column}");
        }
    }
    // Nine nodes draw 100 W for 24 quarter-hours each, at a PUE of 1.5.
    let figures = ["facility_kwh", "location_co2e_kg", "market_co2e_kg"];
    assert_eq!(figures.map(|name| scaled(&year[12][name], 4)), [81_000, 16_767, 2835]);
}

#[test]
fn a_centres_token_sees_its_own_bills_and_nothing_else() {
    let site = Site::new();
    live_through_2024(&site);
    ok(&site, "credit add 1 --centre CC05 --reason secret --month 2024-01");
    ok(&site, "statement 2024-01 --close");
    let token = site.token("--role centre --centre school~04");
    let get = |target: &str| site.call(&format!("GET {target}"), &token, "");
    assert_eq!(get("whoami").column("centre"), json!(["CC04"]));
    let own = rows(&site, "statement 2024-01 --centre CC04").pop().unwrap();
    assert_eq!(get("statements").column("amount"), json!([own["amount"]]));
    let parts = ["", "centre=cc04", "format=html", "format=csv", "format=table"].into_iter();
    for query in parts.chain(["part=lines", "part=centres", "part=jobs"]) {
        for month in ["2024-01", "2024-02"] {
            let reply = get(&format!("statements/{month}?{query}"));
            let others = (1..=12)
                .filter(|&other| other != 4)
                .flat_map(|other| people(other).into_iter().chain([format!("cc{other:02}")]));
            let mut secrets = others.chain(["visitor", "secret", "node-hours"].map(String::from));
            let text = reply.text.to_lowercase();
            assert!(reply.status == 200 && text.contains("04"), "{query}: {reply:?}");
            assert_eq!(secrets.find(|secret| text.contains(secret)), None, "{query}");
        }
    }
    let [other, nobody] =
        ["CC05", "CC99"].map(|it| get(&format!("statements/2024-01?centre={it}")));
    assert_eq!((other.status, &other.text), (403, &nobody.text));
    get("statements/2024?carbon=true").is_refused(403, "admin or viewer");
    for part in ["reconciliation", "quality", "unmetered"] {
        get(&format!("statements/2024-01?part={part}")).is_refused(422, "only the parts");
    }
}

#[test]
fn a_letter_that_the_relay_may_have_taken_is_not_repeated() {
    let relay = Relay::start(Duration::ZERO);
    let site = Site::with(mailing(&relay)).unwrap();
    let letter = Letter::new(vec!["mute@example.org".into()], "Bill", "12.50");
    site.store().post_letter("bill", &letter, clock::now()).unwrap();
    relay.taken_when(|all| !all.is_empty());
    let site = site.restart(mailing(&relay));
    assert_eq!(all_mail(&site, &relay).len(), 2);
    assert!(site.store().has_relay(clock::now()).unwrap());
    assert_eq!(
        site.get("billing/mail?sort=queued&limit=1").column("state"),
        json!(["unconfirmed"])
    );
}
