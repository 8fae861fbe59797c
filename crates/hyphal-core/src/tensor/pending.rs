//! Tensors that wait to be computed, so that the next operation can be fused with them.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use super::{Content, Rows, Tensor};
use crate::array::{Array, stacked};
use crate::autodiff::{Chain, ChainOperands, Step, Value};
use crate::function::{Binary, Unary};
use crate::{Activation, Result};

#[derive(Clone)]
enum Plan {
    Chain(Box<Links>),
    /// Rows of a small table, which a message can read where they are.
    Lookup {
        table: Value,
        index: Array,
    },
}

/// A chain that can still grow.
#[derive(Clone)]
pub(super) struct Links {
    pub chain: Chain,
    pub operands: ChainOperands<Value>,
}

/// The steps of a chain, in their order.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Link {
    Bias,
    Normalization,
    Activation,
    Dropout,
    Residual,
}

impl Links {
    pub fn new(x: Value) -> Self {
        Self { chain: Chain::NOTHING, operands: ChainOperands::new(x) }
    }

    fn last(&self) -> Link {
        match self {
            Self { operands: ChainOperands { residual: Some(_), .. }, .. } => Link::Residual,
            Self { chain: Chain { dropout: Some(_), .. }, .. } => Link::Dropout,
            Self { chain, .. } if chain.activation != Activation::Identity => Link::Activation,
            Self { chain: Chain { normalization: Some(_), .. }, .. } => Link::Normalization,
            _ => Link::Bias,
        }
    }

    pub fn into_tensor(self) -> Tensor {
        Tensor::pending(self.operands.x.array.hollow(), Plan::Chain(Box::new(self)))
    }

    fn run(self) -> Result<Value> {
        let (last, Self { chain, operands }) = (self.last(), self);
        match (last, &operands.bias, &chain.normalization) {
            (Link::Bias, Some(bias), _) => Value::apply(Step::Binary(Binary::Add), &[&operands.x, bias]),
            (Link::Activation, None, None) => operands.x.then(Step::Unary(Unary::Activate(chain.activation))),
            _ => {
                let step = Step::Chain(chain, operands.filled(std::iter::repeat(())));
                Value::apply(step, &operands.into_list().iter().collect::<Vec<_>>())
            }
        }
    }
}

pub(super) struct Pending {
    form: Array,
    /// Dropped once it has run, and its operands with it.
    plan: Mutex<Option<Plan>>,
    value: OnceLock<Value>,
}

impl Pending {
    pub fn form(&self) -> &Array {
        &self.form
    }

    fn plan(&self) -> MutexGuard<'_, Option<Plan>> {
        self.plan.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// No lock is held while kernels run: a thread that waits in one takes on other work, which may want this.
    pub fn value(&self) -> Result<&Value> {
        let plan = self.plan().clone();
        if let Some(plan) = plan {
            let value = match plan {
                Plan::Chain(links) => links.run()?,
                Plan::Lookup { table, index } => table.then(Step::Take { index, sparse_gradient: false })?,
            };
            self.value.get_or_init(|| value);
            self.plan().take();
        }
        Ok(self.value.get().expect("the plan is dropped only after the value is set"))
    }
}

impl Tensor {
    fn pending(form: Array, plan: Plan) -> Self {
        let pending = Pending { form, plan: Mutex::new(Some(plan)), value: OnceLock::new() };
        Self { content: Content::Pending(Arc::new(pending)), rows: Rows::Other, trace: None }
    }

    pub(super) fn lookup(table: Value, index: Array) -> Self {
        let form = table
            .array
            .hollow()
            .laid_out(&stacked(index.rows(), table.array.row_shape()), crate::array::Layout::Dense);
        Self::pending(form, Plan::Lookup { table, index })
    }

    fn plan(&self) -> Option<Plan> {
        match &self.content {
            Content::Ready(_) => None,
            Content::Pending(pending) => pending.plan().clone(),
        }
    }

    pub(crate) fn pending_lookup(&self) -> Option<(Value, Array)> {
        match self.plan()? {
            Plan::Lookup { table, index } => Some((table, index)),
            Plan::Chain(_) => None,
        }
    }

    /// This tensor's own chain, if `next` can still be added to it.
    pub(super) fn open_chain(&self, next: Link) -> Option<Links> {
        match self.plan()? {
            Plan::Chain(links) if links.last() < next => Some(*links),
            _ => None,
        }
    }

    /// A chain that gives this tensor, and that `next` can be added to.
    pub(super) fn chain_before(&self, next: Link) -> Result<Links> {
        self.open_chain(next).map_or_else(|| self.dense_value().map(Links::new), Ok)
    }
}
