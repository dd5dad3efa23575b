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
        assert_eq!(call.certificate, certificate.fingerprint());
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
    let algorithms = transport::provider().signature_verification_algorithms;
    let verifier = pinned::PinnedAuthority { fingerprint: authority.fingerprint(), algorithms };
    let trusted = |certificate: Certificate| {
        let name = transport::COLLECTOR_NAME.try_into().unwrap();
        let (chain, now) = ([authority.certificate().der()], rustls::pki_types::UnixTime::now());
        verifier.verify_server_cert(&certificate.der(), &chain, &name, &[], now).is_ok()
    };
    let (name, key) = (transport::COLLECTOR_NAME.parse().unwrap(), NodeKey::generate().unwrap());
    assert!(trusted(authority.issue_for_collector().unwrap().0));
    assert!(!trusted(authority.issue(&name, &key.public()).unwrap()));
    assert!(!trusted(Authority::generate().unwrap().issue_for_collector().unwrap().0));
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
    assert!(matches!(encode(&vec![0u8; MAX_MESSAGE_BYTES]), Err(CodecError::TooLarge(_))));
}
