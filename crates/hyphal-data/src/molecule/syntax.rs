//! The order of a SMILES's tokens. `chematic` passes over empty branches and dangling bonds, which RDKit refuses
//! and which are what a slip of the keyboard or a cut-off cell leaves.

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

/// Says what is out of place, if anything. The atoms themselves are left to the parser.
pub(super) fn check(smiles: &str) -> Result<(), String> {
    let (mut rest, mut last) = (smiles, After::Gap);
    while let Some(first) = rest.chars().next() {
        let through = |end: char| rest.find(end).map_or(rest.len(), |at| at + 1);
        let length = match first {
            '[' => through(']'),
            '%' if rest.starts_with("%(") => through(')'),
            _ if rest.starts_with("->") || rest.starts_with("<-") => 2,
            _ => first.len_utf8(),
        };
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
