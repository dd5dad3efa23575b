//! A node with no meter learns from the metered nodes of its model.

use roost_tests::{Daemon, Local, LocalCollector, binary, eventually};

fn start(local: &Local, collector: &LocalCollector, name: &str, meters: &str) -> Daemon {
    let (dir, config) = (local.path(name), local.path(&format!("{name}.toml")));
    std::fs::write(&config, format!("[meters]\nsysfs = {dir:?}\n{meters}")).unwrap();
    let (agent, address) = (binary("roost-agent"), collector.address.to_string());
    let own = [agent.to_str().unwrap(), "--data-dir", &dir, "--config", &config, "--name", name];
    let usual = ["--collector", &address, "--join", &collector.token(), "--interval", "500ms"];
    local.login.spawn(name, &[&own[..], &usual].concat())
}

/// It has already read `idle` watts, and a tenth more at full load.
fn metered(
    local: &Local,
    collector: &LocalCollector,
    name: &str,
    model: &str,
    idle: f64,
) -> Daemon {
    let point = |step: u32| {
        let load = f64::from(step / 2) / 10.0;
        format!(r#"{{"load":{load},"watts":{},"gpus":0}}"#, idle * (1.0 + load / 10.0))
    };
    let points = (0..22).map(point).collect::<Vec<_>>().join(",");
    let learnt = format!(r#"{{"hardware_model":{model:?},"readings":{{"command":[{points}]}}}}"#);
    std::fs::create_dir(local.path(name)).unwrap();
    std::fs::write(local.path(&format!("{name}/learnt-power.json")), learnt).unwrap();
    start(local, collector, name, &format!("command = 'echo {}'", idle * 1.05))
}

#[test]
fn an_unmetered_node_follows_the_meters_that_agree_for_as_long_as_they_serve() {
    let local = Local::default();
    let collector = local.collector("collector");
    let _bare = start(&local, &collector, "bare", "");
    let when = |quality: &str| {
        eventually(&format!("the node is {quality}"), || {
            let nodes = collector.roost.rows(&["nodes"]);
            let node =
                nodes.iter().find(|row| row.text("node") == "bare" && !row.is_unknown("quality"));
            let node = node.filter(|row| row.text("quality") == quality);
            let found = node.map(|row| (row.number("watts"), row.text("hardware").to_owned()));
            found.ok_or(format!("{nodes:?}"))
        })
    };
    let (_, model) = when("modelled");
    let _lenders = [("bad", 9000.0), ("good1", 2970.0), ("good2", 3030.0)]
        .map(|(name, idle)| metered(&local, &collector, name, &model, idle));
    let (watts, _) = when("calibrated");
    assert!((2970.0..3340.0).contains(&watts), "{watts}");
    let report = collector.roost.rows(&["report", "--by", "node", "--node", "bare"]);
    assert!(report[0].number("modelled_joules") > 0.0, "the past was rewritten");

    collector.roost.run(&["node", "revoke", "good2"]);
    when("modelled");
}
