//! Who may call what, and what a token limited to its own jobs can see.

use std::collections::BTreeSet;
use std::time::Duration;

use roost_commands::access::create_api_token;
use roost_store::access::Role;
use roost_store::accounts::Author;
use serde_json::json;

use crate::fixture::at;
use crate::site::Site;

/// Every route, with the least role that may call it.
const ROUTES: &str = "
    own     GET /reports
    own     GET /jobs/{id}
    any     GET /timezone
    any     GET /whoami
    any     GET /budgets
    admin   POST /budgets
    admin   DELETE /budgets/{id}
    own     GET /monthly-mail
    self    PUT /monthly-mail
    self    DELETE /monthly-mail
    own     GET /agreements
    own     GET /agreements/{id}
    own     GET /agreements/{id}/jobs
    own     GET /agreements/{id}/offer
    own     GET /ws-agreement/template
    own     GET /deadlines
    own     GET /deadlines/prices
    viewer  GET /relationships
    admin   POST /ws-agreement/terms
    admin   PUT /relationships/{name}
    admin   DELETE /relationships/{name}
    admin   PUT /deadlines/prices
    admin   DELETE /deadlines/prices
    viewer  GET /power
    viewer  GET /idle
    viewer  GET /efficiency
    viewer  GET /hs23
    admin   PUT /hs23
    admin   DELETE /hs23
    viewer  GET /savings
    viewer  GET /history
    viewer  GET /nodes
    viewer  GET /nodes/why
    viewer  GET /limits
    admin   POST /limits
    admin   DELETE /limits
    viewer  GET /curves
    admin   POST /curves
    admin   DELETE /curves
    viewer  GET /nodes/enrolments
    viewer  GET /brokers
    viewer  GET /groups
    viewer  GET /pue
    viewer  GET /tariffs
    viewer  GET /tariffs/feeds
    viewer  GET /carbon/feeds
    viewer  GET /carbon
    bills   GET /statements
    bills   GET /statements/{month}
    viewer  GET /billing
    viewer  GET /billing/mail
    viewer  GET /cost-centres
    viewer  GET /credits
    viewer  GET /changes
    viewer  GET /verify
    viewer  GET /collectors
    viewer  GET /certificate
    admin   GET /status
    admin   GET /doctor
    admin   GET /tokens
    admin   POST /tokens
    admin   DELETE /tokens/{id}
    admin   POST /nodes/sleep
    admin   POST /nodes/wake
    admin   POST /nodes/maintenance
    admin   POST /nodes/allow
    admin   POST /nodes/revoke
    admin   POST /nodes/retire
    admin   POST /nodes/rename
    admin   POST /brokers/revoke
    admin   POST /groups/{group}/members
    admin   DELETE /groups/{group}/members
    admin   POST /pue
    admin   DELETE /pue
    admin   PUT /timezone
    admin   PUT /site
    admin   POST /tariffs
    admin   DELETE /tariffs
    admin   POST /tariffs/series
    admin   POST /tariffs/fetch
    admin   POST /tariffs/feeds
    admin   DELETE /tariffs/feeds
    admin   POST /carbon/fetch
    admin   POST /carbon/feeds
    admin   DELETE /carbon/feeds
    admin   POST /carbon
    admin   DELETE /carbon
    admin   POST /carbon/series
    viewer  GET /carbon/factors
    admin   POST /carbon/market
    admin   POST /carbon/embodied
    admin   POST /statements/{month}/close
    admin   POST /statements/{month}/reopen
    admin   POST /billing
    admin   PUT /cost-centres
    admin   POST /credits
    admin   DELETE /credits/{id}
    admin   POST /imports";

#[test]
fn every_route_admits_its_roles_and_no_others() {
    let site = Site::new();
    let table = ROUTES.trim().lines().map(|line| line.trim().split_once(' ').unwrap());
    let table: Vec<(&str, &str)> = table.map(|(least, route)| (least, route.trim())).collect();
    let description = site.send("GET /openapi.json", &[], "").json();
    let described = description["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
        let path = path.strip_prefix("/api/v1");
        let methods = methods.as_object().unwrap().keys();
        methods.filter_map(move |method| Some(format!("{} {}", method.to_uppercase(), path?)))
    });
    let listed: BTreeSet<String> = table.iter().map(|(_, route)| route.to_string()).collect();
    assert_eq!(described.collect::<BTreeSet<_>>(), listed);

    let (by, minute) = (Author { name: "test".into(), at: at(0) }, Duration::from_secs(60));
    let expired =
        create_api_token(&mut site.store(), Role::Admin, None, Some(minute), &by).unwrap();
    site.write("centres", "user,cost centre\nann,Physics\n");
    assert_eq!(site.local("cost-centres load centres").status, 0);
    let callers: [(String, Option<&[&str]>); 11] = [
        (String::new(), None),
        ("roostapi1_nonsense".to_owned(), None),
        (Site::new().admin, None),
        (site.token(""), None),
        (site.token("--role broker"), None),
        (expired, None),
        (site.token("--role user --user ann@a.example"), Some(&["any", "self", "own"])),
        (site.token("--role group --group physics"), Some(&["any", "own"])),
        (site.token("--role centre --centre Physics"), Some(&["any", "bills"])),
        (site.token("--role viewer"), Some(&["any", "own", "bills", "viewer"])),
        (site.admin.clone(), Some(&["any", "self", "own", "bills", "viewer", "admin"])),
    ];
    let changes = site.store().changes().unwrap();
    for (number, (token, may)) in callers.iter().enumerate() {
        assert_eq!(site.store().changes().unwrap(), changes, "only an admin changes anything");
        for (least, route) in &table {
            let request = route.replacen(' ', " /api/v1", 1).replace("{month}", "2026-11");
            let request = request.replace("{id}", "7.0").replace("{group}", "lab");
            let request = request.replace("{name}", "urgent");
            let status = match token.as_str() {
                "" => site.send(&request, &[], "").status,
                token => site.call(&request, token, "").status,
            };
            let expected: &[u16] = match may {
                None => &[401],
                Some(may) if may.contains(least) => &[200, 400, 404, 422],
                Some(_) => &[403],
            };
            assert!(expected.contains(&status), "caller {number}, {route}: {status}");
        }
    }
    site.send("GET nothing", &[], "").is_refused(401, "needs a token");
}

#[test]
fn a_limited_token_learns_nothing_of_other_jobs() {
    let site = Site::new();
    let log = "001 (020.000.000) 2026-11-02 00:00:00 Job executing on host: <10.0.1.1:9618>\n...\n";
    site.write("log", log);
    assert_eq!(site.local("import log --watts 10").status, 0);
    let ann = site.token("--role user --user ann@a.example");
    let get = |target: &str| site.call(&format!("GET {target}"), &ann, "");
    for by in ["attempt", "job", "submission", "user", "group", "day", "month", "year"] {
        assert_eq!(get(&format!("reports?by={by}")).column("it_joules"), json!([30000]), "{by}");
    }
    assert_eq!(get("reports?user=ann&user=bob").column("user"), json!(["ann@a.example"]));
    for user in ["bob", "zed", "ann@b.example", "ann@c.example"] {
        get(&format!("reports?user={user}")).is_refused(403, "only your own jobs");
    }
    let [others, nobodys] = ["physicsx", "none"].map(|group| {
        let reply = get(&format!("reports?group={group}"));
        (reply.status, reply.text.replace(group, ""))
    });
    assert!(others == nobodys && others.1.contains("no job that you may see"), "{others:?}");
    for (others, nobodys) in [
        ("reports?node=w2", "reports?node=w9"),
        ("reports?schedd=other", "reports?schedd=none"),
        ("reports?period=2026-11-02", "reports?period=2026-11-03"),
    ] {
        let (others, nobodys) = (get(others), get(nobodys));
        assert_eq!((others.column("job"), others.text), (json!([]), nobodys.text));
    }
    get("reports?by=node").is_refused(403, "only your own");
    get("reports?by=node&wasted=true").is_refused(403, "only your own");
    site.get("jobs/7.0").is_refused(422, "several schedds");
    assert_eq!(get("jobs/7.0").column("schedd"), json!(["submit"]));
    for job in ["8.0", "20.0", "99.0"] {
        get(&format!("jobs/{job}")).is_refused(404, &format!("attempt of job {job}"));
    }
    let next = site.get("reports?limit=1").json()["next"].take();
    get(next.as_str().unwrap()).is_refused(404, "not kept");

    let physics = site.token("--role group --group Physics");
    let users = site.call("GET reports?by=user", &physics, "").column("user");
    assert_eq!(users, json!(["ann@a.example", "bob@a.example"]));
    for group in ["physicsx", "none"] {
        let reply = site.call(&format!("GET reports?group={group}"), &physics, "");
        reply.is_refused(403, "only the jobs of the group");
    }
}

#[test]
fn a_limited_token_is_not_shown_the_pools_figures() {
    let site = Site::new();
    assert_eq!(site.get("reports?by=year").column("pool_it_joules"), json!([240_000]));
    for flags in ["--role user --user ann@a.example", "--role group --group physics"] {
        let reply = site.call("GET reports?by=year", &site.token(flags), "");
        assert!(reply.json()["total"] == 1 && !reply.text.contains("pool_"), "{reply:?}");
    }
}

#[test]
fn a_users_token_is_bound_to_one_domain() {
    let site = Site::new();
    for user in ["ann", "zed"] {
        let ran = site.local(&format!("token create --role user --user {user}"));
        let choice = format!("{user}@a.example or {user}@b.example");
        assert!(ran.status == 2 && ran.said.contains(&choice), "{ran:?}");
    }
    let bob = site.token("--role user --user bob");
    assert_eq!(site.call("GET whoami", &bob, "").column("user"), json!(["bob@a.example"]));

    // As an upgrade leaves a token whose domain it cannot tell.
    let role = roost_store::access::Role::Own(roost_store::access::Owner::User("ann".into()));
    let by = roost_store::accounts::Author { name: "test".into(), at: at(0) };
    let old =
        roost_commands::access::create_api_token(&mut site.store(), role, None, None, &by).unwrap();
    let reply = site.call("GET reports", &old, "");
    assert!(reply.json()["total"] == 0 && reply.text.contains("ann@DOMAIN"), "{reply:?}");
}

#[test]
fn a_token_is_kept_hashed_logged_by_name_and_revoked_at_once() {
    let site = Site::new();
    let made = site.call("POST tokens", &site.admin, r#"{"role":"viewer","name":"wall"}"#);
    let token = made.column("token")[0].as_str().unwrap().to_owned();
    assert_eq!(site.call("GET whoami", &token, "").column("role"), json!(["viewer"]));
    let list = site.get("tokens?sort=-created&limit=1");
    assert_eq!((list.column("name"), list.column("expires")), (json!(["wall"]), json!([null])));
    let id = list.column("id")[0].as_str().unwrap().to_owned();
    let db = roost_store::sql::open(&site.dir.path().join("ledger")).unwrap();
    let stored: Vec<u8> = db
        .query_row("SELECT digest FROM api_tokens WHERE name = 'wall'", [], |r| r.get(0))
        .unwrap();
    assert_eq!(stored, token.parse::<roost_link::ApiToken>().unwrap().digest());

    assert_eq!(site.remote(&format!("token revoke {id}"), &site.admin).status, 0);
    site.call("GET whoami", &token, "").is_refused(401, "revoked");
    let last = site.store().changes().unwrap().pop().unwrap();
    assert_eq!(last.what, format!("revoked token {id} (wall) for viewer"));
    assert!(last.by.name.starts_with("token ") && last.by.name.ends_with(" (ops)"), "{last:?}");
}

#[test]
fn a_join_token_is_listed_and_revoked_like_any_other() {
    let site = Site::new();
    let token: roost_link::JoinToken = site.token("").parse().unwrap();
    let list = site.get("tokens?sort=-created&limit=1");
    assert_eq!((list.column("role"), list.column("state")), (json!(["join"]), json!(["valid"])));
    let revoke = format!("DELETE tokens/{}", list.column("id")[0].as_str().unwrap());
    assert_eq!(site.call(&revoke, &site.admin, "").status, 200);
    let applicant = crate::fixture::applicant("w9");
    let applicant =
        roost_store::access::Applicant { token_digest: token.secret.digest(), ..applicant };
    let outcome = site.store().enrol(&applicant, at(0)).unwrap();
    assert_eq!(outcome, roost_store::access::Enrolment::UnknownToken);
}

#[test]
fn an_order_is_logged_under_its_caller() {
    let site = Site::new();
    let order = r#"{"switch":"on","nodes":["w1"],"reason":"--fans"}"#;
    assert_eq!(
        site.call("POST nodes/maintenance", &site.admin, order).column("node"),
        json!(["w1"])
    );
    let history = site.get("history?nodes=w1&sort=-time&limit=1");
    assert!(history.column("by")[0].as_str().unwrap().ends_with("(ops)"), "{}", history.text);
    assert!(history.text.contains("--fans"), "{}", history.text);
}
