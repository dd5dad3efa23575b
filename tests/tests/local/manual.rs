//! The manual's settings are valid, and its links lead somewhere.

use std::fs;
use std::path::Path;
use std::process::Command;

use roost_tests::{binary, manual};

#[test]
fn a_daemon_takes_each_toml_block() {
    let blocks = manual::pages().into_iter().flat_map(|page| manual::blocks(&page));
    let blocks: Vec<_> = blocks.filter(|block| block.language == "toml").collect();
    assert!(blocks.len() >= 5);
    let file = tempfile::NamedTempFile::new().unwrap();
    for block in blocks {
        fs::write(&file, &block.text).unwrap();
        let answers = ["roost-agent", "roost-broker", "roost-collector"].map(|daemon| {
            let mut read = Command::new(binary(daemon));
            read.arg("--config").arg(file.path()).arg("condor-config").output().unwrap()
        });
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
