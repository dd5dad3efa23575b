//! Finds the binaries under test.

use std::env;
use std::path::PathBuf;

/// The program `name` in `ROOST_BIN_DIR`, else in the profile folder of the running test.
///
/// `cargo test` builds a package's programs only if that package has a test in its `tests` folder.
pub fn binary(name: &str) -> PathBuf {
    let folder = env::var_os("ROOST_BIN_DIR").map(PathBuf::from).unwrap_or_else(|| {
        let test = env::current_exe().expect("the test's own path");
        let mut folders = test.ancestors().skip(1);
        folders.find(|folder| !folder.ends_with("deps")).expect("a profile's folder").to_owned()
    });
    let path = folder.join(name);
    path.canonicalize().unwrap_or_else(|error| {
        panic!(
            "cannot find {}: {error}. Run `cargo build --workspace`, or set ROOST_BIN_DIR to the \
             absolute path of the folder that holds the binaries",
            path.display()
        )
    })
}
