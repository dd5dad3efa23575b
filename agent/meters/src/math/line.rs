//! The least-squares line from RAPL, load and GPU draw to the machine's draw less its GPUs.

use super::{Point, extent, mean};

const TERMS: usize = 3;
/// RAPL must have moved by this many watts, or its slope is noise.
const LEAST_SPREAD: f64 = 5.0;

#[derive(Debug, Clone, PartialEq)]
pub struct Line {
    base: f64,
    /// By RAPL watts, by load, and by GPU watts (for their loss in the power supply).
    slopes: [f64; TERMS],
}

impl Line {
    /// Load and GPU draw join RAPL only where they earn their place, and no slope is negative.
    pub fn fit(points: &[Point]) -> Option<Self> {
        let rows: Vec<([f64; TERMS], f64)> = (points.iter())
            .filter_map(|point| Some(([point.rapl?, point.load, point.gpus], point.host())))
            .collect();
        let (low, high) = extent(rows.iter().map(|row| row.0[0]));
        if high < low + LEAST_SPREAD {
            return None;
        }
        let count = rows.len() as f64;
        let choices: [&[usize]; 4] = [&[0], &[0, 1], &[0, 2], &[0, 1, 2]];
        let scored = choices.into_iter().filter(|terms| rows.len() > 2 * terms.len());
        let scored = scored.filter_map(|terms| {
            let line = Self::solve(&rows, terms)?;
            let squares = mean(rows.iter().map(|&(x, y)| (line.at(x) - y).powi(2)))?;
            // The Bayesian information criterion, with a floor so that rounding picks no term.
            Some((count * squares.max(1e-6).ln() + terms.len() as f64 * count.ln(), line))
        });
        scored.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, line)| line)
    }

    pub fn watts(&self, rapl: f64, load: f64, gpus: f64) -> f64 {
        self.at([rapl, load, gpus]).max(0.0)
    }

    fn at(&self, x: [f64; TERMS]) -> f64 {
        self.base + x.iter().zip(self.slopes).map(|(x, slope)| x * slope).sum::<f64>()
    }

    /// Solves the centred normal equations by Gauss-Jordan elimination.
    fn solve(rows: &[([f64; TERMS], f64)], terms: &[usize]) -> Option<Self> {
        let centred = |values: Vec<f64>| {
            let centre = mean(values.iter().copied()).unwrap_or_default();
            (centre, values.into_iter().map(|value| value - centre).collect::<Vec<_>>())
        };
        let mut columns: Vec<_> = terms
            .iter()
            .map(|&term| centred(rows.iter().map(|row| row.0[term]).collect()))
            .collect();
        columns.push(centred(rows.iter().map(|row| row.1).collect()));
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let size = terms.len();
        let mut matrix: Vec<Vec<f64>> = (columns[..size].iter())
            .map(|a| columns.iter().map(|b| dot(&a.1, &b.1)).collect())
            .collect();
        for (pivot, column) in columns[..size].iter().enumerate() {
            let lead = matrix[pivot][pivot];
            // A term that is constant, or that the earlier ones all but determine, has no slope.
            if lead <= (0.01 * dot(&column.1, &column.1)).max(1e-9) {
                return None;
            }
            let unit: Vec<f64> = matrix[pivot].iter().map(|cell| cell / lead).collect();
            for row in &mut matrix {
                let factor = row[pivot];
                row.iter_mut().zip(&unit).for_each(|(cell, unit)| *cell -= factor * unit);
            }
            matrix[pivot] = unit;
        }
        let mut line = Self { base: columns[size].0, slopes: [0.0; TERMS] };
        for ((&term, row), column) in terms.iter().zip(&matrix).zip(&columns) {
            line.slopes[term] = row[size];
            line.base -= row[size] * column.0;
        }
        terms.iter().all(|&term| line.slopes[term] > 0.0).then_some(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn points(host: impl Fn(f64, f64, f64) -> f64) -> Vec<Point> {
        let point = |index: u32| {
            let (load, gpus) = (f64::from(index % 5) / 4.0, f64::from(index % 3) * 200.0);
            let rapl = 30.0 + 100.0 * load + f64::from(index % 7) * 9.0;
            Point { load, gpus, rapl: Some(rapl), watts: host(rapl, load, gpus) + gpus }
        };
        (0..40).map(point).collect()
    }

    #[test]
    fn a_known_line_is_recovered() {
        let line =
            Line::fit(&points(|rapl, load, gpus| 60.0 + 1.2 * rapl + 15.0 * load + 0.1 * gpus));
        assert!((line.unwrap().watts(200.0, 1.0, 500.0) - 365.0).abs() < 1e-6);
    }

    #[test]
    fn a_meter_that_falls_as_rapl_rises_gives_no_line() {
        assert_eq!(Line::fit(&points(|rapl, _, _| 400.0 - rapl)), None);
    }
}
