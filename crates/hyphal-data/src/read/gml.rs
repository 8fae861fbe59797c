//! The Graph Modelling Language (Himsolt 1997): nested lists of keys and values.

use std::collections::{HashMap, HashSet};

use quick_xml::escape::unescape;

use super::files::{Files, strip_suffix};
use super::network::{self, NodeTable, Source};
use super::records::{LineCounter, Records};
use crate::dataset::Remarks;
use crate::error::{ensure, error, quoted};
use crate::table::{Column, Table};
use crate::{Dataset, ReadOptions, Result};

const EXTENSION: &str = ".gml";

pub(super) fn key(name: &str) -> Option<&str> {
    strip_suffix(name, EXTENSION).map(|_| name)
}

pub(super) fn read(files: &Files, name: &str, options: &ReadOptions) -> Result<Dataset> {
    files.read(name, |contents| {
        let (place, mut remarks) = (files.place(name), Remarks::default());
        let (nodes, edges, directed) = parse(&contents.text()?)?;
        let (mut nodes, mut edges) =
            (nodes.into_columns(&place, |_| "")?, edges.into_columns(&place, |_| "")?);
        ensure!(nodes[0].len() > 0, "the graph has no nodes");
        use_labels(&mut nodes, &mut edges, &mut remarks)?;
        let source =
            Source { nodes: vec![NodeTable::keyed(nodes)], directed, ..Source::new(Table::held(edges)) };
        network::read(source, strip_suffix(name, EXTENSION).unwrap_or(name), options, remarks)
    })
}

/// NetworkX numbers the nodes, and writes the user's ids as their labels.
fn use_labels(nodes: &mut Vec<Column>, edges: &mut [Column], remarks: &mut Remarks) -> Result<()> {
    let identifies = |column: &Column| {
        column.cells().filter(|cell| !cell.is_empty()).collect::<HashSet<_>>().len() == column.len()
    };
    let labels = nodes.iter().position(|column| column.name() == "label" && identifies(column));
    let Some(labels) = labels.filter(|_| identifies(&nodes[0])) else { return Ok(()) };
    let label_of: HashMap<_, _> = nodes[0].cells().zip(nodes[labels].cells()).collect();
    for ends in &mut edges[..2] {
        let label = |(row, id)| label_of.get(id).ok_or_else(|| ends.fault(row, "is no node's id"));
        *ends = ends.with_cells(ends.cells().enumerate().map(label).collect::<Result<_>>()?);
    }
    nodes[0] = nodes.remove(labels);
    remarks.note("the nodes' ids are their labels");
    Ok(())
}

struct Tokens<'a> {
    text: &'a str,
    place: usize,
}

impl<'a> Tokens<'a> {
    /// A bracket, a word, or a string with its quotes.
    fn next(&mut self) -> Result<Option<&'a str>> {
        let mut rest = self.text[self.place..].trim_start();
        while rest.starts_with('#') {
            rest = rest.split_once(['\n', '\r']).unwrap_or_default().1.trim_start();
        }
        self.place = self.text.len() - rest.len();
        let length = match rest.chars().next() {
            None => return Ok(None),
            Some('[' | ']') => 1,
            Some('"') => {
                2 + rest[1..].find('"').ok_or_else(|| error!("a quote opens here and is never closed"))?
            }
            Some(_) => rest
                .find(|letter: char| letter.is_whitespace() || "[]".contains(letter))
                .unwrap_or(rest.len()),
        };
        self.place += length;
        Ok(Some(&rest[..length]))
    }
}

/// The nodes, the edges, and whether those are directed. Lists inside a node or edge, such as `graphics`, are left out.
fn parse(text: &str) -> Result<(Records, Records, bool)> {
    let (mut nodes, mut edges) = (Records::new(&["id"]), Records::new(&["source", "target"]));
    let (mut tokens, mut lines) = (Tokens { text, place: 0 }, LineCounter::new(text));
    let (mut open, mut graphs, mut directed) = (Vec::new(), 0, false);
    let mut read = || {
        while let Some(key) = tokens.next()? {
            if key == "]" {
                open.pop().ok_or_else(|| error!("this ] closes nothing"))?;
                continue;
            }
            ensure!(
                key.starts_with(|letter: char| letter.is_alphabetic() || letter == '_'),
                "expected a key, not {}",
                quoted(key)
            );
            let value = tokens.next()?.ok_or_else(|| error!("the file is cut off"))?;
            ensure!(value != "]", "{} has no value", quoted(key));
            if value == "[" {
                open.push(key);
                match open[..] {
                    ["graph"] => graphs += 1,
                    ["graph", "node"] => nodes.start(lines.at(tokens.place)),
                    ["graph", "edge"] => edges.start(lines.at(tokens.place)),
                    _ => {}
                }
                continue;
            }
            // A bare `&` is common, and is itself.
            let value = value.trim_matches('"');
            let value = unescape(value).unwrap_or(value.into());
            match open[..] {
                ["graph"] if key == "directed" => directed = value == "1",
                ["graph", "node"] => nodes.set(key, &value),
                ["graph", "edge"] => edges.set(key, &value),
                _ => {}
            }
        }
        ensure!(open.is_empty(), "the file is cut off");
        Ok(())
    };
    read().map_err(|fault: crate::Error| fault.on_line(lines.at(tokens.place)))?;
    ensure!(graphs == 1, "it has {graphs} graphs, and one is expected");
    Ok((nodes, edges, directed))
}
