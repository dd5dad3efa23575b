//! The collector's authority, its join tokens, and the certificates that it gives out.

use std::net::SocketAddr;
use std::time::Duration;

use roost_link::{
    Authority, Certificate, Holder, InquiryCall, JoinCall, JoinToken, Kind, Refusal, RenewalCall,
    Standing,
};
use roost_model::{NodeName, Timestamp};
use roost_program::{Failure, clock};
use roost_store::{Applicant, Author, AuthorityKeys, Enrolment, Store, Token};

use crate::admission::Gate;
use crate::ledger_failure;
use crate::writer::Ledger;

/// The ledger's authority, made by whichever program needs it first.
pub(crate) fn authority(store: &mut Store) -> Result<Authority, Failure> {
    let new = Authority::generate().map_err(Failure::failed)?;
    let new = AuthorityKeys { certificate: new.certificate().0.clone(), private_key: new.key() };
    let kept = store.authority(&new).map_err(ledger_failure)?;
    Authority::from_parts(Certificate(kept.certificate), &kept.private_key).map_err(Failure::failed)
}

/// A token that enrols any number of nodes for `lifetime`. No collector need be running.
pub fn create_token(store: &mut Store, lifetime: Duration) -> Result<JoinToken, Failure> {
    let token = JoinToken::generate(authority(store)?.fingerprint());
    let now = clock::now();
    store.add_token(token.secret.digest(), now, now + lifetime).map_err(ledger_failure)?;
    Ok(token)
}

/// The same for brokers.
pub fn create_broker_token(store: &mut Store, lifetime: Duration) -> Result<JoinToken, Failure> {
    let by = Author { name: "roost-collector".to_owned(), at: clock::now() };
    issue_token(store, Kind::Broker, by.at + lifetime, &by)
}

/// Makes a join token, and logs who did.
pub(crate) fn issue_token(
    store: &mut Store,
    kind: Kind,
    expires: Timestamp,
    by: &Author,
) -> Result<JoinToken, Failure> {
    let token = JoinToken { kind, ..JoinToken::generate(authority(store)?.fingerprint()) };
    let record = Token {
        digest: token.secret.digest(),
        name: None,
        role: None,
        is_for_brokers: kind == Kind::Broker,
        created: by.at,
        expires: Some(expires),
    };
    store.issue_token(&record, by).map_err(ledger_failure)?;
    Ok(token)
}

pub(crate) async fn join(call: JoinCall, peer: SocketAddr, authority: &Authority, ledger: &Ledger) {
    let node = call.request.name.clone();
    match enrol(&call, authority, ledger).await {
        Ok((node, certificate)) => {
            tracing::info!(%node, %peer, "enrolled");
            if let Err(error) = call.accept(&certificate).await {
                tracing::warn!(%node, %peer, "cannot hand over its certificate: {error}");
            }
        }
        Err(refusal) => {
            tracing::warn!(%node, %peer, "refused a join: {refusal}");
            call.refuse(refusal);
        }
    }
}

async fn enrol(
    JoinCall { request, .. }: &JoinCall,
    authority: &Authority,
    ledger: &Ledger,
) -> Result<(NodeName, Certificate), Refusal> {
    if ledger.fault().is_some() {
        return Err(Refusal::Unavailable);
    }
    let certificate = authority.issue(&request.name, &request.key).or(Err(Refusal::BadMessage))?;
    let applicant = Applicant {
        token_digest: request.secret.digest(),
        name: request.name.clone(),
        public_key: request.key.as_bytes().to_vec(),
        fingerprint: request.key.fingerprint().0,
        certificate: certificate.0.clone(),
    };
    match ledger.call(move |store| store.enrol(&applicant, clock::now())).await? {
        Enrolment::Enrolled(name) => Ok((name, certificate)),
        Enrolment::UnknownToken => Err(Refusal::UnknownToken),
        Enrolment::ExpiredToken => Err(Refusal::ExpiredToken),
        Enrolment::NameTaken => Err(Refusal::NameTaken),
        Enrolment::Revoked => Err(Refusal::Revoked),
        Enrolment::WrongKind => Err(Refusal::WrongKind),
        Enrolment::Full => Err(Refusal::Full),
    }
}

pub(crate) async fn answer(holder: Holder, call: InquiryCall, gate: &Gate) {
    match gate.renewal(&holder, call.request).await {
        Ok(name) => {
            // It is the caller's loss if it does not wait.
            let _ =
                call.accept(&Standing { name, now: clock::now(), expires: holder.expires }).await;
        }
        Err(refusal) => call.refuse(refusal),
    }
}

pub(crate) async fn renew(
    (holder, call): (Holder, RenewalCall),
    peer: SocketAddr,
    (authority, gate): (&Authority, &Gate),
    ledger: &Ledger,
) {
    let kind = call.request;
    let renewed = async {
        let name = gate.renewal(&holder, kind).await?;
        let certificate = authority.issue(&name, &holder.key).or(Err(Refusal::BadMessage))?;
        let (key, issued) = (holder.key.fingerprint().0, certificate.0.clone());
        ledger.call(move |store| store.note_renewal(key, &issued, clock::now())).await?;
        Ok((name, certificate))
    };
    match renewed.await {
        Ok((name, certificate)) => match call.accept(&certificate).await {
            Ok(()) => tracing::info!(%peer, "renewed the certificate of {kind} {name}"),
            Err(error) => tracing::warn!(%peer, "cannot hand {name} its certificate: {error}"),
        },
        Err(refusal) => {
            tracing::warn!(%peer, "refused a renewal: {refusal}");
            call.refuse(refusal);
        }
    }
}
