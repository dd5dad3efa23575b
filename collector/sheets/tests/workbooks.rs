//! Workbooks give the values of their cells, and those too large to hold are refused.

use std::io::{Cursor, Write};

use roost_sheets::{Column, Measure, Sheet};
use zip::write::{SimpleFileOptions, ZipWriter};

const COLUMNS: [Column; 3] = [
    Column::text("node"),
    Column::number("watts", Measure::Watts).with_blanks(),
    Column::date("from").optional(),
];

fn read(bytes: &[u8]) -> Result<String, String> {
    let rows = Sheet::parse("b", bytes, &COLUMNS).map_err(|failure| failure.to_string())?.rows;
    let rows = rows.iter().map(|row| {
        let cells = [
            row.number("watts").map(|it| it.to_string()),
            row.date("from").map(|it| it.to_string()),
        ];
        let [watts, from] = cells.map(|cell| cell.unwrap_or("-".into()));
        format!("{}: {} {watts} {from}", row.line, row.text("node").unwrap())
    });
    Ok(rows.collect::<Vec<_>>().join("; "))
}

#[track_caller]
fn refused(bytes: &[u8], cause: &str) {
    let message = read(bytes).unwrap_err();
    assert!(message.contains(cause), "{message}");
}

fn archive(parts: &[(String, String)]) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in parts {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Each sheet is its state and its cells. Style 1 is a date's, which count from 1904; 2 shows five
/// digits, 3 shows kW, and 4 shows watts as kW. B8 and B9 are merged.
fn xlsx(sheets: &[(&str, &str)]) -> Vec<u8> {
    const MERGED: &str = r#"<mergeCells><mergeCell ref="B8:B9"/></mergeCells>"#;
    const KINDS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let (mut parts, mut listed, mut links) = (Vec::new(), String::new(), String::new());
    for (n, (state, cells)) in (1..).zip(sheets) {
        listed += &format!(r#"<sheet name="S{n}" sheetId="{n}" state="{state}" r:id="r{n}"/>"#);
        links += &format!(
            r#"<Relationship Id="r{n}" Type="{KINDS}/worksheet" Target="worksheets/{n}.xml"/>"#
        );
        let sheet =
            format!("<worksheet><sheetData><row>{cells}</row></sheetData>{MERGED}</worksheet>");
        parts.push((format!("xl/worksheets/{n}.xml"), sheet));
    }
    let book = format!(
        r#"<workbook xmlns:r="{KINDS}"><workbookPr date1904="1"/><sheets>{listed}</sheets></workbook>"#
    );
    let root =
        format!(r#"<Relationship Id="r" Type="{KINDS}/officeDocument" Target="xl/workbook.xml"/>"#);
    let styles = r#"<styleSheet><numFmts>
        <numFmt numFmtId="164" formatCode="00000"/>
        <numFmt numFmtId="165" formatCode="0.0\ &quot;kW&quot;"/>
        <numFmt numFmtId="166" formatCode="0.0,&quot; kW&quot;"/>
        </numFmts><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/>
        <xf numFmtId="164"/><xf numFmtId="165"/><xf numFmtId="166"/></cellXfs></styleSheet>"#;
    parts.extend([
        ("_rels/.rels".into(), format!("<Relationships>{root}</Relationships>")),
        ("xl/workbook.xml".into(), book),
        ("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{links}</Relationships>")),
        ("xl/styles.xml".into(), styles.into()),
    ]);
    archive(&parts)
}

fn text(place: &str, text: &str) -> String {
    format!(r#"<c r="{place}" t="inlineStr"><is><t>{text}</t></is></c>"#)
}

/// A header, a node in A2, and `cells`.
fn table(cells: &str) -> String {
    let start = [("A1", "node"), ("B1", "watts"), ("C1", "from"), ("A2", "a")];
    start.map(|(place, heading)| text(place, heading)).concat() + cells
}

fn ods(rows: &str) -> Vec<u8> {
    let content = format!(
        r#"<office:document-content><table:table table:name="S">{}{rows}</table:table></office:document-content>"#,
        row(1, &[word("node", 1), word("watts", 1), word("from", 1)].concat())
    );
    archive(&[
        ("mimetype".into(), "application/vnd.oasis.opendocument.spreadsheet".into()),
        ("META-INF/manifest.xml".into(), "<manifest:manifest/>".into()),
        ("content.xml".into(), content),
    ])
}

fn row(repeats: u32, cells: &str) -> String {
    format!(r#"<table:table-row table:number-rows-repeated="{repeats}">{cells}</table:table-row>"#)
}

fn word(text: &str, repeats: u32) -> String {
    let attributes =
        format!(r#"office:value-type="string" table:number-columns-repeated="{repeats}""#);
    format!("<table:table-cell {attributes}><text:p>{text}</text:p></table:table-cell>")
}

fn gap(repeats: u32) -> String {
    format!(r#"<table:table-cell table:number-columns-repeated="{repeats}"/>"#)
}

#[test]
fn a_cell_is_read_by_its_value_and_not_as_text() {
    let cells = r#"<c r="B2"><v>1.234</v></c><c r="C2" s="1"><v>44591.9999999999</v></c>"#
        .to_owned()
        + &text("A4", "b")
        + r#"<c r="B4"><f>0.1+0.2</f><v>0.30000000000000004</v></c>"#
        + &[text("A5", "c"), text("B5", "80,5"), text("C5", "N/A")].concat();
    let expected = "2: a 1.234 2026-02-01; 4: b 0.3 -; 5: c 80.5 -";
    assert_eq!(read(&xlsx(&[("visible", &table(&cells))])).as_deref(), Ok(expected));
    let cells = word("a", 1)
        + r#"<table:table-cell office:value-type="float" office:value="1.234"/>"#
        + r#"<table:table-cell office:value-type="date" office:date-value="2026-02-01"/>"#
        + &gap(16_000);
    let rows = row(2, &gap(1024)) + &row(1, &cells) + &row(1_048_000, &gap(1024));
    assert_eq!(read(&ods(&rows)).as_deref(), Ok("4: a 1.234 2026-02-01"));
}

#[test]
fn a_format_gives_a_code_its_zeros_and_a_number_its_unit() {
    let cells = r#"<c r="B2" s="3"><v>1.25</v></c>
        <c r="A3" s="2"><v>420</v></c><c r="B3" s="4"><v>1250</v></c>"#;
    let expected = "2: a 1250 -; 3: 00420 1250 -";
    assert_eq!(read(&xlsx(&[("visible", &table(cells))])).as_deref(), Ok(expected));
}

#[test]
fn a_merged_cell_holds_for_each_of_its_rows() {
    let cells = [("A8", "b"), ("B8", "5"), ("A9", "c"), ("A10", "d")].map(|(at, it)| text(at, it));
    let expected = "2: a - -; 8: b 5 -; 9: c 5 -; 10: d - -";
    assert_eq!(read(&xlsx(&[("visible", &table(&cells.concat()))])).as_deref(), Ok(expected));
    let merged = r#"<table:table-cell office:value-type="float" office:value="1.234"
        table:number-rows-spanned="2"/>"#;
    let rows = [word("b", 1) + merged, word("c", 1) + "<table:covered-table-cell/>", word("d", 1)];
    let expected = "2: b 1.234 -; 3: c 1.234 -; 4: d - -";
    assert_eq!(read(&ods(&rows.map(|cells| row(1, &cells)).concat())).as_deref(), Ok(expected));
}

#[test]
fn a_formula_with_no_value_is_no_empty_cell() {
    let failed = table(r#"<c r="B2" t="e"><v>#DIV/0!</v></c>"#);
    refused(&xlsx(&[("visible", &failed)]), "b, sheet `S1`, line 2: watts `#DIV/0!`");
    let uncalculated = table(r#"<c r="B2"><f>2*3</f><v></v></c>"#);
    refused(&xlsx(&[("visible", &uncalculated)]), "have the sheet calculated");
}

#[test]
fn the_table_is_on_the_one_visible_sheet_that_has_its_headings() {
    let (notes, old, new) =
        (text("A1", "Read me"), table(&text("B2", "1")), table(&text("B2", "2")));
    let book = xlsx(&[("visible", &notes), ("hidden", &old), ("visible", &new)]);
    assert_eq!(read(&book).as_deref(), Ok("2: a 2 -"));
    refused(&xlsx(&[("visible", &old), ("visible", &new)]), "each of the sheets `S1`, `S2`");
}

#[test]
fn a_far_cell_costs_nothing_and_a_vast_sheet_is_refused() {
    let far = table(&text("XFD1048576", "x"));
    assert_eq!(read(&xlsx(&[("visible", &far)])).as_deref(), Ok("2: a - -"));
    let wide: String = (3..300).map(|row| text(&format!("XFD{row}"), "x")).collect();
    refused(&xlsx(&[("visible", &table(&wide))]), "over 2000000 cells");
    refused(&ods(&row(1_000_000, &word("x", 90))), "over 2000000 cells");
    refused(&ods(&(row(1_000_000, &gap(1)) + &row(1, &(gap(90) + &word("x", 1))))), "cells");
    refused(&ods(&row(1, &(gap(16_000) + &gap(1))).repeat(600)), "cells");
    refused(&ods(&row(100_000, &word(&"x".repeat(2000), 1))), "over 128 MiB");
    refused(&xlsx(&[("visible", ""); 101]), "over 100 sheets");
}

#[test]
fn an_archive_is_measured_before_it_is_unpacked() {
    let mut bomb = archive(&[("xl/workbook.xml".into(), " ".repeat(1000))]);
    let entry = bomb.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    bomb[entry + 24..entry + 28].copy_from_slice(&(1_u32 << 30).to_le_bytes());
    refused(&bomb, "unpacks to over 128 MiB");
    refused(&archive(&[("prices.csv".into(), "node,watts".into())]), "unpack it");
    refused(&xlsx(&[("visible", "")])[..100], "cannot be read as a workbook");
    refused(b"\xd0\xcf\x11\xe0\xa1\xb1\0", "is an .xls workbook, or has a password");
}
