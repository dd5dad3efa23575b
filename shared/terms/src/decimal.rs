//! Decimal text to and from scaled integers, with no float between.

/// `text` × 10^`places`. `None` if it is no plain decimal, or has a digit beyond those places.
pub(crate) fn parse(text: &str, places: u32) -> Option<i128> {
    let text = text.trim();
    let (sign, digits) = match text.strip_prefix('-') {
        Some(digits) => (-1, digits),
        None => (1, text.strip_prefix('+').unwrap_or(text)),
    };
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let all = || whole.bytes().chain(fraction.bytes());
    if all().next().is_none() || !all().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let (fraction, places) = (fraction.trim_end_matches('0'), places as usize);
    let scaled = format!("0{whole}{fraction:0<places$}").parse::<i128>().ok();
    scaled.filter(|_| fraction.len() <= places).map(|scaled| sign * scaled)
}

/// `scaled` ÷ 10^`places`, with every place written.
pub(crate) fn fixed(scaled: i128, places: u32) -> String {
    let (sign, unit) = (if scaled < 0 { "-" } else { "" }, 10u128.pow(places));
    let (whole, fraction) = (scaled.unsigned_abs() / unit, scaled.unsigned_abs() % unit);
    match places as usize {
        0 => format!("{sign}{whole}"),
        places => format!("{sign}{whole}.{fraction:0places$}"),
    }
}

/// The same without trailing zeros.
pub(crate) fn short(scaled: i128, places: u32) -> String {
    let text = fixed(scaled, places);
    if places == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').to_owned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_is_read_exactly_or_not_at_all() {
        let read = ["0.1", "-.05", "+12.", "3.1400000"].map(|text| parse(text, 2));
        assert_eq!(read, [10, -5, 1200, 314].map(Some));
        for text in ["", ".", "-", "1,5", "1e3", "0.001", "--1", "1.2.3", "NaN", &"9".repeat(40)] {
            assert_eq!(parse(text, 2), None, "{text}");
        }
        assert_eq!([fixed(-5, 2), short(1200, 2), short(100, 0)], ["-0.05", "12", "100"]);
    }
}
