//! A collector, its commands, and a broker's end of the link.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use roost_commands::access::create_broker_token;
use roost_link::broker::*;
use roost_link::{Credentials, Link, NodeKey};
use roost_model::{JobId, StreamId, Timestamp};
use roost_program::clock;
use roost_server::{AgreementOptions, Collector, Options};
use roost_store::Ledger;
use roost_terms::agreement::*;
use roost_terms::policy;
use serde_json::Value;
use tokio::runtime::Runtime;

const PATIENCE: Duration = Duration::from_secs(60);

pub const fn minutes(count: u64) -> Duration {
    Duration::from_secs(60 * count)
}

pub struct Site {
    collector: Option<Collector>,
    runtime: Arc<Runtime>,
    pub data_dir: PathBuf,
    _dir: tempfile::TempDir,
}

impl Site {
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let (data_dir, runtime) = (dir.path().join("ledger"), Arc::new(Runtime::new().unwrap()));
        crate::postgres::create_ledger(&data_dir);
        let mut site = Self { collector: None, runtime, data_dir, _dir: dir };
        site.restart("");
        site
    }

    /// `settings` is the `[agreements]` table.
    pub fn restart(&mut self, settings: &str) {
        if let Some(collector) = self.collector.take() {
            self.runtime.block_on(collector.stop());
        }
        self.collector = Some(self.start(&self.data_dir, settings));
    }

    pub fn start(&self, data_dir: &Path, settings: &str) -> Collector {
        let file = data_dir.join("agreements.toml");
        std::fs::write(&file, settings).unwrap();
        let agreements: AgreementOptions = roost_program::config::load(Some(&file)).unwrap();
        let options = Options {
            pue: Some(roost_model::Pue::new(1.5).unwrap()),
            agreements: Some(agreements),
            ..Options::local(data_dir)
        };
        self.runtime.block_on(async { Collector::start(options) }).unwrap()
    }

    pub fn store(&self) -> Ledger {
        Ledger::open(&self.data_dir).unwrap()
    }

    /// Its exit status, and what it printed on both streams.
    pub fn run(&self, line: &str) -> (i32, String, String) {
        let mut command = Command::new(env!("CARGO_BIN_EXE_roost"));
        let ran =
            command.arg("--data-dir").arg(&self.data_dir).args(line.split(' ')).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (ran.status.code().unwrap(), text(ran.stdout), text(ran.stderr))
    }

    #[track_caller]
    pub fn roost(&self, line: &str) -> String {
        let (status, out, said) = self.run(line);
        assert_eq!(status, 0, "{line}: {said}");
        out
    }

    /// The named columns of each row, joined by spaces.
    #[track_caller]
    pub fn rows(&self, line: &str, columns: &str) -> Vec<String> {
        brief(&self.roost(&format!("{line} --format json")), columns)
    }

    #[track_caller]
    pub fn eventually(&self, line: &str, columns: &str, expected: &[&str]) {
        let began = Instant::now();
        while self.rows(line, columns) != expected && began.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(200));
        }
        assert_eq!(self.rows(line, columns), expected);
    }

    /// Until the command's JSON has `text` in it.
    #[track_caller]
    pub fn wait_for(&self, line: &str, text: &str) {
        let (began, line) = (Instant::now(), format!("{line} --format json"));
        while !self.roost(&line).contains(text) {
            assert!(began.elapsed() < PATIENCE, "{}", self.roost(&line));
            std::thread::sleep(Duration::from_millis(200));
        }
    }

    /// Enrols and connects the broker of a schedd of the same name.
    pub fn broker(&self, name: &str) -> Broker {
        self.broker_at(self.collector.as_ref().unwrap(), name, name).unwrap()
    }

    pub fn broker_for(&self, name: &str, schedd: &str) -> Result<Broker, String> {
        self.broker_at(self.collector.as_ref().unwrap(), name, schedd)
    }

    pub fn broker_at(&self, at: &Collector, name: &str, schedd: &str) -> Result<Broker, String> {
        let (token, key) = (create_broker_token(&mut self.store(), PATIENCE), NodeKey::generate());
        let (address, token, key) = (at.address().into(), token.unwrap(), key.unwrap());
        let name = name.parse().unwrap();
        let credentials = self.runtime.block_on(roost_link::join(&address, &token, &name, &key));
        Broker::connect(self.runtime.clone(), at, (credentials.unwrap(), key), schedd.to_owned())
    }

    pub fn reconnect(&self, Broker { identity, schedd, .. }: Broker) -> Broker {
        let collector = self.collector.as_ref().unwrap();
        Broker::connect(self.runtime.clone(), collector, identity, schedd).unwrap()
    }
}

pub fn brief(json: &str, columns: &str) -> Vec<String> {
    let rows: Vec<Value> = serde_json::from_str(json).unwrap();
    let cell = |row: &Value, name: &str| match row.get(name).expect(name) {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let line = |row| columns.split(' ').map(|name| cell(row, name)).collect::<Vec<_>>().join(" ");
    rows.iter().map(line).collect()
}

pub struct Broker {
    link: Link<BrokerMessage, PoolMessage>,
    runtime: Arc<Runtime>,
    identity: (Credentials, NodeKey),
    schedd: String,
    pub rules: Rules,
    /// The last report that the pool has.
    pub stored: u64,
    notices: VecDeque<(u64, Notice)>,
}

fn random() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0)
}

impl Broker {
    fn connect(
        runtime: Arc<Runtime>,
        at: &Collector,
        identity: (Credentials, NodeKey),
        schedd: String,
    ) -> Result<Self, String> {
        let address = at.address().into();
        let link = runtime.block_on(roost_link::connect_broker(&address, &identity.0, &identity.1));
        let (rules, stored, notices) = Default::default();
        let mut broker =
            Self { link: link.unwrap(), runtime, identity, schedd, rules, stored, notices };
        broker.send(BrokerMessage::Hello(Hello {
            stream: StreamId(1),
            schedd: broker.schedd.clone(),
        }));
        match broker.receive() {
            PoolMessage::Welcome(Welcome { stored, rules, .. }) => {
                Ok(Self { stored, rules, ..broker })
            }
            PoolMessage::Unwelcome(why) => Err(why),
            other => panic!("{other:?} came before the welcome"),
        }
    }

    fn send(&mut self, message: BrokerMessage) {
        self.runtime.block_on(self.link.sender.send(&message)).unwrap();
    }

    fn receive(&mut self) -> PoolMessage {
        let receiver = &mut self.link.receiver;
        let next = async { tokio::time::timeout(PATIENCE, receiver.receive()).await };
        let message = self.runtime.block_on(next).expect("a message in time").unwrap();
        match &message {
            PoolMessage::Rules(rules) => self.rules = rules.clone(),
            PoolMessage::Notice(number, notice) => {
                self.notices.push_back((*number, notice.clone()))
            }
            PoolMessage::Stored(number) => self.stored = *number,
            _ => {}
        }
        message
    }

    pub fn wait_for_rules(&mut self, holds: impl Fn(&Rules) -> bool) {
        while !holds(&self.rules) {
            self.receive();
        }
    }

    /// The first notice that `pick` wants, which stays with the pool unless it is `noted`.
    pub fn notice<T>(&mut self, pick: impl Fn(Notice) -> Option<T>) -> (u64, T) {
        loop {
            match self.notices.pop_front() {
                Some((number, notice)) => match pick(notice) {
                    Some(picked) => return (number, picked),
                    None => self.noted(number),
                },
                None => drop(self.receive()),
            }
        }
    }

    pub fn noted(&mut self, number: u64) {
        self.send(BrokerMessage::Noted(vec![number]));
    }

    pub fn ask(&mut self, question: Question) -> Answer {
        self.send(BrokerMessage::Ask(1, question));
        loop {
            if let PoolMessage::Answer(1, answer) = self.receive() {
                return answer;
            }
        }
    }

    /// Passes on a command of `user`'s. An argument is `name=value`, and root is `root`.
    pub fn start(&mut self, number: u64, user: &str, name: &str, arguments: &str) {
        let pairs = arguments.split_whitespace().map(|pair| pair.split_once('=').unwrap());
        let (format, pairs): (Vec<_>, Vec<_>) = pairs.partition(|(name, _)| *name == "format");
        let command = roost_link::broker::Command {
            name: name.to_owned(),
            arguments: pairs.into_iter().map(|(name, it)| (name.into(), vec![it.into()])).collect(),
            format: format.first().map_or("json", |pair| pair.1).to_owned(),
            ..Default::default()
        };
        let [user, address] = ["a.example", "mail.example"].map(|at| format!("{user}@{at}"));
        let asker = Asker { is_root: user.starts_with("root@"), user, address };
        self.send(BrokerMessage::Ask(number, Question::Run(asker, Box::new(command))));
    }

    /// The number of the next command to end, which it must do well.
    pub fn next_done(&mut self) -> u64 {
        loop {
            match self.receive() {
                PoolMessage::Answer(number, Answer::Done) => return number,
                PoolMessage::Answer(_, answer) => assert!(!answer.is_last(), "{answer:?}"),
                _ => {}
            }
        }
    }

    /// As [`Site::run`], through the broker.
    pub fn run(&mut self, user: &str, name: &str, arguments: &str) -> (i32, String, String) {
        self.start(2, user, name, arguments);
        let (mut out, mut said) = (String::new(), String::new());
        loop {
            let PoolMessage::Answer(2, answer) = self.receive() else { continue };
            match answer {
                Answer::Text(text) => out += &text,
                Answer::Remark(remark) => said += &format!("roost: {remark}\n"),
                Answer::Invalid(why) => return (2, out, format!("{said}roost: {why}\n")),
                Answer::Failed(why) => return (1, out, format!("{said}roost: {why}\n")),
                _ => return (0, out, said),
            }
        }
    }

    pub fn report_as(&mut self, number: u64, report: Report) {
        self.send(BrokerMessage::Reports(vec![(number, report)]));
        while !matches!(self.receive(), PoolMessage::Stored(_)) {}
    }

    pub fn report(&mut self, report: Report) {
        self.report_as(self.stored + 1, report);
    }

    pub fn progress(&mut self, agreement: AgreementId, at: Timestamp, progress: Progress) {
        self.report(Report::Progress { agreement, at, trigger: "the queue".into(), progress });
    }

    pub fn queue(&mut self, id: AgreementId, at: Timestamp, jobs: JobRange, task: &str) {
        self.progress(id, at, Progress::Queued { jobs, submitted: at, task: Some(task.into()) });
    }

    pub fn set(&mut self, id: AgreementId, at: Timestamp, jobs: JobRange, state: JobState) {
        self.progress(id, at, Progress::Jobs { jobs, state, ran: None });
    }

    pub fn complete(&mut self, id: AgreementId, at: Timestamp, jobs: JobRange, ran: Duration) {
        self.progress(id, at, Progress::Jobs { jobs, state: JobState::Completed, ran: Some(ran) });
    }

    pub fn proposal(&self, user: &str, terms: Terms) -> Negotiation {
        let submission = Submission {
            id: AgreementId::from_random(random()),
            version: 0,
            state: State::Proposed,
            made: clock::now(),
            schedd: self.schedd.clone(),
            user: format!("{user}@a.example"),
            groups: vec!["staff".into()],
            relationship: None,
            origin: Origin::Submitted,
            label: "job.sub".into(),
            terms,
        };
        Negotiation::open(random(), submission, "roost submit")
    }

    pub fn negotiate(&mut self, negotiation: Negotiation, is_dry_run: bool) -> Negotiation {
        self.negotiate_within(&Limits::default(), negotiation, is_dry_run)
    }

    pub fn negotiate_within(
        &mut self,
        limits: &Limits,
        mut negotiation: Negotiation,
        is_dry_run: bool,
    ) -> Negotiation {
        while let Some(party) = negotiation.next() {
            if party == Party::Broker {
                negotiation.take_turn(&mut policy::broker(), clock::now());
                continue;
            }
            match self.ask(Question::turn(negotiation, is_dry_run, limits)) {
                Answer::Turn(next) => negotiation = *next,
                other => panic!("{other:?}"),
            }
        }
        negotiation
    }

    pub fn submit(&mut self, user: &str, terms: Terms) -> Negotiation {
        self.negotiate(self.proposal(user, terms), false)
    }

    #[track_caller]
    pub fn agree(&mut self, user: &str, terms: Terms) -> Submission {
        let negotiation = self.submit(user, terms);
        assert_eq!(negotiation.verdict(), Some(&Decision::Agreed));
        negotiation.agreement
    }

    /// Takes its turn in the next negotiation that the pool hands it.
    pub fn follow(&mut self) -> Negotiation {
        let (number, mut negotiation) = self.notice(|notice| match notice {
            Notice::Negotiation(negotiation) => Some(*negotiation),
            _ => None,
        });
        negotiation.take_turn(&mut policy::broker(), clock::now());
        self.report(Report::Negotiation(Box::new(negotiation.clone())));
        self.noted(number);
        negotiation
    }
}

pub fn job(cluster: u32) -> JobRange {
    JobId { cluster, proc: 0 }.into()
}

pub fn task(name: &str, parents: &[u32], cores: u32, estimate: Duration) -> Task {
    let (name, parents, estimate) = (name.to_owned(), parents.to_vec(), Some(estimate));
    Task { name, parents, jobs: 1, cores, memory_mib: 0, gpus: 0, estimate, max_time: estimate }
}

pub fn by(finish_by: Timestamp, tasks: Vec<Task>) -> Terms {
    let deadline = Deadline {
        earliest: None,
        finish_by,
        goal: Goal::Cheapest,
        tasks,
        terms_file: None,
        only_on: Vec::new(),
    };
    Terms { deadline: Some(deadline), ..Terms::asking(Priority::Normal) }
}

pub fn whole_now() -> Timestamp {
    Timestamp::from_seconds(clock::now().seconds())
}
