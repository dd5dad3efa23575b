//! Rewrites a statement so that it runs once for many sets of parameters, given as an array each.

use super::dialect::{numbering, tokens};

/// A statement whose parameters are arrays. It is still to be translated.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Set {
    pub sql: String,
    /// It adds rows and looks at none, so one run cannot bear on the next.
    pub only_adds: bool,
}

/// A query's rows get a last column, which counts from 1 and says which run they belong to.
/// `None` for a write that has no such form.
pub(super) fn of(sql: &str) -> Option<Set> {
    let (tokens, mut number) = (tokens(sql), numbering());
    let (mut text, mut outer, mut depth, mut count) = (String::new(), Vec::new(), 0, 0);
    let mut last_parameter = 0;
    for &(space, token) in &tokens {
        text += space;
        depth -= i32::from(token == ")");
        if depth == 0 {
            outer.push((token, text.len()));
        }
        depth += i32::from(token == "(");
        if token.starts_with('?') {
            let number = number(token);
            (count, last_parameter) = (count.max(number), text.len());
            text += &format!("run_{number}");
        } else {
            text += token;
        }
    }
    let list = |stem| Vec::from_iter((1..=count).map(|n| format!("{stem}{n}"))).join(", ");
    let (arrays, names) = (list("?"), list("run_"));
    let runs = format!("unnest({arrays}) WITH ORDINALITY AS runs({names}, run_number)");
    let place = |word| outer.iter().position(|&(token, _)| token == word);
    let joined = |word| {
        let (head, condition) = text.split_at(outer[place("WHERE")?].1);
        Some(format!("{head} {word} {runs} {condition}"))
    };
    let has = |word| tokens.iter().any(|&(_, token)| token == word);
    let (sql, only_adds) = match outer.first().filter(|_| count > 0)?.0 {
        // The offset keeps the planner from trading a look-up for each run for a scan.
        "SELECT" | "WITH" => {
            let found = format!("SELECT * FROM ({text}\n) AS found OFFSET 0");
            (format!("SELECT found.*, run_number FROM {runs}, LATERAL ({found}) AS found"), false)
        }
        "INSERT" => {
            let [(_, values), ("(", open), (")", close), rest @ ..] = &outer[place("VALUES")?..]
            else {
                return None;
            };
            if last_parameter > *close || rest.first().is_some_and(|&(token, _)| token != "ON") {
                return None;
            }
            let (head, row, tail) = (&text[..*values], &text[open + 1..*close], &text[close + 1..]);
            (format!("{head} SELECT {row} FROM {runs} {tail}"), rest.is_empty() && !has("SELECT"))
        }
        "UPDATE" if place("FROM").is_none() => (joined("FROM")?, false),
        "DELETE" => (joined("USING")?, false),
        _ => return None,
    };
    Some(Set { sql, only_adds })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_insert_that_looks_at_no_row_may_be_gathered_without_a_key() {
        let only_adds = |sql| of(sql).map(|set| set.only_adds);
        assert_eq!(only_adds("INSERT INTO t (a, b) VALUES (?, max(?1, 0))"), Some(true));
        assert_eq!(only_adds("INSERT INTO t VALUES (?, (SELECT max(b) FROM t))"), Some(false));
        assert_eq!(only_adds("INSERT INTO t VALUES (?) ON CONFLICT DO NOTHING"), Some(false));
        assert_eq!(only_adds("UPDATE t SET a = (SELECT 1 FROM u) WHERE b = ?"), Some(false));
        assert_eq!(only_adds("INSERT INTO t VALUES (?) ON CONFLICT (a) DO UPDATE SET b = ?"), None);
        assert_eq!(only_adds("INSERT INTO t VALUES (?), (1)"), None);
        assert_eq!(only_adds("INSERT INTO t SELECT ? FROM u"), None);
        assert_eq!(only_adds("INSERT INTO t VALUES (1)"), None);
        assert_eq!(only_adds("UPDATE t SET a = ?"), None);
    }
}
