//! Reads the table that gives users and accounting groups to cost centres.

use std::collections::BTreeMap;
use std::path::Path;

use roost_core::accounts::{Assignment, Centre, Directory, Payer, Shares};
use roost_program::Failure;
use roost_sheets::{Column, Decimal, Row, Sheet};

use super::list::{addresses, payer, text};
use crate::Context;

const COLUMNS: [Column; 9] = [
    Column::text("cost centre").free_form().aliases(&[
        "cost center",
        "cost centre code",
        "cost center code",
        "centre",
        "center",
        "cost code",
    ]),
    Column::text("user").aliases(&["user name", "login", "owner"]).optional(),
    Column::text("group").aliases(&["accounting group", "acct group", "group name"]).optional(),
    Column::date("from")
        .aliases(&["first day", "valid from", "effective from", "since", "start", "start date"])
        .optional(),
    Column::date("to").aliases(&["last day", "valid to", "through", "end", "end date"]).optional(),
    Column::date("until").aliases(&["valid until"]).optional(),
    Column::text("share").aliases(&["percent", "percentage", "fraction"]).optional(),
    // A plain `name` or `email` beside a user is that user's.
    Column::text("centre name")
        .aliases(&["center name", "cost centre name", "cost center name"])
        .optional(),
    Column::text("centre mail")
        .aliases(&[
            "centre email",
            "center email",
            "cost centre email",
            "cost center email",
            "bill to",
        ])
        .optional(),
];

/// What a file says.
pub(super) struct Loaded {
    /// Each with the line on which it starts.
    pub rows: Vec<(usize, Assignment)>,
    /// The list of centres, with the names and addresses that the file gives.
    pub centres: Vec<Centre>,
}

/// `listed` is the list of centres that the ledger has.
pub(super) fn read(context: &Context, file: &Path, listed: &Directory) -> Result<Loaded, Failure> {
    let sheet = Sheet::read(file, &COLUMNS)?;
    sheet.notes.iter().for_each(|note| context.note(note));
    let centres = described(&sheet.rows, listed)?;
    let directory = Directory::new(centres.clone(), listed.billed_names().clone());
    let mut spellings = BTreeMap::new();
    let (mut places, mut groups) =
        (BTreeMap::new(), Vec::<(Assignment, Vec<(&Row, Payer)>)>::new());
    for row in &sheet.rows {
        let (new, payer) = (subject(row)?, payer(row, "cost centre")?);
        if directory.is_ambiguous(&payer.to_string()) {
            return Err(
                row.refuse(format_args!("several centres are called `{payer}`; give a code"))
            );
        }
        let payer = spellings.entry(directory.key_of(&payer)).or_insert(payer).clone();
        let place = *places.entry((new.subject(), new.first_day)).or_insert(groups.len());
        let Some((first, rows)) = groups.get_mut(place) else {
            groups.push((new, vec![(row, payer)]));
            continue;
        };
        let share = |row: &Row| row.text("share");
        let is_repeated = rows.iter().any(|one| (&one.1, share(one.0)) == (&payer, share(row)));
        let is_shared = share(row).and(share(rows[0].0)).is_some();
        if first.last_day != new.last_day || !(is_repeated || is_shared) {
            return Err(row.refuse(format_args!(
                "line {} says otherwise of the same user or group from the same day; keep one of \
                 the two, give them different `from` dates, or give each a `share` and the same days",
                rows[0].0.line
            )));
        }
        rows.extend((!is_repeated).then_some((row, payer)));
    }
    let divided = groups
        .into_iter()
        .map(|(first, rows)| Ok((rows[0].0.line, Assignment { payers: shares(&rows)?, ..first })));
    Ok(Loaded { rows: divided.collect::<Result<_, Failure>>()?, centres })
}

/// Of rows about one user or group from one day. Spreadsheets save 60% as `60%`, `60` or `0.6`.
fn shares(rows: &[(&Row, Payer)]) -> Result<Shares, Failure> {
    let mut written = Vec::new();
    for (row, _) in rows {
        let text = row.text("share").unwrap_or_else(|| "100%".to_owned());
        let number = Decimal::parse(&text.trim_end_matches('%').replace(',', "."));
        let millionths = number.and_then(|number| u32::try_from(number.rounded(6)?).ok());
        let millionths = millionths.filter(|&millionths| millionths <= 100 * Shares::WHOLE);
        let fault =
            || format!("`{}` is not a share; give a percentage up to 100", text.escape_debug());
        written.push((millionths.ok_or_else(|| row.refuse(fault()))?, text.ends_with('%')));
    }
    let are_fractions = written.iter().all(|&(number, sign)| sign || number <= Shares::WHOLE);
    let parts = rows.iter().zip(written).map(|((_, payer), (number, has_sign))| {
        (payer.clone(), if are_fractions && !has_sign { number } else { (number + 50) / 100 })
    });
    Shares::new(parts).map_err(|fault| {
        rows[0].0.refuse(format_args!(
            "for this user or group from this day, {fault}; give a row to each share, and any \
             rest to `pool` or `unassigned`"
        ))
    })
}

/// The `listed` centres, with what `rows` say of their names and addresses.
fn described(rows: &[Row], listed: &Directory) -> Result<Vec<Centre>, Failure> {
    let mut said = BTreeMap::<String, (Centre, [Option<usize>; 2])>::new();
    for row in rows {
        let name = text(row, "centre name").map(|_| payer(row, "centre name")).transpose()?;
        let (name, mail) = (name.map(|name| name.to_string()), addresses(row, "centre mail")?);
        if name.is_none() && mail.is_empty() {
            continue;
        }
        let known = listed.identify(&payer(row, "cost centre")?.to_string());
        let (centre, [named, addressed]) = said.entry(known.key()).or_insert((known, [None; 2]));
        let renamed = named.filter(|_| name.is_some() && name != centre.name);
        if let Some(line) =
            renamed.or(addressed.filter(|_| !mail.is_empty() && mail != centre.mail))
        {
            return Err(row.refuse(format_args!(
                "line {line} gives this centre another name or address; keep one of the two"
            )));
        }
        if name.is_some() {
            (centre.name, *named) = (name, Some(row.line));
        }
        if !mail.is_empty() {
            (centre.mail, *addressed) = (mail, Some(row.line));
        }
    }
    let kept = listed.centres().iter().filter(|centre| !said.contains_key(&centre.key()));
    Ok(kept.chain(said.values().map(|(centre, _)| centre)).cloned().collect())
}

/// Whom the row is about and when, with no payer yet.
fn subject(row: &Row) -> Result<Assignment, Failure> {
    let (user, group) = (text(row, "user"), text(row, "group"));
    if user.is_none() && group.is_none() {
        return Err(row.refuse(
            "the row has neither a `user` nor a `group`; give one of them, or add --centres for \
             a list of the centres themselves",
        ));
    }
    if let Some(name) = user.iter().chain(&group).find(|name| name.contains([',', ';', '*', '\n']))
    {
        let name = name.escape_debug();
        return Err(row.refuse(format_args!("`{name}` is not one name; give a row to each")));
    }
    if row.date("to").and(row.date("until")).is_some() {
        return Err(row.refuse("the row has both `to` and `until`; keep one of them"));
    }
    let first_day = row.date("from");
    let last_day = row.date("to").or_else(|| row.date("until")?.yesterday().ok());
    if first_day.zip(last_day).is_some_and(|(first, last)| last < first) {
        return Err(row.refuse("it ends before it starts"));
    }
    Ok(Assignment { user, group, first_day, last_day, payers: Payer::Unassigned.into() })
}
