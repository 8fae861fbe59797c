//! The engine's one error type.

/// What went wrong, and in which operation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{operation}: {cause}")]
pub struct Error {
    operation: String,
    cause: String,
}

/// The result of an operation that can be refused.
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error that prints as `operation: cause`.
    pub fn new(operation: impl Into<String>, cause: impl Into<String>) -> Self {
        Self { operation: operation.into(), cause: cause.into() }
    }

    /// The operation that was refused.
    pub fn operation(&self) -> &str {
        &self.operation
    }

    /// Why it was refused.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

macro_rules! refuse {
    ($operation:expr, $($cause:tt)+) => {
        return Err($crate::Error::new($operation, format!($($cause)+)))
    };
}

macro_rules! ensure {
    ($condition:expr, $operation:expr, $($cause:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            $crate::error::refuse!($operation, $($cause)+);
        }
    }};
}

pub(crate) use {ensure, refuse};
