//! Divides an amount by weights so that the parts add up to the whole exactly.

/// Divides `amount` in proportion to `weights`. Each part is within one unit of its exact value.
///
/// Returns `None` when every weight is zero, so that the caller must say where the amount goes.
pub fn apportion(amount: u128, weights: &[u128]) -> Option<Vec<u128>> {
    let total: u128 = weights.iter().sum();
    if total == 0 {
        return None;
    }
    // Rounding the running total, rather than each part, leaves no remainder to hand out.
    let (mut weight_so_far, mut given) = (0, 0);
    let parts = weights.iter().map(|weight| {
        weight_so_far += weight;
        let due = amount / total * weight_so_far + amount % total * weight_so_far / total;
        let part = due - given;
        given = due;
        part
    });
    Some(parts.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_add_up_and_a_zero_weight_gets_nothing() {
        assert_eq!(apportion(10, &[1, 0, 1, 1]), Some(vec![3, 0, 3, 4]));
    }

    #[test]
    fn no_weight_gives_no_parts() {
        assert_eq!(apportion(10, &[0, 0]), None);
    }
}
