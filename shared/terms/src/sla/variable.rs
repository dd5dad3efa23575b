//! The names that an expression may use.

/// A name that a formula can use.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Variable {
    Earliest,
    Deadline,
    Cpus,
    Duration,
    Maximum,
    Uniprocessor,
    Laxity,
    Start,
    End,
    Area,
    Tightness,
    Traffic,
    Bandwidth,
    Load,
    Price,
    Penalty,
    Value,
}

impl Variable {
    pub(super) const ALL: [(Self, &str); 17] = [
        (Self::Earliest, "T_S"),
        (Self::Deadline, "T_F"),
        (Self::Cpus, "N_CPU"),
        (Self::Duration, "t_D"),
        (Self::Maximum, "t_max"),
        (Self::Uniprocessor, "t_UP"),
        (Self::Laxity, "t_L"),
        (Self::Start, "t_curr"),
        (Self::End, "t_end"),
        (Self::Area, "A"),
        (Self::Tightness, "t_T"),
        (Self::Traffic, "B_job"),
        (Self::Bandwidth, "B_RES"),
        (Self::Load, "R_ld"),
        (Self::Price, "V_pr"),
        (Self::Penalty, "V_pn"),
        (Self::Value, "V_tot"),
    ];

    pub(super) fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|(_, known)| known.eq_ignore_ascii_case(name)).map(|&(it, _)| it)
    }

    /// As formulas spell it.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    pub(super) fn is_time(self) -> bool {
        use Variable::*;
        matches!(
            self,
            Earliest | Deadline | Duration | Maximum | Uniprocessor | Laxity | Start | End | Area
        )
    }
}
