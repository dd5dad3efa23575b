//! The dashboard and the metrics. The checks are in `tests/web`, since Playwright is JavaScript.

use std::process::Command;

use roost_tests::binary;

fn check(part: &str) {
    let roost = binary("roost");
    let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/check-web"))
        .arg(part)
        .env("ROOST_BIN_DIR", roost.parent().expect("a binary is in a folder"))
        .output()
        .expect("the script starts");
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{said}");
}

#[test]
#[ignore = "needs Node.js and npm"]
fn the_dashboards_scripts_pass_tsc_and_eslint() {
    check("lint");
}

#[test]
#[ignore = "needs Node.js, npm and Chromium"]
fn the_dashboard_works_in_a_browser() {
    check("browser");
}

#[test]
#[ignore = "needs Node.js, npm and Prometheus"]
fn prometheus_accepts_the_metrics_rules_and_grafana_queries() {
    check("prometheus");
}
