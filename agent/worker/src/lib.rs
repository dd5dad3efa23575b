//! The agent that meters one HTCondor worker.
