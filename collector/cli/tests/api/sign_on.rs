//! Identity from a sign-on proxy.

use roost_program::Failure;
use roost_server::ProxySettings;
use serde_json::json;

use crate::site::Site;

const SECRET: (&str, &str) = ("x-roost-proxy-secret", "0123456789abcdef");

fn behind(adjust: impl FnOnce(&mut ProxySettings)) -> Result<Site, Failure> {
    Site::with(|options| {
        let secret_file = options.data_dir.join("secret");
        std::fs::write(&secret_file, format!("{}\r\n", SECRET.1)).unwrap();
        let mut proxy = ProxySettings {
            header: "X-User".into(),
            addresses: vec!["127.0.0.1".into()],
            secret_file: Some(secret_file),
            user_domain: Some("a.example".into()),
            admins: vec!["root".into()],
            viewers: vec!["finance".into()],
            groups: [("physics".to_owned(), vec!["head".to_owned()])].into(),
        };
        adjust(&mut proxy);
        options.web.proxy = Some(proxy);
    })
}

#[test]
fn the_proxy_names_the_caller_who_sees_their_own_jobs_unless_listed() {
    let site = behind(|_| {}).unwrap();
    let get = |target, user| site.send(&format!("GET {target}"), &[SECRET, ("x-user", user)], "");
    for (user, role, jobs) in [
        ("root", "admin", 4),
        ("finance", "viewer", 4),
        ("head", "group", 2),
        ("ann", "user", 1),
        ("root@b.example", "user", 0),
    ] {
        assert_eq!(get("whoami", user).column("role"), json!([role]));
        assert_eq!(get("reports", user).json()["total"], jobs, "{user}");
    }
    assert_eq!(get("reports", "ann").column("user"), json!(["ann@a.example"]));
    get("whoami", "root,ann").is_refused(401, "one user");
    get("whoami", "").is_refused(401, "needs a token");
    let whoami = |headers: &[_]| site.send("GET whoami", headers, "");
    whoami(&[SECRET, ("x-user", "root"), ("x-user", "ann")]).is_refused(401, "one user");
    whoami(&[("x-user", "root")]).is_refused(401, "Secret is missing or wrong");
    whoami(&[(SECRET.0, "guess"), ("x-user", "root")])
        .is_refused(401, "Secret is missing or wrong");
}

#[test]
fn a_user_whose_domain_nothing_gives_sees_nobodys_jobs() {
    let site = behind(|proxy| proxy.user_domain = None).unwrap();
    let get = |user| site.send("GET reports", &[SECRET, ("x-user", user)], "");
    get("ann").is_refused(403, "user_domain");
    assert_eq!(get("ann@b.example").column("user"), json!(["ann@b.example"]));
    assert_eq!(get("finance").json()["total"], 4);
}

#[test]
fn metrics_need_a_viewer_behind_a_proxy() {
    let site = behind(|_| {}).unwrap();
    let signed_on = |user| site.send("GET /metrics", &[SECRET, ("x-user", user)], "").status;
    assert_eq!(["ann", "finance"].map(signed_on), [403, 200]);
    assert_eq!(site.send("GET /metrics", &[], "").status, 401);
    assert_eq!(site.call("GET /metrics", &site.admin, "").status, 200);

    let named = Site::with(|options| options.web.names = vec!["roost.example.org".into()]).unwrap();
    assert_eq!(named.send("GET /metrics", &[], "").status, 401);
    let forwarded = Site::new().send("GET /metrics", &[("x-forwarded-for", "192.0.2.1")], "");
    assert_eq!(forwarded.status, 401);
}

#[test]
fn the_header_means_nothing_from_another_address_or_with_no_proxy() {
    for site in
        [behind(|proxy| proxy.addresses = vec!["192.0.2.0/28".into()]).unwrap(), Site::new()]
    {
        let headers = [SECRET, ("x-user", "root"), ("x-forwarded-for", "192.0.2.1")];
        site.send("GET whoami", &headers, "").is_refused(401, "needs a token");
    }
}

#[test]
fn another_sites_page_cannot_act_through_a_signed_on_browser() {
    let site = behind(|_| {}).unwrap();
    let post = |header| {
        let headers = [SECRET, ("x-user", "root"), ("content-type", "application/json"), header];
        site.send("POST pue", &headers, r#"{"value":2}"#)
    };
    for header in [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
    ] {
        post(header).is_refused(403, "another site");
    }
    assert_eq!(site.get("pue").column("pue"), json!([1.5]));
    assert_eq!(post(("sec-fetch-site", "same-origin")).status, 200);
    assert_eq!(post(("origin", &site.url)).status, 200);
    assert_eq!(site.store().changes().unwrap().pop().unwrap().by.name, "root (signed on)");
}

#[test]
fn settings_that_would_let_anyone_in_stop_the_collector() {
    let refused = |adjust: fn(&mut ProxySettings), cause| {
        let failure = behind(adjust).err().unwrap();
        assert!(matches!(&failure, Failure::BadInput(said) if said.contains(cause)), "{failure}");
    };
    refused(|proxy| proxy.secret_file = None, "set secret_file");
    refused(|proxy| proxy.secret_file = Some("/dev/null".into()), "16 characters");
    refused(|proxy| proxy.addresses = vec!["proxy.example".into()], "give an address");
    refused(|proxy| proxy.viewers.push("root".into()), "root is given two roles");
}
