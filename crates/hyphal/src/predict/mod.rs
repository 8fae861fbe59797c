//! A trained model that stands alone: saved, loaded, and asked about new data.

mod file;
mod predictions;
mod vectors;

use std::path::Path;

use hyphal_core::{Error, Parameters, Result, Tensor};
use hyphal_data::{Batches, Dataset, InputRow, Level, LinkGraph, ReadOptions, TargetKind};

use crate::scale::{Scale, Size};
use crate::task::Kind;
use crate::train::{Trained, Training};
use predictions::Estimates;
pub use predictions::{Prediction, Predictions};
pub use vectors::Vectors;

pub(crate) const ALREADY_LINKED: &str =
    "so the model sees the link that it is asked about, as it never did in training";

/// A model, or an ensemble of them, with the preprocessing that it was trained after.
///
/// ```no_run
/// use hyphal::Predictor;
/// use hyphal::data::ReadOptions;
///
/// let model = Predictor::load("churn.safetensors")?;
/// let data = model.open("edges.csv", &ReadOptions::new().nodes("people.csv"))?;
/// for row in model.predict(&data)?.rows() {
///     println!("{}: {:?} {:?}", row.ids()[0], row.class(), row.values());
/// }
/// # Ok::<(), hyphal::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Predictor {
    kind: Kind,
    target_kind: TargetKind,
    names: Vec<String>,
    /// There is at least one.
    members: Vec<Trained>,
}

impl Training {
    /// The trained model. Several runs or folds make an ensemble.
    pub fn predictor(&self) -> Predictor {
        let (kind, targets) = (self.task.kind(), self.task.targets());
        Predictor {
            kind,
            target_kind: targets.kind(),
            names: targets.names().to_vec(),
            members: self.members.clone(),
        }
    }
}

impl Predictor {
    pub(crate) fn without_targets(kind: Kind, trained: Trained) -> Self {
        Self { kind, target_kind: TargetKind::Numbers, names: Vec::new(), members: vec![trained] }
    }

    pub(crate) fn check_has_targets(&self, operation: &str) -> Result<()> {
        let cause = "the model was trained without targets: `hyphal embed --from` gives its vectors, and `hyphal train --init` fine-tunes it";
        if self.names.is_empty() { Err(Error::new(operation, cause)) } else { Ok(()) }
    }

    /// What it predicts.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Whether its targets are classes, labels or numbers. A link is a label.
    pub fn target_kind(&self) -> TargetKind {
        self.target_kind
    }

    /// The name of each class, label or quantity. A model that is only pre-trained has none.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The same model, which predicts on this device.
    pub fn to_device(mut self, device: hyphal_core::Device) -> Result<Self> {
        for member in &mut self.members {
            member.parameters = member.parameters.to_device(device)?;
        }
        Ok(self)
    }

    /// The same model, which predicts on a graph hop by hop where the whole would take the process past this much
    /// memory. Values that all nodes have go to files in `scratch`, or in the system's temporary folder if need be.
    pub fn within(mut self, memory: Size, scratch: Option<&Path>) -> Self {
        let scale = Scale { memory: Some(memory), scratch: scratch.map(Path::to_owned), ..Scale::default() };
        self.members.iter_mut().for_each(|member| member.scale = scale.clone());
        self
    }

    pub(crate) fn members(&self) -> &[Trained] {
        &self.members
    }

    /// For the Python package. It is no part of the stable interface.
    #[doc(hidden)]
    pub fn names_graphs(&self) -> bool {
        self.members[0].preprocessing.names_graphs()
    }

    /// Reads data as the training data was read. See [`Preprocessing::open`](hyphal_data::Preprocessing::open).
    pub fn open(&self, source: impl AsRef<Path>, options: &ReadOptions) -> Result<Dataset> {
        Ok(self.members[0].preprocessing.open(source, options)?)
    }

    /// A prediction for each node, edge or graph, in the input's order. A row that could not be read keeps its place,
    /// with the reason.
    pub fn predict(&self, dataset: &Dataset) -> Result<Predictions> {
        self.check_has_targets("predict")?;
        let Some(level) = self.kind.level() else {
            let cause =
                "the model is of links: give the pairs to score with --pairs, or use `hyphal recommend`";
            return Err(Error::new("predict", cause));
        };
        if self.members[0].smoothing.is_some() && dataset.graph().member_count() > 1 {
            return Err(Error::new(
                "predict",
                "the model spreads labels in one graph, and the data has several",
            ));
        }
        let (estimates, seen) = self.estimate(dataset, |member, dataset| match level {
            Level::Edge if member.pairing.is_some() => finite(&member.predict_edges(dataset)?),
            Level::Edge => {
                dataset.check_edges_are_own()?;
                member.predict_in_batches(dataset)
            }
            _ if dataset.graph().member_count() == 1 => finite(&member.predict_nodes(dataset)?),
            _ => member.predict_in_batches(dataset),
        })?;
        let (dataset, warnings) = (&seen, seen.warnings().to_vec());
        let (id_columns, ids_of) = identify(dataset, level);
        let row = |row| match row {
            InputRow::Read(at) => estimates.prediction(ids_of(at), at as usize),
            InputRow::Skipped { ids, reason } => {
                let unknown = std::iter::repeat_n(String::new(), id_columns.len().saturating_sub(ids.len()));
                Prediction::refused(unknown.chain(ids).collect(), reason)
            }
        };
        let rows = dataset.input_rows(level).into_iter().map(row).collect();
        let predictions = Predictions::new(self, id_columns, rows, warnings);
        Ok(if dataset.is_correspondence() { predictions.without_other_classes() } else { predictions })
    }

    /// For a model of links, the probability of each pair of ids being one, given the links that `dataset` has. A
    /// pair with an unknown id keeps its place, with the reason.
    pub fn predict_pairs(&self, dataset: &Dataset, pairs: &[[impl AsRef<str>; 2]]) -> Result<Predictions> {
        if self.kind != Kind::Link {
            let advice = if self.kind == Kind::Edge { ": add the pairs to the edge table" } else { "" };
            return Err(Error::new(
                "predict",
                format!("the model is of {}s, not links{advice}", self.kind.name()),
            ));
        }
        let node = |id: &str, is_source: bool| {
            let is_of_kind =
                |&node: &u32| dataset.kinds().is_none_or(|kinds| kinds.is_source(node) == is_source);
            dataset.node_ids().find(id).into_iter().find(is_of_kind).ok_or_else(|| {
                let kind = dataset.kinds().map_or("node", |kinds| kinds.names()[usize::from(!is_source)]);
                format!("the graph has no {kind} {id:?}")
            })
        };
        let resolve = |[from, to]: [&str; 2]| match (node(from, true)?, node(to, false)?) {
            (from, to) if from == to => Err("a node has no link to itself".to_owned()),
            pair => Ok(pair),
        };
        let pairs: Vec<[&str; 2]> = pairs.iter().map(|pair| pair.each_ref().map(AsRef::as_ref)).collect();
        let resolved: Vec<_> = pairs.iter().copied().map(resolve).collect();
        let known: Vec<_> = resolved.iter().flatten().copied().collect();
        let (estimates, seen) =
            self.estimate(dataset, |member, dataset| finite(&member.predict_pairs(dataset, &known)?))?;
        let (mut rows, mut at) = (Vec::with_capacity(pairs.len()), 0);
        for (pair, resolved) in pairs.into_iter().zip(resolved) {
            let ids = pair.map(String::from).to_vec();
            rows.push(match resolved {
                Ok(_) => estimates.prediction(ids, at),
                Err(reason) => Prediction::refused(ids, reason),
            });
            at += usize::from(rows[rows.len() - 1].reason().is_none());
        }
        let (links, mut warnings) = (LinkGraph::of(&seen), seen.warnings().to_vec());
        let linked = known.iter().filter(|&&(from, to)| !links.is_open(from, to)).count();
        if linked > 0 {
            warnings.push(format!("{linked} of the pairs are linked in the data, {ALREADY_LINKED}"));
        }
        Ok(Predictions::new(self, vec!["source".into(), "destination".into()], rows, warnings))
    }

    /// [`Self::predict_pairs`] for the rows of a table, whose columns are found as an edge table's are.
    pub fn predict_pairs_in(&self, dataset: &Dataset, table: impl AsRef<Path>) -> Result<Predictions> {
        let (pairs, warnings) = self.members[0].preprocessing.pairs(table)?;
        Ok(self.predict_pairs(dataset, &pairs)?.warning(warnings))
    }

    /// Gathers each member's `outputs`, and the data as the first saw it: transforms may have dropped rows.
    fn estimate(
        &self,
        dataset: &Dataset,
        outputs: impl Fn(&Trained, &Dataset) -> Result<Vec<f32>>,
    ) -> Result<(Estimates<'_>, Dataset)> {
        let (mut all, mut seen) = (Vec::new(), None);
        for member in &self.members {
            let dataset = member.preprocessing.apply(dataset)?;
            all.push(member.with_its_own_parameters(|| outputs(member, &dataset))?);
            seen.get_or_insert(dataset);
        }
        Ok((Estimates::new(self, all), seen.unwrap_or_else(|| dataset.clone())))
    }
}

impl Trained {
    fn predict_in_batches(&self, dataset: &Dataset) -> Result<Vec<f32>> {
        let graphs = Vec::from_iter(0..dataset.graph().member_count() as u32);
        let batches = Batches::new(dataset, &graphs, self.graphs_a_pass(dataset))?.epoch(0);
        Ok(batches.map(|batch| finite(&self.predict(batch?.input())?)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Runs `job`, which must find all its parameters: a layer makes any that it doesn't find, at random.
    pub(crate) fn with_its_own_parameters<T>(&self, job: impl FnOnce() -> Result<T>) -> Result<T> {
        with_only(&self.parameters, job)
    }
}

/// Runs `job`, which must find all its parameters among these.
pub(crate) fn with_only<T>(parameters: &Parameters, job: impl FnOnce() -> Result<T>) -> Result<T> {
    let (names, result) = (parameters.names(), job());
    match parameters.names().iter().find(|name| !names.contains(name)) {
        Some(made) => Err(Error::new("predict", format!("the model lacks the parameter `{made}`"))),
        None => result,
    }
}

pub(crate) fn finite(outputs: &Tensor) -> Result<Vec<f32>> {
    match outputs.first_non_finite() {
        Some(_) => {
            Err(Error::new("predict", "the model's output is NaN or infinite: is a feature far too large?"))
        }
        None => outputs.to_vec(),
    }
}

/// The headers of the ids that tell a row from the others, and a function that gives a row's.
pub(crate) fn identify(dataset: &Dataset, level: Level) -> (Vec<String>, impl Fn(u32) -> Vec<String>) {
    let (nodes, graphs, offsets) =
        (dataset.node_ids(), dataset.graph_ids(), dataset.graph().member_offsets());
    let edges = (level == Level::Edge).then(|| dataset.edge_list());
    let smiles = dataset.smiles().filter(|smiles| smiles.name() != graphs.name());
    let in_graphs = level != Level::Graph && dataset.graph().member_count() > 1;
    let own = match level {
        Level::Node => vec![nodes.name()],
        Level::Edge => vec!["source", "destination"],
        _ => [graphs].into_iter().chain(smiles).map(|ids| ids.name()).collect(),
    };
    // A list of molecules with no header has only numbered columns.
    let header = |name: &str| if name == "1" && dataset.is_molecules() { "smiles" } else { name }.to_owned();
    let columns = in_graphs.then(|| graphs.name()).into_iter().chain(own).map(header).collect();
    (columns, move |row: u32| {
        if level == Level::Graph {
            return [graphs].into_iter().chain(smiles).map(|ids| ids.get(row).into()).collect();
        }
        let ends = edges.as_ref().map_or(vec![row], |edges| {
            vec![edges.sources()[row as usize], edges.destinations()[row as usize]]
        });
        let graph =
            in_graphs.then(|| graphs.get(offsets.partition_point(|&first| first <= ends[0]) as u32 - 1));
        graph.into_iter().chain(ends.iter().map(|&node| nodes.get(node))).map(String::from).collect()
    })
}
