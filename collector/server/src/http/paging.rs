//! Cuts a result into pages, and keeps it so that all its pages are of one moment.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use axum::http::{StatusCode, Uri};
use roost_commands::{Answer, Caller, PageWanted};
use roost_program::table::Table;

use super::request::Controls;
use super::{Problem, limits};

#[derive(Debug, Clone)]
pub(super) struct Page {
    offset: usize,
    limit: usize,
    /// Whether the caller gave the offset, and so does not go by `next`.
    has_offset: bool,
    sort: Option<String>,
    search: Option<String>,
    /// The kept result that it is of.
    pub result: Option<String>,
    /// The path and query, without what tells one page from another.
    question: String,
}

impl Page {
    /// Only the API's own JSON object, the envelope, is cut into pages unasked.
    pub(super) fn asked(
        controls: &Controls,
        uri: &Uri,
        is_envelope: bool,
    ) -> Result<Self, Problem> {
        let number = |name, least, most| {
            let Some(text) = controls.get(name) else { return Ok(None) };
            let number = text.parse().ok().filter(|number| (least..=most).contains(number));
            let cause = format!("{name} must be a whole number, {least} to {most}");
            number.map(Some).ok_or(Problem::malformed(cause))
        };
        let default = if is_envelope { limits::DEFAULT_PAGE_ROWS } else { usize::MAX };
        let pairs = uri.query().unwrap_or_default().split('&').filter(|pair| {
            !matches!(pair.split('=').next(), Some("" | "limit" | "offset" | "result"))
        });
        let query: String = pairs.flat_map(|pair| [pair, "&"]).collect();
        Ok(Self {
            offset: number("offset", 0, u32::MAX as usize)?.unwrap_or(0),
            limit: number("limit", 1, limits::MAX_PAGE_ROWS)?.unwrap_or(default),
            has_offset: controls.contains_key("offset"),
            sort: controls.get("sort").cloned(),
            search: controls.get("search").cloned(),
            result: controls.get("result").cloned(),
            question: format!("{}?{query}", uri.path()),
        })
    }

    pub(super) fn whole(self) -> Self {
        Self { offset: 0, limit: usize::MAX, ..self }
    }

    /// What the command need give, unless that is every row.
    pub(super) fn wanted(&self) -> Option<PageWanted> {
        let kept_cells = if self.has_offset { 0 } else { limits::RESULT_CELLS };
        (self.limit != usize::MAX).then(|| PageWanted { kept_cells, ..self.selection() })
    }

    /// The same where it is every row, which is no page and has no next.
    pub(super) fn download(&self) -> Option<PageWanted> {
        (self.limit == usize::MAX).then(|| self.selection())
    }

    fn selection(&self) -> PageWanted {
        let (sort, search) = (self.sort.clone(), self.search.clone());
        PageWanted { rows: self.rows(usize::MAX), sort, search, kept_cells: 0 }
    }

    /// Searches and sorts the whole result.
    pub(super) fn arrange(&self, table: &mut Table) -> Result<(), Problem> {
        self.search.iter().for_each(|words| table.search(words));
        let Some(sort) = &self.sort else { return Ok(()) };
        let name = sort.strip_prefix('-').unwrap_or(sort);
        let Some(column) = table.columns().iter().position(|column| *column == name) else {
            let cause = format!("sort by one of {}", table.columns().join(", "));
            return Err(Problem::new(StatusCode::UNPROCESSABLE_ENTITY, cause));
        };
        table.sort_by_column(column, sort.starts_with('-'));
        Ok(())
    }

    pub(super) fn rows(&self, total: usize) -> Range<usize> {
        self.offset.min(total)..self.offset.saturating_add(self.limit).min(total)
    }

    /// The next page's address, if there is one.
    pub(super) fn next(&self, total: usize, result: Option<&str>) -> Option<String> {
        let (offset, Self { question, limit, .. }) = (self.rows(total).end, self);
        let result = result.map(|id| format!("&result={id}")).unwrap_or_default();
        (offset < total).then(|| format!("{question}limit={limit}&offset={offset}{result}"))
    }
}

struct Kept {
    id: String,
    caller: Caller,
    question: String,
    answer: Arc<Answer>,
    cells: usize,
    used: Instant,
}

/// The results that have pages yet to be asked for, the least recently used first.
#[derive(Default)]
pub(super) struct Results(Mutex<VecDeque<Kept>>);

impl Results {
    fn current(&self) -> MutexGuard<'_, VecDeque<Kept>> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        kept.retain(|result| result.used.elapsed() < limits::RESULT_LIFETIME);
        kept
    }

    /// Gives its id, unless it has no next page or is too large to keep.
    pub(super) fn keep(
        &self,
        answer: &Arc<Answer>,
        caller: &Caller,
        page: &Page,
    ) -> Option<String> {
        // First, so that any request frees the results that have lapsed.
        let mut kept = self.current();
        let table = answer.table.as_ref().filter(|_| answer.rows_in_all.is_none())?;
        let total = table.rows().len();
        let cells = total * table.columns().len();
        if page.rows(total).end == total || cells > limits::RESULT_CELLS {
            return None;
        }
        let own: Vec<usize> = (0..kept.len()).filter(|&at| kept[at].caller == *caller).collect();
        if own.len() >= limits::RESULTS_PER_CALLER {
            kept.remove(own[0]);
        }
        while kept.iter().map(|result| result.cells).sum::<usize>() + cells > limits::RESULT_CELLS {
            kept.pop_front();
        }
        let id = format!("{:016x}", fastrand::u64(..));
        kept.push_back(Kept {
            id: id.clone(),
            caller: caller.clone(),
            question: page.question.clone(),
            answer: answer.clone(),
            cells,
            used: Instant::now(),
        });
        Some(id)
    }

    /// Only the caller who asked for a result gets it, and only for the same question.
    pub(super) fn find(
        &self,
        id: &str,
        caller: &Caller,
        page: &Page,
    ) -> Result<Arc<Answer>, Problem> {
        let mut kept = self.current();
        let found = kept.iter().position(|result| {
            result.id == id && result.caller == *caller && result.question == page.question
        });
        let result = found.and_then(|index| kept.remove(index)).ok_or_else(|| {
            let cause = "that result is not kept: start again from its first page";
            Problem::new(StatusCode::NOT_FOUND, cause)
        })?;
        let answer = result.answer.clone();
        kept.push_back(Kept { used: Instant::now(), ..result });
        Ok(answer)
    }
}
