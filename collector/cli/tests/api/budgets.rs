//! Budgets over the API: who sees which, and their metrics.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::site::Site;

#[test]
fn a_limited_token_sees_only_its_own_budgets() {
    let site = Site::new();
    site.write("centres.csv", "user,cost centre\nann,Optics\nbob,Fluids\n");
    assert_eq!(site.local("cost-centres load centres.csv").status, 0);
    let holders = "user:ann user:ann@b.example user:bob group:physics.theory group:physicsx \
                   centre:Optics centre:Fluids";
    for (holder, name) in holders.split_whitespace().map(|it| it.split_once(':').unwrap()) {
        let budget = json!({ holder: name, "kwh": "5", "notify": ["pi@a.example"] });
        assert_eq!(site.call("POST budgets", &site.admin, &budget.to_string()).status, 200);
    }
    let seen = |flags: &str| site.call("GET budgets", &site.token(flags), "").column("name");
    assert_eq!(seen("--role user --user ann@a.example"), json!(["ann"]));
    assert_eq!(seen("--role group --group Physics"), json!(["physics.theory"]));
    assert_eq!(seen("--role centre --centre optics"), json!(["Optics"]));
    assert_eq!(seen("--role viewer").as_array().unwrap().len(), 7);
}

#[test]
fn the_collector_gives_a_new_budget_its_metrics() {
    let site = Site::new();
    assert_eq!(site.local("budget set --user zed --kwh 5").status, 0);
    let began = Instant::now();
    for metric in ["used", "projected"] {
        let labels = r#"holder="user",measure="energy",name="zed""#;
        let line = format!("roost_budget_{metric}_ratio{{{labels}}} 0\n");
        while !site.send("GET /metrics", &[], "").text.contains(&line) {
            assert!(began.elapsed() < Duration::from_secs(120), "no {line}");
            std::thread::sleep(Duration::from_millis(200));
        }
    }
}
