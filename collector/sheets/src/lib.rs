//! Reads tables as spreadsheets save them.
