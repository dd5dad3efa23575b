//! System tests on the real binaries.
