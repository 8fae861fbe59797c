//! An interrupted training carries on to the same bits.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::process::Stdio;
use std::time::Duration;

use hyphal::data::{Dataset, ReadOptions};
use hyphal::nn::optim::{Method, Schedule};
use hyphal::train::{Checkpoints, Experiment, Options};
use hyphal::{Result, scale};

use crate::common::{Folder, assert_says, grouped, network};

fn options() -> Options {
    let mut options = Options::default();
    (options.epochs, options.runs, options.no_baselines) = (Some(6), Some(2), true);
    (options.architecture.layers, options.architecture.hidden) = (Some(2), Some(8));
    (options.architecture.dropout, options.schedule) =
        (Some(0.3), Some(Schedule::Plateau { patience: 0, least: 0.0 }));
    options
}

/// Stops in the fifth epoch of the second run. Progress is saved each second, so it lingers in the third.
fn interrupt(experiment: &Experiment) {
    let stopped = catch_unwind(AssertUnwindSafe(|| {
        experiment.run(|stage, progress| match (stage.run, progress.epoch, progress.batch) {
            (2, 3, 1) => std::thread::sleep(Duration::from_millis(1100)),
            (2, 5, _) => resume_unwind(Box::new(())),
            _ => {}
        })
    }));
    assert!(stopped.is_err());
}

#[test]
fn a_resumed_experiment_ends_as_an_unbroken_one_does() -> Result<()> {
    let (graphs, links) =
        (Dataset::open("cluster:12", &ReadOptions::new())?, network(60, &grouped(60, 200, 3, 0)).build()?);
    let nodes = Dataset::open("communities:300:900:4:3", &ReadOptions::new())?;
    let (auto, gas) = (scale::Method::Auto, scale::Method::Gas);
    for (dataset, optimizer, scale, gradient_histories) in [
        (graphs, Method::Adam, auto, false),
        (links, Method::Sgd { momentum: 0.9 }, auto, false),
        (nodes.clone(), Method::Adam, gas, false),
        (nodes, Method::Adam, gas, true),
    ] {
        let (folder, mut options) = (Folder::new(), options());
        (options.optimizer, options.scale.method) = (Some(optimizer), scale);
        options.scale.gradient_histories = gradient_histories;
        options.model = (scale == gas).then(|| "sage".into());
        let checkpoints = Checkpoints::new(folder.path("checkpoints"));
        let experiment = || Experiment::new(dataset.clone(), &options);
        interrupt(&experiment()?.with_checkpoints(&checkpoints)?);

        let mut first_step = None;
        let resumed = experiment()?.with_checkpoints(&checkpoints)?.run(|stage, progress| {
            first_step.get_or_insert((stage.run, progress.epoch));
        })?;
        assert!(matches!(first_step, Some((2, 2..=5))), "{first_step:?}");
        let unbroken = experiment()?.run(|_, _| {})?;
        assert_eq!((resumed.runs, resumed.choices), (unbroken.runs, unbroken.choices));

        checkpoints.remove()?;
        assert!(!folder.path("checkpoints").exists());
    }
    Ok(())
}

#[test]
fn checkpoints_that_are_of_something_else_or_damaged_are_refused() -> Result<()> {
    let folder = Folder::new();
    let checkpoints = Checkpoints::new(folder.path("checkpoints"));
    let experiment = |seed, rate| {
        let mut options = options();
        (options.rate, options.epochs) = (Some(rate), Some(1));
        Experiment::new(Dataset::open("cluster:12", &ReadOptions::new().seed(seed))?, &options)?
            .with_checkpoints(&checkpoints)
    };
    experiment(0, 0.01)?.run(|_, _| {})?;
    for (seed, rate) in [(1, 0.01), (0, 0.02)] {
        assert_says(experiment(seed, rate).unwrap_err(), &["other data, other settings"]);
    }
    let file = "checkpoints/1-sage.checkpoint";
    let whole = fs::read(folder.path(file)).unwrap();
    folder.write(file, &whole[..whole.len() - 1]);
    assert_says(experiment(0, 0.01).unwrap_err(), &["1-sage.checkpoint", "cut off"]);
    Ok(())
}

#[test]
fn a_killed_command_resumes_to_the_same_model_file() {
    let (folder, line) = (Folder::new(), "train TOY --model gcn --epochs 20 --runs 8 --no-baselines");
    let mut killed = folder.command(&format!("{line} --out model")).stderr(Stdio::null()).spawn().unwrap();
    while !folder.path("model.checkpoints/1-gcn.checkpoint").exists() {
        assert!(killed.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(2));
    }
    killed.kill().unwrap();
    killed.wait().unwrap();
    folder.refuses(&format!("{line} --out model --resume --seed 1"), 1, &["other settings"]);
    folder.refuses(&format!("{line} --out model"), 1, &["model.checkpoints", "--resume"]);
    folder.refuses(&format!("{line} --resume"), 2, &["--out"]);

    assert_says(
        folder.run(&format!("{line} --out model --resume"), 0).1,
        &["carrying on from model.checkpoints"],
    );
    folder.run(&format!("{line} --out unbroken"), 0);
    assert!(fs::read(folder.path("model")).unwrap() == fs::read(folder.path("unbroken")).unwrap());
    assert!(!folder.path("unbroken.checkpoints").exists());
}
