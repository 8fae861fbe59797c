//! Dataset readers, generators, splits and batches for hyphal.
