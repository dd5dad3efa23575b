//! A ClassAd in long form: one `Name = expression` to a line.

use std::collections::BTreeMap;
use std::fmt;

use crate::attributes::Attributes;
use crate::literal;

/// Names ignore case, and the last line for a name wins. Nothing is evaluated: an accessor gives
/// `None` unless the value is a literal of its type.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Ad(BTreeMap<String, String>);

impl fmt::Display for Ad {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(name, expression)| writeln!(f, "{name} = {expression}"))
    }
}

impl Ad {
    /// Skips lines that are not attributes, such as a history file's banner.
    pub fn parse(text: &str) -> Self {
        Self::from_attributes(text.lines())
    }

    /// Reads ads that are separated by blank lines, as the tools print them with `-long`.
    pub fn parse_all(text: &str) -> Vec<Self> {
        let mut lines = text.lines().peekable();
        let mut ads = Vec::new();
        while lines.peek().is_some() {
            let ad = Self::from_attributes(lines.by_ref().take_while(|l| !l.trim().is_empty()));
            if !ad.0.is_empty() {
                ads.push(ad);
            }
        }
        ads
    }

    fn from_attributes<'a>(attributes: impl Iterator<Item = &'a str>) -> Self {
        let mut ad = Self::default();
        for (name, value) in attributes.filter_map(|attribute| attribute.split_once('=')) {
            let name = name.trim();
            if literal::is_name(name.as_bytes()) {
                ad.0.insert(name.to_ascii_lowercase(), value.trim().to_owned());
            }
        }
        ad
    }

    /// The value as it was written.
    pub fn expression(&self, name: &str) -> Option<&str> {
        self.0.get(&name.to_ascii_lowercase()).map(String::as_str)
    }

    /// The same ad with another expression for one attribute.
    pub fn with(mut self, name: &str, expression: String) -> Self {
        self.0.insert(name.to_ascii_lowercase(), expression);
        self
    }

    /// The same ad with all of `other`'s attributes, as a job's own stand over its cluster's.
    pub fn beneath(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// The text without its quotes, or `None` if the attribute is missing or no string literal.
    pub fn string(&self, name: &str) -> Option<String> {
        Attributes::string(self, name)
    }

    /// `None` if the attribute is missing or no integer literal. Nothing is evaluated.
    pub fn integer(&self, name: &str) -> Option<i64> {
        Attributes::integer(self, name)
    }

    /// A finite real or an integer.
    pub fn real(&self, name: &str) -> Option<f64> {
        Attributes::real(self, name)
    }

    /// `None` if the attribute is missing or no boolean literal. Nothing is evaluated.
    pub fn boolean(&self, name: &str) -> Option<bool> {
        Attributes::boolean(self, name)
    }

    /// An ad within this one, as in `ToE = [ How = "OF_ITS_OWN_ACCORD"; When = 1798176599 ]`.
    pub fn nested(&self, name: &str) -> Option<Self> {
        let mut members = Vec::new();
        literal::members(self.expression(name)?, |member| members.push(member))?;
        Some(Self::from_attributes(members.into_iter()))
    }
}

impl Attributes for Ad {
    fn expression(&self, name: &str) -> Option<&str> {
        Ad::expression(self, name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_ignore_case_and_the_last_line_wins() {
        let ad = Ad::parse("Cpus = 1\r\n*** Offset = 0\r\nCPUS=4\r\nStart = Cpus == 4\r\n");
        assert_eq!(ad.integer("cpus"), Some(4));
        assert_eq!(ad.real("Cpus"), Some(4.0));
        assert_eq!(ad.expression("START"), Some("Cpus == 4"));
        assert_eq!(ad.integer("Offset"), None);
    }

    #[test]
    fn only_literals_decode() {
        let ad = Ad::parse("A = 1 + 1\nB = \"x\" == \"y\"\nC = inf\nD = TRUE\nE = [a=1] is [b=2]");
        assert_eq!((ad.integer("A"), ad.string("B"), ad.real("C")), (None, None, None));
        assert_eq!((ad.boolean("D"), ad.nested("E")), (Some(true), None));
    }

    #[test]
    fn a_nested_ad_splits_only_at_its_own_semicolons() {
        let ad = Ad::parse(r#"T = [ Who = "a; When = 2]"; In = [ When = 3; X = 1 ]; When = 7 ]"#);
        let nested = ad.nested("T").unwrap();
        assert_eq!(nested.string("Who").unwrap(), "a; When = 2]");
        assert_eq!(nested.integer("When"), Some(7));
        assert_eq!(nested.nested("In").unwrap().integer("When"), Some(3));
    }

    #[test]
    fn blank_lines_separate_ads() {
        let ads = Ad::parse_all("\nA = 1\n\n \nA = 2\nB = 3");
        assert_eq!(ads.iter().map(|ad| ad.integer("A").unwrap()).collect::<Vec<_>>(), [1, 2]);
    }
}
