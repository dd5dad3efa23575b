//! Decides which nodes sleep and which wake.
