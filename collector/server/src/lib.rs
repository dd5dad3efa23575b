//! The collector: enrols agents and stores what they report.
