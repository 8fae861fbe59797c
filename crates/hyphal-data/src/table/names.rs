//! Columns' names, as people spell them.

use unicode_normalization::UnicodeNormalization;

use crate::Result;
use crate::error::{error, quoted};

/// A column's name in lower case, without spaces or punctuation.
pub(crate) fn plain(name: &str) -> String {
    folded(name).chars().filter(|letter| letter.is_alphanumeric()).collect()
}

/// A text in lower case, with one spelling for each accent, space and full-width letter.
pub(crate) fn folded(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.nfkc().collect::<String>().to_lowercase() }
}

/// The words of a name such as `userID` or `user_id`, in lower case. Digits are words of their own.
pub(crate) fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut last) = (String::new(), ' ');
    for letter in name.chars() {
        if (last.is_lowercase() && letter.is_uppercase()) || last.is_numeric() != letter.is_numeric() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
        last = letter;
    }
    folded(&spaced).split_whitespace().map(String::from).collect()
}

/// Whether a column is named as one that identifies rows, or as a data frame's index.
pub(crate) fn is_id_name(name: &str) -> bool {
    let words = words(name);
    let is_id = |word: &String| ["id", "uuid", "guid", "idx"].contains(&word.as_str());
    ["", "index", "unnamed0", "indexlevel0", "rowid", "rownumber", "userid", "nodeid"]
        .contains(&&*plain(name))
        || words.first().is_some_and(is_id)
        || words.last().is_some_and(is_id)
}

/// The places of `name` among `names`: exactly, or failing that but for case, spaces and punctuation.
pub(crate) fn called(names: &[impl AsRef<str>], name: &str) -> Vec<usize> {
    let matching =
        |same: &dyn Fn(&str) -> bool| Vec::from_iter((0..names.len()).filter(|&at| same(names[at].as_ref())));
    let (exact, wanted) = (matching(&|other| other == name), plain(name));
    if exact.is_empty() && !wanted.is_empty() { matching(&|other| plain(other) == wanted) } else { exact }
}

/// The place of the one column that the value of `flag` names, if there is any.
pub(crate) fn find(names: &[impl AsRef<str>], flag: &str, name: &str) -> Result<Option<usize>> {
    match called(names, name)[..] {
        [a, b, ..] => {
            Err(error!("{flag} {}: columns {} and {} both have this name", quoted(name), a + 1, b + 1))
        }
        ref found => Ok(found.first().copied()),
    }
}

/// A repeatable flag's values, with each one that is no column's name split at its commas.
pub(crate) fn split_lists(values: &[String], names: &[impl AsRef<str>]) -> Vec<String> {
    let split = |value: &String| match called(names, value)[..] {
        [] => value.split(',').map(|part| part.trim().to_owned()).collect(),
        _ => vec![value.clone()],
    };
    values.iter().flat_map(split).collect()
}
