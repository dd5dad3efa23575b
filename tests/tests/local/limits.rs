//! Input over a limit is refused with its cause, by programs that may have only 256 MiB of memory.

use std::fs;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::Command;

use roost_tests::{Local, LocalCollector, binary, eventually};

/// The heap and the threads' stacks.
const CAP: &str = "--data=268435456";

#[test]
#[ignore = "needs release binaries"]
fn an_endless_or_bottomless_input_is_refused_under_a_cap_on_memory() {
    const EVENT: &str = "000 (1.0.0) 2026-01-01 00:00:00 Job submitted from host: <10.0.0.1:9618>";
    const JOB: &str = "1 0 0 10 1 -1 -1 1 10 -1 1 1 1 1 1 1 -1 -1";
    let local = Local::default();
    fs::write(local.path("log"), format!("{EVENT}\n...\n")).unwrap();
    let nested = format!("{}A{}", "(".repeat(200), ")".repeat(200));
    let long = format!("A{}", "+A".repeat(300));
    let cases = [
        ("roost-agent --config /dev/zero".to_owned(), "is over 64 MiB"),
        ("roost-collector --config /dev/zero".to_owned(), "is over 64 MiB"),
        ("roost-agent --data-dir a --collector 127.0.0.1:1 --join-file /dev/zero".into(), "64 MiB"),
        ("roost audit log --machines /dev/zero".to_owned(), "64 MiB"),
        ("roost --data-dir c tariff load /dev/zero".to_owned(), "64 MiB"),
        (
            format!("(echo '{EVENT}'; yes '\tline') | roost audit - --watts 1"),
            "longer than the limit",
        ),
        (
            "(echo 'ClusterId = 1'; yes 'A = 1') | roost audit - --watts 1".to_owned(),
            "longer than the limit",
        ),
        (
            "(echo 'ClusterId = 1'; yes | tr -d '\\n') | roost audit - --watts 1".into(),
            "longer than the limit",
        ),
        (
            format!("(echo '{EVENT}\n...'; yes '') | gzip -9 | roost audit - --watts 1"),
            "no ad or event",
        ),
        (
            format!(
                "(echo '{JOB}'; yes 1 | tr '\\n' ' ') | roost simulate schedule - --cpus 1 --policy fcfs"
            ),
            "longer than the limit",
        ),
        (format!("roost simulate sla log --cpus 1 --order '{nested}'"), "deep"),
        (format!("roost simulate sla log --cpus 1 --order '{long}'"), "512 bytes"),
    ];
    let programs = binary("roost").with_file_name("");
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let mut wrong = Vec::new();
    for (line, cause) in cases {
        let mut command = Command::new("timeout");
        command.args(["60", "prlimit", CAP, "sh", "-c", &line]);
        let output = command.current_dir(local.path("")).env("PATH", &path).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        if output.status.code() != Some(2) || !said.contains(cause) {
            wrong.push(format!("{line:.90}: {}: {said:.400}", output.status));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn capped_collector(local: &Local) -> LocalCollector {
    let collector = local.collector("collector");
    let cap = Command::new("prlimit").args(["--pid", collector.daemon.pid(), CAP]).status();
    assert!(cap.unwrap().success());
    collector
}

/// Sends `head`, and then `piece` up to `times` times or until the collector hangs up.
fn answer(to: SocketAddr, head: &str, piece: &[u8], times: usize) -> String {
    let mut socket = TcpStream::connect(to).unwrap();
    socket.write_all(head.as_bytes()).unwrap();
    let mut sender = socket.try_clone().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(move || (0..times).try_for_each(|_| sender.write_all(piece)));
        let mut reply = Vec::new();
        // It may end in a reset.
        let _ = socket.read_to_end(&mut reply);
        let _ = socket.shutdown(std::net::Shutdown::Both);
        String::from_utf8_lossy(&reply).into_owned()
    })
}

fn health(to: SocketAddr) -> String {
    answer(to, "GET /healthz HTTP/1.0\r\n\r\n", b"", 0)
}

#[test]
#[ignore = "needs release binaries"]
fn an_upload_is_refused_before_it_fills_memory_or_the_disk() {
    let local = Local::default();
    let collector = capped_collector(&local);
    let admin = collector.roost.run(&["token", "create", "--role", "admin"]);
    let head = |length: u64, start: &str| {
        format!(
            "POST /api/v1/imports HTTP/1.1\r\nAuthorization: Bearer {}\r\nContent-Length: {length}\r\n\
             Content-Type: multipart/form-data; boundary=b\r\n\r\n{start}",
            admin.trim()
        )
    };
    let part =
        |name: &str| format!("--b\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n");
    let (mebibyte, file) = (vec![b'x'; 1 << 20], part("files") + "x\r\n");
    for (head, piece, times, status, cause) in [
        (head((1 << 30) + 1, ""), &mebibyte[..], 0, "413", "1024 MiB of files"),
        (head(1 << 30, ""), &mebibyte, 1000, "400", "4 MiB of it are in no part"),
        (head(1 << 30, "--b\r\nHeader: "), &mebibyte, 1000, "400", "4 MiB of it are in no part"),
        (head(1 << 30, &part("watts")), &mebibyte, 1000, "413", "1 MiB of other text"),
        (head(1 << 30, ""), file.as_bytes(), 1100, "413", "1000 parts"),
    ] {
        let reply = answer(collector.http, &head, piece, times);
        assert!(reply.split(' ').nth(1) == Some(status) && reply.contains(cause), "{head}{reply}");
    }
    assert_eq!(fs::read_dir(local.path("collector/uploads")).unwrap().count(), 0);
    assert!(health(collector.http).ends_with("ok\n"));
}

#[test]
fn a_caller_beyond_the_connections_is_told_so_and_let_in_later() {
    let local = Local::default();
    let collector = capped_collector(&local);
    let idle: Vec<_> = (0..512).map(|_| TcpStream::connect(collector.http).unwrap()).collect();
    let reply = health(collector.http);
    assert!(reply.starts_with("HTTP/1.1 503") && reply.contains("too many connections"), "{reply}");
    drop(idle);
    eventually("the collector serves again", || {
        let reply = health(collector.http);
        reply.ends_with("ok\n").then_some(()).ok_or(reply)
    });
}

#[test]
#[ignore = "needs release binaries"]
fn a_caller_that_floods_the_api_is_slowed_and_nobody_else_is() {
    let local = Local::default();
    let collector = capped_collector(&local);
    let [flooder, other] = [(); 2].map(|()| {
        let token = collector.roost.run(&["token", "create", "--role", "viewer"]);
        format!("GET /api/v1/nothing HTTP/1.0\r\nAuthorization: Bearer {}\r\n\r\n", token.trim())
    });
    let mut replies = (0..20_000).map(|_| answer(collector.http, &flooder, b"", 0)).enumerate();
    let (served, reply) = replies.find(|(_, reply)| !reply.contains(" 404 ")).unwrap();
    assert!(served >= 600 && reply.contains(" 429 ") && reply.contains("20 a second"), "{reply}");
    assert!(answer(collector.http, &other, b"", 0).contains(" 404 "));
}
