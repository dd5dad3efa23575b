//! Which row of the table of cost centres holds for a job.

use jiff::tz::TimeZone;
use roost_core::accounts::{Assignment, CostCentres, Payer};
use roost_model::{Job, JobId, Period, Timestamp};

fn name(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

/// Each row is `user/group first-day last-day centre`, with `-` for an open end.
fn table(rows: &[&str]) -> Vec<Assignment> {
    let row = |row: &&str| {
        let [user, group, first, last, centre] = row.split(['/', ' ']).collect::<Vec<_>>()[..]
        else {
            panic!("{row}")
        };
        let day = |day: &str| day.parse().ok().map(|day| jiff::civil::date(1970, 1, day));
        let (user, group, payer) = (name(user), name(group), centre.parse::<Payer>().unwrap());
        Assignment { user, group, first_day: day(first), last_day: day(last), payers: payer.into() }
    };
    rows.iter().map(row).collect()
}

fn payers(rows: &[&str], user: &str, group: &str) -> Vec<(i64, String)> {
    let job = Job {
        schedd: "submit".into(),
        id: JobId { cluster: 1, proc: 0 },
        submitted: None,
        user: user.into(),
        group: name(group),
        cores: 1,
        gpus: Vec::new(),
    };
    let centres = CostCentres::new(table(rows), &TimeZone::UTC);
    let day = |time: Timestamp| time.seconds() / 86_400 + 1;
    let parts = centres.payers(Some(&job), Period::ALL).into_iter();
    parts.map(|(part, payer)| (day(part.since), payer.to_string())).collect()
}

#[test]
fn the_most_particular_row_wins() {
    let rows = ["/bio - - A", "/Bio.RNA - - B", "ann/ - - C", "ann/bio - - D", "ann@x.org/ - - E"];
    let cases = [
        ("bob@x.org", "bio.dna", "A"),
        ("bob@x.org", "bio.rna.lab", "B"),
        ("ann@y.org", "", "C"),
        ("ann@y.org", "bio.rna", "D"),
        ("ann@x.org", "bio", "E"),
        ("anna@x.org", "biology", "unassigned"),
    ];
    for (user, group, centre) in cases {
        assert_eq!(payers(&rows, user, group), [(1, centre.to_owned())], "{user} in {group}");
    }
}

#[test]
fn the_row_before_a_secondment_holds_again_after_it() {
    let rows = ["ann/ 10 12 Guest", "ann/ 5 20 Home", "/bio 3 - Group"];
    let expected =
        [(1, "unassigned"), (3, "Group"), (5, "Home"), (10, "Guest"), (13, "Home"), (21, "Group")];
    assert_eq!(payers(&rows, "ann", "bio"), expected.map(|(day, name)| (day, name.to_owned())));
}

#[test]
fn a_spliced_table_charges_as_the_old_before_its_day_and_as_the_new_from_it() {
    let old = ["ann/ - - Home", "ann/ 3 4 Guest", "bob/ - - Home", "/bio - - Group"];
    let new = ["ann/ - - New", "ann/ 8 12 Away", "/bio - - Group"];
    let spliced = Assignment::spliced(&table(&old), &table(&new), jiff::civil::date(1970, 1, 10));
    let expected = [
        "/bio - - Group",
        "ann/ - 2 Home",
        "ann/ 3 4 Guest",
        "ann/ 5 9 Home",
        "ann/ 10 12 Away",
        "ann/ 13 - New",
        "bob/ - 9 Home",
    ];
    assert_eq!(spliced, table(&expected));
}

#[test]
fn a_centre_is_the_same_however_it_is_spaced() {
    assert_eq!(" Civil\u{a0}and\n water".parse(), Ok(Payer::Centre("Civil and water".into())));
    assert_eq!("Unassigned".parse(), Ok(Payer::Unassigned));
}
