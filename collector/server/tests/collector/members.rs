//! Renewal, revocation, renaming and re-enrolment, and brokers beside nodes.

use roost_core::NodePattern;
use roost_core::accounts::Scope;
use roost_link::broker::{self, BrokerMessage, PoolMessage};
use roost_store::access::AuthorityKeys;
use roost_store::accounts::Author;

use super::*;

const DAY: Duration = Duration::from_secs(86_400);

fn admin() -> Author {
    Author { name: "admin".into(), at: clock::now() }
}

fn name(text: &str) -> NodeName {
    text.parse().unwrap()
}

fn glob(text: &str) -> [NodePattern; 1] {
    [text.parse().unwrap()]
}

impl Agent {
    /// Swaps its certificate for one that the collector issued `ago`.
    fn age(&mut self, dir: &Path, ago: Duration) {
        let none = AuthorityKeys { certificate: vec![], private_key: vec![] };
        let kept = Ledger::open(dir).unwrap().authority(&none).unwrap();
        let authority = Authority::from_parts(Certificate(kept.certificate), &kept.private_key);
        let issued =
            authority.unwrap().issue_at(&name("any"), &self.key.public(), clock::now() - ago);
        self.credentials.certificate = issued.unwrap();
    }

    async fn renew(&self, to: SocketAddr, kind: Kind) -> Result<Credentials, LinkError> {
        renew(&to.into(), kind, &self.credentials, &self.key).await
    }

    async fn as_broker(
        &self,
        to: SocketAddr,
    ) -> Result<Link<BrokerMessage, PoolMessage>, LinkError> {
        let mut link = connect_broker(&to.into(), &self.credentials, &self.key).await?;
        let hello = broker::Hello { stream: StreamId(1), schedd: "submit".into() };
        link.sender.send(&BrokerMessage::Hello(hello)).await?;
        assert!(matches!(link.receiver.receive().await?, PoolMessage::Welcome(_)));
        Ok(link)
    }
}

async fn end_of<Out, In: serde::de::DeserializeOwned>(link: &mut Link<Out, In>) -> Refusal {
    let end = async {
        loop {
            if let Err(error) = link.receiver.receive().await {
                return refusal::<()>(Err(error));
            }
        }
    };
    tokio::time::timeout(DEADLINE, end).await.expect("the collector ends the connection")
}

#[tokio::test(flavor = "multi_thread")]
async fn an_expired_certificate_is_good_only_for_renewal_and_only_for_a_year() {
    let dir = tempfile::tempdir().unwrap();
    let collector = start(dir.path());
    let (to, mut w1) = (collector.address(), Agent::of(&collector, "w1").await);
    for days in [61, 91, 454] {
        w1.age(dir.path(), DAY * days);
        assert_eq!(refusal(w1.connect(to).await), Refusal::RenewalDue);
        w1.credentials = w1.renew(to, Kind::Node).await.unwrap();
        assert_eq!(w1.connect(to).await.unwrap().1.name, name("w1"));
    }
    w1.age(dir.path(), DAY * 456);
    assert_eq!(refusal(w1.connect(to).await), Refusal::Lapsed);
    assert_eq!(refusal(w1.renew(to, Kind::Node).await), Refusal::Lapsed);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_connection_that_outlasts_its_certificate_is_sent_to_renew() {
    let dir = tempfile::tempdir().unwrap();
    let collector = start(dir.path());
    let mut w1 = Agent::of(&collector, "w1").await;
    // On a slow machine the date may pass before the connection is made.
    for seconds in 2.. {
        w1.age(dir.path(), DAY * 60 - Duration::from_secs(seconds));
        if let Ok((mut link, _)) = w1.connect(collector.address()).await {
            return assert_eq!(end_of(&mut link).await, Refusal::RenewalDue);
        }
        assert!(seconds < 60);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_daemon_that_slept_through_expiry_renews_by_itself_and_keeps_the_result() {
    let (dir, own) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let collector = start(dir.path());
    let mut w1 = Agent::of(&collector, "w1").await;
    w1.age(dir.path(), DAY * 200);
    let Credentials { authority, certificate } = &w1.credentials;
    let key = w1.key.to_pkcs8();
    for (file, bytes) in
        [("node.key", &key), ("node.crt", &certificate.0), ("authority.crt", &authority.0)]
    {
        std::fs::write(own.path().join(file), bytes).unwrap();
    }
    let mut enrolment = Enrolment::load(Kind::Node, own.path(), name("w1"), None).unwrap();
    let to = collector.address().into();
    let refused = greet(enrolment.connect(&to).await.unwrap()).await.err().unwrap();
    enrolment.heed(&refused).unwrap();
    greet(enrolment.connect(&to).await.unwrap()).await.unwrap();
    let saved = Certificate(std::fs::read(own.path().join("node.crt")).unwrap());
    assert!(saved.holder().unwrap().expires > clock::now() + DAY * 89);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_revoked_node_is_cut_off_and_has_no_way_back_with_its_key_or_its_name() {
    let dir = tempfile::tempdir().unwrap();
    let collector = start(dir.path());
    let (to, token) = (collector.address(), collector.create_token(DEADLINE).unwrap());
    let (w1, w2) = (Agent::of(&collector, "w1").await, Agent::of(&collector, "w2").await);
    let (mut link, mut other) = (w1.connect(to).await.unwrap().0, w2.connect(to).await.unwrap().0);
    exchange(&mut link, &seconds(1..=2)).await;
    Ledger::open(dir.path()).unwrap().revoke_nodes(&glob("w1"), &admin()).unwrap();

    assert_eq!(end_of(&mut link).await, Refusal::Revoked);
    assert_eq!(refusal(w1.connect(to).await), Refusal::Revoked);
    assert_eq!(refusal(w1.renew(to, Kind::Node).await), Refusal::Revoked);
    assert_eq!(refusal(join(&to.into(), &token, &name("w9"), &w1.key).await), Refusal::Revoked);
    assert_eq!(refusal(Agent::join(to, &token, "w1").await), Refusal::NameTaken);
    assert_eq!(exchange(&mut other, &seconds(1..=1)).await, CollectorMessage::Stored(1));
    assert_eq!(joules(dir.path()), [("w1".into(), 200.0), ("w2".into(), 100.0)]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_allowed_name_is_taken_once_with_its_history_and_calibration() {
    let dir = tempfile::tempdir().unwrap();
    let collector = start(dir.path());
    let (to, token) = (collector.address(), collector.create_token(DEADLINE).unwrap());
    let old = Agent::of(&collector, "lab1").await;
    for other in ["lab2", "office1"] {
        Agent::of(&collector, other).await;
    }
    let mut link = old.connect(to).await.unwrap().0;
    link.sender.send(&AgentMessage::Calibration(Some("curve".into()))).await.unwrap();
    exchange(&mut link, &seconds(1..=3)).await;
    let mut store = Ledger::open(dir.path()).unwrap();
    store.allow_reenrolment(&glob("lab*"), clock::now() + DEADLINE, &admin()).unwrap();
    store.allow_reenrolment(&glob("lab2"), clock::now(), &admin()).unwrap();

    let new = Agent::join(to, &token, "lab1").await.unwrap();
    assert_eq!(end_of(&mut link).await, Refusal::Revoked);
    for taken in ["lab1", "lab2", "office1"] {
        assert_eq!(refusal(Agent::join(to, &token, taken).await), Refusal::NameTaken);
    }
    let mut link = new.connect(to).await.unwrap().0;
    let given_back = exchange(&mut link, &AgentMessage::Calibration(None)).await;
    assert_eq!(given_back, CollectorMessage::Calibration("curve".into()));
    assert_eq!(joules(dir.path()), [("lab1".into(), 300.0)]);

    // One that its admin deletes later stays deleted.
    for own in [Some("curve".into()), None, None] {
        link.sender.send(&AgentMessage::Calibration(own)).await.unwrap();
    }
    assert_eq!(exchange(&mut link, &seconds(4..=4)).await, CollectorMessage::Stored(4));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_renamed_node_keeps_its_history_and_no_bill_changes() {
    let dir = tempfile::tempdir().unwrap();
    let collector = start(dir.path());
    let (to, w1) = (collector.address(), Agent::of(&collector, "lib1").await);
    Agent::of(&collector, "taken").await;
    let mut store = Ledger::open(dir.path()).unwrap();
    let (room, pue) = ("library".parse().unwrap(), Pue::new(1.25).unwrap());
    store.add_to_group(&room, &glob("lib*"), None, &admin()).unwrap();
    store.set_pue(&Scope::Group(room), pue, None, &admin()).unwrap();
    let mut link = w1.connect(to).await.unwrap().0;
    link.sender.send(&seconds(1..=2)).await.unwrap();
    while receive(&mut link).await.unwrap() != CollectorMessage::Stored(2) {}

    let rename = |store: &mut Ledger, new| store.rename_node(&name("lib1"), &name(new), &admin());
    assert!(rename(&mut store, "taken").unwrap_err().to_string().contains("already called taken"));
    assert!(rename(&mut store, "lab1").unwrap_err().to_string().contains("re-price its past"));
    store.set_pue(&Scope::Node(name("lib1")), pue, None, &admin()).unwrap();
    rename(&mut store, "lab1").unwrap();
    assert_eq!(end_of(&mut link).await, Refusal::Renamed);
    let welcome = w1.connect(to).await.unwrap().1;
    assert_eq!((welcome.name, welcome.stored), (name("lab1"), 2));
    assert_eq!(store.pue_book().unwrap().of(&name("lab1")).at(Timestamp::MIN), pue);
    assert_eq!(joules(dir.path()), [("lab1".into(), 200.0)]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_node_cannot_pass_for_anothers_machine_until_that_one_is_retired() {
    let dir = tempfile::tempdir().unwrap();
    let collector = start(dir.path());
    let mut store = Ledger::open(dir.path()).unwrap();
    let machines = |store: &Ledger| {
        let nodes = store.nodes().unwrap().into_iter();
        nodes.map(|node| node.facts.unwrap().machine).collect::<Vec<_>>()
    };
    let (w1, w2) = (Agent::of(&collector, "w1").await, Agent::of(&collector, "w2").await);
    for agent in [&w1, &w2] {
        agent.connect(collector.address()).await.unwrap().0.close().await;
    }
    assert_eq!(machines(&store), [Some("w1".into()), None]);
    store.retire_nodes(&glob("w1"), &admin()).unwrap();
    w2.connect(collector.address()).await.unwrap();
    assert_eq!(machines(&store), [Some("w1".into())]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_broker_and_a_node_share_a_name_and_neither_passes_for_the_other() {
    let dir = tempfile::tempdir().unwrap();
    let collector = start(dir.path());
    let (to, mut store) = (collector.address(), Ledger::open(dir.path()).unwrap());
    let token = roost_commands::access::create_broker_token(&mut store, DEADLINE).unwrap();
    let node = Agent::of(&collector, "submit").await;
    let broker = Agent::join(to, &token, "submit").await.unwrap();
    assert_eq!(refusal(Agent::join(to, &token, "submit").await), Refusal::NameTaken);
    let mut link = broker.as_broker(to).await.unwrap();

    assert_eq!(refusal(node.as_broker(to).await), Refusal::WrongKind);
    assert_eq!(refusal(broker.connect(to).await), Refusal::WrongKind);
    assert_eq!(refusal(node.renew(to, Kind::Broker).await), Refusal::WrongKind);
    assert_eq!(refusal(join(&to.into(), &token, &name("b2"), &node.key).await), Refusal::WrongKind);
    let relabelled = JoinToken { kind: Kind::Broker, ..collector.create_token(DEADLINE).unwrap() };
    let pretender = Agent::join(to, &relabelled, "b3").await.unwrap();
    assert_eq!(refusal(pretender.as_broker(to).await), Refusal::WrongKind);

    broker.renew(to, Kind::Broker).await.unwrap();
    store.revoke_brokers(&glob("submit"), &admin()).unwrap();
    assert_eq!(end_of(&mut link).await, Refusal::Revoked);
    assert_eq!(refusal(broker.as_broker(to).await), Refusal::Revoked);
    node.connect(to).await.unwrap();
    Agent::join(to, &token, "submit").await.unwrap().as_broker(to).await.unwrap();
}
