//! How one user's or group's costs are divided between cost centres.

use std::collections::BTreeMap;
use std::fmt;

use roost_model::Decimal;

use super::Payer;

/// Those who pay together, in order, each with its share in millionths.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shares(Vec<(Payer, u32)>);

/// Shares that do not make a whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct UnevenShares {
    /// What they add up to.
    pub percent: Decimal,
}

impl Shares {
    /// The share of one who pays alone.
    pub const WHOLE: u32 = 1_000_000;
    /// Three times 33% is meant as thirds.
    const SLACK: u64 = 10_000;

    /// Shares that miss the whole by up to a hundredth are taken in proportion.
    pub fn new(parts: impl IntoIterator<Item = (Payer, u32)>) -> Result<Self, UnevenShares> {
        let (mut shares, mut sum) = (BTreeMap::<Payer, u32>::new(), 0_u64);
        for (payer, share) in parts.into_iter().filter(|&(_, share)| share > 0) {
            let own = shares.entry(payer).or_default();
            (*own, sum) = (own.saturating_add(share), sum + u64::from(share));
        }
        if sum.abs_diff(Self::WHOLE.into()) > Self::SLACK {
            return Err(UnevenShares { percent: Decimal::new(sum.into(), -4) });
        }
        // Only one who pays alone has the whole.
        let is_sole = shares.len() == 1;
        for share in shares.values_mut() {
            *share = if is_sole { Self::WHOLE } else { (*share).min(Self::WHOLE - 1) };
        }
        Ok(Self(shares.into_iter().collect()))
    }

    /// With the payers that are in `names` called as it says. Two that become one add their shares.
    pub(super) fn renamed(&self, names: &BTreeMap<&Payer, &Payer>) -> Self {
        let name = |payer: &Payer| Payer::clone(names.get(payer).copied().unwrap_or(payer));
        Self::new(self.iter().map(|(payer, share)| (name(payer), share)))
            .expect("their sum is as it was")
    }

    /// Each payer with its share.
    pub fn iter(&self) -> impl Iterator<Item = (&Payer, u32)> {
        self.0.iter().map(|(payer, share)| (payer, *share))
    }

    /// The shares alone, as [`roost_model::apportion`] takes them.
    pub fn weights(&self) -> Vec<u128> {
        self.iter().map(|(_, share)| share.into()).collect()
    }

    /// The payer, if there is only one.
    pub fn sole(&self) -> Option<&Payer> {
        if let [(payer, _)] = &self.0[..] { Some(payer) } else { None }
    }

    /// A share as people write it.
    pub fn percent(share: u32) -> Decimal {
        Decimal::new(share.into(), -4)
    }
}

impl From<Payer> for Shares {
    fn from(payer: Payer) -> Self {
        Self(vec![(payer, Self::WHOLE)])
    }
}

impl fmt::Display for Shares {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(payer) = self.sole() {
            return payer.fmt(f);
        }
        let each = self.iter().map(|(payer, share)| format!("{payer} ({}%)", Self::percent(share)));
        f.pad(&each.collect::<Vec<_>>().join(" and "))
    }
}

impl fmt::Display for UnevenShares {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the shares add up to {}%, and not to 100%", self.percent)
    }
}
