//! Reads the ledger as it stood at one moment. Each subject's module adds its own methods.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use jiff::tz::TimeZone;
use roost_core::accounts::{Filter, Pricing, PueBook};
use roost_model::{Period, Split};

use super::{Edits, pricing, rates};
use crate::error::Result;
use crate::sql::Transaction;
use crate::{Ledger, Node, NodeId, nodes};

/// The ledger at one moment, with the settings that price it. Ingest goes on, unseen.
pub struct Snapshot<'a> {
    pub(crate) db: Transaction<'a>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) pue: PueBook,
    pub(crate) split: Split,
    pub(crate) pricing: Arc<Pricing>,
    pub(crate) visible: &'a Filter,
    pub(crate) node_places: OnceCell<HashMap<NodeId, usize>>,
    /// Stand in for the recorded attempts of their jobs, while an import is being weighed.
    pub(crate) edits: Arc<Edits>,
}

impl Ledger {
    /// Begins a read that sees no later commit and holds up no writer.
    pub fn snapshot(&mut self) -> Result<Snapshot<'_>> {
        self.snapshot_during(Period::ALL)
    }

    /// A snapshot that can price only `period`, since it reads no more of any series than that.
    pub fn snapshot_during(&mut self, period: Period) -> Result<Snapshot<'_>> {
        Snapshot::of(self.db.read()?, &self.visible, period)
    }

    /// A snapshot that holds the write lock.
    pub(crate) fn snapshot_to_change(&mut self) -> Result<Snapshot<'_>> {
        Snapshot::of(self.db.write()?, &self.visible, Period::ALL)
    }
}

impl<'a> Snapshot<'a> {
    fn of(db: Transaction<'a>, visible: &'a Filter, priced: Period) -> Result<Self> {
        let (nodes, pue, split) = (nodes::all(&db)?, pricing::pue_book(&db)?, pricing::split(&db)?);
        let pricing = Arc::new(rates::pricing_during(&db, priced)?);
        let (node_places, edits) = Default::default();
        Ok(Self { db, nodes, pue, split, pricing, visible, node_places, edits })
    }

    pub(crate) fn commit(self) -> Result<()> {
        Ok(self.db.commit()?)
    }

    /// The one by which days and months are told.
    pub fn time_zone(&self) -> &TimeZone {
        &self.pricing.zone
    }

    /// The tariffs and carbon intensities.
    pub fn pricing(&self) -> &Pricing {
        &self.pricing
    }

    /// The PUE of any node at any time.
    pub fn pue_book(&self) -> &PueBook {
        &self.pue
    }

    /// In order of name.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }
}

/// How much an account must say.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    Full,
    /// Not its place in its job, which takes queries and is in no total by label or date.
    Totals,
}

impl Snapshot<'_> {
    /// The work of the nodes in service, in the pool's one unit. It looks at every node.
    pub fn speeds(&self) -> roost_core::Speeds {
        crate::nodes::speeds(self.nodes())
    }
}
