//! Dataset readers, generators, splits and batches for hyphal.
//!
//! Data flows one way: a file or a name becomes a [`Dataset`], a [`Split`] divides it, and [`Batches`]
//! serves each part to a model.
//!
//! ```
//! use hyphal_data::{Batches, Dataset, ReadOptions};
//!
//! let dataset = Dataset::open("cluster:60", &ReadOptions::new())?;
//! let split = &dataset.splits()[0];
//! let mut graphs = 0;
//! for batch in Batches::new(&dataset, split.train(), 16)?.shuffled(7).epoch(0) {
//!     graphs += batch?.input().graph().member_count();
//! }
//! assert_eq!(graphs, 50);
//! # Ok::<(), hyphal_data::Error>(())
//! ```

mod batch;
mod catalogue;
mod dataset;
mod download;
mod edges;
mod encode;
mod error;
mod features;
mod folder;
mod generate;
mod geometry;
mod link;
mod molecule;
mod options;
mod partition;
mod read;
mod registry;
mod sample;
mod split;
mod table;
mod targets;
mod tour;
mod transform;
mod triples;
mod typed;
#[doc(hidden)]
pub mod vectors;
mod walk;

#[doc(hidden)]
pub use table::is_blank;

pub use batch::{Batch, Batches, Epoch};
pub use catalogue::Published;
pub use dataset::{Dataset, DatasetBuilder, EdgeList, Ids, InputRow, Kinds};
pub use encode::{ColumnKind, Preprocessing};
pub use error::{Error, Result};
pub use features::Features;
pub use geometry::Surface;
pub use link::{Heuristic, LinkGraph, LinkSet, LinkSplit};
pub use options::{AtomFeatures, ReadOptions, StructuralFeatures};
pub use partition::Partition;
pub use read::{Contents, GraphPair};
pub use registry::{Entry, datasets, is_dataset_name, transforms};
pub use sample::{Draw, Sample, Sampler, Sampling, for_each_ahead};
pub use split::Split;
pub use targets::{Level, TargetKind, Targets, UNLABELLED};
pub use tour::Cities;
pub use transform::{Augmentation, Transform};
pub use triples::{Fact, Triples};
pub use typed::TypedGraph;
pub use walk::Walks;
