//! Answers joins, renewals and inquiries with the certificates that the authority gives out.

use std::net::SocketAddr;

use roost_link::{
    Authority, Certificate, Holder, InquiryCall, JoinCall, Refusal, RenewalCall, Standing,
};
use roost_model::NodeName;
use roost_program::clock;
use roost_store::access::{Applicant, Enrolment};

use super::admission::Gate;
use crate::writer::WriterHandle;

pub(crate) async fn join(
    call: JoinCall,
    peer: SocketAddr,
    authority: &Authority,
    writer: &WriterHandle,
) {
    let node = call.request.name.clone();
    match enrol(&call, authority, writer).await {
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
    writer: &WriterHandle,
) -> Result<(NodeName, Certificate), Refusal> {
    if writer.fault().is_some() {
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
    match writer.call(move |ledger| ledger.enrol(&applicant, clock::now())).await? {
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
    writer: &WriterHandle,
) {
    let kind = call.request;
    let renewed = async {
        let name = gate.renewal(&holder, kind).await?;
        let certificate = authority.issue(&name, &holder.key).or(Err(Refusal::BadMessage))?;
        let (key, issued) = (holder.key.fingerprint().0, certificate.0.clone());
        writer.call(move |ledger| ledger.note_renewal(key, &issued, clock::now())).await?;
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
