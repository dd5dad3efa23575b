//! The submit host's HTCondor configuration, with this installation's paths.

use std::path::Path;

const SHIPPED: &str = include_str!("../../../systemd/condor/60-roost-broker.conf");
const SHIPPED_COMMAND: &str = "/usr/bin/roost-broker --data-dir /var/lib/roost-broker";

/// The paths stand in a comment, which they must neither end nor continue.
pub fn text(program: &Path, data_dir: &Path) -> String {
    let command = format!("{} --data-dir {}", program.display(), data_dir.display());
    SHIPPED.replace(SHIPPED_COMMAND, &command.replace(|c: char| c.is_control() || c == '\\', "?"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_stays_in_its_comment() {
        let printed = text("/opt/broker".as_ref(), "/srv\nSTART = False\\".as_ref());
        assert!(printed.contains("#   /opt/broker --data-dir /srv?START = False?\n"));
    }
}
