//! Arithmetic over an agreement's terms. It has no loops, so its length bounds its time.

mod parse;

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use roost_model::duration;
use serde::{Deserialize, Serialize};

use super::error::excerpt;
use super::{Number, SlaError, Variable};

/// In bytes. Several times the longest formula that a person would write on a line.
pub const MAX_EXPRESSION_LENGTH: usize = 512;
/// Of brackets, signs and powers. It bounds the stack.
pub const MAX_EXPRESSION_DEPTH: usize = 24;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Expression {
    text: String,
    root: Node,
}

#[derive(Debug, Clone, PartialEq)]
enum Node {
    Number(Number),
    Seconds(Number),
    Variable(Variable),
    Call(Function, Vec<Node>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Function {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Negate,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Min,
    Max,
    Abs,
    Floor,
    Ceil,
    Sqrt,
    Log,
    Mod,
    /// `d(n)`: n + (n − 1) + … + 1.
    Triangle,
    /// `ramp(x, full, none)`: 1 at `full`, falling evenly to 0 at `none`.
    Ramp,
    If,
}

type Lookup<'a> = dyn FnMut(Variable) -> Result<Number, SlaError> + 'a;

impl Expression {
    pub fn duration(length: Duration) -> Self {
        Self { text: duration::show(length), root: Node::Seconds(length.into()) }
    }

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

impl Node {
    fn any(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || matches!(self, Self::Call(_, parts) if parts.iter().any(|it| it.any(test)))
    }
}

impl Function {
    fn apply(self, [a, b, c]: [Number; 3]) -> Option<Number> {
        let truth = |holds: bool| Some(u32::from(holds).into());
        match self {
            Self::Add => a.plus(b),
            Self::Subtract => a.minus(b),
            Self::Multiply => a.times(b),
            Self::Divide => a.over(b),
            Self::Power => a.power(b),
            Self::Negate => Some(a.negated()),
            Self::Less => truth(a < b),
            Self::AtMost => truth(a <= b),
            Self::Greater => truth(a > b),
            Self::AtLeast => truth(a >= b),
            Self::Equal => truth(a == b),
            Self::Min => Some(a.min(b)),
            Self::Max => Some(a.max(b)),
            Self::Abs => Some(a.max(a.negated())),
            Self::Floor => Some(a.floor()),
            Self::Ceil => Some(a.negated().floor().negated()),
            Self::Sqrt => Number::nearest(a.to_f64().sqrt()),
            Self::Log => Number::nearest(a.to_f64().ln()),
            Self::Mod => a.modulo(b),
            Self::Triangle => a.times(a.plus(Number::ONE)?)?.over(Number::whole(2)),
            Self::Ramp => Some(a.minus(c)?.over(b.minus(c)?)?.clamp(Number::ZERO, Number::ONE)),
            Self::If => unreachable!("only one of its branches is worked out"),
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
