//! The watch, on views of the queue that are written out here.
