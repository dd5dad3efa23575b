//! The pool's demand, and the offline ads that keep sleepers visible to it.
