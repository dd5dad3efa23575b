//! What is kept by hardware model.

use roost_core::Score;
use roost_model::hardware::Point;

use crate::fixture::node;
use crate::*;

#[test]
fn a_model_is_lent_by_the_seven_nodes_that_have_seen_most() {
    let (_dir, mut ledger) = new_ledger();
    let point = Point { load: 0.5, watts: 300.0, rapl: None, gpus: 0.0 };
    let nodes: Vec<_> = (0..9).map(|number| node(&mut ledger, &format!("n{number}"))).collect();
    for (count, &id) in (1..).zip(&nodes) {
        ledger.lend_readings(id, "box", &vec![point; count]).unwrap();
    }
    let lenders = |ledger: &Ledger, model: &str| {
        let lent = ledger.lent_readings().unwrap().remove(model).unwrap();
        lent.iter().map(|one| one.node.as_str()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(lenders(&ledger, "box"), "n2 n3 n4 n5 n6 n7 n8");
    ledger.lend_readings(nodes[8], "box", &[]).unwrap();
    ledger.lend_readings(nodes[7], "new board", &[point]).unwrap();
    assert_eq!(lenders(&ledger, "box"), "n0 n1 n2 n3 n4 n5 n6");
    assert_eq!(lenders(&ledger, "new board"), "n7");
}

#[test]
fn the_log_names_only_the_scores_that_came_or_went() {
    let (_dir, mut ledger) = new_ledger();
    let score = |model: &str, hs23| Score { model: model.into(), threads: 8, hs23 };
    ledger.set_scores(&[score("a", 80.0), score("b", 90.5)], &admin(0)).unwrap();
    let table = [score("b", 90.5), score("a", 85.0)];
    ledger.set_scores(&table, &admin(1)).unwrap();
    assert_eq!(ledger.scores().unwrap(), table);
    let changes = ledger.changes().unwrap().into_iter().filter(|change| change.by == admin(1));
    assert_eq!(
        changes.map(|change| change.what).collect::<Vec<_>>(),
        ["withdrew the HS23 of 80 for a with 8 threads", "set the HS23 of 85 for a with 8 threads"]
    );
}
