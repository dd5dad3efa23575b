//! What the sweep types. A word in braces is a name or a file that the site fills in, `{id}` is the
//! latest in the command's own list, and a line that starts with `?` may fail, as where
//! the doctor finds faults or a ledger has no enrolled node.

use roost_commands::ROUTES;

/// Their answers do not move with the clock, so every way of asking must give the same.
pub const FIGURES: &str = "
    report --by user --until {today}
    report --by group --period last-month
    report --by project --until {today}
    report --by cost-centre,month --until {today}
    report --by day --until {today}
    report --by day --user {user} --until {today}
    report --by node --until {today}
    report --by node-group --until {today}
    report --by user,node --period last-month
    report --by user --node {node} --until {today}
    report --by user --node-group some --until {today}
    report --by user --wasted --until {today}
    report --by node --wasted --until {today}
    report --by submission --period last-month
    report --by job --user {user} --period last-month
    report --by job --group {group} --period last-month
    report --by job --sort cost --limit 50 --until {today}
    report --by attempt --period last-month
    idle --period last-month
    ? efficiency --retire --period last-month
    power --period last-month --step 1h
    savings --period last-month
    statement last-month
    statement last-month --centre Centre0";

pub const QUESTIONS: &str = "
    job {job}
    statement this-month
    statement last-month --carbon
    power
    efficiency
    savings
    ? status
    ? doctor
    verify
    nodes
    why
    history
    changes
    node list
    broker list
    collectors
    group list
    pue list
    timezone show
    tariff list
    tariff feeds
    carbon list
    carbon feeds
    carbon factors
    hs23 list
    curve list
    limit list
    billing show
    billing months
    billing mail
    cost-centres list
    credit list
    monthly-mail list
    agreement list
    agreement template
    relationship list
    deadlines report
    deadlines prices
    token list
    whoami
    certificate";

/// For a site that has agreements and a planner.
pub const LIVE: &str = "
    report --by user
    report --by node
    report --by submission
    report --by job --sort cost --limit 50
    idle
    budget list
    agreement show {agreement}
    agreement jobs {agreement}
    agreement export {agreement}
    ? sleep --dry-run *
    ? wake --dry-run --all
    maintenance on --group some
    maintenance off --group some";

/// Each is undone by a later one, or can be repeated.
pub const CHANGES: &str = "
    budget set --centre Centre0 --cost 1500
    budget list
    budget remove {id}
    group add more {node}
    group remove more {node}
    pue set 1.25 --node {node} --from {earlier}
    pue remove --node {node} --from {earlier}
    tariff set 0.3 --from {earlier}
    tariff remove --from {earlier}
    carbon set 200 --source supplier --from {earlier}
    carbon remove --from {earlier}
    tariff load {prices}
    carbon load {intensities} --source grid
    carbon market 35 --from {month} --source supplier
    carbon embodied Simulated --kg 900 --years 6 --source maker
    cost-centres load {centres}
    billing set --overhead 0
    credit add 12.50 --centre Centre0 --reason outage
    credit remove {id}
    statement last-month --close --partial --accept {grounds}
    statement last-month --reopen --reason sweep
    hs23 load {scores}
    hs23 remove
    curve load {curves}
    curve remove Sweeper
    limit set 900kW --until 2h
    limit remove {id}
    relationship set urgent --group oncall --priorities low,normal,high
    relationship remove urgent
    deadlines set-prices 0.02 --penalty 100
    deadlines remove-prices
    token create --role viewer
    ? node allow {node}";

/// These need an outside service or a mail relay, change one row for good, or have their own row.
const LEFT_OUT: &str = "
    tariff fetch
    tariff follow
    tariff unfollow
    carbon fetch
    carbon follow
    carbon unfollow
    monthly-mail on
    monthly-mail off
    node revoke
    node retire
    node rename
    broker revoke
    token revoke
    timezone set
    agreement import
    apply
    import";

pub fn each(lines: &'static str) -> impl Iterator<Item = &'static str> {
    lines.trim().lines().map(str::trim)
}

/// So that a new command is swept too.
pub fn assert_every_route_is_listed() {
    let all = [FIGURES, QUESTIONS, LIVE, CHANGES, LEFT_OUT].into_iter().flat_map(each);
    let all: Vec<String> = all.map(|line| format!("{} ", line.trim_start_matches("? "))).collect();
    for route in ROUTES {
        let start = format!("{} ", route.command);
        assert!(all.iter().any(|line| line.starts_with(&start)), "{start}is not in the sweep");
    }
}
