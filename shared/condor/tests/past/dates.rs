//! Dates with no year or zone.

use roost_condor::past::{Past, Reader};

use crate::{log, options, seconds, try_read, warnings};

const BERLIN: &str = "CET-1CEST,M3.5.0,M10.5.0/3";

fn in_berlin(year: Option<i16>, text: &str) -> Past {
    try_read(options(BERLIN, year), &[text]).unwrap()
}

fn run(year: i16, start: &str, end: &str) -> (String, u64) {
    let attempt = &in_berlin(Some(year), &log(&[(1, start), (5, end)])).attempts[0];
    (attempt.start.to_string(), seconds(attempt).unwrap())
}

#[test]
fn durations_hold_over_new_year_a_leap_day_and_both_clock_changes() {
    assert_eq!(
        run(2025, "12/31 23:50:00", "01/01 00:10:00"),
        ("2025-12-31T22:50:00Z".into(), 1200)
    );
    assert_eq!(run(2024, "02/28 12:00:00", "03/01 12:00:00").1, 2 * 86_400);
    assert_eq!(run(2025, "02/28 12:00:00", "03/01 12:00:00").1, 86_400);
    assert_eq!(run(2026, "03/29 01:50:00", "03/29 03:10:00").1, 1200);
    assert_eq!(run(2026, "10/25 01:50:00", "10/25 03:10:00").1, 8400);
    assert_eq!(
        run(2026, "10/25 02:50:00", "10/25 02:10:00"),
        ("2026-10-25T00:50:00Z".into(), 1200)
    );
    assert_eq!(run(1999, "2026-10-25 02:50:00", "2026-10-25 02:10:00").1, 1200);
}

#[test]
fn a_date_in_utc_ignores_the_zone() {
    assert_eq!(
        run(2026, "07/01 12:00:00.250Z", "07/01 12:00:09.250Z"),
        ("2026-07-01T12:00:00.25Z".into(), 9)
    );
}

#[test]
fn events_out_of_order_at_midnight_do_not_add_a_year() {
    let events = [
        (1, "12/31 23:59:00"),
        (6, "01/01 00:00:00"),
        (6, "12/31 23:59:59"),
        (5, "01/01 00:01:00"),
    ];
    assert_eq!(seconds(&in_berlin(Some(2025), &log(&events)).attempts[0]), Some(120));
}

#[test]
fn an_hour_that_the_log_cannot_place_is_reported() {
    let past = in_berlin(Some(2026), &log(&[(1, "10/25 01:00:00"), (5, "10/25 02:30:00")]));
    assert!(
        warnings(&past)[0]
            .starts_with("input0:1: job 1.0: a date is in an hour that the clocks repeated")
    );
}

#[test]
fn with_no_year_given_the_log_ends_before_its_file_was_last_changed() {
    let read = |start, end| {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        std::io::Write::write_all(&mut file, log(&[(1, start), (5, end)]).as_bytes()).unwrap();
        let changed: jiff::Timestamp = "2023-06-01T00:00:00Z".parse().unwrap();
        file.as_file().set_modified(changed.into()).unwrap();
        let mut reader = Reader::new(options("UTC0", None));
        reader.read_file(file.path(), |_| {}).unwrap();
        let past = reader.finish().unwrap();
        let year = past.attempts[0].start.to_string()[..4].to_owned();
        assert!(past.warnings[0].message.contains(&format!("are taken to begin in {year}")));
        year
    };
    assert_eq!(read("05/01 10:00:00", "05/02 10:00:00"), "2023");
    assert_eq!(read("07/01 10:00:00", "07/02 10:00:00"), "2022");
    assert_eq!(read("12/31 10:00:00", "01/02 10:00:00"), "2022");
    assert_eq!(read("02/29 10:00:00", "03/01 10:00:00"), "2020");
}

#[test]
fn a_global_logs_header_gives_its_year() {
    let header =
        "008 (-01.-01.-01) 09/09 01:00:00 Global JobLog: ctime=1577836000 id=a sequence=1\n...\n";
    let past = in_berlin(None, &(header.to_owned() + &log(&[(1, "01/01 01:00:00")])));
    assert_eq!(
        (past.attempts[0].start.to_string().as_str(), past.warnings),
        ("2020-01-01T00:00:00Z", vec![])
    );
}

#[test]
fn an_exit_time_gives_the_year_and_shows_a_wrong_zone() {
    let text = log(&[(1, "07/01 11:00:00")])
        + "005 (001.000.000) 07/01 12:00:01 Job terminated.\n\
           \tJob terminated of its own accord at 2021-07-01T10:00:00Z with exit-code 0.\n...\n";
    let past = in_berlin(None, &text);
    assert_eq!(
        (past.attempts[0].start.to_string().as_str(), past.warnings),
        ("2021-07-01T09:00:00Z", vec![])
    );
    let wrong = try_read(options("UTC0", None), &[text]).unwrap();
    assert_eq!(
        warnings(&wrong),
        ["input0: its dates are 120 minutes out: give the time zone it was written in"]
    );
}

#[test]
fn logs_that_were_joined_out_of_order_stay_in_their_year() {
    let job = |cluster: &str, day: &str| {
        let [submit, start, end] = ["10", "11", "12"].map(|hour| format!("{day} {hour}:00:00"));
        log(&[(0, &submit), (1, &start), (5, &end)]).replace("(001.", &format!("({cluster}."))
    };
    let read = |jobs: &[String]| {
        let past = in_berlin(Some(2020), &jobs.concat());
        let days: Vec<_> = past.attempts.iter().map(|one| one.start.to_string()).collect();
        let days: Vec<_> = days.iter().map(|day| &day[..10]).collect();
        (days.join(" "), warnings(&past).concat())
    };
    let (days, said) = read(&[job("300", "02/11"), job("900", "07/30"), job("300", "02/11")]);
    assert_eq!(days, "2020-02-11 2020-07-30");
    assert!(said.starts_with("input0:13: ") && said.contains("in the same year"), "{said}");

    let (days, said) = read(&[job("300", "07/30"), job("900", "02/11")]);
    assert_eq!(days, "2020-07-30 2021-02-11");
    assert!(said.contains("in the next year"), "{said}");

    // Late materialisation submits an older cluster's job at any time.
    let over_new_year = read(&[job("900", "12/31"), job("300", "01/01")]);
    assert_eq!(over_new_year, ("2021-01-01 2020-12-31".into(), String::new()));
}
