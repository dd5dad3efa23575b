//! Answers that no service should give, and requests that none could answer.

use super::*;

const PERIOD: &str = "--since 2025-01-01 --until 2025-01-02";

#[test]
fn a_bad_answer_from_any_service_changes_nothing_and_says_why() {
    let page = "<!DOCTYPE html><html><body>Down for maintenance</body></html>";
    let pool = Pool::empty();
    for command in [
        "tariff fetch entsoe --area FR",
        "tariff fetch energy-charts --area FR",
        "carbon fetch neso",
        "carbon fetch electricity-maps --area FR",
    ] {
        for (reply, cause) in [
            (answer(200, ""), "the answer is empty"),
            (answer(200, page), "a web page, and not data"),
            (answer(502, page), "status 502: a web page"),
            (answer(200, r#"{"data": [{"from": "#), "cut off"),
            (answer(200, "{}").replace("Length: 2", "Length: 99"), "no whole answer came"),
            (answer(500, "the\u{1b}[2J database\nis away"), "status 500: the [2J database is away"),
        ] {
            pool.fails(
                &StandIn::start(move |_| reply.clone()),
                &format!("{command} {PERIOD}"),
                cause,
            );
        }
    }
    let neso = format!("carbon fetch neso {PERIOD}");
    pool.fails(&StandIn::start(|_| answer(200, " ".repeat(17 << 20))), &neso, "over 16 MiB");
    pool.fails(&StandIn::start(|_| answer(200, r#"{"error": "busy"}"#)), &neso, "busy");
    let row = r#"{"from": "2025-01-01T00:00Z", "to": "2025-01-01T00:30Z", "intensity": {"actual": 90000}}"#;
    let absurd = StandIn::start(move |_| answer(200, format!(r#"{{"data": [{row}]}}"#)));
    pool.fails(&absurd, &neso, "check the service's unit");
}

#[test]
fn a_failure_after_some_good_answers_keeps_none_of_them() {
    let mut count = 0;
    let service = StandIn::start(move |asked| {
        count += 1;
        if count < 2 { neso::reply(asked, Timestamp::MAX) } else { answer(500, "oops") }
    });
    let line = "carbon fetch neso --since 2025-01-01 --until 2025-02-01";
    Pool::empty().fails(&service, line, "oops");
}

#[test]
fn what_no_service_could_answer_is_refused_before_any_request() {
    let (pool, service) = (Pool::empty(), StandIn::start(|_| answer(200, "{}")));
    for (line, cause) in [
        (format!("tariff fetch neso {PERIOD}"), "prices come from entsoe or energy-charts"),
        (format!("carbon fetch entsoe --area FR {PERIOD}"), "intensities come from"),
        (format!("tariff fetch entsoe {PERIOD}"), "--area must be a bidding zone"),
        (format!("tariff fetch energy-charts --area 'X&end=1' {PERIOD}"), "--area must be"),
        (format!("tariff fetch energy-charts --area FR --group lab {PERIOD}"), "no group of nodes"),
        (format!("carbon fetch neso --basis direct {PERIOD}"), "one basis"),
        ("carbon fetch neso --since 2025-01-02 --until 2025-01-01".to_owned(), "must be after"),
        ("carbon fetch neso --since 1970-01-01 --until 2025-01-01".to_owned(), "4000 days"),
    ] {
        let output = pool.ask(&service, &line);
        assert!(output.status == 2 && output.said.contains(cause), "{line}: {}", output.said);
    }
    assert!(service.asked().is_empty());
}
