//! Values with a row for every ordered pair of nodes of each graph, as 3WL-GNN and RingGNN have them.

use hyphal_core::{Error, Graph, Input, Reduce, Result, Rows, Scope, Tensor};

/// A value of this many numbers takes 1 GiB.
const MOST_NUMBERS: usize = 1 << 28;

/// The pair `(i, j)` is the edge from `j` to `i` of a complete graph with loops, so rows lie as a matrix's entries do.
pub(super) struct AllPairs {
    pub complete: Graph,
    /// The row of `(i, i)` for each node.
    diagonal: Vec<u32>,
    /// The row of `(j, i)` for each `(i, j)`.
    mirrored: Tensor,
}

impl AllPairs {
    /// Refuses graphs whose pairs would be too many for values of this `width`.
    pub fn of(layer: &str, input: &Input, width: usize) -> Result<Self> {
        super::terms::refuse_bipartite(layer, input)?;
        let members = input.graph().member_offsets();
        let count: usize = members.windows(2).map(|ends| ((ends[1] - ends[0]) as usize).pow(2)).sum();
        if count.saturating_mul(width) > MOST_NUMBERS {
            let most = MOST_NUMBERS / width;
            let cause = format!(
                "the batch has {count} pairs of nodes, and at this width the limit is {most}; use a smaller batch"
            );
            return Err(Error::new(layer, cause));
        }
        let (mut offsets, mut sources, mut diagonal, mut mirrored) = (vec![0], vec![], vec![], vec![]);
        for ends in members.windows(2) {
            let (size, first) = (ends[1] - ends[0], sources.len() as u32);
            for row in 0..size {
                sources.extend(ends[0]..ends[1]);
                offsets.push(sources.len() as u32);
                diagonal.push(first + row * size + row);
                mirrored.extend((0..size).map(|column| first + column * size + row));
            }
        }
        let complete = Graph::from_incoming(offsets, sources)?.with_members(members.to_vec())?;
        Ok(Self { complete, diagonal, mirrored: Tensor::new(mirrored, &[count])?.with_rows(Rows::Edges) })
    }

    /// The adjacency matrix as `D^-½ A D^-½`, the nodes' features on the diagonal, and any edge features.
    pub fn start(&self, scope: &Scope, input: &Input) -> Result<Tensor> {
        let (graph, (offsets, columns)) = (input.graph(), self.complete.incoming());
        let (sources, destinations) = graph.edges();
        let row = |(&from, &to): (&u32, &u32)| {
            let first = offsets[to as usize];
            first + from - columns[first as usize]
        };
        let rows = Vec::from_iter(sources.iter().zip(&destinations).map(row));
        let scale = graph.degrees(scope)?.at_least(1.0)?.powf(-0.5)?;
        let adjacency = graph.map_edges(|edge| edge.source(&scale) * edge.destination(&scale))?;
        let mut parts = vec![self.placed(&adjacency, &rows)?, self.on_diagonal(input.nodes())?];
        parts.extend(input.edges().map(|edges| self.placed(edges, &rows)).transpose()?);
        Tensor::concat(&Vec::from_iter(&parts), 1)
    }

    /// Each row of `x` added to one of the pairs, which are otherwise zero.
    fn placed(&self, x: &Tensor, rows: &[u32]) -> Result<Tensor> {
        let (x, all) = (x.to_dense()?.with_rows(Rows::Other), Vec::from_iter(0..rows.len() as u32));
        let moves = Graph::bipartite(rows.len(), self.complete.edge_count(), &all, rows)?;
        Ok(moves.propagate(Reduce::Sum, |edge| edge.source(&x))?.with_rows(Rows::Edges))
    }

    pub fn on_diagonal(&self, nodes: &Tensor) -> Result<Tensor> {
        self.placed(nodes, &self.diagonal)
    }

    pub fn diagonal(&self, x: &Tensor) -> Result<Tensor> {
        x.take(&Tensor::new(self.diagonal.clone(), &[self.diagonal.len()])?.with_rows(Rows::Nodes))
    }

    pub fn transposed(&self, x: &Tensor) -> Result<Tensor> {
        x.take(&self.mirrored)
    }

    /// `Σ_k a_ik ⊙ b_kj`: a matrix product for each graph and each column.
    pub fn product(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        let (width, offsets) = (a.width(), self.complete.incoming().0);
        let members = self.complete.member_offsets().windows(2).filter(|ends| ends[0] < ends[1]);
        let of_member = |ends: &[u32]| {
            let (size, first) = ((ends[1] - ends[0]) as usize, offsets[ends[0] as usize] as usize);
            let matrices = |x: &Tensor| {
                let own = x.with_rows(Rows::Other).narrow(0, first, size * size)?;
                own.transpose(0, 1)?.reshape(&[width, size, size])
            };
            matrices(a)?.matmul(&matrices(b)?)?.reshape(&[width, size * size])?.transpose(0, 1)
        };
        match &members.map(of_member).collect::<Result<Vec<_>>>()?[..] {
            [] => Ok(a.clone()),
            products => Ok(Tensor::concat(&Vec::from_iter(products), 0)?.with_rows(Rows::Edges)),
        }
    }

    /// For each node `i`, the greatest `x_ij` with `j ≠ i`.
    pub fn greatest_off_diagonal(&self, x: &Tensor) -> Result<Tensor> {
        let others = self.complete.select_edges(|from, to| from != to)?;
        others.graph().reduce(Reduce::Max, &x.take(others.edges())?)
    }
}

/// What both networks of pairs are set by.
macro_rules! pair_settings {
    () => {
        super::setters::setters! {
            /// The number of blocks.
            layers: usize,
            /// The activation, by default ReLU.
            activation: Activation,
            /// A norm over the pairs of each block's output, by default none.
            norm: Norm,
            /// The chance of dropping a number of a block's output.
            dropout: f64,
            /// Whether a linear map of each block's input is added to its output (by default, no).
            residual: bool,
        }

        fn settle(&self, scope: &Scope, old: &Tensor, new: &Tensor) -> Result<Tensor> {
            let new = new.dropout(self.dropout, scope)?;
            match self.residual {
                true => Linear::new(self.width).zero_bias().apply(&scope.at("residual"), old)?.add(&new),
                false => Ok(new),
            }
        }
    };
}
pub(super) use pair_settings;
