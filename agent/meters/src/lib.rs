//! A node's power meters, load model and calibration.
