//! The submit host's party to agreements.
