//! Reads a BMC's DCMI power reading through `ipmitool` or FreeIPMI.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use roost_model::Watts;

use super::polled::{Answer, Meter, TIMEOUT};
use super::{Search, process, sysfs};
use crate::MeterConfig;
use crate::reading::machine_watts;

const TOOLS: [(&str, &[&str]); 2] = [
    ("ipmitool", &["dcmi", "power", "reading"]),
    ("ipmi-dcmi", &["--get-system-power-statistics"]),
];

/// The labels of ipmitool and of FreeIPMI, in lower case.
const WATTS: [&str; 2] = ["instantaneous power reading", "current power"];
const STATE: [&str; 2] = ["power reading state is", "power measurement"];

/// Programs with their arguments. The one that last worked is first.
struct Dcmi(Vec<(PathBuf, Vec<String>)>);

pub(super) fn search(config: &MeterConfig, insist: bool) -> Search {
    if let Some((program, args)) = config.ipmi_command.split_first() {
        return Search::found(Dcmi(vec![(program.into(), args.to_vec())]));
    }
    let class = config.sysfs().join("class/ipmi");
    if !insist && sysfs::entries(&class).is_empty() {
        return Search::absent(format!("no BMC in {}", class.display()));
    }
    let path = env::var_os("PATH").unwrap_or_default();
    let installed = |(name, args): &(&str, &[&str])| {
        let folders = env::split_paths(&path).chain([PathBuf::from("/usr/sbin")]);
        let program = folders.map(|folder| folder.join(name)).find(|file| file.is_file())?;
        Some((program, args.iter().map(|&arg| arg.to_owned()).collect()))
    };
    match TOOLS.iter().filter_map(installed).collect::<Vec<_>>() {
        tools if tools.is_empty() => Search::absent("neither ipmitool nor FreeIPMI is installed"),
        tools => Search::found(Dcmi(tools)),
    }
}

impl Meter for Dcmi {
    fn ask(&mut self, closing: &dyn Fn() -> bool) -> Result<Vec<Answer>, String> {
        let mut causes = Vec::new();
        for (index, (program, args)) in self.0.iter().enumerate() {
            let name = sysfs::file_name(program).to_owned();
            match process::output(Command::new(program).args(args), TIMEOUT, closing) {
                Ok(printed) => {
                    self.0.swap(0, index);
                    return Ok(Answer::machine(format!("DCMI through {name}"), parse(&printed)?));
                }
                Err(cause) => causes.push(format!("{name} {cause}")),
            }
        }
        Err(causes.join("; "))
    }
}

/// Fields are found by label and not by line, because some versions of ipmitool drop a newline.
fn parse(printed: &str) -> Result<Watts, String> {
    let printed = printed.to_lowercase();
    let field = |labels: [&str; 2]| {
        let rest = labels.iter().find_map(|label| Some(printed.split_once(label)?.1))?;
        Some(rest.trim_start().strip_prefix(':')?.trim_start_matches([' ', '\t']))
    };
    if field(STATE).is_some_and(|state| !state.starts_with("activ")) {
        return Err("the BMC says that its power reading is deactivated".into());
    }
    let watts = field(WATTS).and_then(|rest| rest.split_once("watts")?.0.trim().parse().ok());
    machine_watts(watts.ok_or("the answer holds no DCMI power reading")?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ipmitool(watts: &str, state: &str) -> String {
        format!(
            "\n    Instantaneous power reading:              {watts:>8} Watts\n    \
             Minimum during sampling period:                 66 Watts\n    \
             Maximum during sampling period:                400 Watts\n    \
             Average power reading over sample period:      190 Watts\n    \
             IPMI timestamp:                           01/01/2026 00:00:00 UTC    \
             Sampling period:                          00000001 Seconds.\n    \
             Power reading state is:                   {state}\n\n"
        )
    }

    #[test]
    fn dcmi_at_0_or_65535_watts_or_deactivated_is_no_reading() {
        assert_eq!(parse(&ipmitool("220", "activated")), Ok(Watts::whole(220)));
        for (watts, state) in [("0", "activated"), ("65535", "activated"), ("220", "deactivated")] {
            assert!(parse(&ipmitool(watts, state)).is_err(), "{watts} {state}");
        }
    }

    #[test]
    fn fields_joined_on_one_line_give_the_right_watts_or_none() {
        let joined = |watts, state| parse(&ipmitool(watts, state).replace('\n', ""));
        assert_eq!(joined("220", "activated"), Ok(Watts::whole(220)));
        assert!(joined("220", "deactivated").is_err());
        assert!(joined("", "activated").is_err());
        assert!(parse("Instantaneous power reading: Minimum during period: 66 Watts").is_err());
    }
}
