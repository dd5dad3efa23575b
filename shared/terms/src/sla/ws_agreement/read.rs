//! Reads an offer or a template. A term that Roost cannot honour is refused, never dropped.

use jiff::tz::TimeZone;
use roost_model::Timestamp;
use roxmltree::{Document, Node, ParsingOptions};

use super::{JSDL, ROOST, SCHEMA, WSAG};
use crate::sla::constraint::Constraint;
use crate::sla::draft::term_named;
use crate::sla::error::excerpt;
use crate::sla::{Draft, SlaError, Variable};

/// Roost's own documents are 8 elements deep.
pub const MAX_XML_DEPTH: usize = 32;
/// Elements, texts and comments. Roost's own documents have about a hundred.
pub const MAX_XML_NODES: u32 = 2000;

pub fn read(text: &str, now: Timestamp, zone: &TimeZone) -> Result<Draft, SlaError> {
    let options = ParsingOptions { allow_dtd: false, nodes_limit: MAX_XML_NODES, ..<_>::default() };
    let document = Document::parse_with_options(text, options).map_err(|error| match error {
        roxmltree::Error::NodesLimitReached => {
            SlaError::TooMany { what: "nodes in the XML", most: MAX_XML_NODES as usize }
        }
        roxmltree::Error::DtdDetected => SlaError::Document("it has a DTD".to_owned()),
        other => SlaError::Document(excerpt(&other.to_string())),
    })?;
    let depth = document.descendants().map(|node| node.ancestors().count()).max();
    SlaError::unless_within(depth.unwrap_or(0), MAX_XML_DEPTH, "levels in the XML")?;
    let root = document.root_element();
    if !["AgreementOffer", "Template"].iter().any(|&name| root.has_tag_name((WSAG, name))) {
        return Err(fault(root, &format!("is not an AgreementOffer or a Template of {WSAG}")));
    }
    let mut reader = Reader::default();
    for part in elements(root) {
        match wsag_name(part) {
            "Name" | "Context" => {}
            "Terms" => reader.terms(part)?,
            "CreationConstraints" => {
                let items = elements(part).map(constraint);
                reader.draft.constraints = items.collect::<Result<_, _>>()?;
            }
            _ => return Err(unknown(part)),
        }
    }
    let Reader { mut draft, found, agreed } = reader;
    // An exported offer has both what the user asked and what was agreed.
    let agreed = agreed.iter().filter(|(key, ..)| found.iter().all(|(asked, ..)| asked != key));
    let mut seen = Vec::new();
    for (key, value, node) in found.iter().chain(agreed).filter(|(_, value, _)| !value.is_empty()) {
        if seen.contains(key) {
            return Err(fault(*node, &format!("gives {key} a second time")));
        }
        seen.push(*key);
        draft.set(key, value, now, zone).map_err(|error| error.at_line(line(*node)))?;
    }
    Ok(draft)
}

/// A term's name, its value, and where it stands.
type Entry<'a> = (&'static str, String, Node<'a, 'a>);

#[derive(Default)]
struct Reader<'a> {
    draft: Draft,
    found: Vec<Entry<'a>>,
    agreed: Vec<Entry<'a>>,
}

impl<'a> Reader<'a> {
    fn terms(&mut self, parent: Node<'a, 'a>) -> Result<(), SlaError> {
        for term in elements(parent) {
            match wsag_name(term) {
                "ExactlyOne" | "OneOrMore" if elements(term).count() > 1 => {
                    return Err(fault(
                        term,
                        "offers alternatives: keep one, or give N_CPU a range",
                    ));
                }
                "All" | "ExactlyOne" | "OneOrMore" => self.terms(term)?,
                "ServiceDescriptionTerm" => self.description(term)?,
                "GuaranteeTerm" => self.guarantee(term)?,
                // They name things, and promise nothing.
                "ServiceReference" | "ServiceProperties" => {}
                _ => return Err(unknown(term)),
            }
        }
        Ok(())
    }

    fn description(&mut self, parent: Node<'a, 'a>) -> Result<(), SlaError> {
        for node in elements(parent) {
            match (node.tag_name().namespace(), node.tag_name().name()) {
                (Some(ROOST), "Job")
                | (Some(JSDL), "JobDefinition" | "JobDescription" | "Resources") => {
                    self.description(node)?;
                }
                (Some(ROOST), name) => {
                    let key = term_named(name).map_err(|error| error.at_line(line(node)))?;
                    self.found.push((key, text(node)?, node));
                }
                (Some(JSDL), "TotalCPUCount" | "IndividualCPUCount") => {
                    self.found.push(("N_CPU", jsdl_range(node)?, node));
                }
                (Some(JSDL), "JobIdentification") => {}
                _ => return Err(unknown(node)),
            }
        }
        Ok(())
    }

    fn guarantee(&mut self, parent: Node<'a, 'a>) -> Result<(), SlaError> {
        for node in elements(parent) {
            match wsag_name(node) {
                "ServiceLevelObjective" | "KPITarget" | "BusinessValueList" => {
                    self.guarantee(node)?
                }
                "CustomServiceLevel" if elements(node).count() > 0 => self.description(node)?,
                name @ ("Penalty" | "Reward") => {
                    let value = elements(node).find(|it| wsag_name(*it) == "ValueExpression");
                    let value = text(value.ok_or_else(|| fault(node, "has no ValueExpression"))?)?;
                    self.agreed.push((if name == "Reward" { "V_pr" } else { "V_pn" }, value, node));
                }
                "ServiceScope" | "KPIName" | "Importance" | "CustomBusinessValue" => {}
                _ => return Err(unknown(node)),
            }
        }
        Ok(())
    }
}

/// JSDL's exact values and closed ranges, as a terms file writes them.
fn jsdl_range(parent: Node) -> Result<String, SlaError> {
    let whole = |node: Node| {
        let number = text(node)?.parse::<f64>().ok().filter(|it| it.fract() == 0.0);
        let number =
            number.filter(|_| node.attribute("exclusiveBound").is_none_or(|it| it == "false"));
        number.ok_or_else(|| fault(node, "is not a whole and inclusive number"))
    };
    let part = |node: Node| match (node.tag_name().name(), &elements(node).collect::<Vec<_>>()[..])
    {
        ("Exact", []) => Ok(whole(node)?.to_string()),
        ("UpperBoundedRange", []) if elements(parent).count() == 1 => {
            Ok(format!("1..{}", whole(node)?))
        }
        ("Range", &[low, high]) => Ok(format!("{}..{}", whole(low)?, whole(high)?)),
        _ => Err(unknown(node)),
    };
    Ok(elements(parent).map(part).collect::<Result<Vec<_>, _>>()?.join(","))
}

fn elements<'a, 'b>(parent: Node<'a, 'b>) -> impl Iterator<Item = Node<'a, 'b>> {
    parent.children().filter(Node::is_element)
}

/// Empty for an element of another namespace.
fn wsag_name<'a>(node: Node<'_, 'a>) -> &'a str {
    if node.tag_name().namespace() == Some(WSAG) { node.tag_name().name() } else { "" }
}

/// All of it, also where a comment divides it.
fn text(node: Node) -> Result<String, SlaError> {
    if let Some(inner) = elements(node).next() {
        return Err(unknown(inner));
    }
    let parts = node.children().filter(Node::is_text).filter_map(|part| part.text());
    Ok(parts.collect::<String>().trim().to_owned())
}

fn line(node: Node) -> usize {
    node.document().text_pos_at(node.range().start).row as usize
}

fn fault(node: Node, cause: &str) -> SlaError {
    let name = excerpt(node.tag_name().name());
    SlaError::Document(format!("<{name}> on line {} {cause}", line(node)))
}

fn unknown(node: Node) -> SlaError {
    fault(node, "is nothing that Roost can hold to")
}

const FACETS: [&str; 5] =
    ["minInclusive", "maxInclusive", "minExclusive", "maxExclusive", "enumeration"];

/// Reads one item of a template's `CreationConstraints`.
fn constraint(item: Node) -> Result<Constraint, SlaError> {
    let child = |name| elements(item).find(|it| wsag_name(*it) == name).ok_or(unknown(item));
    // The last step of an XPath names the element.
    let location = text(child("Location")?)?;
    let name = location.rsplit(['/', ':']).next().unwrap_or_default();
    let name = if name.ends_with("CPUCount") { "N_CPU" } else { name };
    let term = term_named(name).ok().and_then(Variable::named);
    let term = term.filter(|it| ![Variable::Earliest, Variable::Deadline].contains(it));
    let term = term.ok_or_else(|| fault(item, "limits no size, run time or price"))?;
    let mut facets = Vec::new();
    for node in child("ItemConstraint")?.descendants().skip(1).filter(Node::is_element) {
        match (node.tag_name().namespace(), node.tag_name().name(), node.attribute("value")) {
            (Some(SCHEMA), "simpleType" | "restriction", _) => {}
            (Some(SCHEMA), facet, Some(value)) if FACETS.contains(&facet) => {
                facets.push((facet.to_owned(), value.parse()?));
            }
            _ => return Err(unknown(node)),
        }
    }
    Ok(Constraint { term, facets })
}
