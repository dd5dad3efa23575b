//! The command, the API and the command over the API give the same answers.

use serde_json::{Value, json};

use crate::site::Site;

const LOG: &str = "\
001 (020.000.000) 03/02 09:00:00 Job executing on host: <10.0.1.1:9618>\n...\n\
005 (020.000.000) 03/02 09:10:00 Job terminated.\n\t(1) Normal termination (return value 0)\n...\n";

/// Each with its exit status.
const CHANGES: &[(i32, &str)] = &[
    (0, "timezone set Europe/Madrid"),
    (2, "timezone set Mars/Olympus"),
    (0, "group add lab~1/é w[12] nobody"),
    (0, "group remove lab~1/é nobody"),
    (2, "group remove lab~1/é w9"),
    (0, "pue set 2 --group lab~1/é --from 2026-11-01T00:15:00Z"),
    (2, "pue set 0.5"),
    (0, "pue set 3 --node w4"),
    (0, "pue remove --node w4"),
    (0, "tariff set 0.2 --currency EUR --band mon-fri~07:00-19:00=0.3 --band sat=0.1"),
    (0, "tariff set -0.01 --from 2027-01-01"),
    (0, "tariff remove --from 2027-01-01"),
    (0, "tariff load ./prices.csv"),
    (2, "tariff load centres.csv"),
    (2, "tariff load absent.csv"),
    (2, "tariff load ledger"),
    (0, "carbon set 200 --source Fuel~mix"),
    (0, "carbon load carbon.csv"),
    (2, "carbon remove --from 2001-01-01"),
    (0, "cost-centres load centres.csv"),
    (0, "billing set --idle users --dry-run --format csv"),
    (0, "billing set --idle users --groups enforced --reason Agreed"),
    (0, "credit add 1.50 --centre Physics --reason a&b --month 2026-11"),
    (0, "credit add 2 --centre Physics --reason slip --month 2026-11"),
    (0, "credit remove 2"),
    (0, "budget set --centre Physics --cost 12.5 --kwh 3 --at 50,90 --notify a@x.org"),
    (0, "budget remove 2"),
    (2, "budget set --user ann"),
    (0, "monthly-mail on --user ann@a.example --to ann@x.org"),
    (0, "monthly-mail off --user ann@a.example"),
    (0, "import old.log --machines machines.csv --format csv"),
    (0, "import logs --watts 40 --cores 4 --year 2019"),
    (0, "import --remove logs --year 2019"),
    (2, "import centres.csv"),
    (0, "limit set 90kW --group lab~1/é --hours mon-fri~13:00-18:00 --above-price -0.01"),
    (0, "limit set 1000 --observe --reason trial"),
    (2, "limit set 90kW --group nowhere"),
    (0, "limit remove 2"),
    (2, "limit remove 2"),
    (0, "limit remove --all"),
    (2, "curve load centres.csv"),
    (2, "curve remove w1"),
    (0, "maintenance on w3 --reason fans"),
    (1, "sleep w1 w2 --format json"),
    (1, "wake w3"),
    (2, "wake w9"),
    (1, "token revoke 000000000000"),
    (2, "token create --role user"),
];

/// Each with the request that asks the same.
const QUESTIONS: &[(&str, &str)] = &[
    ("report", "reports"),
    ("report --by attempt", "reports?by=attempt"),
    ("report --by node --period 2026-11", "reports?by=node&period=2026-11"),
    ("report --by user --user ann --user <script>", "reports?by=user&user=ann&user=%3Cscript%3E"),
    ("report --by group --node w[14]", "reports?by=group&node=w%5B14%5D"),
    ("report --wasted --outcome lost,completed", "reports?wasted=true&outcome=lost,completed"),
    ("report --since 2026-11-01T01:05+01:00", "reports?since=2026-11-01T01:05%2B01:00"),
    ("job 7.0 --schedd submit", "jobs/7.0?schedd=submit"),
    ("power --period 2026-11-01 --step 1h", "power?period=2026-11-01&step=1h"),
    ("idle --period 2026-11", "idle?period=2026-11"),
    ("efficiency", "efficiency"),
    ("savings --period 2026-11", "savings?period=2026-11"),
    ("history w3", "history?nodes=w3"),
    ("nodes", "nodes"),
    ("limit list", "limits"),
    ("curve list", "curves"),
    ("why --group lab~1/é", "nodes/why?group=lab+1%2F%C3%A9"),
    ("group list", "groups"),
    ("pue list", "pue"),
    ("timezone show", "timezone"),
    ("tariff list", "tariffs"),
    ("carbon list", "carbon"),
    ("statement 2026-11", "statements/2026-11"),
    ("statement 2026-11 --part centres", "statements/2026-11?part=centres"),
    ("billing months", "statements"),
    ("billing show", "billing"),
    ("cost-centres list", "cost-centres"),
    ("credit list", "credits"),
    ("changes", "changes"),
    ("verify", "verify"),
    ("token list", "tokens"),
];

fn with_files() -> Site {
    let site = Site::new();
    site.write("prices.csv", "start;price\n2026-11-01T00:00Z;0,25\n2026-11-01T01:00Z;0,5\n");
    site.write("carbon.csv", "start,intensity\n2026-11-01T00:00Z,100\n2026-11-01T01:00Z,300\n");
    site.write("centres.csv", b"user,cost centre\r\nann,Physics\r\nbob,Caf\xe9\r\n");
    site.write("machines.csv", "node,watts\n*,80\n");
    std::fs::create_dir(site.dir.path().join("logs")).unwrap();
    site.write("logs/another.log", LOG.replace("(020.", "(021."));
    let log = std::fs::File::open(site.write("old.log", LOG)).unwrap();
    log.set_modified("2019-06-01T00:00Z".parse::<jiff::Timestamp>().unwrap().into()).unwrap();
    site
}

#[test]
fn a_change_made_from_afar_is_the_one_made_locally() {
    let (here, there) = (with_files(), with_files());
    for (status, line) in CHANGES {
        let local = here.local(line);
        assert_eq!(local.status, *status, "{line}: {local:?}");
        assert_eq!(there.remote(line, &there.admin), local, "{line}");
    }
    for line in ["report --by attempt", "tariff list", "carbon list", "cost-centres list"] {
        assert_eq!(here.local(line), there.local(line), "{line}");
    }
    // The log's year is the file's, and its hours are those of the machine that has the file.
    assert_eq!(there.get("jobs/20.0").column("start"), json!(["2019-03-02T00:00:00Z"]));
    let [local, remote] = [&here, &there].map(|site| site.store().changes().unwrap().split_off(2));
    assert!(local.iter().map(|c| &c.what).eq(remote.iter().map(|c| &c.what)), "{remote:#?}");
    assert!(remote.iter().all(|change| change.by.name.ends_with("(ops)")), "{remote:#?}");
    assert_eq!(std::fs::read_dir(there.dir.path().join("ledger/uploads")).unwrap().count(), 0);
}

#[test]
fn a_question_has_one_answer_however_it_is_asked() {
    let site = with_files();
    CHANGES.iter().for_each(|(_, line)| drop(site.local(line)));
    let close = "statement 2026-11 --close --accept modelled,unassigned";
    for (status, line) in [
        (0, close),
        (2, "pue set 3 --from 2026-11-01"),
        (0, "pue set 3 --from 2026-11-01 --adjust-closed --reason Survey"),
        (0, "statement 2026-11 --reopen --reason Early"),
    ] {
        let ran = site.remote(line, &site.admin);
        assert_eq!(ran.status, status, "{line}: {ran:?}");
    }
    let closed = site.remote(close, &site.admin);
    assert!(closed.status == 0 && closed.said.contains("closed 2026-11"), "{closed:?}");
    for (line, target) in QUESTIONS {
        let [table, csv, json] = ["table", "csv", "json"].map(|format| {
            let line = format!("{line} --format {format}");
            let local = site.local(&line);
            assert_eq!(local.status, 0, "{line}: {local:?}");
            assert_eq!(site.remote(&line, &site.admin), local, "{line}");
            local.out
        });
        assert_eq!(site.get(target).json()["rows"], json.parse::<Value>().unwrap(), "{target}");
        let joint = if target.contains('?') { '&' } else { '?' };
        assert_eq!(site.get(&format!("{target}{joint}format=csv")).text, csv, "{target}");
        assert_eq!(site.get(&format!("{target}{joint}format=table")).text, table, "{target}");
    }
    for (status, line) in [
        (0, "statement 2026-11 --html"),
        (0, "certificate"),
        (1, "job 99.0"),
        (2, "job 7.0"),
        (2, "statement 2026"),
        (2, "statement 2026-11 --html --format csv"),
        (2, "report --since 2026-12-01 --until 2026-11-01"),
    ] {
        let local = site.local(line);
        assert_eq!((local.status, site.remote(line, &site.admin)), (status, local), "{line}");
    }
    let page = site.get("statements/2026-11?format=html");
    assert_eq!(page.headers["content-type"], "text/html; charset=utf-8");
    assert_eq!(page.text, site.local("statement 2026-11 --html").out);
}

#[test]
fn the_pools_power_is_its_nodes_energy_step_by_step() {
    let site = Site::new();
    let period = "since=2026-11-01T00:05:00Z&until=2026-11-01T01:00:00Z";
    let power = site.get(&format!("power?{period}"));
    assert_eq!(power.column("seconds"), json!([600, 900, 900, 900]));
    // In the first step w1 runs for 600 s, w2 for 300 s and w3 for 100 s; then w1 and w2 for 300 s.
    assert_eq!(power.column("it_joules"), json!([100_000, 60_000, null, null]));
    assert_eq!(power.column("unknown_seconds"), json!([500, 2100, 2700, 2700]));
    let first = power.json()["rows"][0].take();
    let watts = ["job_watts", "idle_watts", "facility_watts"].map(|name| first[name].as_f64());
    // Each draws 100 W whenever it is metered, and neither w2's time before nor w3's after is 0 W.
    assert_eq!(watts, [75.0, 225.0, 450.0].map(Some));
    assert_eq!(power.column("it_watts"), json!([300, 200, null, null]));
    assert_eq!(power.column("nodes"), json!([3, 2, 0, 0]));
    assert_eq!(power.column("unknown_nodes"), json!([0, 1, 3, 3]));
    assert_eq!(site.get("power?period=2026-11-01&step=1d").column("it_watts"), json!([400]));
    let whole = site.get(&format!("power?{period}&step=1d"));
    let nodes = site.get(&format!("reports?by=node&{period}"));
    for column in ["facility_joules", "unknown_seconds"] {
        let sum: f64 =
            nodes.column(column).as_array().unwrap().iter().flat_map(Value::as_f64).sum();
        assert_eq!(whole.column(column)[0], sum, "{column}");
    }
    assert!((96..=97).contains(&site.get("power").json()["total"].as_u64().unwrap()));
    site.get("power?step=90s").is_refused(422, "whole minutes");
    site.get("power?since=2020-01-01").is_refused(422, "the limit is 10000");
}

#[test]
fn what_cannot_be_done_from_afar_says_so() {
    let site = Site::new();
    let viewer = site.token("--role viewer");
    for (status, line, token, cause) in [
        (2, "run -- true", &*viewer, "`roost run` works only on this machine"),
        (2, "demo", &viewer, "`roost demo` works only on this machine"),
        (2, "audit log", &viewer, "`roost audit` works only on this machine"),
        (2, "wake --rooster", &viewer, "`roost wake --rooster` works only on this machine"),
        (2, "nodes --data-dir ledger", &viewer, "not both"),
        (1, "pue set 2", &viewer, "this needs the admin role, and yours is viewer"),
        (1, "cost-centres load /dev/null", &viewer, "this needs the admin role"),
        (1, "nodes", "", "set ROOST_TOKEN"),
        (1, "nodes", &site.token(""), "that is a join token"),
    ] {
        let ran = site.remote(line, token);
        assert!(ran.status == status && ran.said.contains(cause), "{line}: {ran:?}");
    }
}
