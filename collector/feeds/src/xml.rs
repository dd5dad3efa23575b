//! Reads an XML document as a tree of elements.

use quick_xml::Reader;
use quick_xml::events::Event;

use crate::fault::{Fault, Result};

/// Market documents are five deep.
const MOST_DEPTH: usize = 32;
/// A year of quarter-hours has a tenth as many.
const MOST_ELEMENTS: usize = 1_000_000;

/// Its name has no namespace, and its attributes are left out.
#[derive(Default)]
pub(crate) struct Element {
    pub name: String,
    text: String,
    children: Vec<Element>,
}

impl Element {
    /// The root of a whole document.
    pub fn parse(document: &str) -> Result<Self> {
        let (mut reader, mut open) = (Reader::from_str(document), Vec::<Self>::new());
        reader.config_mut().expand_empty_elements = true;
        let mut elements = 0;
        while open.len() <= MOST_DEPTH && elements <= MOST_ELEMENTS {
            match (reader.read_event().map_err(Fault::malformed)?, open.last_mut()) {
                (Event::Start(start), _) => {
                    let name = start.local_name().into_inner().to_owned();
                    open.push(Self { name, ..Self::default() });
                    elements += 1;
                }
                (Event::Text(text), Some(inner)) if !text.trim().is_empty() => inner.text += &text,
                (Event::CData(text), Some(inner)) => inner.text += &text,
                (Event::End(_), _) => match (open.pop(), open.last_mut()) {
                    (Some(closed), Some(parent)) => parent.children.push(closed),
                    (root, _) => return Ok(root.unwrap_or_default()),
                },
                (Event::Eof, _) => return Err(Fault::malformed("it is no whole XML document")),
                _ => {}
            }
        }
        Err(Fault::malformed("it has too many elements"))
    }

    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The text of the first element at a path such as `timeInterval/start`.
    pub fn get(&self, path: &str) -> Option<&str> {
        let found = path
            .split('/')
            .try_fold(self, |parent, name| parent.children.iter().find(|child| child.name == name));
        Some(found?.text.trim())
    }

    /// That text, which must be there, as a value.
    pub fn read<T>(&self, path: &str, parse: impl Fn(&str) -> Option<T>) -> Result<T> {
        let text = self.get(path);
        text.and_then(parse).ok_or_else(|| match text {
            Some(text) => Fault::Malformed(format!("`{text}` is not valid as {path}")),
            None => Fault::Malformed(format!("a {} has no {path}", self.name)),
        })
    }
}
