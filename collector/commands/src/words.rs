//! Free text in flags.

use roost_model::InvalidValue;

/// One line that fits in a log and on a statement.
pub fn words(text: &str) -> Result<String, InvalidValue> {
    let text = text.trim();
    if (1..=500).contains(&text.chars().count()) && !text.contains(char::is_control) {
        return Ok(text.to_owned());
    }
    Err(InvalidValue::new("a line of text", text, "give 1 to 500 characters on one line"))
}
