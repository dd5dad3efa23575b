//! The order in which agreements are allocated, and the search for its best weights.

use roost_terms::sla::{Expression, Number, SlaError, Terms};

use super::Resource;

/// The names that stand for weights in a pattern such as `T_F + w1*A + w2*t_L`.
const WEIGHTS: [&str; 3] = ["w1", "w2", "w3"];
/// Terms differ in their units, so the weights tried span eight powers of ten, of either sign.
const POWERS: std::ops::RangeInclusive<i32> = -3..=4;
/// Over all the weights in turn. The search stops sooner once a pass gains nothing.
const MOST_PASSES: usize = 4;

/// The indexes of `all`, lowest value of `by` first. Equal ones keep their order.
pub fn in_order<'a>(
    all: impl IntoIterator<Item = &'a Terms>,
    by: &Expression,
    resource: &Resource,
) -> Result<Vec<usize>, (usize, SlaError)> {
    let keys = all.into_iter().enumerate().map(|(index, terms)| {
        let key = resource.when_empty(terms).and_then(|it| terms.under(it).evaluate(by));
        key.map(|key| (key, index)).map_err(|error| (index, error))
    });
    let mut keys = keys.collect::<Result<Vec<_>, _>>()?;
    keys.sort_unstable();
    Ok(keys.into_iter().map(|(_, index)| index).collect())
}

/// Fills in the weights of `pattern` that give the highest `score`.
///
/// Scores are rough and have many peaks, so each weight in turn is tried over a whole grid, and
/// then close to its best.
pub fn best_weights<E: From<SlaError>>(
    pattern: &str,
    mut score: impl FnMut(&Expression) -> Result<i128, E>,
) -> Result<Expression, E> {
    let free: Vec<usize> = (0..WEIGHTS.len()).filter(|&it| pattern.contains(WEIGHTS[it])).collect();
    if free.is_empty() {
        let fix = "the order has no weight to search for: write one such as `T_F + w1*A + w2*t_L`";
        return Err(SlaError::Terms(fix.to_owned()).into());
    }
    let steps = POWERS.flat_map(|power| [1.0, 3.0].map(|digit| digit * 10f64.powi(power)));
    let grid: Vec<f64> = steps.flat_map(|step| [step, -step]).chain([0.0]).collect();
    let mut weights = [0.0; WEIGHTS.len()];
    let mut best = score(&filled(pattern, weights)?)?;
    for _ in 0..MOST_PASSES {
        let before = best;
        for &index in &free {
            for is_close in [false, true] {
                let close = [0.5, 0.7, 1.5, 2.0].map(|factor| factor * weights[index]);
                for &weight in if is_close { &close[..] } else { &grid } {
                    let mut trial = weights;
                    trial[index] = weight;
                    let result = score(&filled(pattern, trial)?)?;
                    if result > best {
                        (best, weights) = (result, trial);
                    }
                }
            }
        }
        if best == before || free.len() == 1 {
            break;
        }
    }
    Ok(filled(pattern, weights)?)
}

fn filled(pattern: &str, weights: [f64; WEIGHTS.len()]) -> Result<Expression, SlaError> {
    let text = WEIGHTS.iter().zip(weights).fold(pattern.to_owned(), |text, (name, weight)| {
        let weight = Number::nearest(weight).unwrap_or_default().to_string();
        text.replace(name, &weight)
    });
    text.replace("+ -", "- ").replace("+-", "-").parse()
}
