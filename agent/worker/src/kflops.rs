//! The speed of one core where HTCondor gives none: like its own figure, LINPACK on a 100 × 100
//! system in double precision.

use std::hint::black_box;
use std::path::Path;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use roost_program::files;

use crate::alarm::Nudge;
use crate::clock::thread_cpu;

const FILE: &str = "kflops";
const ORDER: usize = 100;
/// Measured in this thread's CPU time, so that other work on the machine does not slow it.
const RUN_TIME: Duration = Duration::from_millis(400);

type Matrix = [[f64; ORDER]; ORDER];

/// The figure from the last benchmark on this hardware, else from a new one. On a busy machine
/// that takes seconds, so it has a thread of its own.
pub fn find(data_dir: &Path, hardware: &str, nudge: Nudge) -> Receiver<u64> {
    let (data_dir, hardware, (found, figure)) =
        (data_dir.to_owned(), hardware.to_owned(), channel());
    let finding = std::thread::Builder::new().name("benchmark".into()).spawn(move || {
        let _ = found.send(cached(&data_dir, &hardware));
        nudge.send();
    });
    if let Err(error) = finding {
        tracing::warn!("cannot run the benchmark: {error}");
    }
    figure
}

fn cached(data_dir: &Path, hardware: &str) -> u64 {
    let path = data_dir.join(FILE);
    let saved = std::fs::read_to_string(&path).unwrap_or_default();
    let saved = saved.split_once('\n').filter(|(_, on)| on.trim_end() == hardware);
    saved.and_then(|(kflops, _)| kflops.parse().ok()).unwrap_or_else(|| {
        let kflops = benchmark();
        if let Err(error) =
            files::replace(&path, format!("{kflops}\n{hardware}\n").as_bytes(), 0o644)
        {
            tracing::warn!("cannot write {}: {error}", path.display());
        }
        kflops
    })
}

fn benchmark() -> u64 {
    let (matrix, sums) = system();
    let (start, mut solved) = (thread_cpu(), 0.0);
    while thread_cpu() - start < RUN_TIME {
        black_box(solve(black_box(&mut matrix.clone()), sums));
        solved += 1.0;
    }
    let order = ORDER as f64;
    let operations = 2.0 / 3.0 * order.powi(3) + 2.0 * order.powi(2);
    (solved * operations / (thread_cpu() - start).as_secs_f64() / 1000.0) as u64
}

/// A fixed random matrix, by rows, and a right-hand side for which every unknown is 1.
fn system() -> (Box<Matrix>, [f64; ORDER]) {
    let mut random = fastrand::Rng::with_seed(1);
    let matrix = Box::new([(); ORDER].map(|()| [(); ORDER].map(|()| random.f64() - 0.5)));
    let sums = matrix.each_ref().map(|row| row.iter().sum());
    (matrix, sums)
}

/// Gaussian elimination with partial pivoting.
fn solve(matrix: &mut Matrix, mut values: [f64; ORDER]) -> [f64; ORDER] {
    // A stride that the compiler cannot see keeps the loop scalar, like HTCondor's. With vector
    // instructions the figure is twice as high, and would outrank nodes that HTCondor measured.
    let stride = black_box(1);
    for column in 0..ORDER {
        let size = |row: &usize| matrix[*row][column].abs();
        let largest = (column..ORDER).max_by(|a, b| size(a).total_cmp(&size(b))).unwrap_or(column);
        matrix.swap(column, largest);
        values.swap(column, largest);
        let (above, below) = matrix.split_at_mut(column + 1);
        let (pivot, pivot_value) = (&above[column], values[column]);
        for (row, value) in below.iter_mut().zip(&mut values[column + 1..]) {
            let factor = row[column] / pivot[column];
            for cell in (column + 1..ORDER).step_by(stride) {
                row[cell] -= factor * pivot[cell];
            }
            *value -= factor * pivot_value;
        }
    }
    for row in (0..ORDER).rev() {
        let known: f64 = (row + 1..ORDER).map(|column| matrix[row][column] * values[column]).sum();
        values[row] = (values[row] - known) / matrix[row][row];
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_benchmark_really_solves_its_system() {
        let (mut matrix, sums) = system();
        assert!(solve(&mut matrix, sums).iter().all(|unknown| (unknown - 1.0).abs() < 1e-9));
    }

    #[test]
    fn a_figure_is_kept_until_the_hardware_changes() {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join(FILE), "7\nold board\n").unwrap();
        assert_eq!(cached(dir.path(), "old board"), 7);
        let fresh = cached(dir.path(), "new board");
        assert!(fresh > 7);
        assert_eq!(cached(dir.path(), "new board"), fresh);
    }
}
