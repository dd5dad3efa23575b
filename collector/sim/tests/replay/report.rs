//! The HTML report.

use roost_program::table::Table;
use roost_sim::report::{Axis, Plot, Report, Section};

fn page(plot: Plot) -> String {
    Report::new("", "").section(Section::new("").plot(plot)).html()
}

#[test]
fn text_stays_text_wherever_it_goes() {
    let text = "\"><script>&";
    let mut table = Table::new(["name"]);
    table.push([text.into()]);
    let plot = Plot::new(text, Axis::categories(text, vec![text.into()]), Axis::linear(text));
    let plot = plot.bars(text, [(0.0, 1.0)]).line(text, []);
    let section = Section::new(text).text(text).table(table).plot(plot);
    let html = Report::new(text, text).headline(text, text).section(section).html();
    assert!(!html.contains("<script") && !html.contains("http:"), "{html}");
    assert_eq!(html.matches("&#34;&#62;&#60;script&#62;&#38;").count(), 19);
}

#[test]
fn a_line_spans_the_frame_and_leaves_out_what_its_axes_cannot_show() {
    let points = [(0.0, 5.0), (1.0, 0.0), (10.0, f64::NAN), (100.0, 10.0)];
    let html = page(Plot::new("", Axis::log(""), Axis::linear("")).line("", points));
    assert!(html.contains(r#"d="M64.0 252.0h0L780.0 12.0""#), "{html}");
}

#[test]
fn bars_start_at_zero_and_stand_side_by_side_with_their_whiskers() {
    let plot = Plot::new("", Axis::categories("", vec!["a".into()]), Axis::linear(""));
    let html =
        page(plot.bars("", [(0.0, 6.0)]).bars("", [(0.0, 3.0)]).intervals([(0.0, 2.0, 4.0)]));
    for path in ["M350.0 252.0V12.0h72.0", "M422.0 252.0V132.0h72.0", "M458.0 172.0V92.0"] {
        assert!(html.contains(path), "{path} is not in {html}");
    }
}
