//! Reads the finance office's list of cost centres.

use std::collections::BTreeMap;
use std::path::Path;

use roost_core::accounts::{Centre, Payer};
use roost_program::Failure;
use roost_sheets::{Column, Row, Sheet};

use crate::Context;

const COLUMNS: [Column; 3] = [
    Column::text("code").free_form().aliases(&[
        "cost centre code",
        "cost center code",
        "centre code",
        "center code",
        "cost code",
        "cost centre",
        "cost center",
        "centre",
        "center",
    ]),
    Column::text("centre name")
        .aliases(&[
            "center name",
            "cost centre name",
            "cost center name",
            "cost centre",
            "cost center",
            "centre",
            "center",
            "department",
            "name",
            "description",
        ])
        .optional(),
    Column::text("mail")
        .aliases(&[
            "centre mail",
            "bill to",
            "email",
            "email address",
            "mail address",
            "contact email",
        ])
        .optional(),
];

pub(super) fn read(context: &Context, file: &Path) -> Result<Vec<Centre>, Failure> {
    let sheet = Sheet::read(file, &COLUMNS)?;
    sheet.notes.iter().for_each(|note| context.note(note));
    let mut centres = BTreeMap::<String, (usize, Centre)>::new();
    for row in &sheet.rows {
        let name = text(row, "centre name").map(|_| payer(row, "centre name")).transpose()?;
        let (code, name) = (payer(row, "code")?.to_string(), name.map(|name| name.to_string()));
        let new = Centre { code, name, mail: addresses(row, "mail")? };
        let (line, first) = centres.entry(new.key()).or_insert((row.line, new.clone()));
        if (&first.name, &first.mail) != (&new.name, &new.mail) {
            return Err(row.refuse(format_args!(
                "line {line} has the same code; keep one row, with `;` between its addresses"
            )));
        }
    }
    Ok(centres.into_values().map(|(_, centre)| centre).collect())
}

/// Roost's own CSV guards text that looks like a formula with an apostrophe.
pub(super) fn text(row: &Row, column: &str) -> Option<String> {
    let text = row.text(column)?;
    let guarded = text.strip_prefix('\'').filter(|rest| rest.starts_with(['=', '+', '-', '@']));
    Some(guarded.unwrap_or(&text).to_owned())
}

/// A centre's code or name, on one line.
pub(super) fn payer(row: &Row, column: &str) -> Result<Payer, Failure> {
    text(row, column).unwrap_or_default().parse().map_err(|error| row.refuse(error))
}

/// Those of a cell, bare or as a mail program copies them: `Ann Lee <ann@example.org>; ...`.
pub(super) fn addresses(row: &Row, column: &str) -> Result<Vec<String>, Failure> {
    let (cell, mut all) = (text(row, column).unwrap_or_default(), Vec::new());
    let words = cell.split(|c: char| c.is_whitespace() || ",;<>".contains(c));
    // With brackets, the words between them that have no `@` are names.
    for word in words.filter(|word| !word.is_empty() && (word.contains('@') || !cell.contains('<')))
    {
        let address = roost_mail::address(word.trim_start_matches("mailto:"));
        let address = address.map_err(|error| row.refuse(error))?.to_string();
        all.extend((!all.contains(&address)).then_some(address));
    }
    match all.is_empty() && !cell.is_empty() {
        true => Err(row.refuse(format_args!("`{}` has no mail address", cell.escape_debug()))),
        false => Ok(all),
    }
}
