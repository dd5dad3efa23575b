//! Shows a person at a terminal how far long work has got.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

const REDRAW: Duration = Duration::from_millis(200);

static IS_WANTED: AtomicBool = AtomicBool::new(false);

/// Has this process draw its bars, if standard error is a terminal. A daemon never calls it.
pub fn show() {
    IS_WANTED.store(true, Ordering::Relaxed);
}

/// A bar on standard error, which is wiped when it is dropped. Print nothing while it lives.
pub fn steps(work: &'static str, total: usize) -> ProgressBar {
    bar(work, Some(total as u64), "{spinner} {prefix} {bar:30} {percent}% {elapsed} {msg}")
}

/// The same for bytes, whose total is not known for a pipe.
pub fn bytes(work: &'static str, total: Option<u64>) -> ProgressBar {
    let template = match total {
        Some(_) => "{spinner} {prefix} {bar:30} {decimal_bytes} of {decimal_total_bytes} {elapsed}",
        None => "{spinner} {prefix} {decimal_bytes} {elapsed}",
    };
    bar(work, total, template)
}

/// The same for work that cannot say how far it has got.
pub fn waiting(work: &'static str) -> ProgressBar {
    bar(work, None, "{spinner} {prefix} {elapsed} {msg}")
}

fn bar(work: &'static str, total: Option<u64>, template: &str) -> ProgressBar {
    let target = ProgressDrawTarget::stderr();
    if !IS_WANTED.load(Ordering::Relaxed) || target.is_hidden() {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template(template).expect("the templates are sound");
    let bar = ProgressBar::with_draw_target(total, target).with_style(style).with_prefix(work);
    bar.enable_steady_tick(REDRAW);
    bar.with_finish(ProgressFinish::AndClear)
}
