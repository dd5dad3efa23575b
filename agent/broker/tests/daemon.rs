//! The `roost-broker` program, with no collector and no HTCondor.

use std::process::Command;

#[test]
fn a_broker_with_no_certificate_and_no_token_is_told_how_to_join() {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("socket");
    let output = Command::new(env!("CARGO_BIN_EXE_roost-broker"))
        .args(["--name", "ap", "--collector", "127.0.0.1:7445", "--data-dir"])
        .arg(folder.path())
        .env("ROOST_BROKER_SOCKET", &socket)
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{said}");
    assert!(said.contains("roost token create --role broker"), "{said}");
    assert!(!socket.exists());
}
