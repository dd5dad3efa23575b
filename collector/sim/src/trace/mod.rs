//! Traces of real jobs, and their replay.
