//! Reports by job and by attempt that hold only some rows, against those that hold them all.

use std::fmt::Write;

use roost_model::{Entry, Exit};
use serde_json::{Value, json};

use crate::fixture::*;
use crate::site::Site;

const QUESTIONS: [&str; 4] =
    ["by=job", "by=attempt", "by=job&wasted=true", "by=attempt&wasted=true&user=u1"];

/// Imported jobs, many with equal figures, and metered jobs that ran on each of several nodes.
fn site() -> Site {
    let (site, mut seed) = (Site::new(), 7_u32);
    let mut below = |bound: u32| {
        seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (seed >> 8) % bound
    };
    let mut store = site.store();
    for name in ["m1", "m2", "m3"] {
        let mut entries = Vec::new();
        for cluster in 100..190_u32 {
            let (start, seconds) = (i64::from(cluster) * 900, 100 * (1 + below(8)));
            let exit = [Exit::Code(0), Exit::Code(1), Exit::Interrupted][below(3) as usize];
            let mut run = attempt(cluster.into(), "u1", start, seconds, exit);
            run.job.as_mut().unwrap().id.cluster = cluster;
            entries.push(Entry::Attempt(run));
            // The attempt 999 is never named, and some others are never metered.
            let ids = [if below(9) == 0 { 999 } else { u64::from(cluster) }];
            entries.push(Entry::Sample(sample(cluster.into(), start, seconds.into(), &ids)));
        }
        let node = node(&mut store, name);
        send(&mut store, node, numbered(1, entries));
    }
    let mut history = String::new();
    for cluster in 1000..1450_u32 {
        let start = 1_735_689_600 + cluster * 1000;
        let end = start + 600 * (1 + below(20));
        let (user, host, code) = (below(5), below(9), below(2));
        writeln!(
            history,
            "ClusterId = {cluster}\nProcId = 0\nUser = \"u{user}@x\"\nQDate = {start}\n\
             GlobalJobId = \"s{code}#{cluster}.0#{start}\"\nJobStatus = 4\nNumJobStarts = 1\n\
             JobCurrentStartDate = {start}\nCompletionDate = {end}\nRequestCpus = 1\n\
             ExitBySignal = false\nExitCode = {code}\nLastRemoteHost = \"slot1@n{host}.x\"\n***"
        )
        .unwrap();
    }
    site.write("history", history);
    let groups = ["group add lab n1.x n2.x n3.x m1", "group add hall n3.x n4.x"];
    for line in
        groups.into_iter().chain(["tariff set 0.237 --currency EUR", "import history --watts 333"])
    {
        let ran = site.local(line);
        assert_eq!(ran.status, 0, "{ran:?}");
    }
    let later = at(90 * 86_400);
    while store.roll_up(later).unwrap() || store.mend_rollups().unwrap() {}
    site
}

/// The same question on the command line.
fn flags(question: &str) -> String {
    format!("report --{}", question.replace("=true", "").replace('&', " --"))
}

#[test]
fn a_page_has_the_rows_the_count_and_the_warnings_of_the_whole_report() {
    let site = site();
    let arrangements = ["sort=-seconds", "wide=false", "sort=-user&search=U1+comp", "sort=cost"];
    for (question, arrangement) in QUESTIONS.into_iter().zip(arrangements) {
        let asked = format!("reports?{question}&{arrangement}");
        let whole = site.get(&format!("{asked}&format=csv")).text;
        assert_eq!(whole, site.get(&format!("{asked}&format=csv&limit=10000")).text);
        let lines: Vec<&str> = whole.lines().collect();
        assert!(lines.len() > 50, "{asked}: {whole}");
        for offset in [20, lines.len() - 4] {
            let page = site.get(&format!("{asked}&format=csv&offset={offset}&limit=9")).text;
            let expected = lines[..1].iter().chain(lines[1..].iter().skip(offset).take(9));
            assert!(page.lines().eq(expected.copied()), "{asked} from {offset}: {page}");
        }
        let [page, beyond] =
            [0, 30_000].map(|at| site.get(&format!("{asked}&offset={at}&limit=9")).json());
        assert_eq!(page["next"], format!("/api/v1/{asked}&limit=9&offset=9"));
        assert_eq!((&beyond["rows"], &beyond["next"]), (&json!([]), &Value::Null));
        assert_eq!([&page["total"], &beyond["total"]], [&json!(lines.len() - 1); 2]);
        assert_eq!(page["sums"].is_null(), arrangement.contains("search"));
    }
}

#[test]
fn the_jobs_page_is_a_page_of_the_result_that_is_kept_for_next() {
    let site = site();
    let edges = "&since=2025-01-14T05:03:00Z&until=2026-11-02T12:01:00Z";
    let filters = ["", "&user=u1&outcome=completed", "&node=m1&node=m2", edges];
    let sorts = "-user schedd outcome -quality -attempts seconds -wasted_facility_joules cost";
    let by_energy = filters.map(|filter| ("-facility_joules", filter));
    for (sort, filter) in sorts.split(' ').map(|sort| (sort, edges)).chain(by_energy) {
        let asked = format!("reports?by=job&sort={sort}{filter}");
        let first = site.get(&format!("{asked}&limit=1")).json();
        let (next, total) = (first["next"].as_str().unwrap(), first["total"].as_u64().unwrap());
        assert!(next.contains("&result="), "{next}");
        // The last page has the jobs with no known energy.
        for offset in [0, total.saturating_sub(60)] {
            let page = format!("limit=60&offset={offset}");
            let kept = site.get(&next.replace("limit=1&offset=1", &page)).json();
            let fresh = site.get(&format!("{asked}&{page}")).json();
            for part in ["columns", "rows", "total", "warnings"] {
                assert_eq!(kept[part], fresh[part], "{part} of {asked}&{page}");
            }
            // One adds up rounded rows, and the other rounds an exact sum.
            for (name, sum) in kept["sums"].as_object().unwrap() {
                let own = &fresh["sums"][name];
                let is_near = |(a, b): (f64, f64)| (a - b).abs() <= 1e-6 + a * 1e-12;
                let is_near = sum.as_f64().zip(own.as_f64()).is_some_and(is_near);
                // As in any one row, nothing and an unknown amount add up to an unknown one.
                let is_unknown = sum.as_f64() == Some(0.0) && own.is_null();
                assert!(sum == own || is_near || is_unknown, "{name} of {asked}: {sum}, {own}");
            }
        }
    }
}

#[test]
fn a_limit_leaves_the_total_and_the_warnings_of_all_rows() {
    let site = site();
    for question in QUESTIONS {
        let line = format!("{} --wide --sort seconds", flags(question));
        let line = if question == QUESTIONS[2] { line.replace("seconds", "user") } else { line };
        let [whole, cut] = [line.clone(), format!("{line} --limit 5")].map(|it| site.local(&it));
        assert_eq!((cut.status, &cut.said), (0, &whole.said));
        let words = |line: &str| line.split_whitespace().map(str::to_owned).collect::<Vec<_>>();
        let [mut whole, cut] = [whole, cut].map(|it| it.out.lines().map(words).collect::<Vec<_>>());
        let mut total = whole.pop().unwrap();
        total.splice(1..1, ["of".to_owned(), (whole.len() - 1).to_string()]);
        assert_eq!((&cut[..6], &cut[6..]), (&whole[..6], &[total][..]), "{line}");
    }
}

#[test]
fn streamed_csv_and_json_are_the_same_here_through_a_collector_and_with_a_limit() {
    let site = site();
    let views =
        ["--format csv", "--format json", "--format json --sort user", "--format csv --sort cost"];
    let narrow = ("by=attempt", "--format csv --columns checkpoint");
    for (question, view) in QUESTIONS.into_iter().zip(views).chain([narrow]) {
        let line = format!("{} {view}", flags(question));
        let streamed = site.local(&line);
        assert!(streamed.out.lines().count() > 50, "{streamed:?}");
        assert_eq!(streamed, site.remote(&line, &site.admin), "{line}");
        let first = site.local(&format!("{line} --limit 5")).out;
        assert!(first.lines().take(5).eq(streamed.out.lines().take(5)), "{line}");
        assert_eq!(first.lines().count(), if view.contains("json") { 7 } else { 6 });
    }
}

#[test]
fn rows_are_the_same_from_the_roll_ups_as_from_the_attempts() {
    let site = site();
    let edges = "--since 2025-01-14T05:03:00Z --until 2026-11-02T12:01:00Z";
    let filters = ["--schedd s1", "--outcome completed --user u1", "--node n*", edges];
    let by_node = ["node", "node-group,user", "node,user --node-group lab"];
    let questions =
        QUESTIONS.map(flags).into_iter().chain(by_node.map(|by| format!("report --by {by}")));
    let filtered = filters.iter().flat_map(|filter| {
        ["job", "attempt", "submission,node"].map(|by| format!("report --by {by} {filter}"))
    });
    let lines: Vec<_> = questions.chain(filtered).map(|line| line + " --format csv").collect();
    let answers = || Vec::from_iter(lines.iter().map(|line| site.local(line)));
    let (rolled, store) = (answers(), site.dir.path().join("ledger"));
    let db = roost_store::sql::open(&store).unwrap();
    for table in ["rollups", "imported_rollups"] {
        assert!(db.execute(&format!("DELETE FROM {table}"), []).unwrap() > 1, "{table}");
    }
    for ((rolled, plain), line) in rolled.iter().zip(answers()).zip(&lines) {
        assert!(rolled.out.lines().count() > 9, "{line}: {rolled:?}");
        assert_eq!(*rolled, plain, "{line}");
    }
}

#[test]
fn a_download_is_refused_an_order_that_it_does_not_have() {
    let site = Site::new();
    site.get("reports?by=job&format=csv&sort=colour").is_refused(422, "sort by one of schedd");
    let narrow = "reports?by=attempt&format=csv&columns=user&sort=cost";
    site.get(narrow).is_refused(422, "sort by one of user");
}

#[test]
fn the_first_jobs_on_a_terminal_are_those_of_the_whole_table() {
    let site = site();
    for sort in ["", " --sort cost", " --sort user", " --sort facility_kwh"] {
        let line = format!("report --by job{sort}");
        let [whole, cut] = [line.clone(), format!("{line} --limit 5")].map(|it| site.local(&it));
        assert_eq!((cut.status, &cut.said), (0, &whole.said));
        let jobs = |table: &str| {
            let job =
                |line: &str| line.split(' ').find(|word| word.ends_with(".0")).map(str::to_owned);
            Vec::from_iter(table.lines().skip(1).take(5).map(|line| job(line).unwrap()))
        };
        assert_eq!(jobs(&cut.out), jobs(&whole.out), "{line}");
        assert_eq!(cut.out.lines().count(), 7, "{}", cut.out);
    }
}
