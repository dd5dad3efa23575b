//! The roost command.
