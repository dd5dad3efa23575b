//! Checks the way to each collector: the UDP path, the certificate and the clock.

use std::time::Duration;

use roost_link::{Enrolment, Join, Kind, LinkError, Standing, inquire, knock};
use roost_model::CLOCK_TOLERANCE;
use roost_program::{Failure, Findings, clock, duration};

use crate::config::File;

pub fn examine(file: &File, findings: &mut Findings) -> Result<(), Failure> {
    let Some(collectors) = &file.collector else {
        findings.fault("udp", "no collector is set", "set `collector` in /etc/roost/agent.toml");
        return Ok(());
    };
    let held = match Enrolment::held(Kind::Node, file.data_dir()) {
        Ok(held) => held,
        Err(failure) => {
            findings.fault("certificate", failure, "give the agent's user its data directory back");
            return Ok(());
        }
    };
    let token = file.join_file.clone().map(|file| Join::File(file).token(Kind::Node));
    let new_token = "put one from `roost token create` in `join_file`, and restart the agent";
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(Failure::failed)?;
    let (mut standing, mut refusal) = (None, None);
    for collector in collectors.all() {
        let answer = match (&held, &token) {
            (Some((credentials, key)), _) => {
                runtime.block_on(inquire(collector, Kind::Node, credentials, key)).map(Some)
            }
            (None, Some(Ok(token))) => runtime.block_on(knock(collector, token)).map(|()| None),
            (None, _) => break,
        };
        match answer {
            Ok(answer) => standing = answer.map(|answer| (answer, clock::now())).or(standing),
            Err(LinkError::Refused(why)) => refusal = Some(why),
            Err(error) => {
                let fix = match error {
                    LinkError::Untrusted(_) => "name the collector that made this node's token",
                    _ => "start the collector, and open that UDP port on the way to it",
                };
                findings.fault("udp", format_args!("{collector}: {error}"), fix);
                continue;
            }
        }
        findings.ok("udp", format_args!("{collector} answers"));
    }
    match (standing, refusal, token) {
        (Some((Standing { name, now, expires }, own_time)), ..) => {
            let found = format_args!("enrolled as {name}; it renews itself before {expires}");
            findings.ok("certificate", found);
            examine_clock(now.distance(own_time), findings);
        }
        (None, Some(why), _) => findings.fault("certificate", why, "see `roost node list`"),
        // No collector answered, which is a fault already.
        _ if held.is_some() => {}
        (.., None) => findings.fault("certificate", "not enrolled, and has no token", new_token),
        (.., Some(Err(failure))) => findings.fault("certificate", failure, new_token),
        (.., Some(Ok(_))) => findings.fault(
            "certificate",
            "not enrolled yet",
            "start the agent; journalctl -u roost-agent says why a join was refused",
        ),
    }
    Ok(())
}

fn examine_clock(skew: Duration, findings: &mut Findings) {
    let shown = duration::show(Duration::from_secs(skew.as_secs() + 1));
    match skew > CLOCK_TOLERANCE {
        true => findings.warn("clock", format_args!("{shown} from the collector's"), "turn on NTP"),
        false => findings.ok("clock", format_args!("within {shown} of the collector's")),
    }
}
