//! A dataset: graphs, features, targets and splits that are known to fit together.

use std::path::Path;

use hyphal_core::{Graph, Input, Rows};

use crate::error::{ensure, error};
use crate::{Features, Level, ReadOptions, Result, Split, Targets, Transform, UNLABELLED};

/// One graph, or many held as the members of one [`Graph`], with what is known about them.
///
/// Clones share the graph and the tensors.
#[derive(Debug, Clone)]
pub struct Dataset {
    pub(crate) name: String,
    pub(crate) graph: Graph,
    pub(crate) nodes: Features,
    pub(crate) edges: Option<Features>,
    targets: Option<Targets>,
    splits: Vec<Split>,
    metric: Option<String>,
    molecules: bool,
    pub(crate) notes: Vec<String>,
    warnings: Vec<String>,
}

impl Dataset {
    /// Reads a file, folder or archive in a known layout, or generates a dataset by name.
    /// [`datasets`](crate::datasets) lists both. A path that exists wins over a name.
    pub fn open(source: impl AsRef<Path>, options: &ReadOptions) -> Result<Self> {
        let source = source.as_ref();
        crate::read::open(source, options).map_err(|error| error.in_file(source.display()))
    }

    /// Starts a dataset from a graph and its nodes' features.
    ///
    /// ```
    /// use hyphal_core::{Graph, Tensor};
    /// use hyphal_data::{Dataset, Features, Level, Split, Targets};
    ///
    /// let graph = Graph::new(3, &[0, 1], &[1, 2])?;
    /// let features = Features::numbers(Tensor::new(vec![0.5_f32, 1.0, 2.0], &[3, 1])?)?;
    /// let dataset = Dataset::builder(graph, features)
    ///     .targets(Targets::classes(Level::Node, vec![0, 1, 1], vec!["no".into(), "yes".into()])?)
    ///     .split(Split::new(Level::Node, vec![0], vec![1], vec![2])?)
    ///     .build()?;
    /// assert_eq!(dataset.split_unit(), Level::Node);
    /// # Ok::<(), hyphal_data::Error>(())
    /// ```
    pub fn builder(graph: Graph, nodes: Features) -> DatasetBuilder {
        DatasetBuilder(Self {
            name: "dataset".into(),
            graph,
            nodes: nodes.with_rows(Rows::Nodes),
            edges: None,
            targets: None,
            splits: Vec::new(),
            metric: None,
            molecules: false,
            notes: Vec::new(),
            warnings: Vec::new(),
        })
    }

    /// A short name, such as `MUTAG`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// All the dataset's graphs, as the members of one.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// A row for each node.
    pub fn node_features(&self) -> &Features {
        &self.nodes
    }

    /// A row for each directed edge, if edges have features.
    pub fn edge_features(&self) -> Option<&Features> {
        self.edges.as_ref()
    }

    /// The whole dataset as a model's input.
    pub fn input(&self) -> Input {
        input(self.graph.clone(), &self.nodes, self.edges.as_ref())
    }

    /// What there is to predict, if the data says.
    pub fn targets(&self) -> Option<&Targets> {
        self.targets.as_ref()
    }

    /// The splits that came with the data: none, the public one, or one for each fold.
    pub fn splits(&self) -> &[Split] {
        &self.splits
    }

    /// What the ids of this dataset's splits count: nodes in a single graph, and otherwise whole graphs, even
    /// where the targets are the nodes'.
    pub fn split_unit(&self) -> Level {
        let of_graphs = self.targets.as_ref().is_some_and(|targets| targets.level() == Level::Graph);
        if of_graphs || self.graph.member_count() != 1 { Level::Graph } else { Level::Node }
    }

    /// The name of the metric that the dataset's authors score by, if they chose one.
    pub fn metric(&self) -> Option<&str> {
        self.metric.as_deref()
    }

    /// Whether the graphs were read as molecules.
    pub fn is_molecules(&self) -> bool {
        self.molecules
    }

    /// How the data was read: each decision that the reader made, in a sentence.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// What looks wrong, such as rows that were skipped.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The dataset after a transform.
    pub fn transformed(self, transform: Transform) -> Result<Self> {
        transform.apply(self)
    }

    /// Checks that a split is of this dataset's unit, is in range, and has a labelled member in each set.
    pub fn check_split(&self, split: &Split) -> Result<()> {
        let (unit, count) = (self.split_unit().name(), self.count(self.split_unit()));
        let given = split.unit().name();
        ensure!(given == unit, "the split is over {given}s, but this dataset is split over {unit}s");
        let strata = self.targets.is_some().then(|| self.strata()).transpose()?;
        for (set, ids) in split.sets() {
            if let Some(id) = ids.iter().find(|&&id| id as usize >= count) {
                return Err(error!("the {set} set has {unit} {id}, but there are only {count} {unit}s"));
            }
            if let Some(strata) = &strata {
                let labelled = ids.iter().any(|&id| strata[id as usize] != UNLABELLED);
                ensure!(labelled, "no {unit} of the {set} set has a target");
            }
        }
        Ok(())
    }

    fn count(&self, level: Level) -> usize {
        match level {
            Level::Node => self.graph.node_count(),
            Level::Graph => self.graph.member_count(),
        }
    }

    /// [`Targets::strata`] for each node or graph that a split can name.
    pub(crate) fn strata(&self) -> Result<Vec<u32>> {
        let targets = self.targets.as_ref().ok_or_else(|| error!("{} has no targets to split", self.name))?;
        let strata = targets.strata()?;
        if targets.level() == self.split_unit() {
            return Ok(strata);
        }
        let of_graph = |ends: &[u32]| {
            let nodes = &strata[ends[0] as usize..ends[1] as usize];
            if nodes.iter().all(|&stratum| stratum == UNLABELLED) { UNLABELLED } else { 0 }
        };
        Ok(self.graph.member_offsets().windows(2).map(of_graph).collect())
    }
}

pub(crate) fn input(graph: Graph, nodes: &Features, edges: Option<&Features>) -> Input {
    let input = Input::new(graph, nodes.tensor().clone());
    match edges {
        Some(edges) => input.with_edges(edges.tensor().clone()),
        None => input,
    }
}

/// Gathers the parts of a [`Dataset`]; see [`Dataset::builder`].
#[derive(Debug)]
#[must_use]
pub struct DatasetBuilder(Dataset);

impl DatasetBuilder {
    /// Names the dataset.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.0.name = name.into();
        self
    }

    /// Gives a row of features to each edge, in the order in which the graph's edges were given.
    pub fn edge_features(mut self, features: impl Into<Option<Features>>) -> Self {
        self.0.edges = features.into().map(|features| features.with_rows(Rows::Edges));
        self
    }

    /// Says what to predict.
    pub fn targets(mut self, targets: impl Into<Option<Targets>>) -> Self {
        self.0.targets = targets.into();
        self
    }

    /// Adds a stored split.
    pub fn split(self, split: Split) -> Self {
        self.splits([split])
    }

    /// Names the official metric.
    pub fn metric(mut self, name: impl Into<String>) -> Self {
        self.0.metric = Some(name.into());
        self
    }

    pub(crate) fn splits(mut self, splits: impl IntoIterator<Item = Split>) -> Self {
        self.0.splits.extend(splits);
        self
    }

    pub(crate) fn molecules(mut self) -> Self {
        self.0.molecules = true;
        self
    }

    pub(crate) fn remarks(mut self, remarks: Remarks) -> Self {
        (self.0.notes, self.0.warnings) = (remarks.notes, remarks.warnings);
        self
    }

    /// Checks that the parts fit together.
    pub fn build(self) -> Result<Dataset> {
        let dataset = self.0;
        ensure!(!dataset.graph.is_bipartite(), "a dataset's graph cannot be bipartite");
        let fits = |what: &str, rows: usize, unit: &str, count: usize| {
            ensure!(rows == count, "there are {count} {unit}s but {rows} rows of {what}");
            Ok(())
        };
        fits("node features", dataset.nodes.tensor().rows(), "node", dataset.graph.node_count())?;
        if let Some(edges) = &dataset.edges {
            fits("edge features", edges.tensor().rows(), "edge", dataset.graph.edge_count())?;
        }
        if let Some(targets) = &dataset.targets {
            fits("targets", targets.values().rows(), targets.level().name(), dataset.count(targets.level()))?;
        }
        dataset.splits.iter().try_for_each(|split| dataset.check_split(split))?;
        Ok(dataset)
    }
}

/// What a reader has to say about its work.
#[derive(Debug, Default)]
pub(crate) struct Remarks {
    notes: Vec<String>,
    warnings: Vec<String>,
}

impl Remarks {
    pub(crate) fn note(&mut self, decision: impl Into<String>) {
        self.notes.push(decision.into());
    }

    pub(crate) fn warn(&mut self, fault: impl ToString) {
        self.warnings.push(fault.to_string());
    }
}
