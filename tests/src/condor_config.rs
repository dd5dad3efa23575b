//! Sets HTCondor up on a host, in the places where Debian's package expects it.

use crate::{Host, User};

const FOLDERS: [&str; 6] = [
    "/run/condor",
    "/run/lock/condor",
    "/var/lib/condor",
    "/var/lib/condor/execute",
    "/var/log/condor",
    "/var/spool/condor",
];

/// It guards nothing: the pool's network has no way in.
const SIGNING_KEY: &str = "the-signing-key-of-a-test-pool";

/// `own` holds the host's role and the test's settings. It comes before Roost's drop-ins, as a
/// site's own files would.
pub fn install(host: &Host, own: &str) {
    for folder in FOLDERS {
        host.make_dir(folder, User::Condor, 0o755);
    }
    host.make_dir("/etc/condor/passwords.d", User::Condor, 0o700);
    host.write("/etc/condor/passwords.d/POOL", SIGNING_KEY, User::Condor, 0o600);
    host.configure_condor("10-pool.conf", include_str!("pool.conf"));
    host.configure_condor("20-host.conf", own);
}
