//! Finds a BMC's password in a command that an admin has configured.
//!
//! Every user can read a running command's line, wherever the setting itself is kept. This knows
//! the usual BMC tools as they are usually written; it is no shell, and follows no script.

use std::path::Path;

use roost_program::Failure;

use crate::credentials;
use crate::redfish::Origin;

/// How one tool is given a password.
struct Tool {
    /// Options whose value is a password or a key.
    secrets: &'static [&'static str],
    /// Options whose value is a file that holds one.
    files: &'static [&'static str],
    advice: &'static str,
}

const IPMITOOL: Tool = Tool { secrets: &["-P", "-k", "-y"], files: &["-f"], advice: "-f FILE" };
const FREEIPMI: Tool = Tool {
    secrets: &["-p", "--password", "-k", "--k-g"],
    files: &["--config-file"],
    advice: "--config-file FILE",
};
const REDFISHTOOL: Tool =
    Tool { secrets: &["-p", "--password"], files: &["-c", "--config"], advice: "-c FILE" };
const CURL: Tool = Tool {
    secrets: &["-u", "--user"],
    files: &["--netrc-file", "-K", "--config"],
    advice: "--netrc-file FILE",
};

/// Refuses a shell command, or a program's words joined by spaces, that gives a BMC's password
/// away: on its line, in a file that everyone can read, or over `http://` to another machine.
pub fn check_command(line: &str) -> Result<(), Failure> {
    let line = line.replace("\\\n", " ");
    line.split(['|', ';', '&', '\n']).try_for_each(|command| {
        let words = command.split_whitespace().map(|word| word.trim_matches(['"', '\'', ')', '`']));
        check_words(&words.collect::<Vec<_>>())
    })
}

fn check_words(words: &[&str]) -> Result<(), Failure> {
    let on_the_line = |tool: &Tool| {
        Failure::bad_input(format!(
            "everyone can read a BMC's password on a command line: change the password, keep it \
             in a file that only the daemon's group can read, and give that with {}",
            tool.advice
        ))
    };
    if words.iter().any(|word| assigns_password(word)) {
        return Err(on_the_line(&IPMITOOL));
    }
    let url = words.iter().find(|word| word.contains("://") && word.contains("/redfish"));
    let named = |(place, word): (usize, &&str)| match word.rsplit(['/', '(', '`']).next()? {
        "ipmitool" => Some((place, &IPMITOOL)),
        "redfishtool" => Some((place, &REDFISHTOOL)),
        "curl" if url.is_some() => Some((place, &CURL)),
        name if name == "ipmipower" || name.starts_with("ipmi-") => Some((place, &FREEIPMI)),
        _ => None,
    };
    let Some((place, tool)) = words.iter().enumerate().find_map(named) else { return Ok(()) };
    let value = |options: &[&str]| options.iter().find_map(|one| value_of(one, &words[place..]));
    let site = url.and_then(|url| url.split("/redfish").next());
    if value(tool.secrets).is_some() || site.is_some_and(|site| site.contains('@')) {
        return Err(on_the_line(tool));
    }
    let Some(file) = value(tool.files) else { return Ok(()) };
    credentials::refuse_if_public(Path::new(file))?;
    let is_exposed = |site: &str| match Origin::try_from(site.to_owned()) {
        Ok(origin) => origin.exposes_a_password(),
        // The shell fills the host in.
        Err(_) => site.starts_with("http://"),
    };
    if site.is_some_and(is_exposed) { Err(credentials::unencrypted()) } else { Ok(()) }
}

/// As in `IPMI_PASSWORD=hush ipmitool -E`. A value that the shell fetches is not on the line.
fn assigns_password(word: &str) -> bool {
    let Some((name, value)) = word.split_once('=') else { return false };
    ["IPMI_PASSWORD", "IPMITOOL_PASSWORD"].contains(&name)
        && value.trim_start_matches('"').starts_with(|first| !"$`".contains(first))
}

/// The value of `option`, written as `-o VALUE`, `-oVALUE`, `--option VALUE` or `--option=VALUE`.
fn value_of<'a>(option: &str, words: &[&'a str]) -> Option<&'a str> {
    words.iter().enumerate().find_map(|(place, word)| match word.strip_prefix(option)? {
        "" => words.get(place + 1).copied(),
        rest if option.starts_with("--") => rest.strip_prefix('='),
        rest => Some(rest),
    })
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    /// No command is run. `FILE` stands for a file of this `mode`.
    fn refusal(line: &str, mode: u32) -> Option<String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::set_permissions(&file, Permissions::from_mode(mode)).unwrap();
        let line = line.replace("FILE", file.path().to_str().unwrap());
        check_command(&line).err().map(|failure| failure.to_string())
    }

    #[test]
    fn a_password_on_a_command_line_is_refused_and_not_repeated() {
        for line in [
            "ipmitool -I lanplus -H bmc -U roost -P hush dcmi power reading",
            "sudo /usr/bin/ipmitool -H \"$ROOST_NODE-bmc\" \\\n -Phush chassis power on",
            "echo $(ipmitool -P \"$(cat FILE)\" sdr)",
            "IPMI_PASSWORD='hush' ipmitool -E sdr",
            "ipmi-dcmi -h bmc -u roost --password=hush",
            "true && ipmipower -p hush --on",
            "redfishtool -r bmc -u roost -p hush Systems reset On",
            "curl -s -u roost:hush https://bmc/redfish/v1/Chassis/1/Power | jq .",
            "curl https://roost:hush@bmc/redfish/v1/Chassis/1/Power",
        ] {
            let said = refusal(line, 0o600).expect(line);
            assert!(said.contains("on a command line") && !said.contains("hush"), "{said}");
        }
    }

    #[test]
    fn a_password_file_is_refused_only_if_everyone_can_read_it() {
        for line in [
            "ipmitool -H bmc -p 623 -f FILE sdr | grep -P Watts",
            "ipmi-dcmi --config-file=FILE --privilege-level=user",
            "curl --netrc-file 'FILE' https://bmc/redfish/v1/",
        ] {
            assert_eq!(refusal(line, 0o640), None);
            assert!(refusal(line, 0o644).expect(line).contains("chmod o-r"));
        }
        for line in ["awk -f FILE", "IPMI_PASSWORD=\"$(cat /a)\" ipmitool -E", "pdu-on -P 4"] {
            assert_eq!(refusal(line, 0o644), None);
        }
    }

    #[test]
    fn curl_may_not_send_a_password_in_the_clear_to_another_machine() {
        let refused =
            ["http://bmc", "http://$ROOST_NODE-bmc", "http://127.0.0.1:80", "https://bmc"]
                .map(|site| refusal(&format!("curl -K FILE {site}/redfish/v1/"), 0o600).is_some());
        assert_eq!(refused, [true, true, false, false]);
    }
}
