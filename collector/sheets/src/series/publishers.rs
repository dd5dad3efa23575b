//! What the files of some publishers leave unsaid, since their own pages say it.

use super::Stamps;
use crate::Order;
use crate::grid::Line;
use crate::units::key;

pub(super) struct Publisher {
    name: &'static str,
    /// A file is theirs if its headings hold every text of one of these lists.
    signs: &'static [&'static [&'static str]],
    pub zone: Option<&'static str>,
    pub unit: Option<&'static str>,
    pub stamps: Option<Stamps>,
    pub order: Option<Order>,
    /// It has a row for each quarter-hour, even where the values are half-hourly.
    pub pads_rows: bool,
}

const UNKNOWN: Publisher = Publisher {
    name: "",
    signs: &[],
    zone: None,
    unit: None,
    stamps: None,
    order: None,
    pads_rows: false,
};

const KNOWN: [Publisher; 7] = [
    Publisher {
        name: "AEMO (AUD/MWh, stamped at the end, in UTC+10)",
        signs: &[&["settlementdate", "rrp"]],
        zone: Some("UTC+10"),
        unit: Some("AUD/MWh"),
        stamps: Some(Stamps::End),
        ..UNKNOWN
    },
    Publisher {
        name: "Energinet (per MWh)",
        signs: &[
            &["hourutc", "pricearea", "spotprice"],
            &["hourdk", "pricearea", "spotprice"],
            &["timeutc", "pricearea", "dayaheadprice"],
            &["timedk", "pricearea", "dayaheadprice"],
        ],
        unit: Some("per MWh"),
        ..UNKNOWN
    },
    Publisher {
        name: "ENTSO-E (day before month)",
        signs: &[&["mtu", "dayahead"]],
        order: Some(Order::DayFirst),
        ..UNKNOWN
    },
    Publisher {
        name: "Nord Pool (per MWh)",
        signs: &[&["deliverystartcet", "deliveryendcet"]],
        unit: Some("per MWh"),
        ..UNKNOWN
    },
    Publisher {
        name: "Octopus (London's time, day before month)",
        signs: &[&["periodfrom", "agile"]],
        zone: Some("Europe/London"),
        order: Some(Order::DayFirst),
        ..UNKNOWN
    },
    Publisher {
        name: "RTE (g/kWh, in Paris's time)",
        signs: &[&["tauxco2"], &["tauxdeco2"]],
        zone: Some("Europe/Paris"),
        unit: Some("g/kWh"),
        order: Some(Order::DayFirst),
        pads_rows: true,
        ..UNKNOWN
    },
    Publisher {
        name: "SMARD (Berlin's time)",
        signs: &[&["auflösungen"], &["originalresolutions"], &["calculatedresolutions"]],
        zone: Some("Europe/Berlin"),
        ..UNKNOWN
    },
];

impl Publisher {
    pub fn of(header: &Line) -> &'static Self {
        let keys: Vec<String> = header.filled().map(key).collect();
        let is_there = |sign: &&str| keys.iter().any(|key| key.contains(sign));
        let is_theirs = |one: &&Self| one.signs.iter().any(|signs| signs.iter().all(is_there));
        KNOWN.iter().find(is_theirs).unwrap_or(&UNKNOWN)
    }

    pub fn note(&self) -> Option<String> {
        (!self.name.is_empty()).then(|| format!("its headings are those of {}", self.name))
    }
}
