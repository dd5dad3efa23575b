//! How long certificates last, and when they are renewed.
//!
//! Only the collector's clock judges a date, so a node whose clock is years out is let in.

use std::time::Duration;

use roost_model::Timestamp;

const DAY: Duration = Duration::from_secs(86_400);
/// How long a certificate is valid from its issue.
pub const CERTIFICATE_LIFETIME: Duration = DAY.saturating_mul(90);
/// A certificate with less than this left is renewed before it is used.
pub const RENEWAL_MARGIN: Duration = DAY.saturating_mul(30);
/// An expired certificate is good for renewal, and nothing else, for this long. A machine may
/// sleep through any vacation, but the disk of a scrapped one does not stay a way in.
pub const RENEWAL_GRACE: Duration = DAY.saturating_mul(365);
/// How far the clocks of collectors, and of the browsers that call them, may differ.
pub(crate) const CLOCK_SLACK: Duration = DAY;

/// Where a certificate stands in its lifetime.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Validity {
    /// For this long yet.
    Good(Duration),
    Renew,
    Lapsed,
}

impl Validity {
    /// Of a certificate that `expires` then.
    pub fn of(expires: Timestamp, now: Timestamp) -> Self {
        let left = expires.since(now);
        if now.since(expires) > RENEWAL_GRACE {
            Self::Lapsed
        // One that lasts too long was issued by a clock that was wrong.
        } else if left <= RENEWAL_MARGIN || left > CERTIFICATE_LIFETIME + CLOCK_SLACK {
            Self::Renew
        } else {
            Self::Good(left - RENEWAL_MARGIN)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_certificate_is_good_for_sixty_days_and_renewable_for_a_year_after_its_ninety() {
        let day = |number: i64| Timestamp::from_seconds((20_000 + number) * 86_400);
        let on = |number| Validity::of(day(90), day(number));
        assert_eq!(on(0), Validity::Good(DAY * 60));
        assert_eq!(on(59), Validity::Good(DAY));
        assert_eq!([on(-2), on(60), on(91), on(455)], [Validity::Renew; 4]);
        assert_eq!(on(456), Validity::Lapsed);
    }
}
