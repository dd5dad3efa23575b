//! Names a set of nodes: by name, by glob, or by range as Slurm and pdsh write them.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use roost_model::{InvalidValue, NodeName};

/// A node's name, a glob such as `lab-*`, a range such as `wn[02,10-12]`, or several of these with
/// commas between them.
///
/// Brackets that hold a comma or a bound of several digits are a range. Any others, such as `[12]`,
/// `[1-4]` and `[a-c]`, match one character, as in every glob. After `glob:`, the rest is one glob.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodePattern {
    text: String,
    terms: Vec<Term>,
}

/// What stands between two commas.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Term {
    text: String,
    pieces: Vec<Piece>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Piece {
    Text(String),
    Glob(glob::Pattern),
    Range(Vec<Run>),
}

/// The numbers from `first` to `last`, padded with zeros to `width`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Run {
    first: u32,
    last: u32,
    width: usize,
}

const PLAIN_GLOB: &str = "glob:";
const GLOB_FIX: &str = "give a node's name, a glob such as 'lab-*' or 'rack[1-4]-??', or a range such as 'wn[02,10-12]'";
const RANGE_FIX: &str = "give rising numbers between the brackets, such as 'wn[02,10-12]'";

impl NodePattern {
    /// Room for the list that `sinfo` prints, and within what PostgreSQL can index.
    pub const MAX_BYTES: usize = 2000;
    /// The most that [`Self::names`] lists: more than any pool has.
    pub const MAX_NAMES: usize = 100_000;

    /// The pattern as it was written, with its globs and ranges unexpanded.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it is anything but one name as it stands.
    pub(crate) fn is_glob(&self) -> bool {
        self.text.contains(['*', '?', '[', ','])
    }

    /// Whether a part of it is a glob. Without one, it is only a short way to list names.
    pub fn has_wildcards(&self) -> bool {
        self.terms.iter().flat_map(|term| &term.pieces).any(|piece| matches!(piece, Piece::Glob(_)))
    }

    /// What follows `glob:`, where that would name other nodes if it stood alone.
    pub fn range_read_as_glob(&self) -> Option<&str> {
        let rest = self.text.strip_prefix(PLAIN_GLOB)?;
        (!rest.parse().is_ok_and(|alone: Self| alone.terms == self.terms)).then_some(rest)
    }

    /// Each name, glob or range of a list.
    pub fn parts(&self) -> Vec<Self> {
        let alone = |term: &Term| Self { text: term.text.clone(), terms: vec![term.clone()] };
        if self.terms.len() == 1 {
            vec![self.clone()]
        } else {
            self.terms.iter().map(alone).collect()
        }
    }

    /// Whether the name is the pattern's own text, or fits any of its names, globs or ranges.
    pub fn matches(&self, node: &NodeName) -> bool {
        self.text == node.as_str() || self.terms.iter().any(|term| term.matches(node.as_str()))
    }

    /// Every name that it matches, each once. It must have no `*`, `?` or `[!…]`.
    pub fn names(&self) -> Result<Vec<NodeName>, InvalidValue> {
        let refuse = |fix| InvalidValue::new("a list of nodes", &self.text, fix);
        let too_many = || refuse("give no more than 100000 names");
        let mut all = Vec::new();
        for term in &self.terms {
            let mut names = vec![String::new()];
            for piece in &term.pieces {
                let most = (Self::MAX_NAMES - all.len()) / names.len().max(1);
                let endings = piece.spellings(most + 1).ok_or_else(|| {
                    refuse("give names or a range such as 'wn[02,10-12]'; for * or ?, use a group")
                })?;
                if endings.len() > most {
                    return Err(too_many());
                }
                names = joined(&names, &endings).collect();
            }
            all.append(&mut names);
        }
        let mut seen = BTreeSet::new();
        all.retain(|name| seen.insert(name.clone()));
        all.into_iter().map(NodeName::try_from).collect()
    }
}

fn joined<'a>(starts: &'a [String], endings: &'a [String]) -> impl Iterator<Item = String> + 'a {
    starts.iter().flat_map(move |start| endings.iter().map(move |end| format!("{start}{end}")))
}

impl Term {
    fn parse(text: &str) -> Result<Self, InvalidValue> {
        let (mut pieces, mut taken) = (Vec::new(), 0);
        for (open, close) in brackets(text) {
            let inside = text[open + 1..close].replace('–', "-");
            if is_range(&inside) {
                let runs = inside.split(',').map(Run::parse).collect::<Option<_>>();
                let runs = runs.ok_or_else(|| InvalidValue::new("a range", text, RANGE_FIX))?;
                pieces.extend([Piece::plain(&text[taken..open], text)?, Piece::Range(runs)]);
                taken = close + 1;
            }
        }
        pieces.push(Piece::plain(&text[taken..], text)?);
        Ok(Self { text: text.to_owned(), pieces })
    }

    /// Follows every place at which the pieces so far can end, so no pattern takes long.
    fn matches(&self, name: &str) -> bool {
        let Some((last, before)) = self.pieces.split_last() else { return false };
        let mut rests = vec![name];
        for piece in before {
            rests = rests.iter().flat_map(|rest| piece.rests(rest)).collect();
            rests.sort_unstable_by_key(|rest| rest.len());
            rests.dedup();
        }
        rests.iter().any(|rest| last.matches(rest))
    }
}

impl Piece {
    /// A part of `whole` that holds no range.
    fn plain(text: &str, whole: &str) -> Result<Self, InvalidValue> {
        if !text.contains(['*', '?', '[']) {
            return Ok(Self::Text(text.to_owned()));
        }
        let glob = glob::Pattern::new(text);
        glob.map(Self::Glob).map_err(|_| InvalidValue::new("a glob", whole, GLOB_FIX))
    }

    fn matches(&self, text: &str) -> bool {
        match self {
            Self::Text(own) => own == text,
            Self::Glob(glob) => glob.matches(text),
            Self::Range(runs) => {
                number(text).is_some_and(|number| runs.iter().any(|run| run.has(number, text)))
            }
        }
    }

    /// What is left of `text` after each start of it that this matches.
    fn rests<'a>(&self, text: &'a str) -> Vec<&'a str> {
        if let Self::Text(own) = self {
            return text.strip_prefix(own.as_str()).into_iter().collect();
        }
        let cuts = (0..=text.len()).filter_map(|at| text.split_at_checked(at));
        cuts.filter(|(start, _)| self.matches(start)).map(|(_, rest)| rest).collect()
    }

    /// Up to `most` of the texts that it matches. `None` if they cannot be listed.
    fn spellings(&self, most: usize) -> Option<Vec<String>> {
        match self {
            Self::Text(text) => Some(vec![text.clone()]),
            Self::Range(runs) => {
                let spell = |&Run { first, last, width }: &Run| {
                    (first..=last).map(move |number| format!("{number:0width$}"))
                };
                Some(runs.iter().flat_map(spell).take(most).collect())
            }
            Self::Glob(glob) => {
                let text = glob.as_str();
                if text.contains(['*', '?']) || text.contains("[!") || !text.is_ascii() {
                    return None;
                }
                let (mut all, mut taken) = (vec![String::new()], 0);
                for (open, close) in brackets(text) {
                    let set = glob::Pattern::new(&text[open..=close]).ok()?;
                    let members = (' '..='~').map(String::from).filter(|one| set.matches(one));
                    let endings: Vec<_> =
                        members.map(|c| text[taken..open].to_owned() + &c).collect();
                    (all, taken) = (joined(&all, &endings).take(most).collect(), close + 1);
                }
                Some(all.into_iter().map(|start| start + &text[taken..]).collect())
            }
        }
    }
}

impl Run {
    fn parse(text: &str) -> Option<Self> {
        let (low, high) = text.split_once('-').unwrap_or((text, text));
        let (low, high) = (low.trim(), high.trim());
        let run = Self { first: number(low)?, last: number(high)?, width: low.len() };
        run.has(run.last, high).then_some(run)
    }

    /// Whether it holds `number`, and writes it as `text`.
    fn has(self, number: u32, text: &str) -> bool {
        let is_padded_right =
            text.len() == self.width || (text.len() > self.width && !text.starts_with('0'));
        (self.first..=self.last).contains(&number) && is_padded_right
    }
}

fn number(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

/// Where each pair of brackets opens and closes. As in a glob, a pair is never empty.
fn brackets(text: &str) -> impl Iterator<Item = (usize, usize)> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let open = from + text[from..].find('[')?;
        let (close, _) = text[open..].match_indices(']').find(|&(at, _)| at > 1)?;
        from = open + close + 1;
        Some((open, open + close))
    })
}

/// Ansible's `[01:10]` and the shell's `[1..10]` count too, so that they are refused and not taken
/// for a set of characters.
fn is_range(inside: &str) -> bool {
    let shape: String = (inside.chars().filter(|c| *c != ' '))
        .map(|c| if c.is_ascii_digit() { '0' } else { c })
        .collect();
    let is_foreign = |mark| {
        let halves = inside.split_once(mark);
        halves.is_some_and(|(low, high)| number(low).and(number(high)).is_some())
    };
    [",", "00-", "-00"].iter().any(|sign| shape.contains(sign))
        || is_foreign(":")
        || is_foreign("..")
}

impl FromStr for NodePattern {
    type Err = InvalidValue;
    fn from_str(text: &str) -> Result<Self, InvalidValue> {
        if text.len() > Self::MAX_BYTES || text.trim() != text || text.contains(char::is_control) {
            let fix =
                "give 1 to 2000 bytes, with no control characters and no spaces at either end";
            return Err(InvalidValue::new("a node name", text, fix));
        }
        if !text.contains(['*', '?', '[', ',']) {
            text.parse::<NodeName>()?;
        } else if let Some(glob) = text.strip_prefix(PLAIN_GLOB) {
            let term = Term { text: glob.to_owned(), pieces: vec![Piece::plain(glob, text)?] };
            return Ok(Self { text: text.to_owned(), terms: vec![term] });
        }
        let pairs: Vec<_> = brackets(text).collect();
        let commas = text.match_indices(',').map(|(at, _)| at);
        let ends = commas.filter(|at| !pairs.iter().any(|(open, close)| open < at && at < close));
        let (mut terms, mut start) = (Vec::new(), 0);
        for end in ends.chain([text.len()]) {
            let term = text[start..end].trim();
            if term.is_empty() {
                return Err(InvalidValue::new("a list of nodes", text, GLOB_FIX));
            }
            terms.push(Term::parse(term)?);
            start = end + 1;
        }
        Ok(Self { text: text.to_owned(), terms })
    }
}

impl fmt::Display for NodePattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}
