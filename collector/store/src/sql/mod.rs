//! One way to run SQL on either database.
