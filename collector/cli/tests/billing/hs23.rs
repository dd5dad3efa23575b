//! HEPScore23 as the measure of speed.

use roost_model::{NodeFacts, StreamId};
use roost_store::accounts::{Delivery, News};
use serde_json::json;

use super::*;
use crate::fixture::facts;

/// The fixture's nodes draw 200 W at full load with their four cores. `old` has the most kflops.
fn pool() -> Pool {
    let pool = Pool::empty();
    let mut store = Ledger::open(pool.0.path()).unwrap();
    let nodes = [
        ("ad", "Box, Novel 1, 4 CPUs", 1000, Some(20.0)),
        ("new", "Box, AMD EPYC 7452 32-Core Processor, 4 CPUs", 2000, None),
        ("old", "Box, Intel(R) Xeon(R) CPU E5-2630 v3 @ 2.40GHz, 4 CPUs", 3000, None),
    ];
    for (name, hardware, kflops, hs23) in nodes {
        let kflops = facts().kflops.map(|(_, source)| (kflops, source));
        let (machine, hardware) = (Some(name.to_owned()), hardware.to_owned());
        let news = News::Facts(NodeFacts { machine, hardware, kflops, hs23, ..facts() });
        let (node, stream) = (node(&mut store, name), StreamId(1));
        store.ingest(&[Delivery { node, stream, at: at(0), news, acknowledged: 0 }]).unwrap();
    }
    pool
}

#[test]
fn nodes_are_ranked_by_hs23_once_all_have_it() {
    let pool = pool();
    let ranking = || pool.columns("efficiency", "rank node hs23_per_facility_watt");
    pool.ok(&format!("hs23 load {}", pool.file("model,threads,hs23\nEPYC 7452,4,60")));
    assert_eq!(ranking(), json!([[1, "old", null], [2, "new", 0.3], [3, "ad", 0.4]]));
    assert!(pool.run("efficiency").said.contains("1 of its workers"));

    let saved =
        "\u{feff}CPU;Ncores;Score;Site\r\nepyc 7452;4;60,0;A\r\nXeon E5-2630v3;4;40;Zoé\r\n";
    pool.ok(&format!("hs23 load {}", pool.file(saved)));
    assert_eq!(ranking(), json!([[1, "ad", 0.4], [2, "new", 0.3], [3, "old", 0.2]]));
    assert_eq!(pool.columns("nodes", "hs23_per_core"), json!([[20], [15], [10]]));
    assert!(pool.run("changes --format csv").out.contains("HS23 of 40 for Xeon E5-2630v3"));

    pool.ok("hs23 remove");
    assert_eq!(ranking(), json!([[1, "old", null], [2, "new", null], [3, "ad", 0.4]]));
}

#[test]
fn a_table_that_cannot_be_right_is_refused_and_the_last_one_stays() {
    let pool = pool();
    pool.ok(&format!("hs23 load {}", pool.file("model,hs23\n\"Box, Novel 2, 8 CPUs\",90")));
    for (table, cause) in [
        ("model,hs23\nEPYC 7452,1840", "give `threads`"),
        ("model,threads,hs23\nEPYC 7452,128,14.4", "the score of the whole machine"),
        ("model,threads,hs23\nEPYC 7452,128,-1", "the score of the whole machine"),
    ] {
        pool.refuses(&format!("hs23 load {}", pool.file(table)), cause);
    }
    let listed = pool.columns("hs23 list", "model threads hs23");
    assert_eq!(listed, json!([["Box, Novel 2, 8 CPUs", 8, 90]]));
}
