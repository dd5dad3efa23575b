//! Traces in the Standard Workload Format, and SLA workloads.
#![no_main]

use roost_sim::{sla, trace};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(trace) = trace::read("file", bytes) {
        assert!(trace.jobs.is_sorted_by_key(|job| job.submit));
        assert!(trace.jobs.iter().all(|job| job.cpus > 0 && !job.run.is_zero()));
        assert!(trace.core_seconds().is_finite());
    }
    if let Ok((workload, _)) = sla::table::read("file", bytes) {
        sla::table::write(&workload);
    }
});
