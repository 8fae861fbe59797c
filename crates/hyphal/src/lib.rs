//! Fast, repeatable graph neural networks: a library and a command line.
