//! A network that loses packets, is cut, and renumbers its callers.

use roost_tests::Relay;

use super::*;

#[test]
fn a_fifth_of_all_packets_may_be_lost_from_the_join_on() {
    let local = Local::default();
    let collector = local.collector("collector");
    let relay = Relay::to(collector.address);
    relay.weather().loss_percent = 20;
    let _agent = enrol_via(&local, "node", &collector, &relay.address.to_string());
    let since = now();
    roost_tests::wait_until("many packets are lost", || relay.weather().lost >= 25);
    assert_exact(&collector, "node", since);
}

#[test]
fn a_partition_loses_nothing_whether_or_not_the_connection_outlives_it() {
    let local = Local::default();
    let mut collector = local.collector("collector");
    let relay = Relay::to(collector.address);
    let _agent = enrol_via(&local, "node", &collector, &relay.address.to_string());
    let since = now();
    for outlives in [true, false] {
        relay.weather().loss_percent = 100;
        let cut = now().to_string();
        if !outlives {
            collector.daemon.stop();
            collector.daemon.restart();
        }
        let_samples_gather();
        assert!(report(&collector, "node", &["--since", &cut]).is_err(), "samples got through");
        relay.weather().loss_percent = 0;
        assert_exact(&collector, "node", since);
    }
}

#[test]
fn a_node_whose_address_changes_keeps_its_connection() {
    let local = Local::default();
    let collector = local.collector("collector");
    let relay = Relay::to(collector.address);
    let agent = enrol_via(&local, "node", &collector, &relay.address.to_string());
    let since = now();
    for _ in 0..2 {
        let connections = agent.log().matches("connected to").count();
        relay.weather().moves_callers = true;
        assert_exact(&collector, "node", since);
        assert_eq!(agent.log().matches("connected to").count(), connections, "{}", agent.log());
    }
}

#[test]
fn an_agent_goes_on_to_the_next_collector_of_its_list() {
    let local = Local::default();
    let mut collector = local.collector("collector");
    let first = Relay::to(collector.address);
    let list = format!("{},{}", first.address, collector.address);
    let agent = enrol_via(&local, "node", &collector, &list);
    let since = now();
    collector.daemon.stop();
    agent.wait_for_words(&format!("not connected to {}", first.address));
    drop(first);
    collector.daemon.restart();
    assert_exact(&collector, "node", since);
}
