//! Writes the letters of a month's end: the admin's draft, and then each centre's bill.

use std::collections::BTreeMap;
use std::time::Duration;

use roost_core::accounts::statement::Statement;
use roost_core::accounts::{Centre, Directory, Payer};
use roost_mail::{Attachment, Letter};
use roost_model::Timestamp;
use roost_program::table::Format;
use roost_store::accounts::bills_key;
use roost_store::{Ledger, LedgerError};
use roost_terms::{Calendar, NamedPeriod};

use super::subject::Subject;
use super::tables::{Part, table};
use super::{page, prose};
use crate::text::shortlist;

/// By then the agents have sent a month's last samples, and the schedds their outcomes.
const DRAFT_DELAY: Duration = Duration::from_secs(15 * 60);
/// For so long after a closing, a centre that is given an address, or a better one, gets its bill.
const READDRESSING: Duration = Duration::from_secs(31 * 86_400);
/// Two of these, encoded, are within the 10 MB that Postfix takes by default.
const MAX_ATTACHMENT_BYTES: usize = 3_500_000;
/// How many centres a letter to the admin names.
const NAMED: usize = 100;

/// Queues the letters that are due at `now`, if the admin has asked for them. Calling it again
/// queues nothing twice.
pub fn post_month_end(ledger: &mut Ledger, now: Timestamp) -> Result<(), LedgerError> {
    let Some(mail) = ledger.billing_mail()? else { return Ok(()) };
    let admin = [mail.admin];
    for statement in ledger.statements_to_mail(mail.since)? {
        post_bills(ledger, &statement, &admin, now)?;
    }
    post_draft(ledger, &admin, now)
}

fn post_draft(ledger: &mut Ledger, admin: &[String], now: Timestamp) -> Result<(), LedgerError> {
    let zone = ledger.time_zone()?;
    let Some(month) = NamedPeriod::Previous(Calendar::Month).month(now - DRAFT_DELAY, &zone) else {
        return Ok(());
    };
    let key = format!("draft/{month}");
    if ledger.is_posted(&key, admin)? {
        return Ok(());
    }
    let snapshot = ledger.snapshot()?;
    let draft = snapshot.statement(month, now)?;
    if draft.closed.is_some() {
        return Ok(());
    }
    let obstacles = snapshot.obstacles_to_closing(&draft)?;
    let directory = snapshot.centre_directory()?;
    drop(snapshot);
    let centres = billed(&draft, &directory);
    let (title, totals) = (prose::title(&draft), prose::totals(&draft));
    let (state, obstacles) = match obstacles.is_empty() {
        true => ("ready to close", "Nothing stops it from being closed.\n".to_owned()),
        false => {
            let each = obstacles.iter().map(|obstacle| format!("- {obstacle}.\n"));
            (
                "not ready to close",
                format!("It cannot be closed yet:\n\n{}", each.collect::<String>()),
            )
        }
    };
    let text = format!(
        "This is the draft of the energy statement for {title}.\n\n{totals}\n\n{obstacles}\n\
         Once you run `roost statement {month} --close`, each cost centre is mailed its bill.\n{}",
        unaddressed(centres.values())
    );
    let subject = format!("Draft energy statement for {title}: {state}");
    let letter =
        with_files(Letter::new(admin.to_vec(), subject, text), &Subject::Pool(draft, directory));
    ledger.post_letter(&key, &letter, now).map(drop)
}

fn post_bills(
    ledger: &mut Ledger,
    statement: &Statement,
    admin: &[String],
    now: Timestamp,
) -> Result<(), LedgerError> {
    let Some(closed) = &statement.closed else { return Ok(()) };
    // A month that is reopened and closed again has new bills.
    let prefix = format!("{}{}/", bills_key(statement.month), closed.at.micros());
    if now.since(closed.at) > READDRESSING && ledger.is_posted(&prefix, admin)? {
        return Ok(());
    }
    let directory = ledger.centre_directory()?;
    let centres = billed(statement, &directory);
    let mut due = BTreeMap::new();
    for (payer, centre) in centres.iter().filter(|(_, centre)| !centre.mail.is_empty()) {
        // The statement's spelling never changes, as a centre's code may.
        let key = format!("{prefix}{payer}");
        if !ledger.is_posted(&key, &centre.mail)? {
            due.insert(centre.key(), (key, centre.clone()));
        }
    }
    if due.is_empty() && ledger.is_posted(&prefix, admin)? {
        return Ok(());
    }
    let wanted = due.values().map(|(_, centre)| centre.clone()).collect();
    let bills = ledger.snapshot()?.bills(statement, wanted)?;
    let letters = bills.into_iter().map(|bill| {
        let (key, to) = (due[&bill.centre.key()].0.clone(), bill.centre.mail.clone());
        (key, bill_letter(to, &Subject::Centre(bill), &admin[0]))
    });
    let addressed = centres.values().filter(|centre| !centre.mail.is_empty()).count();
    let text = format!(
        "{} is closed.\n\n{}\n\nCost centres that are being mailed their bills: {addressed}.\n\
         `roost billing mail` says what became of each letter.\n{}",
        prose::title(statement),
        prose::totals(statement),
        unaddressed(centres.values())
    );
    let subject = format!("Energy bills for {} are being sent", prose::title(statement));
    let receipt = (prefix.clone(), Letter::new(admin.to_vec(), subject, text));
    ledger.post_bills(statement, &Vec::from_iter(letters.chain([receipt])), now)
}

/// The centres that have a line, each under the first of its spellings.
fn billed(statement: &Statement, directory: &Directory) -> BTreeMap<Payer, Centre> {
    let mut centres = BTreeMap::new();
    for payer in statement.by_payer().into_keys().filter(|payer| matches!(payer, Payer::Centre(_)))
    {
        let centre = directory.identify(&payer.to_string());
        centres.entry(centre.key()).or_insert((payer.clone(), centre));
    }
    centres.into_values().collect()
}

fn unaddressed<'a>(centres: impl Iterator<Item = &'a Centre>) -> String {
    let names = shortlist(centres.filter(|centre| centre.mail.is_empty()), NAMED);
    names.map_or_else(String::new, |names| {
        format!(
            "\nThese have no address, and get no mail until `roost cost-centres load --centres` \
             gives them one: {names}.\n"
        )
    })
}

fn bill_letter(to: Vec<String>, bill: &Subject, admin: &str) -> Letter {
    let heading = prose::heading(bill);
    let replaces = bill.bill().and_then(|bill| bill.reopened);
    let replaces = replaces.map_or("", |_| " It replaces any earlier bill for that month.");
    let text = format!(
        "This is the energy bill for {heading}.{replaces}\n\n{}\n\nThe attached page and table \
         give each user's charges and jobs. Please send any questions to {admin}.\n",
        prose::totals(bill.statement())
    );
    with_files(Letter::new(to, format!("Energy bill for {heading}"), text), bill)
}

/// Attaches the page and the CSV, as far as a relay would take them.
fn with_files(mut letter: Letter, subject: &Subject) -> Letter {
    let csv = |part| {
        let mut bytes = Vec::new();
        table(subject, part).write(Format::Csv, &mut bytes).expect("memory takes any bytes");
        String::from_utf8(bytes).expect("a table is text")
    };
    let fits = |text: &String| text.len() <= MAX_ATTACHMENT_BYTES;
    let (page, whole) = (Some(page::render(subject)).filter(fits), Some(csv(None)).filter(fits));
    if page.is_none() || whole.is_none() {
        letter.text += "\nThe whole statement is too large for a mail, so only a part is attached. \
                        `roost statement` gives all of it.\n";
    }
    let shorter = [Part::Lines, Part::Centres].into_iter().map(|part| csv(Some(part)));
    let csv = whole.into_iter().chain(shorter).find(fits);
    for (kind, text) in [("html", page), ("csv", csv)] {
        let name = format!("statement-{}.{kind}", subject.statement().month);
        let media_type = format!("text/{kind}");
        letter.attachments.extend(text.map(|text| Attachment { name, media_type, text }));
    }
    letter
}
