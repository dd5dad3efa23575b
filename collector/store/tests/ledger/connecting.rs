//! Reaching a PostgreSQL ledger: its URL, TLS, the password, and a server that goes away.

use std::fs;
use std::net::TcpListener;
use std::path::Path;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use roost_store::{Database, Ledger, sql};

use crate::fixture::at;
use crate::postgres::Server;

#[test]
fn a_bad_url_is_refused_without_being_repeated() {
    let cases = [
        ("postgresql://roost:s3cret@db/roost", "holds a password"),
        ("postgresql://roost:s3cret@/roost?host=/run", "holds a password"),
        ("postgresql://db/roost?password=s3cret", "holds a password"),
        ("host=db password=s3cret", "must be a URL"),
        ("mysql://roost:s3cret@db/roost", "must be a URL"),
        ("postgresql://db/roost?sslmode=prefer", "verify-full or disable"),
        ("postgresql://db/roost?sslrootcert=ca.pem", "absolute path"),
        ("postgresql://db/roost?colour=s3cret", "colour"),
        ("postgresql://db:port/roost", "port"),
        ("postgresql://db", "a host and a database"),
    ];
    for (url, expected) in cases {
        let error = Database::new(url, None).unwrap_err();
        assert!(error.contains(expected) && !error.contains("s3cret"), "{url}: {error}");
    }
}

fn authority() -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, "authority");
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

fn pem(label: &str, der: &[u8]) -> String {
    use base64::Engine;
    let text = base64::engine::general_purpose::STANDARD.encode(der);
    let lines: Vec<_> = text.as_bytes().chunks(64).map(String::from_utf8_lossy).collect();
    format!("-----BEGIN {label}-----\n{}\n-----END {label}-----\n", lines.join("\n"))
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_checks_the_servers_authority_and_name_and_the_password_comes_from_a_file() {
    // An address of this process's own, on which no other test takes the port meanwhile.
    let [.., high, low] = std::process::id().to_be_bytes();
    let [named, unnamed] = [2, 3].map(|last| format!("127.{high}.{low}.{last}"));
    let port = TcpListener::bind((&*named, 0)).unwrap().local_addr().unwrap().port();
    let (server, dir) = (Server::create(port), tempfile::tempdir().unwrap());
    let (ours, key) = (authority(), KeyPair::generate().unwrap());
    let certificate = CertificateParams::new([named.clone()]).unwrap().signed_by(&key, &ours);
    server.install("server.crt", &pem("CERTIFICATE", certificate.unwrap().der()));
    server.install("server.key", &pem("PRIVATE KEY", &key.serialize_der()));
    server.install("pg_hba.conf", "local all all trust\nhostssl all all 127.0.0.0/8 scram-sha-256");
    server.configure(&format!("ssl = on\nlisten_addresses = '{named},{unnamed}'\n"));
    server.resume();
    server.psql("CREATE USER plain PASSWORD 's3cret word'");
    server.psql("CREATE DATABASE ledger OWNER plain");
    let file = |name: &str, text: &[u8]| {
        fs::write(dir.path().join(name), text).unwrap();
        dir.path().join(name)
    };
    let [ours, other] = [("ours", ours), ("other", authority())].map(|(name, authority)| {
        let path = file(name, pem("CERTIFICATE", authority.der()).as_bytes());
        format!("sslrootcert={}", path.display())
    });
    let data_dir = dir.path().join("data");
    let open = |host: &str, query: &str, password: &Path| {
        let url = format!("postgresql://plain@{host}:{port}/ledger?{query}");
        Ledger::open_in(&data_dir, &Database::new(&url, Some(password)).unwrap())
    };
    let (right, wrong) = (file("right", b"s3cret word\n"), file("wrong", b"s3cret\n"));
    let refusals = [
        (&named, &*other, &right, "invalid peer certificate"),
        (&named, "sslmode=require", &right, "invalid peer certificate"),
        (&unnamed, &ours, &right, "not valid for name"),
        (&named, "sslmode=disable", &right, "no encryption"),
        (&named, &ours, &wrong, "password authentication failed"),
        (&named, &ours, &dir.path().join("none"), "the password file: cannot read"),
    ];
    for (host, query, password, expected) in refusals {
        let error = open(host, query, password).unwrap_err().to_string();
        assert!(error.contains(expected) && !error.contains("s3cret"), "{query}: {error}");
        assert!(!data_dir.exists());
    }
    let utf16 = "\u{feff}s3cret word\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    let saved = [b"s3cret word".to_vec(), "\u{feff}s3cret word\r\n".into(), utf16.collect()];
    for (number, text) in saved.iter().enumerate() {
        open(&named, &ours, &file(&number.to_string(), text)).unwrap().heartbeat(at(0)).unwrap();
    }
    assert!(!fs::read_to_string(data_dir.join("database.toml")).unwrap().contains("s3cret"));
    let sql = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
    assert!(sql::open(&data_dir).unwrap().query_row(sql, [], |row| row.get::<bool>(0)).unwrap());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_connection_is_reused_and_mends_itself_but_never_inside_a_transaction() {
    let (server, dir) = (Server::start(), tempfile::tempdir().unwrap());
    let mut ledger = Ledger::open_in(dir.path(), &server.database()).unwrap();
    let db = sql::open(dir.path()).unwrap();
    let tx = db.write().unwrap();
    let add = |name| tx.execute("INSERT INTO settings VALUES (?, '')", [name]);
    add("before").unwrap();
    server.crash();
    assert!(ledger.heartbeat(at(0)).unwrap_err().is_outage());
    assert!(Ledger::open(dir.path()).unwrap_err().is_outage());
    server.resume();
    assert!(add("after").unwrap_err().is_outage());
    assert!(tx.commit().unwrap_err().is_outage());
    ledger.heartbeat(at(0)).unwrap();
    let session =
        |db: sql::Connection| db.query_row("SELECT pg_backend_pid()", [], |row| row.get::<u32>(0));
    assert_eq!(session(db).unwrap(), session(sql::open(dir.path()).unwrap()).unwrap());
    assert_eq!(server.psql("SELECT count(*) FROM settings WHERE name IN ('before', 'after')"), "0");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_that_is_anothers_or_newer_is_refused_and_several_can_create_one_at_once() {
    let (server, dir) = (Server::start(), tempfile::tempdir().unwrap());
    let open = |name: &str| Ledger::open_in(&dir.path().join(name), &server.database());
    server.psql("CREATE TABLE wiki (page text)");
    assert!(open("a").unwrap_err().to_string().contains("not Roost's"));
    server.psql("DROP TABLE wiki");
    std::thread::scope(|scope| {
        for name in ["a", "b", "c"] {
            scope.spawn(move || open(name).unwrap());
        }
    });
    Ledger::open_or_create(&dir.path().join("file")).unwrap();
    assert!(open("file").unwrap_err().to_string().contains("roost migrate"));
    server.psql("UPDATE roost_schema SET version = 99");
    assert!(open("a").unwrap_err().to_string().contains("upgrade Roost"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_hung_host_is_left_for_the_next_by_new_connections_and_by_open_ones() {
    struct Frozen<'a>(&'a Server);
    impl Drop for Frozen<'_> {
        fn drop(&mut self) {
            self.0.signal("CONT");
        }
    }
    let (servers, dir) = ([Server::start(), Server::start()], tempfile::tempdir().unwrap());
    for (server, name) in servers.iter().zip(["first", "second"]) {
        Ledger::open_in(&dir.path().join(name), &server.database()).unwrap();
        server.psql(&format!("INSERT INTO settings VALUES ('host', '{name}')"));
    }
    let second = servers[1].url();
    let url =
        format!("{}&{}&connect_timeout=3", servers[0].url(), second.split_once('?').unwrap().1);
    Ledger::open_in(dir.path(), &Database::new(&url, None).unwrap()).unwrap();
    let db = sql::open(dir.path()).unwrap();
    let sql = "SELECT value FROM settings WHERE name = 'host'";
    let host = || db.query_row(sql, [], |row| row.get::<String>(0));
    assert_eq!(host().unwrap(), "first");
    let _frozen = Frozen(&servers[0]);
    servers[0].signal("STOP");
    assert!(host().unwrap_err().is_outage());
    assert_eq!(host().unwrap(), "second");
}
