//! Service-level terms, their allocation and their prices.
