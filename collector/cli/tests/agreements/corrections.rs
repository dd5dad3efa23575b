//! An agreement's figures follow the settings that are corrected after its jobs have ended.

use std::time::Duration;

use roost_model::{Entry, Exit};

use crate::fixture::*;
use crate::site::*;

#[test]
fn energy_cost_and_carbon_follow_a_corrected_pue_tariff_and_intensity() {
    let site = Site::new();
    let (mut store, mut broker) = (site.store(), site.broker("submit"));
    let worker = node(&mut store, "w1");
    let hour = Duration::from_secs(3600);
    let id = broker.agree("ann", by(whole_now() + hour * 9, vec![task("", &[], 1, hour)])).id;
    broker.queue(id, at(-60), job(7), "");
    // 25 W for 720 s are 0.005 kWh, before PUE.
    let attempt = Entry::Attempt(attempt(1, "ann@a.example", 0, 720, Exit::Code(0)));
    send(&mut store, worker, numbered(1, [Entry::Sample(sample(1, 0, 720, &[1])), attempt]));
    broker.complete(id, at(720), job(7), Duration::from_secs(720));
    let columns = "facility_joules cost co2e_kg";
    site.eventually("agreement list", columns, &["27000 null null"]);

    site.roost("pue set 2 --from 2026-01-01");
    site.roost("tariff set 0.5 --currency EUR --from 2026-01-01");
    site.roost("carbon set 300 --source grid --from 2026-01-01");
    for command in ["agreement list", "agreement jobs 7", "report --by submission"] {
        assert_eq!(site.rows(command, columns), ["36000 0.005 0.003"], "{command}");
    }
    assert_eq!(
        site.rows("agreement show 7", "event facility_joules").pop().unwrap(),
        "total 36000"
    );
    assert_eq!(site.rows("deadlines report", "agreements facility_kwh cost"), ["1 0.01 0.005"]);
    site.roost("verify");
}
