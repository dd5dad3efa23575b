//! The table of machines.

use serde_json::{Value, json};

use crate::*;

/// The watts and PUE of job 7.0, which asks for two cores, on w1 and on w2.
fn draws(table: impl AsRef<[u8]>, flags: &str) -> Value {
    let desk = Desk::new();
    desk.write("job.log", story().concat());
    desk.write("m.csv", table);
    desk.columns(format!("audit job.log --machines m.csv --by attempt {flags}").trim(), "watts pue")
}

#[test]
fn a_node_is_a_name_an_address_or_the_most_specific_glob() {
    let tables = [
        "w1.example.org,10\nW2,20",
        "10.0.1.1,10\n10.0.1.2:9618,20",
        "w*,20\nw1,10",
        "w*,20\n10.0.1.1,10",
        "*,5\n10.0.1.*,20\nw1*.example.org,10",
        "w1*.example.org,10\n10.0.1.*,20\n*,5",
        "w?,20\nw[1],10\nw1.elsewhere.org,7",
    ];
    for rows in tables {
        assert_eq!(draws(format!("node,watts\n{rows}"), ""), json!([[10, 1], [20, 1]]), "{rows}");
    }
}

#[test]
fn cores_share_the_machine_and_flags_cover_what_is_not_listed() {
    assert_eq!(
        draws("node,watts,pue,cores,kflops\nw1,400,1.2,16,2000000", "--watts 70 --pue 2"),
        json!([[50, 1.2], [70, 2]])
    );
    assert_eq!(draws("node,watts,cores\nw1,400,1\nw2,400,", ""), json!([[400, 1], [400, 1]]));
}

#[test]
fn a_cpu_stands_in_for_the_watts() {
    // 1.168 × 310 W + 0.184 × 256 GiB, which is what `roost-agent estimate` says.
    let table = "node,CPU model,sockets,Memory (GB)\nw1,AMD EPYC 7452,2,256\nw2,2x epyc7452,,256";
    assert_eq!(draws(table, ""), json!([[409.2, 1], [409.2, 1]]));
    let table = "node,watts,cpu,cores\nw1,300,Novel 1,\nw2,,EPYC 7452,2";
    assert_eq!(draws(table, ""), json!([[300, 1], [7.1, 1]]));
    let desk = Desk::new();
    desk.write("job.log", story().concat());
    for (table, status, expected) in [
        (table, 0, "m.csv, line 3: it is taken for a virtual machine"),
        ("node,cpu\nw1,Novel 1", 2, "line 2: Roost does not know the CPU `Novel 1`"),
        ("node,cpu,sockets\nw1,EPYC 7452,0", 2, "line 2: `sockets` is 0"),
        ("node,cpu,gpus\nw1,EPYC 7452,4", 2, "give `gpu_watts` too"),
        ("node,wats\nw1,300", 2, "no column is headed `watts`"),
    ] {
        desk.write("m.csv", table);
        let output = desk.run("audit job.log --machines m.csv");
        assert!(output.status == status && output.said.contains(expected), "{}", output.said);
    }

    // Only the estimate is modelled.
    desk.write("m.csv", table);
    let qualities = |line: &str| desk.columns(&format!("{line} --by node"), "quality");
    let mixed = json!([["declared"], ["modelled"]]);
    assert_eq!(qualities("audit job.log --machines m.csv"), mixed);
    desk.ok("import job.log --machines m.csv");
    assert_eq!(qualities("report"), mixed);
    let parts = "declared_joules modelled_joules";
    let audited = desk.columns("audit job.log --machines m.csv --by user", parts);
    assert!(audited[0][1].as_f64() > Some(1400.0), "{audited}");
    assert_eq!(desk.columns("report --by user --period 2026-11", parts), audited);
}

#[test]
fn a_spreadsheets_table_gives_what_a_clean_one_does() {
    let saved = "Salle des machines, été 2026;;;;\r\n;;;;\r\nPUE;Propriétaire;NODE;Power (kW);Cores\r\n\
                 1,125;Zoé;w1;1,2505;4\r\n;;;;\r\n1,5;;w2;0,08;2\r\n;;Total;1,3305;6\r\n";
    let utf16: Vec<u8> =
        format!("\u{feff}{saved}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let windows_1252 = saved.chars().map(|c| c as u8).collect();
    let clean = "node,watts,pue,cores\nw1,1250.5,1.125,4\nw2,80,1.5,2\n".into();
    for bytes in [clean, format!("\u{feff}{saved}").into(), utf16, windows_1252] {
        assert_eq!(draws(bytes, ""), json!([[625.25, 1.125], [80, 1.5]]));
    }
}

#[test]
fn a_machine_with_no_known_watts_is_named_and_never_zero() {
    for unknown in ["", "w2,", "w2,0", "w2,n/a"] {
        let desk = Desk::new();
        desk.write("job.log", story().concat());
        desk.write("m.csv", format!("node,watts\nw1,10\n{unknown}"));
        let line = "audit job.log --machines m.csv --by node";
        let rows = desk.columns(line, "it_joules unknown_seconds");
        assert_eq!(rows, json!([[1000, 0], [null, 200]]));
        assert!(desk.ok(line).said.contains("no watts are known for w2.example.org"));
    }
}

#[test]
fn a_doubtful_row_is_refused_by_its_line() {
    let cases = [
        ("w1,1.234,,", "m.csv, line 2: watts `1.234` could be 1.234 or 1234"),
        ("w1,10,,\nW1,20,,", "line 3: `W1` is listed above with other figures"),
        ("w1,-5,,", "line 2: `-5` is not valid as watts"),
        ("w1,10,140,", "line 2: `140` is not valid as a PUE"),
        ("w1,10,,0", "line 2: `0` is not valid as cores"),
        ("w[,10,,", "line 2: `w[` is not valid as a glob"),
    ];
    let desk = Desk::new();
    desk.write("job.log", story().concat());
    for (rows, expected) in cases {
        desk.write("m.csv", format!("node,watts,pue,cores\n{rows}"));
        let Output { status, said, .. } = desk.run("audit job.log --machines m.csv");
        assert!(status == 2 && said.contains(expected), "{said}");
    }
}
