//! A template's limits on the offers that are made from it.

use roxmltree::Node;

use super::SCHEMA;
use super::read::{elements, fault, text, unknown, wsag_name};
use crate::sla::draft::term_named;
use crate::sla::{Expression, Number, SlaError, Terms, Variable};

/// The facets of XML Schema that bound or list one term's values.
#[derive(Debug, Clone, PartialEq)]
pub struct Constraint {
    term: Variable,
    facets: Vec<(String, Expression)>,
}

const FACETS: [&str; 5] =
    ["minInclusive", "maxInclusive", "minExclusive", "maxExclusive", "enumeration"];

impl Constraint {
    pub(super) fn read(item: Node) -> Result<Self, SlaError> {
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
        Ok(Self { term, facets })
    }

    /// A term that the offer leaves out breaks no limit.
    pub fn check(&self, terms: &Terms) -> Result<(), SlaError> {
        if self.term == Variable::Cpus && terms.cpus.is_none() {
            return Ok(());
        }
        for &cpus in terms.cpu_choices() {
            let mut scope = terms.under(terms.at_rest(cpus));
            let value = match scope.get(self.term) {
                Err(SlaError::Unset(_)) => return Ok(()),
                other => other?,
            };
            let mut listed = None;
            for (facet, limit) in &self.facets {
                let order = value.cmp(&scope.evaluate(limit)?);
                let holds = match facet.as_str() {
                    "minInclusive" => order.is_ge(),
                    "maxInclusive" => order.is_le(),
                    "minExclusive" => order.is_gt(),
                    "maxExclusive" => order.is_lt(),
                    _ => {
                        *listed.get_or_insert(false) |= order.is_eq();
                        true
                    }
                };
                if !holds {
                    return Err(self.broken(value, &format!("{facet} of {limit}")));
                }
            }
            if listed == Some(false) {
                return Err(self.broken(value, "enumeration"));
            }
        }
        Ok(())
    }

    fn broken(&self, value: Number, limit: &str) -> SlaError {
        SlaError::Terms(format!("{} = {value} is outside the template's {limit}", self.term.name()))
    }
}
