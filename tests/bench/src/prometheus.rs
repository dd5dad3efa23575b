//! Debian's Prometheus, scraping the figures that a simulated fleet sends to Roost.

use std::fmt::Write as _;
use std::net::SocketAddr;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use roost_model::Energy;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};

use crate::daemon::{Daemon, free_address, get};
use crate::fleet::Fleet;
use crate::machine::Machine;

pub struct Prometheus {
    pub daemon: Daemon,
    address: SocketAddr,
}

impl Prometheus {
    /// Each target is an address and a path.
    pub fn scraping(folder: &Path, targets: &[(SocketAddr, String)], interval: Duration) -> Self {
        let target = |(address, path): &(SocketAddr, String)| {
            let labels = json!({"__metrics_path__": path, "instance": format!("{address}{path}")});
            json!({"targets": [address.to_string()], "labels": labels})
        };
        let targets: Vec<Value> = targets.iter().map(target).collect();
        let settings = json!({
            "global": {"scrape_interval": format!("{}ms", interval.as_millis())},
            "scrape_configs": [{"job_name": "nodes", "static_configs": targets}],
        });
        // JSON is YAML.
        std::fs::write(folder.join("prometheus.yml"), settings.to_string()).unwrap();
        let (address, mut command) = (free_address(), Command::new("prometheus"));
        command.env_clear().env("PATH", "/usr/bin").current_dir(folder);
        command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=prometheus"]);
        command.arg(format!("--web.listen-address={address}"));
        Self {
            daemon: Daemon::start(&mut command, folder.join("prometheus.log"), address),
            address,
        }
    }

    /// Waits until `query`, which needs no escaping, gives one value that passes `is_expected`.
    pub fn wait_for(&self, query: &str, is_expected: impl Fn(f64) -> bool) {
        roost_tests::eventually(&format!("Prometheus has the expected {query}"), || {
            let answer = get(self.address, &format!("/api/v1/query?query={query}"));
            let json: Value = serde_json::from_str(&answer).unwrap_or_default();
            let value = json["data"]["result"][0]["value"][1].as_str().and_then(|v| v.parse().ok());
            value.filter(|&value| is_expected(value)).map(drop).ok_or(answer)
        });
    }
}

/// Serves each machine's latest sample, over plain HTTP with connections that stay open.
pub fn export(fleet: &Fleet) -> Vec<(SocketAddr, String)> {
    let (address, machines) = (free_address(), fleet.machines.clone());
    let listener = fleet.runtime.block_on(TcpListener::bind(address)).unwrap();
    fleet.runtime.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(serve(stream, machines.clone()));
        }
    });
    (0..fleet.machines.len()).map(|index| (address, format!("/{index}"))).collect()
}

async fn serve(stream: TcpStream, machines: Arc<Vec<Mutex<Machine>>>) -> Option<()> {
    let (mut lines, mut index) = (BufReader::new(stream).lines(), 0);
    while let Some(line) = lines.next_line().await.ok()? {
        if let Some(target) = line.strip_prefix("GET /") {
            index = target.split(' ').next()?.parse().ok()?;
        } else if line.is_empty() {
            let page = page(&machines.get::<usize>(index)?.lock().unwrap());
            let head = "HTTP/1.1 200 OK\r\nContent-Type: text/plain; version=0.0.4";
            let answer = format!("{head}\r\nContent-Length: {}\r\n\r\n{page}", page.len());
            lines.get_mut().write_all(answer.as_bytes()).await.ok()?;
        }
    }
    Some(())
}

fn page(machine: &Machine) -> String {
    let (sample, mut page) = (&machine.sample, String::new());
    let joules = |reading: Option<Energy>| reading.unwrap_or_default().joules();
    let figures = [
        ("joules_total", machine.energy.joules()),
        ("idle_joules", sample.idle.joules()),
        ("other_joules", sample.other.joules()),
        ("sleep_joules", sample.sleep.joules()),
        ("metered_seconds", sample.elapsed.as_secs_f64()),
        ("busy_seconds", sample.inputs.busy.as_secs_f64()),
        ("meter_joules", joules(sample.inputs.machine)),
        ("rapl_joules", joules(sample.inputs.rapl)),
    ];
    figures.iter().for_each(|(name, value)| writeln!(page, "node_{name} {value}").unwrap());
    for share in &sample.shares {
        let figures = [
            ("idle_joules", share.idle.joules()),
            ("active_joules", share.active.joules()),
            ("gpu_joules", share.gpu.joules()),
            ("cpu_seconds", share.cpu.as_secs_f64()),
        ];
        for (name, value) in figures {
            writeln!(page, "attempt_{name}{{attempt=\"{:x}\"}} {value}", share.attempt.0).unwrap();
        }
    }
    page
}
