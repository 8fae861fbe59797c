//! The gradient of each step.

use super::Saved;
use super::step::{Step, binary};
use crate::array::{Array, Shape};
use crate::error::refuse;
use crate::function::{Algebra, Binary, Unary};
use crate::{Loss, Result, execute};

struct Arrays;

impl Algebra for Arrays {
    type Value = Array;

    fn unary(&mut self, function: Unary, x: &Array) -> Result<Array> {
        execute::unary(function, x)
    }

    fn binary(&mut self, function: Binary, a: &Array, b: &Array) -> Result<Array> {
        binary(function, a, b)
    }
}

/// Sums over the axes along which an operand of this shape was broadcast.
fn sum_to(mut gradient: Array, shape: &[usize]) -> Result<Array> {
    let added = gradient.shape().len() - shape.len();
    for axis in 0..gradient.shape().len() {
        if gradient.shape()[axis] != 1 && (axis < added || shape[axis - added] == 1) {
            gradient = execute::sum_over(&gradient, axis)?;
        }
    }
    Ok(gradient.reshaped(shape))
}

impl Saved {
    /// The gradient for each input that needs one; `None` where it is zero. A step that takes an input's gradient
    /// `so_far` includes it in its own.
    pub(super) fn backward(
        self,
        gradient: Array,
        needed: &[bool],
        so_far: impl FnMut(usize) -> Option<Array>,
    ) -> Result<Vec<Option<Array>>> {
        let Self { step, inputs, output } = self;
        let x = &inputs[0];
        let each = |rule: &mut dyn FnMut(usize) -> Result<Option<Array>>| {
            (0..inputs.len()).map(|index| if needed[index] { rule(index) } else { Ok(None) }).collect()
        };
        let only = match step {
            Step::Unary(function) => Arrays.unary_gradient(function, x, &gradient)?,
            Step::Binary(function) => {
                return each(&mut |side| {
                    let whole = Arrays.binary_gradient(function, side, &inputs, &gradient)?;
                    whole.map(|whole| sum_to(whole, inputs[side].shape())).transpose()
                });
            }
            Step::Linear => return linear(&inputs, &gradient, needed),
            Step::Segments(offsets) => {
                return super::segments::backward(&offsets, [x, &inputs[1]], &gradient, needed);
            }
            Step::Matmul => {
                return each(&mut |side| match side {
                    0 => execute::matmul([&gradient, &inputs[1]], [false, true]).map(Some),
                    _ => execute::matmul([x, &gradient], [true, false]).map(Some),
                });
            }
            Step::Dot => return Ok(execute::dot_gradients(x, &inputs[1], &gradient)?.map(Some).into()),
            Step::Chain(chain, operands) => {
                let residual = operands.residual.map(|()| gradient.clone());
                let operands = operands.filled(&inputs);
                let mut gradients = execute::chain_gradients(&chain, &operands, gradient)?;
                chain.spread.iter().try_for_each(|spread| spread.correct(&operands, &mut gradients))?;
                gradients.residual = residual;
                return Ok(gradients.into_list().into_iter().map(Some).collect());
            }
            Step::Reshape(_) => gradient.reshaped(x.shape()),
            Step::Cast(_) => gradient.cast(x.dtype())?,
            Step::Move(_) => gradient.moved_to(x.card())?,
            Step::Transpose(first, second) => execute::transpose(&gradient, first, second)?,
            Step::Narrow { axis, start, len } => {
                let zeros = |size| {
                    let mut shape = Shape::from(x.shape());
                    shape[axis] = size;
                    execute::full(0.0, &shape, &gradient)
                };
                execute::concat(&[&zeros(start)?, &gradient, &zeros(x.shape()[axis] - start - len)?], axis)?
            }
            Step::Concat(axis) => {
                return each(&mut |index| {
                    let start = inputs[..index].iter().map(|part| part.shape()[axis]).sum();
                    execute::narrow(&gradient, axis, start, inputs[index].shape()[axis]).map(Some)
                });
            }
            Step::Take { index, sparse_gradient } => {
                execute::take_gradient(&gradient, index.values(), x.shape(), sparse_gradient)?
            }
            Step::Sum(axis) => {
                let ones: Shape = x
                    .shape()
                    .iter()
                    .enumerate()
                    .map(|(along, &size)| if along == axis { size } else { 1 })
                    .collect();
                binary(Binary::Mul, &gradient, &execute::full(1.0, &ones, &gradient)?)?
            }
            Step::Max(axis) => {
                let winners = binary(Binary::Equal, x, &output)?;
                binary(
                    Binary::Mul,
                    &winners,
                    &binary(Binary::Div, &gradient, &execute::sum_over(&winners, axis)?)?,
                )?
            }
            Step::Softmax { log } => execute::softmax_gradient(&output, &gradient, log)?,
            Step::CrossEntropy { classes, weights, total } => {
                let total = total.expect("the step has run");
                execute::cross_entropy_gradient(x, &classes, weights.as_ref(), [&gradient, &total])?
            }
            Step::Loss { kind, total } => {
                if kind == Loss::BinaryCrossEntropy && needed[1] {
                    refuse!("loss", "binary cross-entropy has no gradient for its targets; detach() them");
                }
                let total = total.expect("the step has run");
                let for_x = execute::loss_gradient(kind, x, &inputs[1], [&gradient, &total])?;
                let for_targets =
                    needed[1].then(|| execute::unary(Unary::Scale(-1.0), &for_x)).transpose()?;
                return Ok(vec![Some(for_x), for_targets]);
            }
            Step::Message(graph, stage) => {
                return stage.backward(&graph, inputs, output, gradient, needed, so_far);
            }
            Step::EdgeSoftmax(graph) => execute::edge_softmax_gradient(&graph, &output, &gradient)?,
        };
        Ok(vec![Some(only)])
    }
}

fn linear(inputs: &[Array], gradient: &Array, needed: &[bool]) -> Result<Vec<Option<Array>>> {
    let (terms, bias) = inputs.as_chunks::<2>();
    let mut gradients = vec![None; inputs.len()];
    for (term, [x, weight]) in terms.iter().enumerate() {
        let bias_too = term == 0 && !bias.is_empty() && needed[inputs.len() - 1];
        let [for_x, for_weight, for_bias] = execute::linear_gradients(
            x,
            weight,
            gradient,
            [needed[2 * term], needed[2 * term + 1], bias_too],
        )?;
        (gradients[2 * term], gradients[2 * term + 1]) = (for_x, for_weight);
        if bias_too {
            gradients[inputs.len() - 1] = for_bias;
        }
    }
    Ok(gradients)
}
