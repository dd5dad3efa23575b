//! What a caller can have the collector fetch, and what it tells of its feeds.

use roost_test_support::service::{StandIn, answer};
use serde_json::json;

use crate::site::Site;

#[test]
fn no_caller_can_name_a_file_to_read_or_a_host_to_contact() {
    let (site, service) = (Site::new(), StandIn::start(|_| answer(200, "{}")));
    // With an area that is refused, so that not even a broken guard could ask a real service.
    for route in ["tariffs/fetch", "tariffs/feeds", "carbon/fetch", "carbon/feeds"] {
        for (name, value) in [("service_url", &*service.url), ("token_file", "token")] {
            let body = json!({"service": "energy-charts", "area": "?", name: value});
            site.call(&format!("POST {route}"), &site.admin, &body.to_string())
                .is_refused(400, name);
        }
    }
    let line = format!("carbon follow neso --area ? --service-url {}", service.url);
    assert!(site.remote(&line, &site.admin).said.contains("works only on this machine"));
    assert!(service.asked().is_empty());
}

#[test]
fn a_stale_feed_shows_in_the_list_and_the_metrics_until_it_is_stopped() {
    let (site, service) = (Site::new(), StandIn::start(|_| answer(404, "no content available")));
    let follow = format!("tariff follow energy-charts --area FR --service-url {}", service.url);
    assert_eq!(site.local(&follow).status, 0);
    let is_stale = || {
        std::thread::sleep(std::time::Duration::from_millis(200));
        site.get("tariffs/feeds").column("state") == json!(["stale"])
    };
    assert!((0..600).any(|_| is_stale()));
    let metrics = || site.send("GET /metrics", &[], "").text;
    let stale = "roost_feed_stale{group=\"\",rate=\"tariff\",service=\"energy-charts\"} 1\n";
    assert!(metrics().contains(stale), "{}", metrics());
    assert_eq!(site.call("DELETE tariffs/feeds", &site.admin, "").status, 200);
    assert!(!metrics().contains("roost_feed_stale"));
}
