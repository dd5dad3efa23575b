//! Reads watts from what a person typed or a program printed, and refuses impossible ones.

use roost_model::Watts;

/// What a 16-bit field holds when a BMC has nothing to put in it; no one machine draws as much.
const NOT_A_READING: f64 = 65_535.0;
/// More than any GPU draws.
pub const GPU_CEILING: Watts = Watts::whole(4000);

/// Refuses the values by which meters say that they have no reading.
pub fn machine_watts(watts: f64) -> Result<Watts, String> {
    let possible = Watts::new(watts).ok().filter(|_| (1.0..NOT_A_READING).contains(&watts));
    possible.ok_or_else(|| format!("{watts} W is not the draw of a running machine"))
}

pub fn gpu_watts(watts: f64) -> Result<Watts, String> {
    let possible = Watts::new(watts).ok().filter(|&watts| watts <= GPU_CEILING);
    possible.ok_or_else(|| format!("{watts} W is not a GPU's draw"))
}

/// One number, with a decimal point or comma, and perhaps a unit.
pub fn parse(text: &str) -> Result<Watts, String> {
    parse_unless_ambiguous(text, false)
}

/// As [`parse`], but a person's `1.250` may mean 1250 as well.
pub fn parse_typed(text: &str) -> Result<Watts, String> {
    parse_unless_ambiguous(text, true)
}

fn parse_unless_ambiguous(text: &str, typed: bool) -> Result<Watts, String> {
    let text = text.trim_matches(|c: char| c.is_whitespace() || c == '"');
    let shown: String = text.chars().take(40).flat_map(char::escape_debug).collect();
    let unclear = || format!("`{shown}` is not one number of watts, such as 87.5");
    let number = text.trim_end_matches(char::is_alphabetic);
    let scale = match text[number.len()..].to_lowercase().as_str() {
        "" | "w" | "watt" | "watts" => 1.0,
        "kw" => 1000.0,
        _ => return Err(unclear()),
    };
    let number = number.trim_end();
    if let Some((whole, rest)) = number.split_once([',', '.']) {
        let has_comma = number.contains(',');
        let longest_lead = if has_comma { 2 } else { usize::from(typed) };
        let grouped = (1..=longest_lead).contains(&whole.len()) && rest.len() == 3;
        if grouped && scale == 1.0 {
            return Err(format!("`{shown}` is ambiguous: write {whole}{rest}, or fewer decimals"));
        }
    }
    machine_watts(number.replace(',', ".").parse::<f64>().map_err(|_| unclear())? * scale)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reading_may_have_a_decimal_comma_and_a_unit() {
        for text in
            ["87.5", "87,5", " 87,5 W\r\n", "87.50w", "87.5\u{a0}Watts", "0,0875 kW", "8.75e1"]
        {
            assert_eq!(parse_typed(text).map(Watts::get), Ok(87.5), "{text}");
        }
        assert_eq!(parse("7.125").map(Watts::get), Ok(7.125));
        assert_eq!(parse_typed("1,250 kW").map(Watts::get), Ok(1250.0));
    }

    #[test]
    fn anything_else_is_refused() {
        let texts = ["", "0", "-5", "NaN", "inf", "65535", "87 VA", "0.3 kWh", "87 88", "87\n88"];
        for text in texts.into_iter().chain(["1,250", "1.250", "1,250.5", "on"]) {
            assert!(parse_typed(text).is_err(), "{text}");
        }
    }
}
