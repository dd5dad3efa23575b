//! Bad requests, limits, pages, and what browsers are kept from.

use std::io::{Read, Write};
use std::net::TcpStream;

use roost_model::{Entry, Exit};
use serde_json::json;

use crate::fixture::*;
use crate::site::Site;

#[test]
fn a_bad_request_is_refused_with_its_cause() {
    let site = Site::new();
    let huge = format!(r#"{{"zone":"{}"}}"#, "x".repeat(1 << 20));
    let deep = "[".repeat(100_000);
    for (request, body, status, cause) in [
        ("GET reports?bye=user", "", 400, "`bye` is not a parameter of this route, which has by,"),
        ("GET reports?by=week", "", 400, "by must be one of attempt, job,"),
        ("GET reports?period=2026&period=2025", "", 400, "period is given more than once"),
        ("GET reports?wasted=yes", "", 400, "wasted must be true or false"),
        ("GET reports?user=%ff", "", 400, "not UTF-8"),
        ("GET reports?format=html", "", 400, "format must be one of"),
        ("GET reports?limit=10001", "", 400, "1 to 10000"),
        ("GET reports?offset=-1", "", 400, "offset must be a whole number"),
        ("GET reports?sort=colour", "", 422, "sort by one of schedd, job,"),
        ("GET reports?since=soon", "", 422, "--since: `soon` is not valid as a time"),
        ("GET reports?since=2026-11-01&period=today", "", 422, "cannot be used with"),
        ("GET jobs/--help", "", 422, "CLUSTER.PROC"),
        ("GET jobs/7.0?id=8.0", "", 400, "`id` is not a parameter"),
        ("GET statements/2026-11?close=true", "", 400, "`close` is not a parameter"),
        ("GET jobs/%ff", "", 400, "id is not UTF-8"),
        ("GET jobs/", "", 404, "see /openapi.json"),
        ("GET agreements//jobs", "", 404, "see /openapi.json"),
        ("GET nothing", "", 404, "see /openapi.json"),
        ("GET /api/v2/nodes", "", 404, "see /openapi.json"),
        ("PUT tokens", "", 405, "only GET, POST"),
        ("POST /healthz", "", 405, "only GET"),
        ("POST pue", "", 400, "value is required"),
        ("POST pue?value=2", "", 400, "in the body"),
        ("POST pue", "{", 400, "no JSON object"),
        ("POST pue", &deep, 400, "no JSON object"),
        ("POST pue", r#"{"value":[2]}"#, 400, "value must be a string or a number"),
        ("POST pue", r#"{"value":0.5}"#, 422, "from 1 to 10"),
        ("POST nodes/sleep", "{}", 422, "required"),
        ("POST nodes/sleep", r#"{"nodes":[]}"#, 422, "required"),
        ("POST nodes/sleep", r#"{"nodes":"w1"}"#, 400, "nodes must be an array"),
        ("POST nodes/wake", r#"{"all":false}"#, 422, "required"),
        ("POST nodes/wake", r#"{"nodes":["--all"]}"#, 422, "no node matches --all"),
        ("POST nodes/wake", r#"{"rooster":true}"#, 400, "`rooster` is not a parameter"),
        ("POST nodes/wake", r#"{"mac":"00:00:5e:00:53:01"}"#, 400, "`mac` is not a parameter"),
        ("PUT cost-centres", r#"{"file":"ledger.sqlite"}"#, 400, "sent as multipart/form-data"),
        ("PUT timezone", &huge, 413, "1048576 bytes"),
    ] {
        site.call(request, &site.admin, body).is_refused(status, cause);
    }
    let bearer = format!("Bearer {}", site.admin);
    let typed = |request, media, body| {
        site.send(request, &[("authorization", &bearer), ("content-type", media)], body)
    };
    typed("POST pue", "text/plain", r#"{"value":2}"#).is_refused(415, "application/json");
    let form = "multipart/form-data; boundary=b";
    let cut = "--b\r\nContent-Disposition: form-data; name=\"file\"\r\n\r\nuser,cost centre\nann,A";
    typed("PUT cost-centres", form, cut).is_refused(400, "cannot be read");
    assert_eq!(site.get("changes").json()["total"], 2);
    assert_eq!(typed("PUT cost-centres", form, &format!("{cut}\r\n--b--")).status, 200);
    assert_eq!(site.get("cost-centres").column("cost_centre"), json!(["A"]));
}

#[test]
fn a_refusal_reaches_a_client_that_sends_too_much_without_asking() {
    let site = Site::new();
    let (padding, chunk) = ("x".repeat(100 << 10), "x".repeat(2 << 20));
    let put = format!("PUT /api/v1/timezone HTTP/1.1\r\nAuthorization: Bearer {}", site.admin);
    for (request, status) in [
        (format!("GET /healthz HTTP/1.1\r\nCookie: {padding}\r\n\r\n"), "431"),
        (
            format!("{put}\r\nTransfer-Encoding: chunked\r\n\r\n200000\r\n{chunk}\r\n0\r\n\r\n"),
            "413",
        ),
        (format!("{put}\r\nContent-Length: 99999999999\r\n\r\n"), "413"),
    ] {
        let mut socket = TcpStream::connect(site.url.trim_start_matches("http://")).unwrap();
        socket.write_all(request.as_bytes()).unwrap();
        let mut reply = String::new();
        socket.read_to_string(&mut reply).unwrap();
        assert_eq!(reply.split(' ').nth(1), Some(status), "{reply}");
    }
}

#[test]
fn a_locked_ledger_is_no_fault_of_the_request_and_can_still_be_read() {
    let site = Site::new();
    let db = roost_store::sql::open(&site.dir.path().join("ledger")).unwrap();
    let _lock = db.write().unwrap();
    let reply = site.call("POST pue", &site.admin, r#"{"value":2}"#);
    reply.is_refused(503, "locked");
    assert!(reply.headers.contains_key("retry-after"));
    assert_eq!(site.get("pue").column("pue"), json!([1.5]));
}

#[test]
fn a_failed_order_gives_each_nodes_result() {
    let site = Site::new();
    let reply = site.call("POST nodes/sleep", &site.admin, r#"{"nodes":["w[12]"]}"#);
    reply.is_refused(409, "2 of 2 nodes failed");
    assert_eq!(reply.json()["rows"][1]["state"], "unreachable");
}

#[test]
fn pages_are_of_one_result_while_the_ledger_changes() {
    let site = Site::new();
    let first = site.get("reports?by=user&sort=-it_joules&limit=3");
    assert_eq!(first.column("it_joules"), json!([30000, 15000, 10000]));
    let mut store = site.store();
    let entries = [
        Entry::Attempt(attempt(1, "eve", 0, 800, Exit::Code(0))),
        Entry::Sample(sample(1, 0, 800, &[1])),
    ];
    let w5 = node(&mut store, "w5");
    send(&mut store, w5, numbered(1, entries));

    let next = first.json()["next"].as_str().unwrap().to_owned();
    assert_eq!(first.headers["link"], format!("<{next}>; rel=\"next\""));
    let second = site.get(&next);
    assert_eq!(second.column("user"), json!(["<script>"]));
    assert_eq!((&second.json()["total"], &second.json()["next"]), (&json!(4), &json!(null)));
    let fresh = site.get("reports?by=user&sort=-it_joules&offset=3");
    assert_eq!(fresh.column("it_joules"), json!([10000, 5000]));
    assert_eq!(site.get("reports?offset=99").column("job"), json!([]));
    site.get(&next.replace("by=user", "by=job")).is_refused(404, "start again");
}

#[test]
fn a_download_is_whole_and_carries_its_warnings() {
    let site = Site::new();
    let csv = site.get("power?since=2026-11-01&until=2026-11-12&format=csv");
    assert_eq!(csv.text.lines().count(), 1 + 11 * 96);
    assert_eq!(
        site.get("power?since=2026-11-01&until=2026-11-12").json()["rows"][1000],
        json!(null)
    );
    let csv = site.get("reports?by=node&period=2026-11&format=csv");
    assert_eq!(csv.headers["content-disposition"], "attachment; filename=\"report.csv\"");
    assert!(csv.headers["roost-warning"].to_str().unwrap().contains("unmetered"));
}

#[test]
fn a_rebound_name_gets_nothing_and_every_answer_has_the_security_headers() {
    let site = Site::with(|options| options.web.names = vec!["Roost.example.org".into()]).unwrap();
    for path in ["/", "/healthz", "/metrics", "/openapi.json", "/api/v1/nodes"] {
        let reply = site.send(&format!("GET {path}"), &[("host", "rebound.example:7446")], "");
        reply.is_refused(421, "not known as rebound.example");
        assert_eq!(reply.headers["x-content-type-options"], "nosniff");
    }
    for host in ["localhost:7446", "[::1]:7446", "roost.example.org", "ROOST.example.org.:443"] {
        let reply = site.send("GET /healthz", &[("host", host)], "");
        assert_eq!((reply.status, reply.text.as_str()), (200, "ok\n"), "{host}");
    }
    let headers = site.get("nodes").headers;
    assert!(
        headers["content-security-policy"].to_str().unwrap().contains("frame-ancestors 'none'")
    );
    assert_eq!(headers["cache-control"], "no-store");
    assert!(!headers.contains_key("access-control-allow-origin"));
}
