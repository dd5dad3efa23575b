//! A template's limits on the offers that are made from it.

use super::{Expression, Number, SlaError, Terms, Variable};

/// The facets of XML Schema that bound or list one term's values.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Constraint {
    pub term: Variable,
    pub facets: Vec<(String, Expression)>,
}

impl Constraint {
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
