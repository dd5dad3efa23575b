//! The other party to the pool's agreements.

use roost_model::NodeName;

/// A submit host, by its broker's name.
#[derive(Debug, Clone)]
pub(super) struct Host {
    pub name: NodeName,
    pub schedd: String,
}
