//! Attempts known from HTCondor alone.
