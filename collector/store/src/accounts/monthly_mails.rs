//! The users who have asked for a mail of each month's energy, cost and waste.

use roost_model::Timestamp;
use roost_terms::Month;

use super::Author;
use crate::changes::log;
use crate::columns::{Int, int};
use crate::error::Result;
use crate::{Ledger, outbox, params};

/// One user's request for the monthly mail.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MonthlyMail {
    pub user: String,
    /// One that was asked for through a broker covers only that host's jobs.
    pub schedd: Option<String>,
    pub address: String,
    /// The first mail is for the month of this time.
    pub since: Timestamp,
}

impl MonthlyMail {
    /// Under which `month`'s letter is posted.
    pub fn key(&self, month: Month) -> String {
        format!("{}{month}", self.prefix())
    }

    fn prefix(&self) -> String {
        format!("monthly/{}/{}/", self.user, self.schedd.as_deref().unwrap_or_default())
    }
}

impl Ledger {
    /// Asking again changes only the address. It is logged if an `admin` asks in the user's place.
    pub fn start_monthly_mail(&mut self, mail: &MonthlyMail, admin: Option<&Author>) -> Result<()> {
        let MonthlyMail { user, schedd, address, since } = mail;
        self.transact(|tx| {
            tx.run(
                "INSERT INTO monthly_mails (user_name, schedd, address, since) VALUES (?, ?, ?, ?)
                 ON CONFLICT (user_name, schedd) DO UPDATE SET address = excluded.address",
                params![user, schedd.as_deref().unwrap_or_default(), address, Int(*since)],
            )?;
            let what = format!("turned on the monthly mail of {user}, to {address}");
            admin.map_or(Ok(()), |by| log(tx, by, &what))
        })
    }

    /// Also takes back a letter that has yet to go.
    pub fn stop_monthly_mail(&mut self, mail: &MonthlyMail, admin: Option<&Author>) -> Result<()> {
        self.transact(|tx| {
            let key = [mail.user.as_str(), mail.schedd.as_deref().unwrap_or_default()];
            tx.run("DELETE FROM monthly_mails WHERE user_name = ? AND schedd = ?", key)?;
            outbox::withdraw(tx, &mail.prefix())?;
            let what = format!("turned off the monthly mail of {}", mail.user);
            admin.map_or(Ok(()), |by| log(tx, by, &what))
        })
    }

    /// In order of user.
    pub fn monthly_mails(&self) -> Result<Vec<MonthlyMail>> {
        let sql = "SELECT user_name, schedd, address, since FROM monthly_mails
                   ORDER BY user_name, schedd";
        self.db.query_all(sql, [], |row| {
            let schedd = Some(row.get::<String>(1)?).filter(|schedd| !schedd.is_empty());
            Ok(MonthlyMail { user: row.get(0)?, schedd, address: row.get(2)?, since: int(row, 3)? })
        })
    }
}
