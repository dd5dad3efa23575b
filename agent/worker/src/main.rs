//! `roost-agent`.

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    roost_program::exit_code("roost-agent", roost_worker::cli::Args::parse().run())
}

/// These stand in for the C library's, so that its `libm`, which would be half a megabyte of the
/// agent's memory, is not loaded.
#[allow(unsafe_code)]
mod maths {
    #[unsafe(no_mangle)]
    extern "C" fn exp(x: f64) -> f64 {
        libm::exp(x)
    }

    #[unsafe(no_mangle)]
    extern "C" fn log(x: f64) -> f64 {
        libm::log(x)
    }

    #[unsafe(no_mangle)]
    extern "C" fn log10(x: f64) -> f64 {
        libm::log10(x)
    }

    #[unsafe(no_mangle)]
    extern "C" fn pow(x: f64, y: f64) -> f64 {
        libm::pow(x, y)
    }
}
