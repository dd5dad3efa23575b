//! Reads an expression by precedence climbing.

use roost_model::duration;

use super::MAX_EXPRESSION_DEPTH;
use super::tree::{Function, Node};
use crate::sla::error::excerpt;
use crate::sla::{Number, Variable};

/// Each with how tightly it binds. Those of two characters come before their first alone.
const OPERATORS: [(&str, Function, u8); 14] = [
    ("<=", Function::AtMost, 1),
    (">=", Function::AtLeast, 1),
    ("==", Function::Equal, 1),
    ("<", Function::Less, 1),
    (">", Function::Greater, 1),
    ("+", Function::Add, 2),
    ("-", Function::Subtract, 2),
    ("−", Function::Subtract, 2),
    ("–", Function::Subtract, 2),
    ("*", Function::Multiply, 3),
    ("·", Function::Multiply, 3),
    ("×", Function::Multiply, 3),
    ("/", Function::Divide, 3),
    ("^", Function::Power, POWER),
];
const POWER: u8 = 4;

/// Each with its number of arguments.
const FUNCTIONS: [(&str, Function, usize); 11] = [
    ("min", Function::Min, 2),
    ("max", Function::Max, 2),
    ("abs", Function::Abs, 1),
    ("floor", Function::Floor, 1),
    ("ceil", Function::Ceil, 1),
    ("sqrt", Function::Sqrt, 1),
    ("log", Function::Log, 1),
    ("mod", Function::Mod, 2),
    ("d", Function::Triangle, 1),
    ("ramp", Function::Ramp, 3),
    ("if", Function::If, 3),
];

pub(super) fn parse(text: &str) -> Result<Node, String> {
    let mut reader = Reader { rest: text.trim_start() };
    let node = reader.binding(0, 0)?;
    if reader.rest.is_empty() { Ok(node) } else { Err(reader.expected("an operator")) }
}

struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn take(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest.trim_start()).is_some()
    }

    fn expected(&self, what: &str) -> String {
        match self.rest {
            "" => format!("{what} is missing at its end"),
            rest => format!("{what} is missing before `{}`", excerpt(rest)),
        }
    }

    /// As much as is joined by operators that bind at least as tightly as `least`.
    fn binding(&mut self, least: u8, depth: usize) -> Result<Node, String> {
        if depth > MAX_EXPRESSION_DEPTH {
            return Err(format!("it is nested more than {MAX_EXPRESSION_DEPTH} deep"));
        }
        let mut left = self.operand(depth + 1)?;
        while let Some(&(token, function, binds)) =
            OPERATORS.iter().find(|(token, ..)| self.rest.starts_with(token))
            && binds >= least
        {
            self.take(token);
            let right = self.binding((binds + 1).min(POWER), depth + 1)?;
            left = Node::Call(function, vec![left, right]);
        }
        Ok(left)
    }

    fn operand(&mut self, depth: usize) -> Result<Node, String> {
        if ["-", "−", "–"].iter().any(|minus| self.take(minus)) {
            return Ok(Node::Call(Function::Negate, vec![self.binding(POWER, depth)?]));
        }
        if self.take("+") {
            return self.binding(POWER, depth);
        }
        if self.take("(") {
            let inner = self.binding(0, depth)?;
            return if self.take(")") { Ok(inner) } else { Err(self.expected("`)`")) };
        }
        match self.word() {
            "" => Err(self.expected("a number or a term")),
            word if word.starts_with(|c: char| c.is_ascii_digit() || c == '.') => literal(word),
            word if self.take("(") => self.call(word, depth),
            word => Variable::named(word).map(Node::Variable).ok_or_else(|| {
                let known = Variable::ALL.map(|(_, name)| name).join(", ");
                format!("`{}` is not one of the terms {known}", excerpt(word))
            }),
        }
    }

    fn word(&mut self) -> &'a str {
        let is_inside = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
        let end_from = |from: usize| {
            self.rest[from..].find(|c| !is_inside(c)).map_or(self.rest.len(), |end| from + end)
        };
        let mut end = end_from(0);
        // The sign in `1e-3` is no operator.
        let mantissa = self.rest[..end].strip_suffix(['e', 'E']);
        if mantissa.is_some_and(|it| it.parse::<Number>().is_ok())
            && self.rest[end..].starts_with(['-', '+'])
        {
            end = end_from(end + 1);
        }
        let word = &self.rest[..end];
        self.take(word);
        word
    }

    fn call(&mut self, name: &str, depth: usize) -> Result<Node, String> {
        let known = FUNCTIONS.iter().find(|(known, ..)| known.eq_ignore_ascii_case(name));
        let &(name, function, count) = known.ok_or_else(|| {
            let known = FUNCTIONS.map(|(name, ..)| name).join(", ");
            format!("`{}` is not one of the functions {known}", excerpt(name))
        })?;
        let mut parts = vec![self.binding(0, depth)?];
        while self.take(",") {
            if parts.len() == 2 && matches!(function, Function::Min | Function::Max) {
                parts = vec![Node::Call(function, parts)];
            }
            parts.push(self.binding(0, depth)?);
        }
        if !self.take(")") {
            return Err(self.expected("`)`"));
        }
        if parts.len() != count {
            return Err(format!("{name} takes {count} arguments, not {}", parts.len()));
        }
        Ok(Node::Call(function, parts))
    }
}

fn literal(word: &str) -> Result<Node, String> {
    // A float holds a weight such as `5e-2` well enough; a price is written in plain decimals.
    let inexact = || Number::nearest(word.parse().ok()?);
    let number = word.parse().ok().or_else(inexact).map(Node::Number);
    let seconds = || duration::parse(word).ok().map(|length| Node::Seconds(length.into()));
    number.or_else(seconds).ok_or_else(|| {
        format!("`{}` is neither a number below 10^18 nor a duration such as 90m", excerpt(word))
    })
}
