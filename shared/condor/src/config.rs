//! Reads HTCondor's configuration, through `condor_config_val`.

use crate::{Tool, ToolError};

/// The settings' values as the startd sees them, so `STARTD.EXECUTE` wins over `EXECUTE`.
///
/// A setting that is undefined or empty is `None`. One run serves them all, unless a value has
/// several lines.
pub fn config_values(names: &[&str]) -> Result<Vec<Option<String>>, ToolError> {
    if names.is_empty() {
        return Ok(Vec::new());
    }
    let tool = Tool::new("condor_config_val").args(["-subsystem", "startd"]).args(names);
    let output = tool.output()?;
    let undefined: Vec<&str> =
        output.stderr.lines().filter_map(|line| line.strip_prefix("Not defined: ")).collect();
    let only_undefined = output.status.code() == Some(1) && !undefined.is_empty();
    if !output.status.success() && !only_undefined {
        return Err(tool.failure(&output));
    }
    if let Some(values) = pair(names, &undefined, &output.stdout) {
        return Ok(values);
    }
    if let [_] = names {
        return Ok(vec![value(&output.stdout)]);
    }
    let (first, second) = names.split_at(names.len() / 2);
    Ok([config_values(first)?, config_values(second)?].concat())
}

/// Gives each defined name its line, if there is exactly one for each.
fn pair(names: &[&str], undefined: &[&str], stdout: &str) -> Option<Vec<Option<String>>> {
    let mut lines = stdout.lines();
    let values = names.iter().map(|name| {
        let defined = !undefined.iter().any(|other| other.trim().eq_ignore_ascii_case(name));
        if defined { lines.next().map(value) } else { Some(None) }
    });
    let values: Option<Vec<_>> = values.collect();
    values.filter(|_| lines.next().is_none())
}

fn value(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|value| !value.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_undefined_setting_does_not_shift_the_others() {
        let values = pair(&["A", "B", "C"], &["B"], "one\nthree\n").unwrap();
        assert_eq!(values, [Some("one".into()), None, Some("three".into())]);
    }

    #[test]
    fn a_value_of_several_lines_is_not_dealt_out() {
        assert_eq!(pair(&["A", "B"], &[], "one\nmore\ntwo\n"), None);
    }
}
