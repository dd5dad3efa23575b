//! Agents on real HTCondor workers, beside Debian's node exporter reading the same meters.

use std::array::from_fn;
use std::fs;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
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
/// An agent has put the questions of its start to HTCondor by then.
const WARM: Duration = Duration::from_secs(65);

pub fn run(run: &Run) -> Vec<Figure> {
    let (attempts, interval) = run.size((64, Duration::from_secs(10)), (2, Duration::from_secs(1)));
    // The long one holds the agent's chores of every five, ten and fifteen minutes.
    let window = run.size(if run.is_long { 900 } else { 60 }, 3);
    let workers = [("idle", attempts), ("busy", attempts), ("caged", attempts), ("soak", 2)];
    let specs = workers.map(|(name, cores)| {
        HostSpec::worker(name).cores(cores).config("MEMORY = 65536\nPOLLING_INTERVAL = 5")
    });
    let mut site = Site::without_agents(Pool::boot(&[&[HostSpec::manager()], &specs[..]].concat()));
    let sysfs = site.pool.manager().path(SYSFS);
    write_meters(&sysfs, Duration::ZERO);
    submit(site.pool.manager(), "busy", attempts, WAKING);
    let counters = start_caged_jobs(&site.pool, attempts);
    let usual = format!("{}s", interval.as_secs());
    for (name, _) in workers {
        let interval = if name == "soak" { SOAK_INTERVAL } else { &usual };
        site.start_agent(name, &["--sysfs", SYSFS, "--interval", interval]);
    }
    let warm = Instant::now() + run.size(WARM, Duration::ZERO);
    submit(site.pool.manager(), "soak", window + 90, "sleep 2");

    let (address, mut command) = (free_address(), Command::new("prometheus-node-exporter"));
    command.args(["--collector.disable-defaults", "--collector.cpu", "--collector.rapl"]);
    command.args(["--collector.hwmon", "--web.listen-address", &address.to_string()]);
    command.arg("--path.sysfs").arg(&sysfs);
    let exporter = Daemon::start(&mut command, run.folder.join("exporter.log"), address);
    let prometheus = Prometheus::scraping(run.folder, &[(address, "/metrics".into())], interval);
    prometheus.wait_for("sum(node_scrape_collector_success)", |collectors| collectors == 3.0);
    let running = |node| {
        let mut rows = site.roost.rows(&["report", "--by", "attempt", "--node", node]);
        rows.retain(|row| !row.is_unknown("job") && !row.is_unknown("watts"));
        rows.retain(|row| row.text("outcome") == "running");
        let count = rows.len();
        if count == attempts as usize { Ok(rows) } else { Err(format!("{count} are")) }
    };
    for node in ["busy*", "caged*"] {
        eventually("every attempt is charged", || running(node));
    }

    let [idle, busy, caged, soak] = workers.map(|(name, _)| agents(site.pool.host(name)));
    let (all, started) = ([idle, busy, caged, soak, vec![exporter.pid()]], Instant::now());
    let memory = |line| all.each_ref().map(|pids| with_children(pids, line));
    let second = || {
        sleep(Duration::from_secs(1));
        let uptime = started.elapsed();
        write_meters(&sysfs, uptime);
        counters.iter().for_each(|file| count(file, uptime));
        memory("VmRSS")
    };
    let cpu = || all.each_ref().map(|pids| pids.iter().copied().map(usage::cpu).sum::<Duration>());
    while Instant::now() < warm {
        second();
    }
    let (since, before) = (Instant::now(), cpu());
    let resident: Vec<[f64; 5]> = (0..window).map(|_| second()).collect();
    let (after, private) = (cpu(), memory("RssAnon"));
    let samples = since.elapsed().div_duration_f64(interval);
    let cpu = from_fn(|one| after[one].saturating_sub(before[one]).as_secs_f64() * 1e3 / samples);
    let mean = from_fn(|one| resident.iter().map(|all| all[one]).sum::<f64>() / f64::from(window));
    // The least of a quarter of the time, since that agent's children come and go.
    let soaked = |until: usize| {
        let quarter = &resident[until - resident.len().div_ceil(4)..until];
        quarter.iter().map(|all| all[3]).fold(f64::INFINITY, f64::min)
    };

    running("busy*").unwrap();
    eventually("the cgroups do the counting", || {
        second();
        let rows = running("caged*")?;
        let is_counted = rows.iter().all(|row| row.number("cpu_seconds") >= 2.0);
        is_counted.then_some(()).ok_or_else(|| format!("{rows:?}"))
    });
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
    let states =
        ["idle".to_owned(), format!("{attempts} attempts"), format!("{attempts} in cgroups")];
    for (side, state) in states.iter().enumerate() {
        let figure = |what, unit, all: [f64; 5], target| {
            let (what, roost, peer) = (format!("{what}, {state}"), all[side], all[4]);
            Figure { what, unit, roost, peer_name: "node exporter", peer, target }
        };
        figures.push(figure("resident memory", "MB", mean, Target::AtMost(0.5)));
        figures.push(figure("of that, not from files", "MB", private, Target::None));
        figures.push(figure("CPU for a sample", "ms", cpu, Target::AtMost(0.5)));
    }
    figures.push(Figure {
        what: "resident memory after a soak".to_owned(),
        unit: "MB",
        roost: soaked(resident.len()),
        peer_name: "halfway through it",
        peer: soaked(resident.len() / 2),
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

/// Starts jobs that seem to be in cgroups, and gives the files that count their CPU time.
///
/// A test pool can reach no real cgroup. So each job's `/proc/PID/cgroup` is covered by a file that
/// names a folder of the scratch `/sys`, which is cheaper to read than the kernel's.
fn start_caged_jobs(pool: &Pool, jobs: u32) -> Vec<PathBuf> {
    let (worker, folder) = (pool.host("caged"), "/pool/slots");
    worker.make_dir(folder, User::Condor, 0o755);
    submit(pool.manager(), "caged", jobs, &format!(": >{folder}/$_CONDOR_SLOT.$$; {WAKING}"));
    let names = eventually("the jobs run", || {
        let names = fs::read_dir(worker.path(folder)).unwrap().flatten();
        let names: Vec<String> =
            names.map(|name| name.file_name().into_string().unwrap()).collect();
        if names.len() == jobs as usize { Ok(names) } else { Err(format!("{names:?}")) }
    });
    let mut mounts = String::new();
    let cage = |name: &String| {
        let (slot, pid) = name.split_once('.').unwrap();
        let cgroup = format!("htcondor/_var_lib_condor_execute_{slot}@caged.pool.test.slice");
        worker.write(&format!("{folder}/{name}"), &format!("0::/{cgroup}\n"), User::Root, 0o644);
        mounts += &format!("mount --bind {folder}/{name} /proc/{pid}/cgroup\n");
        let cgroup = format!("{SYSFS}/fs/cgroup/{cgroup}");
        worker.make_dir(&cgroup, User::Root, 0o755);
        worker.write(&format!("{cgroup}/cpu.stat"), "usage_usec 0\n", User::Root, 0o644);
        worker.path(&cgroup).join("cpu.stat")
    };
    let counters = names.iter().map(cage).collect();
    worker.login(User::Root).run(&["sh", "-ec", &mounts]);
    counters
}

/// In place, as the kernel's file would change.
fn count(file: &Path, used: Duration) {
    let text = format!("usage_usec {0}\nuser_usec {0}\nsystem_usec 0\n", used.as_micros());
    fs::File::options().write(true).open(file).unwrap().write_all_at(text.as_bytes(), 0).unwrap();
}

/// A line of `/proc/PID/status`, summed over the processes and all that they are running.
fn with_children(pids: &[u32], line: &str) -> f64 {
    let one = |&pid: &u32| {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        let lists = threads.filter_map(|it| fs::read_to_string(it.path().join("children")).ok());
        let list: String = lists.collect();
        let children: Vec<u32> = list.split_whitespace().flat_map(str::parse).collect();
        usage::megabytes(pid, line).unwrap_or(0.0) + with_children(&children, line)
    };
    pids.iter().map(one).sum()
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
