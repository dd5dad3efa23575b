//! Looks up Unix accounts through `id`, which asks LDAP and the like as the system does.

use std::time::Duration;

use roost_program::{Subprocess, SubprocessError};

/// A directory server that takes longer would outlast the client's patience.
const PATIENCE: Duration = Duration::from_secs(2);

pub fn name(uid: u32) -> Result<String, SubprocessError> {
    // The plus keeps a number from being taken for a name.
    let asked = Subprocess::new("id").args(["-un", "--", &format!("+{uid}")]);
    Ok(asked.timeout(PATIENCE).run()?.trim_end().to_owned())
}

/// The owner of a remote submission may have no account here, and so no groups.
pub fn groups(name: &str) -> Result<Vec<String>, SubprocessError> {
    // `id` also fails for a group that has no name, after printing the others.
    let asked = Subprocess::new("sh").args(["-c", r#"id -Gnz -- "$0" || true"#, name]);
    Ok(asked.timeout(PATIENCE).run()?.split_terminator('\0').map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn root_is_in_its_own_group_and_a_stranger_in_none() {
        assert_eq!(name(0).unwrap(), "root");
        assert_eq!(groups("root").unwrap()[0], "root");
        assert_eq!(groups("-no such user").unwrap(), [""; 0]);
    }
}
