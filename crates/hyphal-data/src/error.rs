//! The crate's one error type.

use std::fmt::{self, Display};

/// A result whose error is this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and where. It prints as `file, line 7: cause`, less the parts that don't apply.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    file: Option<String>,
    line: Option<u64>,
    cause: String,
}

impl Error {
    pub(crate) fn new(cause: impl Display) -> Self {
        Self { file: None, line: None, cause: cause.to_string() }
    }

    /// Names the file, unless a more exact name is there already.
    pub(crate) fn in_file(mut self, file: impl Display) -> Self {
        self.file.get_or_insert_with(|| file.to_string());
        self
    }

    /// Line 0 is that of something that is on none.
    pub(crate) fn on_line(mut self, line: u64) -> Self {
        self.line = Some(line).filter(|&line| line > 0);
        self
    }

    /// Adds what the user can do about it.
    pub(crate) fn advising(mut self, advice: impl Display) -> Self {
        self.cause = format!("{} ({advice})", self.cause);
        self
    }

    /// The file at fault. One inside an archive is named `archive.zip/entry`.
    pub fn file(&self) -> Option<&str> {
        self.file.as_deref()
    }

    /// The line at fault, counted from 1.
    pub fn line(&self) -> Option<u64> {
        self.line
    }

    /// What is wrong, without the place.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    fn place(&self) -> Option<String> {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => Some(format!("{file}, line {line}")),
            (None, Some(line)) => Some(format!("line {line}")),
            (file, None) => file.clone(),
        }
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place() {
            Some(place) => write!(f, "{place}: {}", self.cause),
            None => f.write_str(&self.cause),
        }
    }
}

impl From<Error> for hyphal_core::Error {
    fn from(error: Error) -> Self {
        Self::new(error.place().unwrap_or_else(|| "data".into()), error.cause)
    }
}

impl std::error::Error for Error {}

impl From<hyphal_core::Error> for Error {
    fn from(error: hyphal_core::Error) -> Self {
        Self::new(error)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        use std::io::ErrorKind::{InvalidData, InvalidInput, NotFound, UnexpectedEof};
        match error.kind() {
            NotFound => Self::new("no such file or folder"),
            UnexpectedEof => Self::new("the file is cut off"),
            InvalidData | InvalidInput => Self::new(format!("the file is damaged: {error}")),
            _ => Self::new(error),
        }
    }
}

/// An [`Error`] with a formatted cause.
macro_rules! error {
    ($($cause:tt)+) => { $crate::Error::new(format!($($cause)+)) };
}

/// Returns an [`Error`] with a formatted cause unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($cause:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::error!($($cause)+));
        }
    };
}

pub(crate) use {ensure, error};

/// A user's text in quotes, cut short enough for a message.
pub(crate) fn quoted(text: &str) -> String {
    const LONGEST: usize = 60;
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// A list of the user's names, cut short enough for a message.
pub(crate) fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const MOST: usize = 30;
    let mut names = names.into_iter();
    let shown: Vec<String> = names.by_ref().take(MOST).map(|name| quoted(name.as_ref())).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
