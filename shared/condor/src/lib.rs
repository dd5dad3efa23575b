//! HTCondor's ClassAds, logs and tools.
