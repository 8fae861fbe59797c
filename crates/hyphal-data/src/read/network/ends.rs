//! Which columns of an edge table are its ends, and whether its first row names them.

use super::saved;
use crate::dataset::Remarks;
use crate::error::{ensure, error, listed, quoted};
use crate::table::{Table, is_number, names, plain};
use crate::{ReadOptions, Result};

/// In order of precedence: a `target` beside a `dst` is something to predict.
const SOURCES: [&str; 9] = ["source", "src", "from", "origin", "sender", "start", "head", "row", "u"];
const DESTINATIONS: [&str; 12] =
    ["destination", "dst", "dest", "to", "target", "tgt", "receiver", "recipient", "end", "tail", "col", "v"];
/// Words that only say that a column holds ids.
const FILLERS: [&str; 6] = ["id", "node", "name", "vertex", "idx", "index"];
/// `valid_from` and `start_date` are not ends.
const TIME_WORDS: [&str; 8] = ["date", "time", "timestamp", "valid", "year", "at", "day", "datetime"];
/// The usual two kinds of node.
const CHOOSERS: [&str; 13] = [
    "user", "customer", "client", "buyer", "member", "actor", "author", "student", "patient", "reader",
    "reviewer", "person", "drug",
];
const CHOSEN: [&str; 17] = [
    "item", "product", "movie", "film", "book", "song", "track", "artist", "paper", "article", "course",
    "sku", "game", "video", "business", "disease", "protein",
];

/// What a column is named for, such as `user` for `userId`.
pub(super) fn subject(name: &str) -> String {
    let words = names::words(name).into_iter().filter(|word| !FILLERS.contains(&word.as_str()));
    let subject: String = words.collect();
    let bare =
        ["nodeid", "id"].iter().find_map(|end| subject.strip_suffix(end).filter(|rest| rest.len() > 1));
    bare.unwrap_or(&subject).into()
}

fn has_word(name: &str, words: &[&str]) -> bool {
    words.contains(&&*subject(name)) || names::words(name).iter().any(|word| words.contains(&word.as_str()))
}

/// Whether the two names are such as `user` and `item`.
pub(super) fn name_two_kinds([first, second]: [&str; 2]) -> bool {
    let is_only = |name, ours: &[&str], theirs: &[&str]| has_word(name, ours) && !has_word(name, theirs);
    let in_order = |who, what| is_only(who, &CHOOSERS, &CHOSEN) && is_only(what, &CHOSEN, &CHOOSERS);
    in_order(first, second) || in_order(second, first)
}

/// The two of the `free` columns whose names say that they are the ends.
fn usual(header: &[String], free: &[usize]) -> Option<[usize; 2]> {
    let subjects: Vec<_> = header.iter().map(|name| subject(name)).collect();
    let first = |words: &[&str], is: &dyn Fn(usize, &str) -> bool| {
        words.iter().find_map(|word| free.iter().copied().find(|&at| is(at, word)))
    };
    let pair = |sources: &[&str], destinations: &[&str], is: &dyn Fn(usize, &str) -> bool| {
        Some([first(sources, is)?, first(destinations, is)?]).filter(|[from, to]| from != to)
    };
    let is_exactly = |at: usize, word: &str| subjects[at] == word;
    let is_in_part =
        |at: usize, word: &str| has_word(&header[at], &[word]) && !has_word(&header[at], &TIME_WORDS);
    pair(&SOURCES[..5], &DESTINATIONS[..8], &is_exactly)
        .or_else(|| pair(&CHOOSERS, &CHOSEN, &is_exactly))
        .or_else(|| pair(&SOURCES[..5], &DESTINATIONS[..8], &is_in_part))
        .or_else(|| pair(&SOURCES, &DESTINATIONS, &is_exactly))
}

/// Such as `id_1` and `id_2`, but not the first two of more. These may as well be a row's ids as a header.
fn numbered(header: &[String], free: &[usize]) -> Option<[usize; 2]> {
    let nouns = [&FILLERS[..], &CHOOSERS, &CHOSEN, &["gene", "character", "account"]].concat();
    let find = |name: String| free.iter().copied().find(|&at| plain(&header[at]) == name);
    let pair = |at: usize, [one, two, three]: [char; 3]| {
        let name = plain(&header[at]);
        let stem = name.strip_suffix(one).filter(|stem| nouns.iter().any(|noun| stem.ends_with(noun)))?;
        Some([at, find(format!("{stem}{two}")).filter(|_| find(format!("{stem}{three}")).is_none())?])
    };
    free.iter().take(3).find_map(|&at| pair(at, ['1', '2', '3']).or_else(|| pair(at, ['a', 'b', 'c'])))
}

/// The columns that are called as the ends were in training.
fn as_in_training(header: &[String], options: &ReadOptions) -> Option<[usize; 2]> {
    let [from, to] = saved(options)?.ends.each_ref().map(|name| names::called(header, name).first().copied());
    Some([from?, to?])
}

/// Whether a row names the two ends.
pub(in crate::read) fn is_header(row: &[String], options: &ReadOptions) -> bool {
    let named = || options.source.iter().chain(&options.destination).filter(|name| !is_number(name));
    if named().count() > 0 {
        return row.len() > 1 && named().all(|name| !names::called(row, name).is_empty());
    }
    as_in_training(row, options).is_some_and(|[from, _]| !is_number(&row[from]))
        || usual(row, &Vec::from_iter(0..row.len())).is_some()
}

/// Takes the first row as an edge if it looks like the rows below it.
pub(super) fn settle_header(table: &mut Table, options: &ReadOptions, remarks: &mut Remarks) -> Result<()> {
    if !table.is_text() {
        ensure!(options.header.is_none(), "--header applies only to a table in text");
        return Ok(());
    }
    let first = table.names().to_vec();
    let names_a_column = |name: &String| !is_number(name) && !table.called(name).is_empty();
    let flags = [&options.source, &options.destination, &options.weight, &options.time, &options.graph_id];
    let mut flags = flags.into_iter().flatten().chain(&options.targets).chain(&options.edge_features);
    let is_known = is_header(&first, options) || flags.any(names_a_column);
    let has_header = options.header.or(is_known.then_some(true)).unwrap_or_else(|| {
        let below: Vec<_> = (0..first.len().min(8)).map(|column| table.sample(column)).collect();
        let all_have =
            |cells: &[String], has: fn(&str) -> bool| !cells.is_empty() && cells.iter().all(|cell| has(cell));
        let differs = |has: fn(&str) -> bool| {
            first.iter().zip(&below).any(|(name, cells)| !has(name) && all_have(cells, has))
        };
        let has_digit = |cell: &str| cell.contains(|letter: char| letter.is_ascii_digit());
        let recurs = first.iter().take(2).any(|name| below.iter().take(2).flatten().any(|cell| cell == name));
        // pandas numbers the columns of a frame that has no names.
        let is_unlike = differs(is_number) || differs(has_digit) || differs(|cell| !is_number(cell));
        if !recurs && numbered(&first, &Vec::from_iter(0..first.len())).is_some() {
            return true;
        }
        let had_none = saved(options).is_some_and(|saved| is_number(&saved.ends[0]));
        if is_unlike || recurs || had_none || first.iter().take(2).all(|name| has_digit(name)) {
            return is_unlike;
        }
        let doubt = error!("{} is taken as the header: if it is an edge, give --header no", listed(&first));
        remarks.warn(doubt.in_file(table.place()));
        true
    });
    if !has_header {
        table.without_header();
        remarks.note(
            "the edge table has no header, so its columns are called 1, 2 and so on (--header changes this)",
        );
    }
    Ok(())
}

/// The source and destination columns.
pub(super) fn choose(table: &Table, options: &ReadOptions, remarks: &mut Remarks) -> Result<[usize; 2]> {
    let header = table.names();
    let named = |flag, name: &Option<String>| name.as_ref().map(|name| table.column(flag, name)).transpose();
    let given = [named("--source", &options.source)?, named("--destination", &options.destination)?];
    let graph_id = super::graph_id(options).into_iter().cloned();
    let others = [&options.weight, &options.time, &options.split_column].into_iter().flatten().cloned();
    let others =
        [others.chain(graph_id).collect(), options.edge_features.clone(), options.ignored.clone()].concat();
    let taken: Vec<_> =
        names::split_lists(&others, header).iter().flat_map(|name| table.called(name)).collect();
    let free = Vec::from_iter((0..header.len()).filter(|at| !taken.contains(at)));

    let by_name =
        as_in_training(header, options).or_else(|| usual(header, &free)).or_else(|| numbered(header, &free));
    let is_row_number =
        |at: &usize| ["", "id", "edgeid", "index", "unnamed0"].contains(&&*plain(&header[*at]));
    let is_target = |at: &usize| options.targets.iter().any(|name| table.called(name).contains(at));
    let mut left =
        Vec::from_iter(free.iter().copied().filter(|at| !is_target(at) && !given.contains(&Some(*at))));
    let needed = given.iter().filter(|end| end.is_none()).count();
    if left.iter().filter(|at| !is_row_number(at)).count() >= needed {
        left.retain(|at| !is_row_number(at));
    }
    let ends = match (given, by_name, &left[..]) {
        ([Some(from), Some(to)], ..) | ([None, None], Some([from, to]), _) => [from, to],
        ([Some(from), None], Some([a, b]), _) => [from, if from == b { a } else { b }],
        ([None, Some(to)], Some([a, b]), _) => [if to == a { b } else { a }, to],
        ([Some(from), None], None, &[to])
        | ([None, Some(to)], None, &[from])
        | ([None, None], None, &[from, to]) => [from, to],
        ([None, None], None, &[from, to, ..]) if header[0] == "1" => [from, to],
        ([None, None], None, &[from, to, ref rest @ ..])
            if rest.iter().all(|&at| holds_measures(table, at)) =>
        {
            [from, to]
        }
        (_, _, [] | [_]) => {
            return Err(error!(
                "an edge table needs two columns of ids, and a table of molecules one of SMILES: the columns are {}",
                listed(header)
            ));
        }
        _ => {
            return Err(error!(
                "it is not clear which columns are an edge's ends: give --source and --destination (or --smiles, for molecules) from {}",
                listed(header)
            ));
        }
    };
    let is_fraction = |cell: &String| is_number(cell) && cell.contains(['.', ',']) && !cell.ends_with(".0");
    for at in ends.into_iter().filter(|&at| by_name.is_none() && !given.contains(&Some(at))) {
        let cells = table.sample(at);
        ensure!(
            2 * cells.iter().filter(|cell| is_fraction(cell)).count() <= cells.len(),
            "column {} has fractions, not ids: give --source and --destination from {}",
            quoted(&header[at]),
            listed(header)
        );
    }
    ensure!(
        ends[0] != ends[1],
        "the source and the destination are both column {}",
        quoted(&header[ends[0]])
    );
    let [from, to] = ends.map(|at| quoted(&header[at]));
    remarks.note(format!(
        "edges are from column {from} to column {to} (--source and --destination change this)"
    ));
    Ok(ends)
}

/// Whether a column has numbers or dates, and is not named like ids.
fn holds_measures(table: &Table, column: usize) -> bool {
    let starts_with_digit = |cell: &String| cell.starts_with(|letter: char| letter.is_ascii_digit());
    !names::is_id_name(&table.names()[column])
        && table
            .sample(column)
            .iter()
            .all(|cell| cell.is_empty() || is_number(cell) || starts_with_digit(cell))
}
