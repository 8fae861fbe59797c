use hyphal_core::{Error, Init, Result, Scope, Tensor};

use crate::Linear;

/// The slope of the leaky ReLU in both attention papers.
pub(super) const SLOPE: f64 = 0.2;

/// What layers with attention heads share: splitting features into heads, and joining the heads again.
#[derive(Clone, Copy, Debug)]
pub(super) struct Heads {
    pub count: usize,
    pub channels: usize,
    pub concat: bool,
    pub dropout: f64,
}

impl Heads {
    pub fn one(channels: usize) -> Self {
        Self { count: 1, channels, concat: true, dropout: 0.0 }
    }

    /// Maps `[N, F]` to `[N, heads, channels]`.
    pub fn split(&self, scope: &Scope, x: &Tensor, bias: bool) -> Result<Tensor> {
        if self.count == 0 {
            return Err(Error::new("attention", "it needs at least one head"));
        }
        let linear = Linear::new(self.count * self.channels).bias(bias).glorot();
        linear.apply(scope, x)?.reshape_rows(&[self.count, self.channels])
    }

    /// A learned vector for each head.
    pub fn vector(&self, scope: &Scope, name: &str) -> Result<Tensor> {
        scope.parameter(name, &[self.count, self.channels], Init::Glorot)
    }

    /// Sets the heads side by side or averages them, and adds the bias.
    pub fn join(&self, scope: &Scope, heads: &Tensor) -> Result<Tensor> {
        let joined = if self.concat || self.count == 1 {
            heads.reshape_rows(&[self.count * self.channels])?
        } else {
            heads.mean(1)?
        };
        joined.add(&scope.parameter("bias", &[joined.width()], Init::Constant(0.0))?)
    }
}

/// Gives a layer that wraps [`Heads`] its constructor and options.
macro_rules! head_options {
    ($layer:ident) => {
        impl $layer {
            /// A layer with one head of `channels` columns.
            pub fn new(channels: usize) -> Self {
                Self(Heads::one(channels))
            }

            /// The number of heads, each with that many channels.
            pub fn heads(self, count: usize) -> Self {
                Self(Heads { count, ..self.0 })
            }

            /// Whether the heads are set side by side (the default) or averaged.
            pub fn concat(self, concat: bool) -> Self {
                Self(Heads { concat, ..self.0 })
            }

            /// The chance of dropping each attention weight in training.
            pub fn dropout(self, dropout: f64) -> Self {
                Self(Heads { dropout, ..self.0 })
            }
        }
    };
}
pub(super) use head_options;
