//! Arithmetic over an agreement's terms. It has no loops, so its length bounds its time.

mod parse;
mod tree;

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use roost_model::duration;
use serde::{Deserialize, Serialize};

use super::error::excerpt;
use super::{Number, SlaError, Variable};
use tree::{Function, Node};

pub use tree::MAX_EXPRESSION_DEPTH;

/// In bytes. Several times the longest formula that a person would write on a line.
pub const MAX_EXPRESSION_LENGTH: usize = 512;

/// A formula, kept with the text that it was read from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Expression {
    text: String,
    root: Node,
}

type Lookup<'a> = dyn FnMut(Variable) -> Result<Number, SlaError> + 'a;

impl Expression {
    /// A constant formula, whose value is the length in seconds.
    pub fn duration(length: Duration) -> Self {
        Self { text: duration::show(length), root: Node::Seconds(length.into()) }
    }

    /// A constant formula, written as the number itself.
    pub fn number(number: Number) -> Self {
        Self { text: number.to_string(), root: Node::Number(number) }
    }

    /// Its value, if it is just a number or a duration.
    pub fn constant(&self) -> Option<Number> {
        match self.root {
            Node::Number(number) | Node::Seconds(number) => Some(number),
            _ => None,
        }
    }

    /// Whether the formula itself names the variable. Other terms' formulas are not followed.
    pub fn uses(&self, variable: Variable) -> bool {
        self.root.any(&|node| *node == Node::Variable(variable))
    }

    /// Whether anything in it says what its unit of time is.
    pub(super) fn has_time(&self) -> bool {
        self.root.any(&|node| match node {
            Node::Variable(variable) => variable.is_time(),
            other => matches!(other, Node::Seconds(_)),
        })
    }

    pub(super) fn evaluate(&self, lookup: &mut Lookup<'_>) -> Result<Number, SlaError> {
        self.value_of(&self.root, lookup)
    }

    fn value_of(&self, node: &Node, lookup: &mut Lookup<'_>) -> Result<Number, SlaError> {
        match node {
            Node::Number(number) | Node::Seconds(number) => Ok(*number),
            Node::Variable(variable) => lookup(*variable),
            Node::Call(Function::If, parts) => {
                let is_false = self.value_of(&parts[0], lookup)? == Number::ZERO;
                self.value_of(&parts[1 + usize::from(is_false)], lookup)
            }
            Node::Call(function, parts) => {
                let mut values = [Number::ZERO; 3];
                for (value, part) in values.iter_mut().zip(parts) {
                    *value = self.value_of(part, lookup)?;
                }
                function.apply(values).ok_or_else(|| {
                    let divides = matches!(function, Function::Divide | Function::Mod);
                    let cause = if divides && values[1] == Number::ZERO {
                        "divides by zero"
                    } else {
                        "gives no number, or one beyond 10^18"
                    };
                    SlaError::Arithmetic { text: excerpt(&self.text), cause }
                })
            }
        }
    }
}

impl FromStr for Expression {
    type Err = SlaError;
    fn from_str(text: &str) -> Result<Self, SlaError> {
        SlaError::unless_within(text.len(), MAX_EXPRESSION_LENGTH, "bytes in an expression")?;
        // On one line, so that it can be written to a terms file.
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let root = match duration::parse(&text) {
            // jiff reads `1:30:00` too, and a comma as a decimal mark.
            Ok(length) => Ok(Node::Seconds(length.into())),
            Err(_) => parse::parse(&text),
        };
        match root {
            Ok(root) => Ok(Self { text, root }),
            Err(cause) => Err(SlaError::Syntax { text: excerpt(&text), cause }),
        }
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl TryFrom<String> for Expression {
    type Error = SlaError;
    fn try_from(text: String) -> Result<Self, SlaError> {
        text.parse()
    }
}

impl From<Expression> for String {
    fn from(expression: Expression) -> Self {
        expression.text
    }
}
