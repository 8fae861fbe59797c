//! A SMILES's tokens and their order. `chematic` passes over empty branches, dangling bonds and misspelt atoms, which
//! RDKit refuses and which are what a slip of the keyboard or a cut-off cell leaves.

const AROMATIC: [&str; 10] = ["b", "c", "n", "o", "p", "s", "as", "se", "si", "te"];

/// What came last.
#[derive(Clone, Copy, PartialEq)]
enum After {
    /// The start or a dot, or a bond that opens a branch: only an atom may follow.
    Gap,
    /// An atom, or a ring closure or whole branch of it.
    Atom,
    Bond,
    BranchStart,
}

/// Says what is out of place, if anything.
pub(super) fn check(smiles: &str) -> Result<(), String> {
    let (mut rest, mut last, mut depth) = (smiles, After::Gap, 0);
    while let Some(first) = rest.chars().next() {
        let through = |end: char| rest.find(end).map_or(rest.len(), |at| at + 1);
        let length = match first {
            '[' => through(']'),
            '%' if rest.starts_with("%(") => through(')'),
            _ if rest.starts_with("->") || rest.starts_with("<-") => 2,
            _ => first.len_utf8(),
        };
        match first {
            '[' => check_bracket(&rest[..length])?,
            '(' => depth += 1,
            ')' => depth -= 1,
            '.' if depth > 0 => return Err("a dot is inside a branch, or a branch is not closed".into()),
            _ => {}
        }
        last = match (first, last) {
            ('[' | '*' | 'A'..='Z' | 'a'..='z', _) => After::Atom,
            ('0'..='9' | '%', After::Atom | After::Bond) | (')', After::Atom) => After::Atom,
            ('(', After::Atom) => After::BranchStart,
            ('.', After::Atom) => After::Gap,
            ('-' | '=' | '#' | '$' | ':' | '/' | '\\' | '<' | '~', After::Atom) => After::Bond,
            ('-' | '=' | '#' | '$' | ':' | '/' | '\\' | '<' | '~', After::BranchStart) => After::Gap,
            _ => return Err(format!("unexpected {first:?} at position {}", smiles.len() - rest.len())),
        };
        rest = &rest[length..];
    }
    if last == After::Atom { Ok(()) } else { Err("it ends where an atom should follow".into()) }
}

/// The parser would take any element in lower case as aromatic, and so `[cnH]` as copernicium.
fn check_bracket(atom: &str) -> Result<(), String> {
    let inside = atom[1..].trim_start_matches(|letter: char| letter.is_ascii_digit());
    let lower_case = inside.split(|letter: char| !letter.is_ascii_lowercase()).next().unwrap_or_default();
    if !lower_case.is_empty() && !AROMATIC.contains(&lower_case) {
        return Err(format!("{lower_case:?} is not an aromatic element"));
    }
    if atom.ends_with(":]") { Err("an atom's map number is missing".into()) } else { Ok(()) }
}
