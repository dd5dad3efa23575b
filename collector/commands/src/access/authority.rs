//! The collector's certificate authority, and the join tokens that name it.

use std::time::Duration;

use roost_link::{Authority, Certificate, JoinToken, Kind};
use roost_model::Timestamp;
use roost_program::{Failure, clock};
use roost_store::Ledger;
use roost_store::access::{AuthorityKeys, Token};
use roost_store::accounts::Author;

/// The ledger's authority, made by whichever program needs it first.
pub fn authority(ledger: &mut Ledger) -> Result<Authority, Failure> {
    let new = Authority::generate().map_err(Failure::failed)?;
    let new = AuthorityKeys { certificate: new.certificate().0.clone(), private_key: new.key() };
    let kept = ledger.authority(&new)?;
    Authority::from_parts(Certificate(kept.certificate), &kept.private_key).map_err(Failure::failed)
}

/// A token that enrols any number of nodes for `lifetime`. No collector need be running.
pub fn create_token(ledger: &mut Ledger, lifetime: Duration) -> Result<JoinToken, Failure> {
    let token = JoinToken::generate(authority(ledger)?.fingerprint());
    let now = clock::now();
    ledger.add_token(token.secret.digest(), now, now + lifetime)?;
    Ok(token)
}

/// A token that enrols any number of brokers for `lifetime`.
pub fn create_broker_token(ledger: &mut Ledger, lifetime: Duration) -> Result<JoinToken, Failure> {
    let by = Author { name: "roost-collector".to_owned(), at: clock::now() };
    issue_token(ledger, Kind::Broker, by.at + lifetime, &by)
}

/// Makes a join token, and logs who did.
pub(crate) fn issue_token(
    ledger: &mut Ledger,
    kind: Kind,
    expires: Timestamp,
    by: &Author,
) -> Result<JoinToken, Failure> {
    let token = JoinToken { kind, ..JoinToken::generate(authority(ledger)?.fingerprint()) };
    let record = Token {
        digest: token.secret.digest(),
        name: None,
        role: None,
        is_for_brokers: kind == Kind::Broker,
        created: by.at,
        expires: Some(expires),
    };
    ledger.issue_token(&record, by)?;
    Ok(token)
}
