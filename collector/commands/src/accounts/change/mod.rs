//! The one way in which anything that decides a bill is changed: say what it moves, leave closed
//! months alone unless told otherwise, and keep the reason.

mod impact;
pub(crate) mod log;

use std::sync::Arc;

use roost_model::Timestamp;
use roost_program::Failure;
use roost_store::accounts::{Author, Edits, Impact, Proposal};
use roost_store::{Ledger, LedgerError};

use crate::Context;
use crate::text::{one_line, shortlist};
use crate::warning::{Warning, around_closed_months};

/// Each try but the last was overtaken by another admin's change.
const MAX_TRIES: usize = 20;

// For a change that cannot reach a closed month.
#[derive(Debug, clap::Args)]
pub struct OpenChangeFlags {
    /// Say how much it would move, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Why, for the log and for any adjustments
    #[arg(long, value_name = "TEXT", value_parser = one_line)]
    pub reason: Option<String>,
}

// Every command that decides a bill flattens these, and makes its change through them.
#[derive(Debug, clap::Args)]
pub struct ChangeFlags {
    #[command(flatten)]
    flags: OpenChangeFlags,
    /// Let it change closed months too. The next statement bills the difference
    #[arg(long, requires = "reason")]
    adjust_closed: bool,
}

impl From<OpenChangeFlags> for ChangeFlags {
    fn from(flags: OpenChangeFlags) -> Self {
        Self { flags, adjust_closed: false }
    }
}

/// A change that was made, or that a dry run would have made.
pub(super) struct Decided<T> {
    pub value: T,
    proposal: Proposal,
    impact: Impact,
}

impl ChangeFlags {
    /// Whether closed months may change too.
    pub(crate) fn adjusts_closed(&self) -> bool {
        self.adjust_closed
    }

    /// Where a setting starts that would otherwise reach back without limit.
    pub(crate) fn earliest(&self, ledger: &Ledger) -> Result<Timestamp, LedgerError> {
        if self.adjust_closed { Ok(Timestamp::MIN) } else { ledger.open_from() }
    }

    /// A setting may be made before the collector first runs, but a dry run makes no ledger.
    pub(crate) fn open_or_create(&self, context: &Context) -> Result<Ledger, Failure> {
        if self.flags.dry_run { context.open() } else { context.open_or_create() }
    }

    /// Makes `change`, which is called more than once and must do nothing but write to the ledger.
    /// A dry run gives `None`, and answers with a table of what would move.
    pub(crate) fn make<T>(
        &self,
        context: &Context,
        ledger: &mut Ledger,
        change: impl Fn(&mut Ledger, &Author) -> Result<T, LedgerError>,
    ) -> Result<Option<T>, Failure> {
        let Decided { value, proposal, impact } = self.decide(context, ledger, change)?;
        if !self.flags.dry_run {
            return Ok(Some(value));
        }
        let entries = proposal.changes.iter().map(|change| &change.what);
        if let Some(entries) = shortlist(entries, impact::NAMED) {
            context.note(format_args!("it would log: {entries}"));
        }
        context.rows(impact::table(&impact))?;
        Ok(None)
    }

    /// The same for a command that answers with a table of its own, in a dry run too.
    pub(super) fn decide<T>(
        &self,
        context: &Context,
        ledger: &mut Ledger,
        change: impl Fn(&mut Ledger, &Author) -> Result<T, LedgerError>,
    ) -> Result<Decided<T>, Failure> {
        let by = context.author();
        for _ in 0..MAX_TRIES {
            let (value, proposal) = ledger.rehearse(|ledger| change(ledger, &by))?;
            let impact = self.weigh(context, ledger, &proposal, &by)?;
            if self.flags.dry_run {
                return Ok(Decided { value, proposal, impact });
            }
            if let Some(value) = self.enact(context, ledger, (&proposal, &impact), &by, &change)? {
                return Ok(Decided { value, proposal, impact });
            }
        }
        Err(overtaken())
    }

    /// For an import or its removal. `try_out` notes the edits that `change` would make, and a dry
    /// run gives its result in place of the change's. Says too whether the change was made.
    pub(crate) fn edit_records<T>(
        &self,
        context: &Context,
        ledger: &mut Ledger,
        try_out: impl FnOnce(&Ledger, &mut Edits) -> Result<T, LedgerError>,
        change: impl FnOnce(&mut Ledger, &Author, (&Edits, T)) -> Result<T, LedgerError>,
    ) -> Result<(T, bool), Failure> {
        let by = context.author();
        let mut edits =
            if self.flags.dry_run { Edits::default() } else { ledger.begin_edits(by.at)? };
        let (expected, edits) = (try_out(ledger, &mut edits), Arc::new(edits));
        let made = expected.map_err(Failure::from).and_then(|expected| {
            let proposal = ledger.propose_edits(edits.clone())?;
            let impact = self.weigh(context, ledger, &proposal, &by)?;
            if self.flags.dry_run {
                return Ok((expected, false));
            }
            let change = |ledger: &mut Ledger, by: &Author| change(ledger, by, (&edits, expected));
            let made = self.enact(context, ledger, (&proposal, &impact), &by, change)?;
            Ok((made.ok_or_else(overtaken)?, true))
        });
        let ended = ledger.end_edits(&edits);
        made.and_then(|made| Ok(ended.map(|()| made)?))
    }

    /// Refuses what may not be done. A dry run says so, and what it would move.
    fn weigh(
        &self,
        context: &Context,
        ledger: &mut Ledger,
        proposal: &Proposal,
        by: &Author,
    ) -> Result<Impact, Failure> {
        let impact = ledger.impact(proposal, by.at)?;
        let closed = impact::summary(&impact, true).filter(|_| !self.adjust_closed);
        let open_from = ledger.open_from()?;
        if self.flags.dry_run {
            impact::tell(context, &impact, "would change");
            context.warn(closed.map(|_| Warning::ClosedMonths(open_from)));
        } else if let Some(closed) = closed {
            let way_on = around_closed_months(open_from);
            return Err(Failure::bad_input(format!(
                "nothing was changed, since this would change {closed}. Either {way_on}"
            )));
        }
        Ok(impact)
    }

    fn enact<T>(
        &self,
        context: &Context,
        ledger: &mut Ledger,
        weighed: (&Proposal, &Impact),
        by: &Author,
        change: impl FnOnce(&mut Ledger, &Author) -> Result<T, LedgerError>,
    ) -> Result<Option<T>, Failure> {
        let made =
            ledger.enact(weighed, (by, self.flags.reason.as_deref()), |ledger| change(ledger, by));
        Ok(made?.inspect(|_| impact::tell(context, weighed.1, "changes")))
    }
}

fn overtaken() -> Failure {
    Failure::failed("the settings changed while this was being weighed; try again")
}
