//! The pool's party to agreements.
