//! The manual's settings are valid and complete, and its links lead somewhere.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use roost_tests::{binary, manual};

const DAEMONS: [&str; 3] = ["roost-agent", "roost-broker", "roost-collector"];

fn give_settings(daemon: &str, settings: &str) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, settings).unwrap();
    let mut read = Command::new(binary(daemon));
    read.arg("--config").arg(file.path()).arg("condor-config").output().unwrap()
}

fn in_backticks(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

/// Each key that a daemon accepts under a table's header, as `[table] key`, with those of the
/// tables inside it. A daemon lists a table's keys when it refuses one that it does not know.
fn accepted_keys(daemon: &str, header: &str) -> BTreeSet<String> {
    let refusal = give_settings(daemon, &format!("{header}\nnonesuch = 1\n")).stderr;
    let refusal = String::from_utf8(refusal).unwrap();
    let keys = refusal.split_once("unknown key `nonesuch`").map_or("", |(_, keys)| keys);
    let mut accepted = BTreeSet::new();
    for key in in_backticks(keys) {
        let path = format!("{}.{key}", header.trim_matches(['[', ']']));
        let path = path.trim_start_matches('.');
        let mut inner = accepted_keys(daemon, &format!("[{path}]"));
        inner.extend(accepted_keys(daemon, &format!("[[{path}]]")));
        if inner.is_empty() {
            accepted.insert(format!("{header} {key}"));
        }
        accepted.extend(inner);
    }
    accepted
}

#[test]
fn the_reference_lists_exactly_the_keys_that_each_daemon_accepts() {
    let reference = manual::read("docs/reference/settings.md");
    for daemon in DAEMONS {
        let section = reference.split("\n## ").find(|text| text.starts_with(daemon)).unwrap();
        let (mut header, mut listed) = ("", BTreeSet::new());
        for line in section.lines() {
            header = line.strip_prefix("### ").unwrap_or(header);
            let first_cell = line.split('|').nth(1).unwrap_or_default();
            listed.extend(in_backticks(first_cell).map(|key| format!("{header} {key}")));
        }
        let accepted = accepted_keys(daemon, "");
        let odd: Vec<_> = listed.symmetric_difference(&accepted).collect();
        assert!(odd.is_empty(), "only one of {daemon} and the manual knows {odd:?}");
    }
}

#[test]
fn a_daemon_takes_each_toml_block() {
    let blocks = manual::pages().into_iter().flat_map(|page| manual::blocks(&page));
    let blocks: Vec<_> = blocks.filter(|block| block.language == "toml").collect();
    assert!(blocks.len() >= 5);
    for block in blocks {
        let answers = DAEMONS.map(|daemon| give_settings(daemon, &block.text));
        let said = answers.each_ref().map(|answer| String::from_utf8_lossy(&answer.stderr));
        assert!(answers.iter().any(|answer| answer.status.success()), "{block:#?}\n{said:#?}");
    }
}

#[test]
fn every_link_finds_its_page_and_heading_and_the_readme_lists_every_page() {
    let anchor = |heading: &str| {
        let kept = heading.trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    let readme = manual::read("README.md");
    for page in manual::pages() {
        assert!(page == "README.md" || readme.contains(&format!("({page})")), "{page}");
        let text = manual::read(&page);
        let links = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.starts_with("http") && !link.ends_with(".png")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let other = Path::new(&page).with_file_name(file).display().to_string();
            let target = manual::read(if file.is_empty() { &page } else { &other });
            let mut headings = target.lines().filter_map(|line| line.strip_prefix('#'));
            let is_it = |heading: &str| anchor(heading.trim_start_matches('#')) == wanted;
            assert!(wanted.is_empty() || headings.any(is_it), "{page} links to {link}");
        }
    }
}
