//! What a mail says, and its form on the wire.

use lettre::message::header::{ContentTransferEncoding, ContentType, HeaderName, HeaderValue};
use lettre::message::{Body, MultiPart, SinglePart};
use lettre::{Address, Message};
use roost_model::InvalidValue;
use serde::{Deserialize, Serialize};

/// One mail. Any text may stand in its subject and its body.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Letter {
    pub to: Vec<String>,
    pub subject: String,
    pub text: String,
    pub attachments: Vec<Attachment>,
}

/// A file of text that goes with a letter.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    pub name: String,
    /// Such as `text/csv`.
    pub media_type: String,
    pub text: String,
}

/// Reads one bare address, with no name before it.
pub fn address(text: &str) -> Result<Address, InvalidValue> {
    text.parse().map_err(|_| {
        InvalidValue::new("a mail address", text, "give one such as roost@example.org")
    })
}

impl Letter {
    /// With no attachments.
    pub fn new(to: Vec<String>, subject: impl Into<String>, text: impl Into<String>) -> Self {
        Self { to, subject: subject.into(), text: text.into(), attachments: Vec::new() }
    }

    /// Text beyond ASCII is encoded, so that any relay can carry it.
    pub(crate) fn message(&self, from: Address) -> Result<Message, Box<dyn std::error::Error>> {
        let automatic = HeaderName::new_from_ascii_str("Auto-Submitted");
        let mut head = Message::builder()
            .from(from.into())
            // A mail reader decodes what stands between `=?` and `?=`, line breaks included.
            .subject(self.subject.replace(char::is_control, " ").replace("=?", "= ?"))
            .raw_header(HeaderValue::new(automatic, "auto-generated".to_owned()));
        for to in &self.to {
            head = head.to(address(to)?.into());
        }
        if self.attachments.is_empty() {
            return Ok(head.header(ContentType::TEXT_PLAIN).body(self.text.clone())?);
        }
        let mut parts = MultiPart::mixed().singlepart(SinglePart::plain(self.text.clone()));
        for Attachment { name, media_type, text } in &self.attachments {
            let kind = ContentType::parse(&format!("{media_type}; charset=utf-8"))?;
            // As bytes, so that its line ends arrive as they are.
            let bytes = text.clone().into_bytes();
            let body = Body::new_with_encoding(bytes, ContentTransferEncoding::Base64)
                .expect("Base64 can carry any bytes");
            parts =
                parts.singlepart(lettre::message::Attachment::new(name.clone()).body(body, kind));
        }
        Ok(head.multipart(parts)?)
    }
}
