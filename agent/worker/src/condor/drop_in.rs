//! The worker's HTCondor configuration, with this installation's paths.

use std::path::Path;

use roost_program::Failure;

use crate::DEFAULT_DATA_DIR;

const SHIPPED: &str = include_str!("../../../../systemd/condor/60-roost-agent.conf");
const SHIPPED_PROGRAM: &str = "/usr/bin/roost-agent";

pub fn for_this_program(data_dir: &Path) -> Result<String, Failure> {
    let program = std::env::current_exe().map_err(Failure::failed)?;
    text(&program, &std::path::absolute(data_dir).map_err(Failure::bad_input)?)
}

/// Both paths must be absolute.
fn text(program: &Path, data_dir: &Path) -> Result<String, Failure> {
    let program = value(program)?;
    let data_dir = argument(&value(data_dir)?);
    let fill = |line: &str| match line.contains(SHIPPED_PROGRAM) {
        true => line.replace(SHIPPED_PROGRAM, &program),
        false => line.replace(DEFAULT_DATA_DIR, &data_dir),
    };
    Ok(SHIPPED.split_inclusive('\n').map(fill).collect())
}

/// Whether the cron job's arguments, as HTCondor gives them, are for this data directory.
pub fn names(arguments: &str, data_dir: &Path) -> bool {
    let data_dir = std::path::absolute(data_dir).unwrap_or_default();
    let plain: std::path::PathBuf = data_dir.components().collect();
    let plain = argument(&plain.to_string_lossy());
    ["'", "/'"].iter().any(|end| arguments.contains(&format!("'{plain}{end}")))
}

/// In HTCondor's arguments, a quote of either kind stands for itself when it is doubled.
fn argument(text: &str) -> String {
    text.replace('\'', "''").replace('"', "\"\"")
}

fn value(path: &Path) -> Result<String, Failure> {
    let text =
        path.to_str().filter(|text| !text.contains(char::is_control) && !text.ends_with('\\'));
    let text = text.ok_or_else(|| {
        Failure::bad_input(format!(
            "HTCondor's configuration cannot hold the path {path:?}: choose a plainer one"
        ))
    })?;
    Ok(text.replace('$', "$(DOLLAR)"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_a_path() {
        let printed = text("/opt/my roost/agent".as_ref(), "/srv/ann's \"$(X)\"".as_ref()).unwrap();
        assert!(printed.contains("_EXECUTABLE = /opt/my roost/agent\n"));
        assert!(
            printed.contains(r#"_ARGS = "condor-feed --data-dir '/srv/ann''s ""$(DOLLAR)(X)""'""#)
        );
        assert!(text("/bin/agent".as_ref(), "/srv\nSTART = False".as_ref()).is_err());
    }
}
