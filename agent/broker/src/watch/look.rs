//! What one look at the queue has found.

use std::collections::{BTreeMap, BTreeSet};

use roost_model::Timestamp;
use roost_terms::agreement::AgreementId;

use crate::schedd::View;

pub struct Look<'a> {
    pub view: &'a View,
    pub now: Timestamp,
    /// The agreements that nobody was submitting under when the view was begun.
    pub finished: BTreeSet<AgreementId>,
    /// Of the owners of new clusters.
    pub groups: BTreeMap<&'a str, Vec<String>>,
    pub schedd: String,
    pub attentive_since: Timestamp,
}
