//! Offers and templates of WS-Agreement (OGF GFD.192), without its SOAP services.
//!
//! The standard leaves the words for a service to each domain. Roost's are the keys of a terms file,
//! as elements of its own namespace, and it also reads the number of processors from JSDL.

mod read;
mod write;

pub(super) use read::read;
pub use read::{MAX_XML_DEPTH, MAX_XML_NODES};
pub use write::{Offer, Template, offer_xml, template_xml};

const WSAG: &str = "http://schemas.ggf.org/graap/2007/03/ws-agreement";
const JSDL: &str = "http://schemas.ggf.org/jsdl/2005/11/jsdl";
const SCHEMA: &str = "http://www.w3.org/2001/XMLSchema";
const ROOST: &str = "urn:roost:sla:1";
