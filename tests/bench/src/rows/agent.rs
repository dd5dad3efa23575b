//! Agents on real HTCondor workers, beside Debian's node exporter reading the same meters.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use roost_tests::{Host, HostSpec, Pool, Site, User, eventually};

use crate::daemon::{Daemon, free_address};
use crate::figure::{Figure, Target};
use crate::prometheus::Prometheus;
use crate::run::Run;
use crate::usage;

/// A hundred times the usual rate, so that minutes hold hours of samples.
const SOAK_INTERVAL: &str = "100ms";
/// A job that runs between any two samples, and leaves the cores free.
const WAKING: &str = "exec 3<> <(:); while :; do read -r -t 5 -u 3; done";
const SYSFS: &str = "/pool/sys";

pub fn run(run: &Run) -> Vec<Figure> {
    let (attempts, interval) = run.size((64, Duration::from_secs(10)), (2, Duration::from_secs(1)));
    // The long one holds the agent's quarter-hourly questions to HTCondor.
    let window = run.size(if run.is_long { 900 } else { 300 }, 3);
    let workers = [("idle", attempts), ("busy", attempts), ("soak", 2)];
    let specs = workers.map(|(name, cores)| {
        HostSpec::worker(name).cores(cores).config("MEMORY = 65536\nPOLLING_INTERVAL = 5")
    });
    let mut site = Site::without_agents(Pool::boot(&[&[HostSpec::manager()], &specs[..]].concat()));
    let sysfs = site.pool.manager().path(SYSFS);
    write_meters(&sysfs, Duration::ZERO);
    let usual = format!("{}s", interval.as_secs());
    for (name, interval) in [("idle", &*usual), ("busy", &usual), ("soak", SOAK_INTERVAL)] {
        site.start_agent(name, &["--sysfs", SYSFS, "--interval", interval]);
    }
    submit(site.pool.manager(), "busy", attempts, WAKING);
    submit(site.pool.manager(), "soak", window + 60, "sleep 2");

    let (address, mut command) = (free_address(), Command::new("prometheus-node-exporter"));
    command.args(["--collector.disable-defaults", "--collector.cpu", "--collector.rapl"]);
    command.args(["--collector.hwmon", "--web.listen-address", &address.to_string()]);
    command.arg("--path.sysfs").arg(&sysfs);
    let exporter = Daemon::start(&mut command, run.folder.join("exporter.log"), address);
    let prometheus = Prometheus::scraping(run.folder, &[(address, "/metrics".into())], interval);
    prometheus.wait_for("sum(node_scrape_collector_success)", |collectors| collectors == 3.0);
    let running = || {
        let rows = site.roost.rows(&["report", "--by", "attempt", "--node", "busy*"]);
        let known = rows.iter().filter(|row| !row.is_unknown("job") && !row.is_unknown("watts"));
        known.filter(|row| row.text("outcome") == "running").count()
    };
    eventually("every attempt is charged", || match running() {
        count if count == attempts as usize => Ok(()),
        count => Err(format!("{count} are")),
    });

    let [idle, busy, soak] = workers.map(|(name, _)| agents(site.pool.host(name)));
    let (all, started) = ([idle, busy, soak, vec![exporter.pid()]], Instant::now());
    let pass = |seconds: u32| {
        for _ in 0..seconds {
            sleep(Duration::from_secs(1));
            write_meters(&sysfs, started.elapsed());
        }
    };
    let cpu = || all.each_ref().map(|pids| pids.iter().copied().map(usage::cpu).sum::<Duration>());
    let memory = |line| {
        all.each_ref().map(|pids| pids.iter().flat_map(|&pid| usage::megabytes(pid, line)).sum())
    };
    pass(run.size(30, 0));
    let (since, before) = (Instant::now(), cpu());
    pass(window / 2);
    let early: [f64; 4] = memory("VmRSS");
    pass(window - window / 2);
    let (after, late, private) = (cpu(), memory("VmRSS"), memory("RssAnon"));
    let samples = since.elapsed().div_duration_f64(interval);
    let cpu = [0, 1, 2, 3]
        .map(|one| after[one].saturating_sub(before[one]).as_secs_f64() * 1e3 / samples);

    assert_eq!(running(), attempts as usize);
    assert_eq!(
        site.roost.one("node", &site.pool.host("idle").full_name()).number("job_joules"),
        0.0
    );
    for (name, _) in workers {
        eventually("the agent reads the meter", || {
            let node = site.roost.rows(&["nodes", "--node", &format!("{name}.*")]).remove(0);
            let is_read =
                (node.text("quality"), node.number("watts").round()) == ("measured", 250.0);
            is_read.then_some(()).ok_or_else(|| format!("{node:?}"))
        });
    }
    prometheus.wait_for("node_hwmon_power_average_watt", |watts| watts == 250.0);

    let mut figures = Vec::new();
    for (side, state) in [(0, "idle".to_owned()), (1, format!("{attempts} attempts"))] {
        let figure = |what, unit, all: [f64; 4], target| {
            let (what, roost, peer) = (format!("{what}, {state}"), all[side], all[3]);
            Figure { what, unit, roost, peer_name: "node exporter", peer, target }
        };
        figures.push(figure("resident memory", "MB", late, Target::AtMost(0.5)));
        figures.push(figure("of that, not from files", "MB", private, Target::None));
        figures.push(figure("CPU for a sample", "ms", cpu, Target::AtMost(0.5)));
    }
    figures.push(Figure {
        what: "resident memory after a soak".to_owned(),
        unit: "MB",
        roost: late[2],
        peer_name: "halfway through it",
        peer: early[2],
        target: Target::AtMost(1.01),
    });
    figures
}

fn submit(schedd: &Host, worker: &str, jobs: u32, script: &str) {
    schedd.write(&format!("/pool/{worker}.sh"), script, User::Condor, 0o644);
    let description = format!(
        "executable = /bin/bash\ntransfer_executable = false\narguments = /pool/{worker}.sh\n\
         initialdir = /pool\nrequest_memory = 64\nrequest_disk = 1024\n\
         requirements = Machine == \"{worker}.pool.test\"\nqueue {jobs}\n"
    );
    schedd.write("/pool/sleep.sub", &description, User::Condor, 0o644);
    schedd.run(&["condor_submit", "/pool/sleep.sub"]);
}

/// The agent on `host`, and the feed that the startd runs for it.
fn agents(host: &Host) -> Vec<u32> {
    let namespace = |pid: u32| fs::read_link(format!("/proc/{pid}/ns/pid")).ok();
    let is_ours = |&pid: &u32| {
        let name = fs::read_to_string(format!("/proc/{pid}/comm")).unwrap_or_default();
        name.starts_with("roost-") && namespace(pid) == namespace(host.init_pid())
    };
    eventually("the agent and its feed run", || {
        let names = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.file_name());
        let pids: Vec<u32> =
            names.filter_map(|name| name.to_str()?.parse().ok()).filter(is_ours).collect();
        if pids.len() == 2 { Ok(pids) } else { Err(format!("{pids:?}")) }
    })
}

/// A two-socket server that has drawn 250 W for `uptime`.
fn write_meters(sysfs: &Path, uptime: Duration) {
    let write = |folder: &str, files: &[(&str, &str)]| {
        let folder = sysfs.join(folder);
        fs::create_dir_all(&folder).unwrap();
        for (name, text) in files {
            fs::write(sysfs.join("next"), format!("{text}\n")).unwrap();
            fs::rename(sysfs.join("next"), folder.join(name)).unwrap();
        }
    };
    for socket in 0..2 {
        for (zone, name, watts) in [("", &*format!("package-{socket}"), 70), (":0", "dram", 10)] {
            let energy = (uptime.as_micros() * (watts + socket)).to_string();
            let files =
                [("name", name), ("energy_uj", &energy), ("max_energy_range_uj", "262143328850")];
            write(&format!("class/powercap/intel-rapl:{socket}{zone}"), &files);
        }
    }
    write("class/hwmon/hwmon0", &[("name", "power_meter"), ("power1_average", "250000000")]);
    write("devices/system/cpu", &[]);
}
