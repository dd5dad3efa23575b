//! The choice among whole-machine meters, in virtual time.

use super::*;
use crate::math::RaplReading;
use crate::source::enclosure::Statistics;
use crate::source::meter::Answer;

const TEN: Duration = Duration::from_secs(10);
const FIVE_MINUTES: Duration = Duration::from_secs(300);

fn choice(dmi: &[(&str, &str)], trust: &[Kind]) -> Choice {
    let sysfs = tempfile::tempdir().unwrap();
    let folder = sysfs.path().join("class/dmi/id");
    std::fs::create_dir_all(&folder).unwrap();
    dmi.iter().for_each(|(file, text)| std::fs::write(folder.join(file), text).unwrap());
    let (sysfs, trust) = (Some(sysfs.path().to_owned()), trust.to_vec());
    Choice::new(&MeterConfig { sysfs, trust, ..MeterConfig::default() })
}

/// A reading from a BMC whose statistics have the node at 240 W.
fn with_statistics(watts: u16) -> (Kind, u16, Coverage) {
    let [reading, most, mean] = [watts, 243, 240].map(Watts::whole);
    let statistics = Some(Statistics::new(reading, most, Some(mean), FIVE_MINUTES));
    (Kind::Redfish, watts, Coverage { statistics, ..Coverage::default() })
}

fn plain(kind: Kind, watts: u16) -> (Kind, u16, Coverage) {
    (kind, watts, Coverage::default())
}

/// The last of so many ten-second intervals.
fn run(
    choice: &mut Choice,
    intervals: usize,
    rapl: Option<u16>,
    meters: &[(Kind, u16, Coverage)],
) -> Observation {
    let mean = |&(kind, watts, coverage): &(Kind, u16, Coverage)| {
        let answer = Answer::machine("", Watts::whole(watts), coverage).remove(0);
        (kind, Mean { answer, watts: Some(Watts::whole(watts)), least: None })
    };
    let energy = rapl.map(|watts| Watts::whole(watts) * TEN);
    let rapl = energy.map(|energy| RaplReading { energy, platform: false, stuck: false });
    let mut seen = Observation::default();
    for _ in 0..intervals {
        seen = Observation { awake: TEN, rapl, ..Observation::default() };
        choice.choose(&meters.iter().map(mean).collect::<Vec<_>>(), &mut seen);
    }
    seen
}

fn measured(seen: &Observation) -> Option<(Kind, f64)> {
    seen.machine.map(|(kind, energy)| (kind, energy.joules() / 10.0))
}

#[test]
fn what_redfish_shows_to_be_an_enclosures_is_not_taken_from_ipmi_or_acpi_either() {
    let mut choice = choice(&[], &[]);
    let all = [with_statistics(1040), plain(Kind::Hwmon, 1040), plain(Kind::Ipmi, 1040)];
    let seen = run(&mut choice, 1, Some(150), &all);
    assert_eq!((measured(&seen), seen.slow.unwrap().watts), (None, Watts::whole(240)));
    assert_eq!(run(&mut choice, 70, Some(150), &all).unfit, all.map(|meter| meter.0));

    let neighbours_asleep = [with_statistics(280), plain(Kind::Ipmi, 280)];
    assert_eq!(measured(&run(&mut choice, 1, Some(150), &neighbours_asleep)), None);
}

#[test]
fn a_lone_server_whose_statistics_lag_a_burst_is_measured_once_they_catch_up() {
    let mut choice = choice(&[], &[]);
    let burst = run(&mut choice, 30, None, &[with_statistics(900)]);
    assert_eq!((measured(&burst), burst.unfit.len()), (None, 0));
    let after = run(&mut choice, 1, None, &[with_statistics(250)]);
    assert_eq!(measured(&after), Some((Kind::Redfish, 250.0)));
}

#[test]
fn a_node_with_neighbours_is_measured_only_where_its_own_parts_account_for_the_reading() {
    let twin = [("board_vendor", "Supermicro"), ("board_name", "X11DPT-B")];
    let is_measured = |dmi: &[_], trust: &[_], rapl, watts| {
        run(&mut choice(dmi, trust), 1, rapl, &[plain(Kind::Ipmi, watts)]).machine.is_some()
    };
    for dmi in [&twin[..], &[("chassis_type", "25")]] {
        assert!(is_measured(dmi, &[], Some(150), 240));
        assert!(!is_measured(dmi, &[], Some(150), 1040));
        assert!(!is_measured(dmi, &[], None, 240));
        assert!(is_measured(dmi, &[Kind::Ipmi], None, 1040));
    }
    let lone = [("board_vendor", "Supermicro"), ("board_name", "X11DGO-T"), ("chassis_type", "23")];
    assert!(is_measured(&lone, &[], Some(150), 1040));
}

#[test]
fn a_sleds_reading_may_lag_the_end_of_a_job() {
    let (mut choice, busy) = (choice(&[("chassis_type", "25")], &[]), [plain(Kind::Ipmi, 450)]);
    run(&mut choice, 11, Some(350), &busy);
    assert_eq!(measured(&run(&mut choice, 3, Some(60), &busy)), Some((Kind::Ipmi, 450.0)));
    assert_eq!(measured(&run(&mut choice, 12, Some(60), &busy)), None);
}

#[test]
fn a_slow_mean_gives_way_to_any_other_meter() {
    let acpi = |mean_over| (Kind::Hwmon, 300, Coverage { mean_over, ..Coverage::default() });
    let seen = run(&mut choice(&[], &[]), 1, None, &[acpi(FIVE_MINUTES), plain(Kind::Ipmi, 310)]);
    assert_eq!((measured(&seen), seen.slow), (Some((Kind::Ipmi, 310.0)), None));
    let alone = |over| run(&mut choice(&[], &[]), 1, None, &[acpi(over)]);
    assert_eq!(measured(&alone(TEN)), Some((Kind::Hwmon, 300.0)));
    assert_eq!(
        (measured(&alone(FIVE_MINUTES)), alone(FIVE_MINUTES).unfit),
        (None, vec![Kind::Hwmon])
    );
    assert_eq!(alone(12 * FIVE_MINUTES).slow, None);
}
