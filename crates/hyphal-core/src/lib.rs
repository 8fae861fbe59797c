//! Tensors, gradients, graphs and fused message passing for hyphal.
