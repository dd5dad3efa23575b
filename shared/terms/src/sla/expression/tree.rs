//! An expression as it is parsed, and the functions that it can apply.

use crate::sla::{Number, Variable};

/// Of brackets, signs and powers. It bounds the stack.
pub const MAX_EXPRESSION_DEPTH: usize = 24;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Node {
    Number(Number),
    Seconds(Number),
    Variable(Variable),
    Call(Function, Vec<Node>),
}

impl Node {
    pub(super) fn any(&self, test: &dyn Fn(&Self) -> bool) -> bool {
        test(self) || matches!(self, Self::Call(_, parts) if parts.iter().any(|it| it.any(test)))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Function {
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

impl Function {
    pub(super) fn apply(self, [a, b, c]: [Number; 3]) -> Option<Number> {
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
