//! Layers, models, losses and optimisers for hyphal.
