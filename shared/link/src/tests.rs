//! Both sides of the link together, over real QUIC on loopback.

use std::time::Duration;

use roost_model::{NodeFacts, NodeName, StreamId, Timestamp, Watts};

use super::*;

fn hello() -> AgentMessage {
    let facts = NodeFacts {
        agent_version: "1".into(),
        machine: None,
        hardware: "box".into(),
        cores: 2,
        kflops: None,
        full_load: Watts::whole(100),
        interfaces: vec![],
        interval: Duration::from_secs(10),
        hs23: None,
    };
    AgentMessage::Hello(Hello { stream: StreamId(1), facts, now: Timestamp::MIN })
}

fn name() -> NodeName {
    "n1".parse().unwrap()
}

fn listen(authority: &Authority) -> (Listener, CollectorAddress) {
    let listener = Listener::bind(([127, 0, 0, 1], 0).into(), authority).unwrap();
    let address = listener.address().unwrap().into();
    (listener, address)
}

async fn next(listener: &Listener) -> Result<Caller, LinkError> {
    listener.accept().await.unwrap().greet().await
}

async fn first_answer(
    link: Result<Link<AgentMessage, CollectorMessage>, LinkError>,
) -> Result<CollectorMessage, LinkError> {
    let mut link = link?;
    link.sender.send(&hello()).await?;
    link.receiver.receive().await
}

#[tokio::test]
async fn a_node_joins_and_is_then_known_by_its_certificate() {
    let made = Authority::generate().unwrap();
    let authority = Authority::from_parts(made.certificate().clone(), &made.key()).unwrap();
    let (listener, address) = listen(&authority);
    let (token, key) = (JoinToken::generate(made.fingerprint()), NodeKey::generate().unwrap());
    let collector = async {
        let Ok(Caller::Join(call)) = next(&listener).await else { panic!("no join") };
        assert_eq!(call.request.secret.digest(), token.secret.digest());
        let certificate = authority.issue(&call.request.name, &call.request.key).unwrap();
        call.accept(&certificate).await.unwrap();
        let Ok(Caller::Node(mut call)) = next(&listener).await else { panic!("no node") };
        assert_eq!(call.holder.key, key.public());
        call.link.sender.send(&CollectorMessage::Stored(7)).await.unwrap();
        call
    };
    let node = async {
        let credentials = join(&address, &token, &name(), &key).await.unwrap();
        first_answer(connect(&address, &credentials, &key).await).await.unwrap()
    };
    assert_eq!(tokio::join!(collector, node).1, CollectorMessage::Stored(7));
}

#[tokio::test]
async fn a_token_is_never_shown_to_another_collector() {
    let (listener, address) = listen(&Authority::generate().unwrap());
    let token = JoinToken::generate(Authority::generate().unwrap().fingerprint());
    let (name, key) = (name(), NodeKey::generate().unwrap());
    let (heard, joined) = tokio::join!(next(&listener), join(&address, &token, &name, &key));
    assert!(matches!(heard, Err(LinkError::Untrusted(_))));
    assert!(matches!(joined, Err(LinkError::Untrusted(_))));
}

#[tokio::test]
async fn a_caller_with_no_certificate_is_turned_away() {
    let authority = Authority::generate().unwrap();
    let (listener, address) = listen(&authority);
    let config = transport::client(authority.fingerprint(), transport::NODE_PROTOCOL, None);
    let node = async { first_answer(client::open(&address, config.unwrap()).await).await };
    let (heard, answer) = tokio::join!(next(&listener), node);
    assert!(matches!(heard, Err(LinkError::Refused(Refusal::NoCertificate))));
    assert!(matches!(answer, Err(LinkError::Refused(Refusal::NoCertificate))), "{answer:?}");
}

#[tokio::test]
async fn a_caller_of_an_earlier_release_is_told_to_upgrade() {
    let authority = Authority::generate().unwrap();
    let (listener, address) = listen(&authority);
    for (protocol, program) in [("roost/1", "roost-agent"), ("roost-broker/1", "roost-broker")] {
        let config = transport::client(authority.fingerprint(), protocol.as_bytes(), None);
        let node = async { first_answer(client::open(&address, config.unwrap()).await).await };
        let (heard, answer) = tokio::join!(next(&listener), node);
        for error in [heard.err().unwrap(), answer.unwrap_err()] {
            assert!(error.to_string().contains(&format!("upgrade {program}.")), "{error}");
        }
    }
}

#[tokio::test]
async fn a_certificate_from_another_authority_is_turned_away() {
    let (ours, theirs) = (Authority::generate().unwrap(), Authority::generate().unwrap());
    let (listener, address) = listen(&ours);
    let key = NodeKey::generate().unwrap();
    let certificate = theirs.issue(&name(), &key.public()).unwrap();
    let credentials = Credentials { authority: ours.certificate().clone(), certificate };
    let node = async { first_answer(connect(&address, &credentials, &key).await).await };
    let (heard, answer) = tokio::join!(next(&listener), node);
    assert!(matches!(heard, Err(LinkError::Untrusted(_))));
    assert!(matches!(answer, Err(LinkError::Untrusted(_))), "{answer:?}");
}

#[test]
fn a_node_cannot_pose_as_its_collector() {
    use rustls::client::danger::ServerCertVerifier;
    let authority = Authority::generate().unwrap();
    let algorithms = crate::tls_provider().signature_verification_algorithms;
    let verifier = pinned::PinnedAuthority { fingerprint: authority.fingerprint(), algorithms };
    let trusted = |certificate: Certificate| {
        let name = transport::COLLECTOR_NAME.try_into().unwrap();
        let (chain, now) = ([authority.certificate().der()], rustls::pki_types::UnixTime::now());
        verifier.verify_server_cert(&certificate.der(), &chain, &name, &[], now).is_ok()
    };
    let (name, key) = (transport::COLLECTOR_NAME.parse().unwrap(), NodeKey::generate().unwrap());
    // Long expired, as every certificate is to a node whose clock is years ahead.
    let of_collector = |authority: &Authority| {
        let names = [transport::COLLECTOR_NAME.to_owned()];
        authority.issue_for_server(&names, Timestamp::from_seconds(1 << 30)).unwrap().0
    };
    assert!(trusted(of_collector(&authority)));
    assert!(!trusted(authority.issue(&name, &key.public()).unwrap()));
    assert!(!trusted(of_collector(&Authority::generate().unwrap())));
}

#[tokio::test]
async fn an_unknown_protocol_version_says_to_upgrade() {
    let authority = Authority::generate().unwrap();
    let (listener, address) = listen(&authority);
    let config = transport::client(authority.fingerprint(), b"roost/999", None).unwrap();
    let node = async { first_answer(client::open(&address, config).await).await };
    let answer = tokio::join!(next(&listener), node).1;
    assert!(matches!(answer, Err(LinkError::NoCommonVersion)), "{answer:?}");
}

#[test]
fn a_length_that_lies_is_refused_without_allocating_it() {
    let huge_string = [0xfd, 0, 0, 0, 0, 0, 1, 0, 0];
    assert!(matches!(decode::<String>(&huge_string), Err(CodecError::Malformed(_))));
    assert!(matches!(encode(&vec![0u8; MAX_MESSAGE_BYTES]), Err(CodecError::TooLarge { .. })));
}

#[test]
fn a_certificate_tells_its_key_and_when_it_expires() {
    let (authority, key) = (Authority::generate().unwrap(), NodeKey::generate().unwrap().public());
    let certificate = authority.issue_at(&name(), &key, Timestamp::from_seconds(1_800_000_000));
    let expires = Timestamp::from_seconds(1_807_776_000);
    assert_eq!(certificate.unwrap().holder().unwrap(), Holder { key, expires });
}

#[test]
fn the_collector_replaces_its_own_certificate_and_key_before_they_expire() {
    let own = ServerCertificate::new(&Authority::generate().unwrap(), &["cm".into()]).unwrap();
    let start = roost_program::clock::now();
    let day = |number: u64| start + Duration::from_secs(number * 86_400);
    let shown = |number| Certificate(own.at(day(number)).cert[0].to_vec()).holder().unwrap();
    let first = shown(0);
    assert_eq!(shown(59), first);
    let second = shown(61);
    assert_ne!(second.key, first.key);
    assert_eq!(second.expires.seconds(), day(151).seconds());
}

#[tokio::test]
async fn a_stranger_may_send_no_more_than_a_join_takes() {
    let authority = Authority::generate().unwrap();
    let (listener, address) = listen(&authority);
    let config = transport::client(authority.fingerprint(), transport::JOIN_PROTOCOL, None);
    let stranger = async {
        let mut link: Link<Vec<u8>, Certificate> = client::open(&address, config.unwrap()).await?;
        link.sender.send(&vec![0; 500_000]).await?;
        link.receiver.receive().await
    };
    let (heard, answer) = tokio::join!(next(&listener), stranger);
    let complaint = heard.err().unwrap().to_string();
    assert_eq!(complaint, "a message of 500005 bytes is over the limit of 4096");
    assert!(matches!(answer, Err(LinkError::Refused(Refusal::BadMessage))), "{answer:?}");
}

#[tokio::test]
async fn a_caller_beyond_its_addresss_share_is_told_at_once_and_a_crowd_only_costs_a_retry() {
    let authority = Authority::generate().unwrap();
    let (listener, address) = listen(&authority);
    let here = [127, 0, 0, 1].into();
    let mut crowd: Vec<_> = std::iter::from_fn(|| listener.1.enter(here)).collect();
    let (token, key) = (JoinToken::generate(authority.fingerprint()), NodeKey::generate().unwrap());
    let name = name();
    tokio::select! {
        _ = listener.accept() => panic!("it was let in"),
        joined = join(&address, &token, &name, &key) => {
            assert!(matches!(joined, Err(LinkError::Refused(Refusal::Busy))), "{joined:?}");
        }
    }
    crowd.pop();
    tokio::select! {
        heard = next(&listener) => assert!(matches!(heard, Ok(Caller::Join(_)))),
        joined = join(&address, &token, &name, &key) => panic!("{joined:?}"),
    }
}
