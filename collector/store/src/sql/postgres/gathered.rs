//! Holds back a transaction's statements, so that all the runs of one text go as one statement.

use std::collections::HashMap;
use std::sync::Arc;

use tokio_postgres::Row;

use super::link::{Cursor, Link, Request};
use super::sets::{self, Set};
use super::values::{Array, column, put_element};
use crate::sql::{Param, Result};

/// Fits a socket's buffer, so that the server works on one lot while the next is made.
const MAX_BYTES: usize = 128 << 10;

/// The runs of one statement.
struct Runs {
    sql: String,
    set: Arc<Set>,
    arrays: Vec<Array>,
    count: usize,
}

impl Runs {
    fn new(sql: &str, set: Arc<Set>, params: &[&dyn Param]) -> Self {
        let arrays = params.iter().map(|param| Array::new(param.kind())).collect();
        Self { sql: sql.to_owned(), set, arrays, count: 0 }
    }

    fn takes(&self, sql: &str, params: &[&dyn Param]) -> bool {
        self.sql == sql && self.arrays.iter().map(Array::kind).eq(params.iter().map(|p| p.kind()))
    }

    /// Gives the bytes that it adds.
    fn push(&mut self, params: &[&dyn Param]) -> usize {
        self.count += 1;
        self.arrays.iter_mut().zip(params).map(|(array, param)| array.push(param.value())).sum()
    }

    /// A single run goes as it was written, which the server does with less work.
    fn request(&mut self) -> Request<'_> {
        let (kinds, is_set) = (self.arrays.iter().map(Array::kind).collect(), self.count > 1);
        let params = self.arrays.drain(..).map(if is_set { Array::whole } else { Array::first });
        let sql = if is_set { &self.set.sql } else { &self.sql };
        Request { sql, kinds, is_set, params: params.collect() }
    }
}

/// A query's answers that have yet to be read, each by its parameters.
struct Answers {
    sql: String,
    rows: HashMap<Vec<u8>, Vec<Row>>,
}

/// Either writes or questions wait, never both, so neither overtakes the other.
#[derive(Default)]
pub(super) struct Gathered {
    sets: HashMap<String, Option<Arc<Set>>>,
    /// In the order in which they will be sent.
    writes: Vec<Runs>,
    /// For each key, the place in `writes` of its latest.
    latest: HashMap<i64, usize>,
    bytes: usize,
    questions: Vec<(Runs, Vec<Vec<u8>>)>,
    answers: Vec<Answers>,
}

impl Gathered {
    fn set(&mut self, sql: &str) -> Option<Arc<Set>> {
        if let Some(known) = self.sets.get(sql) {
            return known.clone();
        }
        self.sets.entry(sql.to_owned()).or_insert(sets::of(sql).map(Arc::new)).clone()
    }

    /// It comes after the earlier writes of its `key`, and without one, after all earlier writes.
    pub(super) fn write(
        &mut self,
        link: &mut Link,
        key: Option<i64>,
        sql: &str,
        params: &[&dyn Param],
    ) -> Result<()> {
        self.ask(link)?;
        let latest = key.and_then(|key| self.latest.get(&key).copied());
        let joins = |(place, runs): (usize, &Runs)| {
            let is_in_order = match key {
                Some(_) => Some(place) > latest || (Some(place) == latest && runs.set.only_adds),
                None => self.writes.len() == 1 && runs.set.only_adds,
            };
            is_in_order && runs.takes(sql, params)
        };
        let place = match self.writes.iter().enumerate().position(joins) {
            Some(place) => place,
            None => {
                let set = self.set(sql).filter(|set| key.is_some() || set.only_adds);
                if key.is_none() || set.is_none() {
                    self.send(link)?;
                }
                let Some(set) = set else { return link.send(Request::of(sql, params)) };
                self.writes.push(Runs::new(sql, set, params));
                self.writes.len() - 1
            }
        };
        self.bytes += self.writes[place].push(params);
        self.latest.extend(key.map(|key| (key, place)));
        if self.bytes >= MAX_BYTES {
            link.flush()?;
            self.send(link)?;
            link.nudge();
        }
        Ok(())
    }

    pub(super) fn question(
        &mut self,
        link: &mut Link,
        sql: &str,
        params: &[&dyn Param],
    ) -> Result<()> {
        self.send(link)?;
        let place = match self.questions.iter().position(|(runs, _)| runs.takes(sql, params)) {
            Some(place) => place,
            None => {
                let Some(set) = self.set(sql) else { return Ok(()) };
                self.questions.push((Runs::new(sql, set, params), Vec::new()));
                self.questions.len() - 1
            }
        };
        let (runs, keys) = &mut self.questions[place];
        runs.push(params);
        keys.push(key_of(params));
        Ok(())
    }

    /// The rows of a query that was asked ahead. They serve once.
    pub(super) fn answer(
        &mut self,
        link: &mut Link,
        sql: &str,
        params: &[&dyn Param],
    ) -> Result<Option<Cursor>> {
        self.ask(link)?;
        let answers = self.answers.iter_mut().find(|answers| answers.sql == sql);
        Ok(answers.and_then(|answers| answers.rows.remove(&key_of(params))).map(Cursor::of))
    }

    /// This must come before any other statement.
    pub(super) fn release(&mut self, link: &mut Link) -> Result<()> {
        self.ask(link)?;
        self.send(link)
    }

    /// For the end of a transaction, or a rollback.
    pub(super) fn forget(&mut self) {
        *self = Self { sets: std::mem::take(&mut self.sets), ..Self::default() };
    }

    fn send(&mut self, link: &mut Link) -> Result<()> {
        self.latest.clear();
        self.bytes = 0;
        self.writes.drain(..).try_for_each(|mut runs| link.send(runs.request()))
    }

    fn ask(&mut self, link: &mut Link) -> Result<()> {
        for (mut runs, keys) in self.questions.drain(..) {
            let (cursor, mut found) = (link.query(runs.request())?, vec![Vec::new(); keys.len()]);
            while let Some(row) = link.next(&cursor)? {
                let number = match keys.len() {
                    1 => 1,
                    _ => column(&row, row.len() - 1)?.value().as_i64()?,
                };
                found[number as usize - 1].push(row);
            }
            let rows = keys.into_iter().zip(found);
            match self.answers.iter_mut().find(|answers| answers.sql == runs.sql) {
                Some(answers) => answers.rows.extend(rows),
                None => self.answers.push(Answers { sql: runs.sql, rows: rows.collect() }),
            }
        }
        Ok(())
    }
}

fn key_of(params: &[&dyn Param]) -> Vec<u8> {
    let mut key = Vec::with_capacity(12 * params.len());
    params.iter().for_each(|param| put_element(&mut key, param.value()));
    key
}
