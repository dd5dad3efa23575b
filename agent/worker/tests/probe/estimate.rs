//! `roost-agent estimate`.

use super::*;

fn estimate(args: &[&str]) -> (Option<i32>, Value) {
    let mut agent = Command::new(AGENT);
    let output = agent.args(["estimate", "--format", "json"]).args(args).output().unwrap();
    (output.status.code(), serde_json::from_slice(&output.stdout).unwrap_or_default())
}

#[test]
fn a_described_machine_gets_one_row_and_an_impossible_one_is_refused() {
    let of = |[sockets, threads, gib]: [&str; 3]| {
        let cpu = "AMD EPYC 7452 32-Core Processor";
        estimate(&["--cpu", cpu, "--sockets", sockets, "--threads", threads, "--memory-gib", gib])
    };
    // 1.168 × 310 W + 0.184 × 256 GiB, and at idle 2 × 8.84 + 0.264 × 310 + 0.015 × 256.
    let row = serde_json::json!([{ "idle_watts": 103.4, "full_watts": 409.2 }]);
    assert_eq!(of(["2", "128", "256"]), (Some(0), row));
    for bad in [["0", "128", "256"], ["2", "1", "256"], ["2", "128", "-1"], ["2", "128", "NaN"]] {
        assert_eq!(of(bad).0, Some(2), "{bad:?}");
    }
    assert_eq!(estimate(&["--cpu", "Novel 1"]).0, Some(2));
}

#[test]
fn it_is_what_the_agent_assumes_of_this_machine() {
    let node = Node::new();
    let (_, rows) = estimate(&["--sysfs", node.0.path().to_str().unwrap()]);
    let [idle, full] = ["idle_watts", "full_watts"].map(|column| rows[0][column].as_f64().unwrap());
    let watts = node.probe("", &[]).rows[0]["watts"].as_f64().unwrap();
    assert!(0.0 < idle && (idle - 0.01..full + 0.01).contains(&watts), "{watts} {rows}");
}
