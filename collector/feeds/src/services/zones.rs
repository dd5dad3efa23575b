//! Europe's bidding zones, by the names that Energy-Charts gives them and by their EIC codes.

const ZONES: [(&str, &str); 46] = [
    ("AL", "10YAL-KESH-----5"),
    ("AT", "10YAT-APG------L"),
    ("BE", "10YBE----------2"),
    ("BG", "10YCA-BULGARIA-R"),
    ("CH", "10YCH-SWISSGRIDZ"),
    ("CZ", "10YCZ-CEPS-----N"),
    ("DE-AT-LU", "10Y1001A1001A63L"),
    ("DE-LU", "10Y1001A1001A82H"),
    ("DK1", "10YDK-1--------W"),
    ("DK2", "10YDK-2--------M"),
    ("EE", "10Y1001A1001A39I"),
    ("ES", "10YES-REE------0"),
    ("FI", "10YFI-1--------U"),
    ("FR", "10YFR-RTE------C"),
    ("GR", "10YGR-HTSO-----Y"),
    ("HR", "10YHR-HEP------M"),
    ("HU", "10YHU-MAVIR----U"),
    ("IE-SEM", "10Y1001A1001A59C"),
    ("IT-Calabria", "10Y1001C--00096J"),
    ("IT-Centre-North", "10Y1001A1001A70O"),
    ("IT-Centre-South", "10Y1001A1001A71M"),
    ("IT-North", "10Y1001A1001A73I"),
    ("IT-Sardinia", "10Y1001A1001A74G"),
    ("IT-Sicily", "10Y1001A1001A75E"),
    ("IT-South", "10Y1001A1001A788"),
    ("LT", "10YLT-1001A0008Q"),
    ("LV", "10YLV-1001A00074"),
    ("ME", "10YCS-CG-TSO---S"),
    ("MK", "10YMK-MEPSO----8"),
    ("NL", "10YNL----------L"),
    ("NO1", "10YNO-1--------2"),
    ("NO2", "10YNO-2--------T"),
    ("NO3", "10YNO-3--------J"),
    ("NO4", "10YNO-4--------9"),
    ("NO5", "10Y1001A1001A48H"),
    ("PL", "10YPL-AREA-----S"),
    ("PT", "10YPT-REN------W"),
    ("RO", "10YRO-TEL------P"),
    ("RS", "10YCS-SERBIATSOV"),
    ("SE1", "10Y1001A1001A44P"),
    ("SE2", "10Y1001A1001A45N"),
    ("SE3", "10Y1001A1001A46L"),
    ("SE4", "10Y1001A1001A47J"),
    ("SI", "10YSI-ELES-----O"),
    ("SK", "10YSK-SEPS-----K"),
    ("UA-IPS", "10Y1001C--000182"),
];

/// The name of the zone that has this name or code, whatever its letter case and punctuation.
pub(super) fn named(given: &str) -> Option<&'static str> {
    let key = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "").to_ascii_uppercase();
    let is_it = |(name, code): &&(&str, &str)| [key(name), key(code)].contains(&key(given));
    ZONES.iter().find(is_it).map(|&(name, _)| name)
}

/// The name of a known zone, or else any EIC code.
pub(super) fn entsoe(given: &str) -> Option<String> {
    let is_code = given.len() == 16 && given.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    named(given).map(str::to_owned).or(is_code.then(|| given.to_ascii_uppercase()))
}

/// The EIC code of what [`entsoe`] gave.
pub(super) fn code(area: &str) -> &str {
    ZONES.iter().find(|(name, _)| *name == area).map_or(area, |(_, code)| code)
}

/// `GB`, a region's number or an outward postcode.
pub(super) fn neso_area(given: &str) -> Option<String> {
    let area = given.to_ascii_uppercase();
    let is_postcode = (2..=4).contains(&area.len())
        && area.starts_with(|c: char| c.is_ascii_alphabetic())
        && area.contains(|c: char| c.is_ascii_digit())
        && area.chars().all(|c| c.is_ascii_alphanumeric());
    match area.parse::<u8>() {
        Ok(region) => (1..=17).contains(&region).then(|| region.to_string()),
        Err(_) => (area == "GB" || is_postcode).then_some(area),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An EIC code's last character checks the others, so a slip in the table shows.
    #[test]
    fn every_code_has_its_check_character() {
        let value = |c: char| c.to_digit(36).unwrap_or(36);
        for (name, code) in ZONES {
            let sum: u32 = code.chars().zip((2..=16).rev()).map(|(c, by)| value(c) * by).sum();
            assert_eq!(code.chars().nth(15).map(value), Some(36 - (sum - 1) % 37), "{name}");
        }
        assert_eq!(
            ["de_lu", "10ynl----------l", "SE-3"].map(named),
            ["DE-LU", "NL", "SE3"].map(Some)
        );
    }
}
