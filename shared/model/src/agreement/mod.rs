//! Service agreements, and the votes that change them.
