//! The manual's code blocks, so that tests can run what it tells people to type.

use std::fs;
use std::path::Path;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

#[derive(Debug, Clone)]
pub struct Block {
    /// From the top of the source tree.
    pub page: String,
    /// The heading above it.
    pub section: String,
    /// All that follows its opening fence, such as `sh`.
    pub language: String,
    pub text: String,
}

/// The README, the changelog, the guides and then the reference.
pub fn pages() -> Vec<String> {
    let mut pages = vec!["README.md".to_owned(), "CHANGELOG.md".to_owned()];
    for folder in ["docs/guide", "docs/reference"] {
        let files = fs::read_dir(Path::new(ROOT).join(folder)).unwrap();
        pages.extend(files.map(|file| format!("{folder}/{}", file.unwrap().file_name().display())));
    }
    pages.sort();
    pages
}

pub fn read(page: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(page)).unwrap_or_else(|e| panic!("{page}: {e}"))
}

pub fn blocks(page: &str) -> Vec<Block> {
    let (text, mut section, mut blocks) = (read(page), "", Vec::new());
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        if line.starts_with('#') {
            section = line.trim_start_matches('#').trim();
        } else if let Some(language) = line.strip_prefix("```") {
            let inside = lines.by_ref().take_while(|line| *line != "```");
            blocks.push(Block {
                page: page.to_owned(),
                section: section.to_owned(),
                language: language.to_owned(),
                text: inside.flat_map(|line| [line, "\n"]).collect(),
            });
        }
    }
    blocks
}
