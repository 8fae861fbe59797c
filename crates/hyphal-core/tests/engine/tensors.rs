//! What dense operations give, against known values.

use hyphal_core::{Activation, DType, Init, Loss, Moments, Parameters, Random, Tensor, Update};

use crate::support::{assert_close, column, index, normal, numbers, tensor};

#[test]
fn shapes_are_matched_from_their_last_axes() {
    let sum = tensor(&[1.0, 2.0], &[2, 1, 1]).add(&tensor(&[10.0, 20.0, 30.0], &[3, 1])).unwrap();
    assert_eq!((sum.shape(), numbers(&sum)), (&[2, 3, 1][..], vec![11.0, 21.0, 31.0, 12.0, 22.0, 32.0]));
}

#[test]
fn entries_move_as_their_axes_say() {
    let x = tensor(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], &[2, 3]);
    assert_eq!(numbers(&x.transpose(0, 1).unwrap()), [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]);
    assert_eq!(numbers(&x.narrow(1, 1, 2).unwrap()), [2.0, 3.0, 5.0, 6.0]);
    assert_eq!(numbers(&x.take(&index(&[1, 1])).unwrap()), [4.0, 5.0, 6.0, 4.0, 5.0, 6.0]);
    assert_eq!(
        numbers(&Tensor::concat(&[&column(&[8.0, 9.0]), &x], 1).unwrap()),
        [8.0, 1.0, 2.0, 3.0, 9.0, 4.0, 5.0, 6.0]
    );
    assert_eq!(
        [x.sum(0), x.mean(1), x.max(1)].map(|x| numbers(&x.unwrap())),
        [&[5.0, 7.0, 9.0][..], &[2.0, 5.0], &[3.0, 6.0]]
    );
}

#[test]
fn products_match_a_plain_loop() {
    for [rows, inputs, outputs] in
        [[1, 1, 1], [7, 3, 5], [50, 33, 17], [801, 70, 130], [30, 600, 64], [4, 0, 3]]
    {
        let (x, weight) = (normal(1, &[rows, inputs], DType::F32), normal(2, &[inputs, outputs], DType::F32));
        let bias = normal(3, &[outputs], DType::F32);
        let [xs, weights, biases] = [&x, &weight, &bias].map(numbers);
        let entry = |at: usize| {
            let (row, output) = (at / outputs, at % outputs);
            (0..inputs).map(|input| xs[row * inputs + input] * weights[input * outputs + output]).sum::<f64>()
                + biases[output]
        };
        let expected: Vec<f64> = (0..rows * outputs).map(entry).collect();
        assert_close("linear", &numbers(&x.linear(&weight, Some(&bias)).unwrap()), &expected, 1e-5);
    }
}

#[test]
fn narrow_products_and_their_gradients_match_those_in_f64_at_every_width() {
    for width in 8..=42 {
        let (rows, inputs) = (110 + 11 * width, 50 - width);
        let [actual, expected] = [DType::F32, DType::F64].map(|dtype| {
            let (x, weight) =
                (normal(1, &[rows, inputs], dtype).tracked(), normal(2, &[inputs, width], dtype));
            let bias = (width % 3 > 0).then(|| normal(3, &[width], dtype));
            let output = x.linear(&weight, bias.as_ref()).unwrap();
            let gradients = output.powf(2.0).unwrap().sum_all().unwrap().backward().unwrap();
            [numbers(&output), numbers(&gradients.of(&x).unwrap())]
        });
        assert_close("output", &actual[0], &expected[0], 1e-5);
        assert_close("gradient", &actual[1], &expected[1], 1e-5);
    }
}

#[test]
fn a_sparse_matrix_acts_as_the_dense_one() {
    // The fuller one takes the kernel that goes band by band.
    for threshold in [0.5, 2.0] {
        let values = normal(1, &[410, 300], DType::F32);
        let dense = values.shift(-threshold).unwrap().relu().unwrap();
        let sparse = dense.compact().unwrap();
        assert!(sparse.is_sparse() && sparse.take(&index(&[3, 1])).unwrap().is_sparse());
        let [expected, actual] = [dense, sparse].map(|x| {
            let (weight, scope) =
                (normal(2, &[300, 70], DType::F32).tracked(), Parameters::new(1).training(0));
            let output = x.dropout(0.2, &scope).unwrap().linear(&weight, None).unwrap();
            let gradients = output.powf(2.0).unwrap().sum_all().unwrap().backward().unwrap();
            [numbers(&output), numbers(&gradients.of(&weight).unwrap())]
        });
        assert_close("output", &actual[0], &expected[0], 1e-5);
        assert_close("gradient", &actual[1], &expected[1], 1e-5);
    }
}

#[test]
fn functions_hold_at_the_ends_of_their_range() {
    let x = column(&[-1e30, -100.0, -20.0, -1e-4, 0.0, 1e-4, 20.0, 88.0, 100.0, 1e30]);
    use Activation::*;
    for activation in [Relu, Elu, Gelu, Silu, Sigmoid, Tanh, Softplus] {
        let [single, double] = [DType::F32, DType::F64]
            .map(|dtype| numbers(&x.to_dtype(dtype).unwrap().activate(activation).unwrap()));
        for (single, double) in single.into_iter().zip(double) {
            assert_close(&format!("{activation:?}"), &[single], &[double], 1e-6);
        }
        assert!(column(&[f32::NAN]).activate(activation).unwrap().item().unwrap().is_nan(), "{activation:?}");
    }
    assert_eq!(numbers(&column(&[f32::NEG_INFINITY, 0.0, 100.0]).exp().unwrap()), [0.0, 1.0, f64::INFINITY]);
}

#[test]
fn fused_steps_give_what_they_give_one_by_one() {
    let [x, residual] = [1, 2].map(|seed| normal(seed, &[37, 21], DType::F64));
    let bias = normal(3, &[21], DType::F64);
    let [fused, apart] = [false, true].map(|apart| {
        let (x, scope) = (x.tracked(), Parameters::with_dtype(4, DType::F64).training(0));
        let end = |step: hyphal_core::Result<Tensor>| {
            step.and_then(|x| if apart { x.scale(1.0) } else { Ok(x) }).unwrap()
        };
        let normalised = end(end(x.add(&bias)).batch_norm(&scope));
        let output = end(end(normalised.relu()).dropout(0.5, &scope)).add(&residual).unwrap();
        let gradients = output.powf(2.0).unwrap().sum_all().unwrap().backward().unwrap();
        [
            &output,
            &gradients.of(&x).unwrap(),
            &gradients.named("weight").unwrap(),
            &gradients.named("bias").unwrap(),
        ]
        .map(numbers)
        .concat()
    });
    assert_close("chain", &fused, &apart, 1e-12);
}

#[test]
fn batch_norm_is_exact_far_from_zero_and_remembers_its_moments() {
    let parameters = Parameters::new(0);
    let normalised = column(&[10000.0, 10002.0]).batch_norm(&parameters.training(0)).unwrap();
    assert_close("training", &numbers(&normalised), &[-1.0, 1.0], 1e-4);
    let running = ["running_mean", "running_var"].map(|name| parameters.get(name).unwrap().item().unwrap());
    assert_close("running", &running, &[1000.1, 1.1], 1e-7);
    let evaluated = column(&[1002.1]).batch_norm(&parameters.evaluation()).unwrap();
    assert_close("evaluation", &numbers(&evaluated), &[2.0 / 1.1f64.sqrt()], 1e-4);
}

#[test]
fn losses_leave_out_what_has_no_target() {
    let scores = tensor(&[0.0, 0.0, 1000.0, -1000.0, 5.0, 1.0], &[3, 2]);
    let loss = |classes| scores.cross_entropy(&index(classes), None).unwrap().item().unwrap();
    assert_close("classes", &[loss(&[1, 1, u32::MAX])], &[(2f64.ln() + 2000.0) / 2.0], 1e-7);
    assert_eq!(loss(&[u32::MAX; 3]), 0.0);
    let x = column(&[1.0, 2.0, 4.0]).tracked();
    let loss = x.loss(Loss::Squared, &column(&[0.0, f32::NAN, 1.0])).unwrap();
    assert_eq!(
        (loss.item().unwrap(), numbers(&loss.backward().unwrap().of(&x).unwrap())),
        (5.0, vec![1.0, 0.0, 3.0])
    );
}

#[test]
fn a_step_on_a_sparse_gradient_changes_only_its_rows() {
    let parameters = Parameters::new(0);
    let table = parameters.training(0).parameter("table", &[4, 1], Init::Constant(1.0)).unwrap();
    let gradients =
        table.take_with_sparse_gradient(&index(&[2, 0, 2])).unwrap().sum_all().unwrap().backward().unwrap();
    assert!(gradients.named("table").unwrap().is_sparse());
    parameters
        .update("table", &gradients, &Update::sgd(0.25, 0.0).weight_decay(1.0), &mut Moments::default())
        .unwrap();
    assert_eq!(numbers(&parameters.get("table").unwrap()), [0.5, 1.0, 0.25, 1.0]);
    assert_eq!(numbers(&table), [1.0; 4]);
}

#[test]
fn a_parameter_starts_from_its_seed_and_name_alone() {
    let first = |seed, names: &[&str]| {
        let parameters = Parameters::new(seed);
        for name in names {
            parameters.training(0).parameter(name, &[3, 3], Init::Glorot).unwrap();
        }
        numbers(&parameters.get("a").unwrap())
    };
    assert_eq!(first(1, &["a"]), first(1, &["b", "a"]));
    assert_ne!(first(1, &["a"]), first(2, &["a"]));
}

#[test]
fn random_numbers_have_their_distributions() {
    const COUNT: usize = 100_000;
    let mut random = Random::new(5);
    let mut mean =
        |draw: fn(&mut Random) -> f64| (0..COUNT).map(|_| draw(&mut random)).sum::<f64>() / COUNT as f64;
    let means = [mean(Random::uniform), mean(Random::normal), mean(|random| random.normal().powi(2))];
    assert_close("moments", &means, &[0.5, 0.0, 1.0], 0.015);

    let kept =
        Tensor::full(0.5, &[400, 250], DType::F32).unwrap().dropout(0.5, &Parameters::new(5).training(0));
    let kept = numbers(&kept.unwrap());
    for gap in [0, 1, 16, 250] {
        let both = kept.iter().zip(&kept[gap..]).map(|(a, b)| a * b).sum::<f64>() / COUNT as f64;
        assert_close("dropout", &[both], &[if gap == 0 { 0.5 } else { 0.25 }], 0.007);
    }
}

#[test]
fn a_long_tape_is_dropped_without_recursion() {
    let start = column(&[0.0]).tracked();
    let end = (0..100_000).fold(start, |x, _| x.shift(1.0).unwrap());
    assert_eq!(end.item().unwrap(), 100_000.0);
}

#[test]
fn tanh_is_close_everywhere_and_stays_within_one() {
    let mut inputs: Vec<f32> = (-12_000..12_000).map(|step| step as f32 / 1000.0).collect();
    inputs.extend([1e-30, -1e-6, 1e5, -3e38, f32::INFINITY, f32::NEG_INFINITY]);
    let outputs = numbers(&tensor(&inputs, &[inputs.len()]).tanh().unwrap());
    for (x, y) in inputs.into_iter().map(f64::from).zip(outputs) {
        assert!((y - x.tanh()).abs() <= 5e-7 * x.tanh().abs() && y.abs() <= 1.0, "tanh({x}) is {y}");
    }
    assert!(tensor(&[f32::NAN], &[1]).tanh().unwrap().item().unwrap().is_nan());
}

#[test]
fn logarithms_are_close_everywhere() {
    let x: Vec<f32> = (-1490..1280).map(|tenths| (f64::from(tenths) / 10.0).exp2() as f32).collect();
    let near_one = (-50..50).map(|step| 1.0 + step as f32 * 1e-4);
    let x: Vec<_> = x.into_iter().chain(near_one).collect();
    for (&x, found) in x.iter().zip(numbers(&tensor(&x, &[x.len()]).ln().unwrap())) {
        let expected = f64::from(x).ln();
        assert!((found - expected).abs() <= 4e-7 * expected.abs(), "ln({x}) is {found}, not {expected}");
    }
    let ends = numbers(&tensor(&[0.0, f32::INFINITY, -1.0, f32::NAN], &[4]).ln().unwrap());
    assert!(
        ends[..2] == [f64::NEG_INFINITY, f64::INFINITY] && ends[2].is_nan() && ends[3].is_nan(),
        "{ends:?}"
    );
}

/// Three products of 101 rows are cut into tasks that end in the middle of one.
#[test]
fn a_few_large_products_give_what_each_gives_alone() -> hyphal_core::Result<()> {
    let mut random = Random::new(0);
    let mut draw = |shape: [usize; 3]| {
        Tensor::new((0..shape.iter().product()).map(|_: usize| random.normal()).collect(), &shape)
    };
    let (left, right) = (draw([3, 101, 110])?.tracked(), draw([3, 110, 70])?.tracked());
    let alone =
        |index| left.narrow(0, index, 1)?.linear(&right.narrow(0, index, 1)?.reshape(&[110, 70])?, None);
    let products = [left.matmul(&right)?, Tensor::concat(&[&alone(0)?, &alone(1)?, &alone(2)?], 0)?];
    let [found, expected] = products.map(|product| {
        let gradients = product.mul(&product)?.sum_all()?.backward()?;
        let of = |x| numbers(&gradients.of(x).unwrap());
        hyphal_core::Result::Ok([numbers(&product), of(&left), of(&right)])
    });
    found?
        .iter()
        .zip(&expected?)
        .for_each(|(found, expected)| assert_close("matmul", found, expected, 1e-12));
    Ok(())
}

#[test]
fn a_softmax_finds_its_largest_entry_anywhere() {
    for width in [3, 16, 37] {
        let identity: Vec<_> = (0..width * width).map(|at| f32::from(at % (width + 1) == 0)).collect();
        let identity = tensor(&identity, &[width, width]);
        assert_close(
            "softmax",
            &numbers(&identity.scale(1000.0).unwrap().softmax().unwrap()),
            &numbers(&identity),
            1e-6,
        );
    }
}
