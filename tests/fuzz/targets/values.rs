//! What people type as a flag's or a setting's value.
#![no_main]

use std::fmt::{Debug, Display};
use std::str::FromStr;

use roost_core::accounts::Payer;
use roost_core::{GroupName, NodePattern};
use roost_link::{ApiToken, CollectorAddress, Collectors, JoinToken, wake};
use roost_model::{JobId, NodeName, Pue, Watts, duration};
use roost_terms::agreement::AgreementId;
use roost_terms::{Band, Cash, Currency, Intensity, Month, NamedPeriod, Price, When};

/// What is shown reads back as the same.
fn round_trip<T: FromStr + Display + PartialEq + Debug>(text: &str) {
    if let Ok(value) = text.parse::<T>() {
        assert_eq!(value.to_string().parse::<T>().ok(), Some(value));
    }
}

fn read<T: FromStr>(text: &str) {
    let _ = text.parse::<T>();
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let checks = [
        round_trip::<AgreementId>,
        round_trip::<ApiToken>,
        round_trip::<CollectorAddress>,
        round_trip::<Currency>,
        round_trip::<GroupName>,
        round_trip::<JobId>,
        round_trip::<JoinToken>,
        round_trip::<Month>,
        round_trip::<NodeName>,
        round_trip::<NodePattern>,
        round_trip::<Pue>,
        read::<Band<Cash>>,
        read::<Collectors>,
        read::<Intensity>,
        read::<NamedPeriod>,
        read::<Payer>,
        read::<Price>,
        read::<Watts>,
        read::<When>,
    ];
    checks.iter().for_each(|check| check(text));
    let _ = duration::parse(text).map(duration::show);
    let _ = (wake::parse_mac(text), wake::parse_secure_on(text));
    let _ = roost_store::Database::new(text, None);
    let _ = roost_bmc::redfish::Origin::try_from(text.to_owned());
});
