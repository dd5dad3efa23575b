//! One agent in a scratch folder, and the collector's end of its link.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::Duration;

use roost_link::{
    AgentMessage, Authority, Caller, CollectorMessage, JoinToken, Link, Listener, Settings, Welcome,
};
use roost_model::power::{OrderId, Phase, PowerStatus, SleepOrder};
use roost_model::{Entry, Pue, Sample};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tokio::time::{sleep, timeout};

pub const AGENT: &str = env!("CARGO_BIN_EXE_roost-agent");
const PATIENCE: Duration = Duration::from_secs(120);

pub fn forced(id: u64) -> SleepOrder {
    SleepOrder {
        id: OrderId(id),
        idle_for: Duration::ZERO,
        force: true,
        drain: false,
        has_other_means: false,
        alarm_after: Duration::from_secs(3600),
    }
}

pub async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let wait = async {
        while !holds() {
            sleep(Duration::from_millis(20)).await;
        }
    };
    timeout(PATIENCE, wait).await.unwrap_or_else(|_| panic!("waited in vain until {what}"));
}

/// Ends when dropped.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Rig {
    agent: Option<Process>,
    authority: Authority,
    listener: Listener,
    link: Option<Link<CollectorMessage, AgentMessage>>,
    stored: u64,
    /// The last of each span.
    pub samples: Vec<Sample>,
    folder: TempDir,
}

impl Rig {
    /// The agent draws 100 W awake and 2 W asleep. `sleep` is its `[sleep]` table.
    pub fn new(sleep: &str) -> Self {
        let authority = Authority::generate().unwrap();
        let listener = Listener::bind(([127, 0, 0, 1], 0).into(), &authority).unwrap();
        let folder = TempDir::new().unwrap();
        let rig = Self {
            agent: None,
            authority,
            listener,
            link: None,
            stored: 0,
            samples: vec![],
            folder,
        };
        rig.write("agent.toml", &format!("meters.sleep_watts = 2\n[sleep]\n{sleep}"));
        rig.write("sys/class/rtc/rtc0/wakealarm", "");
        ["bin", "run/roost-arm"].iter().for_each(|it| fs::create_dir_all(rig.path(it)).unwrap());
        symlink("/bin/sleep", rig.path("bin/sleep")).unwrap();
        rig
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn install(&self, program: &str, script: &str) {
        let name = format!("bin/{program}");
        self.write(&name, &format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(self.path(&name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn is_closed(&self) -> bool {
        let ad = self.read("data/machine.ad");
        ad.contains("RoostClosedUntil = ") && !ad.contains("RoostClosedUntil = 0\n")
    }

    pub fn command(&self) -> Command {
        // A test that binds `notify` plays systemd, whose watchdog names the process that it watches.
        let watched = "[ ! -e notify ] || export NOTIFY_SOCKET=$PWD/notify WATCHDOG_USEC=900000 WATCHDOG_PID=$$";
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &format!("{watched}; exec \"$0\" \"$@\""), AGENT]);
        command.current_dir(self.path("")).env_clear().env("PATH", self.path("bin"));
        command.env("DBUS_SYSTEM_BUS_ADDRESS", format!("unix:path={}", self.path("bus").display()));
        command.args("--config agent.toml --sysfs sys --run-dir run".split(' '));
        command
    }

    pub async fn start(&mut self, flags: &[&str]) -> PowerStatus {
        let mut command = self.command();
        command.args("--data-dir data --name n1 --watts 100 --interval 200ms".split(' '));
        command.args(["--collector", &self.listener.address().unwrap().to_string()]);
        command.args(["--join", &JoinToken::generate(self.authority.fingerprint()).to_string()]);
        self.agent = Some(Process(command.args(flags).spawn().unwrap()));
        self.welcome().await
    }

    /// Takes the agent's next call, and gives its first status.
    pub async fn welcome(&mut self) -> PowerStatus {
        self.link = Some(loop {
            let call = timeout(PATIENCE, self.listener.accept()).await.expect("a call").unwrap();
            match call.greet().await {
                Ok(Caller::Join(call)) => {
                    let certificate = self.authority.issue(&call.request.name, &call.request.key);
                    call.accept(&certificate.unwrap()).await.unwrap();
                }
                Ok(Caller::Node(call)) => break call.link,
                _ => {}
            }
        });
        let (name, settings) =
            ("n1".parse().unwrap(), Settings { pue: Pue::new(1.0).unwrap(), hs23: None });
        let (sampled_until, now) =
            (self.samples.last().map(Sample::end), roost_program::clock::now());
        let welcome = Welcome { name, stored: self.stored, sampled_until, now, settings };
        self.send(CollectorMessage::Welcome(welcome)).await;
        self.status(|_| true).await
    }

    pub async fn is_called_within(&self, time: Duration) -> bool {
        timeout(time, self.listener.accept()).await.is_ok()
    }

    pub async fn send(&mut self, message: CollectorMessage) {
        self.link.as_mut().unwrap().sender.send(&message).await.unwrap();
    }

    pub async fn hang_up(&mut self) {
        self.link.take().unwrap().close().await;
    }

    /// Stores records. `None` when the connection has ended.
    async fn receive(&mut self) -> Option<AgentMessage> {
        let link = self.link.as_mut().unwrap();
        let message = link.receiver.receive().await.ok()?;
        if let AgentMessage::Records(records) = &message {
            for record in records {
                self.stored = record.number;
                if let Entry::Sample(sample) = &record.entry {
                    self.samples.retain(|earlier| earlier.span != sample.span);
                    self.samples.push(sample.clone());
                }
            }
            let _ = link.sender.send(&CollectorMessage::Stored(self.stored)).await;
        }
        Some(message)
    }

    pub async fn status(&mut self, is_it: impl Fn(&PowerStatus) -> bool) -> PowerStatus {
        self.message(|message| match message {
            AgentMessage::Power(status) => Some(status).filter(&is_it),
            _ => None,
        })
        .await
    }

    /// What `pick` makes of the next message that it takes.
    pub async fn message<T>(&mut self, pick: impl Fn(AgentMessage) -> Option<T>) -> T {
        let wait = async {
            loop {
                if let Some(it) = pick(self.receive().await.expect("the agent stays connected")) {
                    return it;
                }
            }
        };
        timeout(PATIENCE, wait).await.expect("the message comes")
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.agent.as_ref().unwrap().0), signal).unwrap();
    }

    pub async fn wait_for_sample_after_sleep(&mut self) {
        let wait = async {
            while !self.samples.iter().rev().skip(1).any(|sample| sample.inputs.is_asleep())
                || self.samples.last().is_some_and(|sample| sample.inputs.is_asleep())
            {
                self.receive().await.expect("the agent stays connected");
            }
        };
        timeout(PATIENCE, wait).await.expect("the sample comes");
    }

    /// Gives the order, and says why it was refused, if it was.
    pub async fn order(&mut self, order: SleepOrder) -> Result<(), String> {
        self.send(CollectorMessage::Sleep(order)).await;
        let is_refused =
            |it: &PowerStatus| it.refused.as_ref().is_some_and(|(id, _)| *id == order.id);
        let status = self.status(|it| it.phase == Phase::Ready(order.id) || is_refused(it)).await;
        assert_eq!(self.is_closed(), status.refused.is_none());
        status.refused.map_or(Ok(()), |(_, why)| Err(why.to_string()))
    }

    /// Returns when the agent has hung up.
    pub async fn put_to_sleep(&mut self, order: SleepOrder) {
        self.order(order).await.unwrap();
        self.send(CollectorMessage::Cleared(order.id)).await;
        self.hear_out().await;
    }

    async fn hear_out(&mut self) {
        let wait = async { while self.receive().await.is_some() {} };
        timeout(PATIENCE, wait).await.expect("the agent hangs up");
    }

    /// Sends SIGTERM, takes what the agent still has to say, and expects a clean exit.
    pub async fn stop(&mut self) {
        let mut agent = self.agent.take().unwrap();
        kill_process(Pid::from_child(&agent.0), Signal::TERM).unwrap();
        self.hear_out().await;
        until("the agent exits", || agent.0.try_wait().unwrap().is_some()).await;
        assert!(agent.0.wait().unwrap().success());
    }

    pub fn kill(&mut self) {
        self.agent = None;
    }

    /// The seconds and the joules.
    pub fn asleep(&self) -> (f64, f64) {
        let asleep = || self.samples.iter().filter(|sample| sample.inputs.is_asleep());
        let seconds = asleep().map(|sample| sample.elapsed.as_secs_f64()).sum();
        (seconds, asleep().map(|sample| sample.sleep.joules()).sum())
    }
}
