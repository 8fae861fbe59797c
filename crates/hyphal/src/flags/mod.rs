//! The flags of `hyphal train`, and the way from them to an experiment. The command line, config files and sweeps all
//! take it, so a new flag is declared once.

pub mod data;
mod document;
mod experiment;
pub mod learning;
mod reading;
mod request;
pub(crate) mod scale;
pub mod values;
mod vocabulary;

pub use document::{Document, Keys, Settings};
pub use experiment::AnyExperiment;
pub use hyphal_nn::registry::suggestion;
pub use reading::{Material, Reading};
pub use request::{Request, check_split};
pub use vocabulary::{Vocabulary, one_line};

/// The arguments of `hyphal` as a line for a shell.
pub fn command_line(words: &[String]) -> String {
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_=.,:/@+".contains(letter);
    let quoted = |word: &String| match word.chars().all(is_plain) {
        true => word.clone(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    };
    format!("hyphal {}", Vec::from_iter(words.iter().map(quoted)).join(" "))
}
