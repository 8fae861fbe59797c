//! The engine's tests, as one binary so that it is linked once.

mod gradients;
mod graphs;
mod messages;
mod programs;
mod refusals;
mod support;
mod tensors;
