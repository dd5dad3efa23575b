//! Off loopback, the collector speaks TLS, and the command verifies it.

use std::path::Path;

use roost_link::Authority;
use roost_server::Options;
use ureq::tls::{Certificate, TlsConfig};

use crate::site::Site;

fn everywhere(options: &mut Options) {
    options.http = Some(([0, 0, 0, 0], 0).into());
}

/// Writes a new authority's certificate for `name`, with its key, and gives the authority's own.
fn certify(name: &str, dir: &Path) -> String {
    let authority = Authority::generate().unwrap();
    let (certificate, key) =
        authority.issue_for_server(&[name.to_owned()], roost_program::clock::now()).unwrap();
    let key = roost_link::Certificate(key).to_pem().replace("CERTIFICATE", "PRIVATE KEY");
    for (file, text) in [("web.crt", certificate.to_pem()), ("web.key", key)] {
        std::fs::write(dir.join(file), text).unwrap();
        // Two writes in one tick of the file system's clock must still differ.
        let file = std::fs::File::open(dir.join(file)).unwrap();
        file.set_modified(std::time::SystemTime::now()).unwrap();
    }
    authority.certificate().to_pem()
}

#[test]
fn its_own_authority_must_be_trusted_and_metrics_need_a_viewer() {
    let mut site = Site::with(everywhere).unwrap();
    let authority = site.local("certificate").out;
    site.write("own.pem", &authority);
    site.write("other.pem", Authority::generate().unwrap().certificate().to_pem());
    assert_eq!(site.remote("--ca-file own.pem report", &site.admin), site.local("report"));
    for line in ["report", "--ca-file other.pem report"] {
        let ran = site.remote(line, &site.admin);
        assert!(ran.status == 1 && ran.said.contains("give --ca-file"), "{ran:?}");
    }
    let plain = site.url.replace("https", "http");
    let plain = site.roost(&format!("--url {plain} report"), &site.admin);
    assert!(plain.said.contains("use https://"), "{plain:?}");

    let roots = [Certificate::from_pem(authority.as_bytes()).unwrap()].into();
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(roost_link::tls_provider());
    let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
    site.agent = config.tls_config(tls.root_certs(roots).build()).build().into();
    assert_eq!(site.send("GET /healthz", &[], "").status, 200);
    assert_eq!(site.send("GET /metrics", &[], "").status, 401);
    assert_eq!(site.call("GET /metrics", &site.token("--role user --user bob"), "").status, 403);
    assert_eq!(site.call("GET /metrics", &site.token("--role viewer"), "").status, 200);
    assert_eq!(Site::new().send("GET /metrics", &[], "").status, 200);
}

#[test]
fn the_admins_certificate_is_checked_by_name_and_renewed_without_a_restart() {
    let files = tempfile::tempdir().unwrap();
    let misnamed = certify("roost.example.org", files.path());
    let site = Site::with(|options| {
        everywhere(options);
        options.web.certificate = Some(files.path().join("web.crt"));
        options.web.key = Some(files.path().join("web.key"));
    });
    let site = site.unwrap();
    site.write("ca.pem", misnamed);
    let ran = site.remote("--ca-file ca.pem whoami", &site.admin);
    assert!(ran.status == 1 && ran.said.contains("not valid for name"), "{ran:?}");
    site.write("ca.pem", certify("127.0.0.1", files.path()));
    assert_eq!(site.remote("--ca-file ca.pem whoami", &site.admin).status, 0);
    std::fs::write(files.path().join("web.key"), "half written").unwrap();
    assert_eq!(site.remote("--ca-file ca.pem whoami", &site.admin).status, 0);
}
