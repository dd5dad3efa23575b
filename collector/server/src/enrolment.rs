//! The collector's authority, its join tokens, and the nodes that join with them.

use std::net::SocketAddr;
use std::time::Duration;

use roost_link::{Authority, Certificate, JoinCall, JoinToken, Refusal};
use roost_program::{Failure, clock};
use roost_store::{Applicant, AuthorityKeys, Enrolment, Store};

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

pub(crate) async fn join(call: JoinCall, peer: SocketAddr, authority: &Authority, ledger: &Ledger) {
    let node = call.request.name.clone();
    match enrol(&call, authority, ledger).await {
        Ok(certificate) => {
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
) -> Result<Certificate, Refusal> {
    if ledger.fault().is_some() {
        return Err(Refusal::Unavailable);
    }
    let certificate = authority.issue(&request.name, &request.key).or(Err(Refusal::BadMessage))?;
    let applicant = Applicant {
        token_digest: request.secret.digest(),
        name: request.name.clone(),
        public_key: request.key.as_bytes().to_vec(),
        fingerprint: certificate.fingerprint().0,
        certificate: certificate.0,
    };
    match ledger.call(move |store| store.enrol(&applicant, clock::now())).await? {
        Enrolment::Enrolled(certificate) => Ok(Certificate(certificate)),
        Enrolment::UnknownToken => Err(Refusal::UnknownToken),
        Enrolment::ExpiredToken => Err(Refusal::ExpiredToken),
        Enrolment::NameTaken => Err(Refusal::NameTaken),
    }
}
