//! `condor_submit`'s command line, of which Roost reads only what it must, and the real program.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use roost_program::Failure;

/// As a file. `-` would also make `condor_submit` verbose.
pub const STDIN: &str = "/proc/self/fd/0";
const CONDOR_SUBMIT: &str = "condor_submit";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Kind {
    Plain,
    Valued,
    /// Its value is a line of the description.
    Line,
    File,
    Schedd,
    /// It takes all words up to the next option.
    Queue,
    /// Its value is a file of items, which stands for a queue statement.
    Table,
    /// Nothing is submitted, or nothing to this host.
    Aside,
}

/// Each option with its shortest form, in the order in which `condor_submit` tries them.
const OPTIONS: [(&str, usize, Kind); 23] = [
    ("disable", 1, Kind::Plain),
    ("dry-run", 3, Kind::Aside),
    ("spool", 1, Kind::Plain),
    ("file", 2, Kind::File),
    ("digest", 6, Kind::Valued),
    ("address", 2, Kind::Aside),
    ("remote", 1, Kind::Schedd),
    ("name", 1, Kind::Schedd),
    ("append", 1, Kind::Line),
    ("batch-name", 1, Kind::Valued),
    ("batch-id", 1, Kind::Valued),
    ("queue", 1, Kind::Queue),
    ("iterate", 2, Kind::Queue),
    ("table", 5, Kind::Table),
    ("maxjobs", 3, Kind::Valued),
    ("pool", 2, Kind::Valued),
    ("dump", 2, Kind::Aside),
    ("help", 1, Kind::Aside),
    ("capabilities", 3, Kind::Aside),
    // These are `condor_submit_dag`'s.
    ("no_submit", 4, Kind::Aside),
    ("version", 4, Kind::Aside),
    ("config", 4, Kind::Valued),
    ("insert_sub_file", 8, Kind::Valued),
];

#[derive(Debug, Default, PartialEq)]
pub struct Line {
    pub words: Vec<OsString>,
    /// `None` or `-` for standard input.
    pub file: Option<OsString>,
    pub schedd: Option<String>,
    /// Whether it needs no agreement: it submits nothing here, or HTCondor will refuse it.
    pub is_aside: bool,
    /// Whether it is for `condor_submit_dag`, which the file's name says.
    pub is_dag: bool,
    has_queue: bool,
    has_lines: bool,
}

impl Line {
    pub fn read(words: Vec<OsString>) -> Self {
        let mut line = Self::default();
        let mut rest = words.iter().peekable();
        while let Some(word) = rest.next() {
            let text = word.to_string_lossy();
            let Some(kind) = kind(&text) else {
                match text.contains('=') {
                    true => line.has_lines = true,
                    // `condor_submit_dag` has options with values that are not listed.
                    false if line.is_dag => {}
                    false => {
                        line.is_dag = is_dag(word);
                        line.file = Some(word.clone());
                    }
                }
                continue;
            };
            if matches!(kind, Kind::Plain | Kind::Aside) {
                line.is_aside |= kind == Kind::Aside;
                continue;
            }
            let Some(value) = rest.next() else {
                line.is_aside = true;
                break;
            };
            match kind {
                Kind::File => line.file = Some(value.clone()),
                Kind::Schedd => line.schedd = Some(value.to_string_lossy().into_owned()),
                Kind::Line if is_queue(&value.to_string_lossy()) => line.has_queue = true,
                Kind::Table => line.has_queue = true,
                Kind::Line => line.has_lines = true,
                Kind::Queue => {
                    line.has_queue = true;
                    while rest
                        .next_if(|next| self::kind(&next.to_string_lossy()).is_none())
                        .is_some()
                    {}
                }
                _ => {}
            }
        }
        Self { words, ..line }
    }

    pub fn dag(&self) -> Option<&Path> {
        self.file.as_ref().filter(|_| self.is_dag).map(Path::new)
    }

    /// Whether DAGMan is the caller, for a node or itself. Its agreement covers those.
    pub fn is_dagmans(&self) -> bool {
        let is_node = |word: &OsString| word.to_string_lossy().contains("DAGManJobId");
        let is_own =
            self.file.as_ref().is_some_and(|it| it.to_string_lossy().ends_with(".condor.sub"));
        self.words.iter().any(is_node)
            || (is_own && std::env::var_os("_CONDOR_RoostAgreement").is_some())
    }

    pub fn describes_on_stdin(&self) -> bool {
        self.file.as_ref().map_or(!(self.has_queue && self.has_lines), |file| file == "-")
    }

    /// For the description, or for the items of a `-queue`.
    pub fn reads_stdin(&self) -> bool {
        self.describes_on_stdin() || self.words.iter().any(|word| word == "-")
    }

    /// `condor_submit_dag` takes no option after a DAG.
    pub fn with_dags_last(&self) -> Vec<&OsString> {
        let first = self.words.iter().position(|word| Some(word) == self.file.as_ref());
        let (before, rest) = self.words.split_at(first.unwrap_or(0));
        let (dags, options): (Vec<_>, Vec<_>) = rest.iter().partition(|word| is_dag(word));
        before.iter().chain(options).chain(dags).collect()
    }

    pub fn label(&self) -> String {
        let file = self.file.as_ref().filter(|file| *file != "-");
        file.map_or("(no file)".into(), |file| file.to_string_lossy().into_owned())
    }

    /// The real `condor_submit` on these words. It reads `lines` anew before each `queue` statement.
    ///
    /// With `dry_run`, it writes the jobs' ads to that file and queues nothing. The option goes
    /// first, where no word of the user's can take it for its value.
    pub fn command(&self, lines: &[String], dry_run: Option<&Path>) -> Result<Command, Failure> {
        let mut command = Command::new(real_condor_submit()?);
        command.args(dry_run.into_iter().flat_map(|ads| [Path::new("-dry-run"), ads]));
        command.arg0(CONDOR_SUBMIT).args(&self.words);
        command.args(lines.iter().flat_map(|line| ["-append", line]));
        // With a line and a queue statement among its arguments, it would not read standard input.
        if !lines.is_empty() && self.file.is_none() && self.has_queue && !self.has_lines {
            command.args(["-file", STDIN]);
        }
        Ok(command)
    }
}

/// HTCondor 25 also takes `iterate`, or as little of it as `iter`.
pub fn is_queue(line: &str) -> bool {
    let keyword = line.split_whitespace().next().unwrap_or_default().to_lowercase();
    keyword == "queue" || (keyword.len() >= "iter".len() && "iterate".starts_with(&keyword))
}

fn is_dag(word: &OsStr) -> bool {
    Path::new(word).extension().is_some_and(|it| it.eq_ignore_ascii_case("dag"))
}

/// `None` for a word that is no option.
fn kind(word: &str) -> Option<Kind> {
    let name = word.strip_prefix('-').filter(|name| !name.is_empty())?;
    let name = name.strip_prefix('-').unwrap_or(name).split(':').next().unwrap_or_default();
    let known =
        OPTIONS.iter().find(|(full, least, _)| name.len() >= *least && full.starts_with(name));
    Some(known.map_or(Kind::Plain, |(.., kind)| *kind))
}

/// The first in `PATH` that is not Roost.
fn real_condor_submit() -> Result<PathBuf, Failure> {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    let own = identity("/proc/self/exe".as_ref());
    let is_real = |path: &PathBuf| {
        path.canonicalize().is_ok_and(|it| it.file_name() != Some("roost".as_ref()) && it.is_file())
            && identity(path) != own
    };
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let found =
        std::env::split_paths(&folders).map(|folder| folder.join(CONDOR_SUBMIT)).find(is_real);
    found.ok_or_else(|| Failure::failed("HTCondor's own condor_submit is not in PATH"))
}

/// `roost`'s arguments, with those for HTCondor moved behind `--` so that the two may be mixed.
/// Run under the name `condor_submit`, it is `roost submit` with all of them for HTCondor.
pub fn arguments(roost: &clap::Command, all: impl IntoIterator<Item = OsString>) -> Vec<OsString> {
    let mut rest = all.into_iter();
    let program = rest.next().unwrap_or_default();
    if Path::new(&program).file_name() == Some(OsStr::new(CONDOR_SUBMIT)) {
        return ["roost", "submit", "--linked", "--"]
            .map(OsString::from)
            .into_iter()
            .chain(rest)
            .collect();
    }
    let (mut ours, mut theirs, mut command) = (vec![program], Vec::new(), None);
    while let Some(word) = rest.next() {
        let text = word.to_string_lossy().into_owned();
        let long = text.strip_prefix("--").and_then(|flag| flag.split('=').next());
        let mut flags = command.into_iter().chain([roost]).flat_map(clap::Command::get_arguments);
        let flag = flags.find(|flag| long.is_some() && flag.get_long() == long);
        if let Some(flag) = flag {
            ours.push(word);
            let has_value = flag.get_action().takes_values() && !text.contains('=');
            ours.extend(has_value.then(|| rest.next()).flatten());
        } else if command.is_none() {
            ours.push(word);
            command = roost.find_subcommand(&text).filter(|_| text == "submit" || text == "quote");
            if command.is_none() {
                return ours.into_iter().chain(rest).collect();
            }
        } else if text == "--" {
            break;
        } else if text == "--help" || text == "-h" {
            ours.push(word);
        } else if long.is_some() && kind(&text) == Some(Kind::Plain) {
            // More likely a misspelt flag of ours, which clap explains.
            ours.push(word);
        } else {
            theirs.push(word);
        }
    }
    ours.into_iter().chain(command.map(|_| "--".into())).chain(theirs).chain(rest).collect()
}

#[cfg(test)]
mod tests {
    use clap::Args;

    use super::*;

    fn words(text: &str) -> Vec<OsString> {
        text.split_whitespace().map(OsString::from).collect()
    }

    #[test]
    fn an_options_value_is_not_taken_for_the_file() {
        for text in [
            "a.sub -a x",
            "-batch-name b a.sub n=1",
            "-queue 2 in x y -terse a.sub",
            "-file a.sub",
            "a.sub -iterate 2 in x y",
            "a.sub -table items.csv",
        ] {
            let line = Line::read(words(text));
            assert_eq!((line.label(), line.is_aside), ("a.sub".to_owned(), false), "{text}");
        }
        assert_eq!(Line::read(words("-n ap2 a.sub")).schedd.unwrap(), "ap2");
        assert!(Line::read(words("w.dag -maxidle 5")).dag().is_some());
    }

    #[test]
    fn every_form_of_the_queue_statement_spares_standard_input() {
        for text in ["n=1 -queue 2", "n=1 -iterate 2", "n=1 -table items.csv", "n=1 -append iter"] {
            assert!(!Line::read(words(text)).reads_stdin(), "{text}");
        }
        assert!(Line::read(words("n=1 -append iterations=2")).reads_stdin());
    }

    #[test]
    fn what_submits_nothing_needs_no_agreement() {
        for text in
            ["-dry out a.sub", "-dry-run:cluster=3 - a.sub", "-dump x a.sub", "-h", "a.sub -append"]
        {
            assert!(Line::read(words(text)).is_aside, "{text}");
        }
    }

    #[test]
    fn our_flags_and_htcondors_may_be_mixed() {
        let submit = crate::client::Submit::augment_args(clap::Command::new("submit"));
        let roost = clap::Command::new("roost").arg(clap::arg!(--format <F>)).subcommand(submit);
        let cases = [
            (
                "roost --format csv submit a.sub --priority low -a x=1 --dry-run -terse",
                "roost --format csv submit --priority low --dry-run -- a.sub -a x=1 -terse",
            ),
            ("/bin/condor_submit --dry-run - a", "roost submit --linked -- --dry-run - a"),
            ("roost run -- submit -x", "roost run -- submit -x"),
        ];
        for (typed, sorted) in cases {
            assert_eq!(arguments(&roost, words(typed)), words(sorted));
        }
    }
}
