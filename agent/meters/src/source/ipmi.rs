//! Reads a BMC's DCMI power reading through `ipmitool` or FreeIPMI.

use std::env;
use std::path::PathBuf;
use std::time::Duration;

use roost_model::Watts;
use roost_program::{Failure, Subprocess};

use super::enclosure::{Coverage, Statistics};
use super::meter::{Answer, Meter, Search, TIMEOUT};
use super::process;
use crate::reading::machine_watts;
use crate::{MeterConfig, sysfs};

const TOOLS: [(&str, &[&str]); 2] = [
    ("ipmitool", &["dcmi", "power", "reading"]),
    ("ipmi-dcmi", &["--get-system-power-statistics"]),
];

/// The labels of ipmitool and of FreeIPMI, in lower case.
const WATTS: [&str; 2] = ["instantaneous power reading", "current power"];
const STATE: [&str; 2] = ["power reading state is", "power measurement"];
const MOST: [&str; 2] = ["maximum during sampling period", "maximum power over sampling duration"];
const MEAN: [&str; 2] =
    ["average power reading over sample period", "average power over sampling duration"];
/// ipmitool's labels for the least and the most end in the same words, and come first.
const PERIOD: [&str; 2] = ["sampling period", "statistics reporting time period"];

/// Programs with their arguments. The one that last worked is first.
struct Dcmi(Vec<(PathBuf, Vec<String>)>);

pub(super) fn search(config: &MeterConfig, insist: bool) -> Result<Search, Failure> {
    let Some((program, args)) = config.ipmi_command.split_first() else {
        return Ok(search_locally(config, insist));
    };
    roost_bmc::check_command(&config.ipmi_command.join(" "))
        .map_err(|cause| Failure::bad_input(format!("[meters] ipmi_command: {cause}")))?;
    Ok(Search::found(Dcmi(vec![(program.into(), args.to_vec())])))
}

fn search_locally(config: &MeterConfig, insist: bool) -> Search {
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
            match process::output(Subprocess::new(program).args(args).timeout(TIMEOUT), closing) {
                Ok(printed) => {
                    self.0.swap(0, index);
                    let watts = parse(&printed)?;
                    let statistics = statistics(&printed, watts);
                    let coverage = Coverage { statistics, ..Coverage::default() };
                    return Ok(Answer::machine(format!("DCMI through {name}"), watts, coverage));
                }
                Err(cause) => causes.push(format!("{name} {cause}")),
            }
        }
        Err(causes.join("; "))
    }
}

/// Fields are found by label and not by line, because some versions of ipmitool drop a newline.
fn field<'a>(printed: &'a str, labels: [&str; 2]) -> Option<&'a str> {
    let rest = labels.iter().find_map(|label| Some(printed.rsplit_once(label)?.1))?;
    Some(rest.trim_start().strip_prefix(':')?.trim_start_matches([' ', '\t']))
}

fn number(printed: &str, labels: [&str; 2], unit: &str) -> Option<f64> {
    field(printed, labels)?.split_once(unit)?.0.trim().parse().ok()
}

fn parse(printed: &str) -> Result<Watts, String> {
    let printed = printed.to_lowercase();
    if field(&printed, STATE).is_some_and(|state| !state.starts_with("activ")) {
        return Err("the BMC says that its power reading is deactivated".into());
    }
    let watts = number(&printed, WATTS, "watts").ok_or("the answer holds no DCMI power reading")?;
    machine_watts(watts)
}

fn statistics(printed: &str, reading: Watts) -> Option<Statistics> {
    let printed = printed.to_lowercase();
    let watts = |labels| machine_watts(number(&printed, labels, "watts")?).ok();
    let period = |unit| number(&printed, PERIOD, unit);
    let millis = period("milliseconds").or(period("seconds").map(|seconds| seconds * 1000.0));
    let over = Duration::from_millis(millis.unwrap_or(0.0) as u64);
    Some(Statistics::new(reading, watts(MOST)?, watts(MEAN), over))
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
    fn both_tools_statistics_are_read() {
        let freeipmi = "Current Power                        : 1040 Watts\n\
                        Minimum Power over sampling duration : 66 watts\n\
                        Maximum Power over sampling duration : 400 watts\n\
                        Average Power over sampling duration : 190 watts\n\
                        Statistics reporting time period     : 1000 milliseconds\n";
        let (mean, over) = (Some(Watts::whole(190)), Duration::from_secs(1));
        for printed in [&ipmitool("1040", "activated"), freeipmi] {
            let read = |watts| statistics(printed, Watts::whole(watts));
            assert_eq!(read(1040), Some(Statistics { is_exceeded: true, mean, over }));
            assert_eq!(read(412), Some(Statistics { is_exceeded: false, mean, over }));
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
