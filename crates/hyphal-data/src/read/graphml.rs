//! GraphML, as NetworkX, igraph, Gephi and yEd write it.

use std::collections::HashMap;

use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::files::{Files, strip_suffix};
use super::network::{self, NodeTable, Source};
use super::records::{LineCounter, Records};
use crate::dataset::Remarks;
use crate::error::{ensure, error, listed, quoted};
use crate::table::{Column, Table, names};
use crate::{Dataset, Error, ReadOptions, Result};

const EXTENSION: &str = ".graphml";
/// What Gephi adds to each node. A layout is made from all the edges, so it would give away held-out links.
const DRAWING: [&str; 7] = ["x", "y", "z", "size", "r", "g", "b"];

pub(super) fn key(name: &str) -> Option<&str> {
    strip_suffix(name, EXTENSION).map(|_| name)
}

pub(super) fn read(files: &Files, name: &str, options: &ReadOptions) -> Result<Dataset> {
    files.read(name, |contents| {
        let (place, mut remarks) = (files.place(name), Remarks::default());
        let Document { keys, nodes, edges, directed, .. } = Document::parse(&contents.text()?)?;
        let default = |domain: &'static str| {
            let keys = &keys;
            move |name: &str| {
                let is_it = |key: &&Key| key.name == name && [domain, "all"].contains(&key.domain.as_str());
                keys.values().find(is_it).map_or("", |key| key.default.as_str())
            }
        };
        let mut nodes = nodes.into_columns(&place, default("node"))?;
        leave_out_drawing(&mut nodes, options, &mut remarks);
        let edges = Table::held(edges.into_columns(&place, default("edge"))?);
        let nodes = Vec::from_iter((nodes[0].len() > 0).then(|| NodeTable::keyed(nodes)));
        let source = Source { nodes, directed, ..Source::new(edges) };
        network::read(source, strip_suffix(name, EXTENSION).unwrap_or(name), options, remarks)
    })
}

fn leave_out_drawing(nodes: &mut Vec<Column>, options: &ReadOptions, remarks: &mut Remarks) {
    let header = Vec::from_iter(nodes.iter().map(|column| column.name().to_owned()));
    if ["x", "y", "size"].iter().all(|name| header.iter().any(|other| other == name)) {
        let asked = names::split_lists(
            &[&options.features[..], &options.targets, &options.ignored].concat(),
            &header,
        );
        let is_drawing = |column: &mut Column| {
            let name = column.name();
            DRAWING.contains(&name)
                && names::called(&asked, name).is_empty()
                && options.kind_of(name).is_none()
        };
        let left_out = listed(nodes.extract_if(.., is_drawing).map(|column| column.name().to_owned()));
        remarks.note(format!(
            "node columns {left_out} are left out: they only draw the graph (--features would keep them)"
        ));
    }
}

struct Key {
    name: String,
    domain: String,
    default: String,
}

struct Document {
    keys: HashMap<String, Key>,
    nodes: Records,
    edges: Records,
    directed: bool,
    graphs: usize,
    /// The elements that are open, each with the id of its key if it has one.
    open: Vec<(String, String)>,
    text: String,
}

fn attribute(element: &BytesStart, name: &str) -> Result<Option<String>> {
    let Some(found) = element.try_get_attribute(name).map_err(malformed)? else { return Ok(None) };
    Ok(Some(found.normalized_value(XmlVersion::Implicit1_0).map_err(malformed)?.into()))
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    error!("the XML is damaged or cut off: {cause}")
}

impl Document {
    fn parse(text: &str) -> Result<Self> {
        let (nodes, edges) = (Records::new(&["id"]), Records::new(&["source", "target"]));
        let mut document = Self {
            keys: HashMap::new(),
            nodes,
            edges,
            directed: false,
            graphs: 0,
            open: Vec::new(),
            text: String::new(),
        };
        let (mut reader, mut lines) = (Reader::from_str(text), LineCounter::new(text));
        reader.config_mut().expand_empty_elements = true;
        loop {
            let event = reader.read_event();
            let line = lines.at(reader.buffer_position() as usize);
            match event.map_err(malformed).and_then(|event| document.take(event, line)) {
                Ok(true) => {}
                Ok(false) => break,
                Err(fault) => return Err(fault.on_line(line)),
            }
        }
        ensure!(document.graphs == 1, "it has no <graph>");
        Ok(document)
    }

    /// Returns whether there is more.
    fn take(&mut self, event: Event, line: u64) -> Result<bool> {
        match event {
            Event::Start(element) => self.start(&element, line)?,
            Event::End(_) => self.end()?,
            Event::Text(text) => self.text += &text.xml10_content(),
            Event::CData(text) => self.text += &text.xml10_content(),
            Event::GeneralRef(name) => {
                self.text += &unescape(&format!("&{};", name.xml10_content())).map_err(malformed)?
            }
            Event::Eof => {
                ensure!(self.open.is_empty(), "the file is cut off");
                return Ok(false);
            }
            _ => {}
        }
        Ok(true)
    }

    fn start(&mut self, element: &BytesStart, line: u64) -> Result<()> {
        let tag = element.local_name().as_ref().to_owned();
        let required =
            |name: &str| attribute(element, name)?.ok_or_else(|| error!("this <{tag}> has no {name}"));
        let mut key = String::new();
        match tag.as_str() {
            // An editor's own elements are inside <data>.
            _ if self.open.iter().rev().take(16).any(|(tag, _)| tag == "data") => {}
            "key" => {
                key = required("id")?;
                let is_graphics = attribute(element, "yfiles.type")?.is_some();
                let name = if is_graphics {
                    String::new()
                } else {
                    attribute(element, "attr.name")?.unwrap_or(key.clone())
                };
                let domain = attribute(element, "for")?.unwrap_or("all".into());
                // The structure's own columns keep their names.
                let own: &[&str] = if domain == "node" { &["id"] } else { &["id", "source", "target"] };
                let name =
                    if own.contains(&name.to_lowercase().as_str()) { format!("data {name}") } else { name };
                self.keys.insert(key.clone(), Key { name, domain, default: String::new() });
            }
            "graph" => {
                self.graphs += 1;
                ensure!(
                    self.graphs == 1,
                    "it has several graphs, or one inside a node, and only one can be read"
                );
                self.directed =
                    attribute(element, "edgedefault")?.is_some_and(|default| default == "directed");
            }
            "node" => {
                self.nodes.start(line);
                self.nodes.set("id", &required("id")?);
            }
            "edge" => {
                let agrees = attribute(element, "directed")?
                    .is_none_or(|own| ["true", "1"].contains(&&*own) == self.directed);
                ensure!(
                    agrees,
                    "this edge's direction is not the graph's edgedefault, and mixed graphs cannot be read"
                );
                self.edges.start(line);
                self.edges.set("source", &required("source")?);
                self.edges.set("target", &required("target")?);
            }
            "hyperedge" => return Err(error!("hyperedges cannot be read")),
            "data" => key = required("key")?,
            _ => {}
        }
        self.open.push((tag, key));
        self.text.clear();
        Ok(())
    }

    fn end(&mut self) -> Result<()> {
        let (Some((tag, key)), Some((parent, parent_key))) = (self.open.pop(), self.open.last()) else {
            return Ok(());
        };
        match (parent.as_str(), tag.as_str()) {
            ("key", "default") => self
                .keys
                .get_mut(parent_key)
                .into_iter()
                .for_each(|key| key.default = self.text.trim().into()),
            ("node" | "edge", "data") => {
                let name =
                    &self.keys.get(&key).ok_or_else(|| error!("no <key> declares {}", quoted(&key)))?.name;
                if !name.is_empty() {
                    if parent == "node" { &mut self.nodes } else { &mut self.edges }.set(name, &self.text);
                }
            }
            _ => {}
        }
        Ok(())
    }
}
