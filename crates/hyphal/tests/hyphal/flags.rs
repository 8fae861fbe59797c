//! Every flag and config key changes the run, or is an error.

use std::collections::BTreeSet;

use crate::common::Folder;
use crate::data_flags::READINGS;

const TOY: &str = "TOY --model gat --epochs 6 --no-baselines";
const SIZE: &str = "molecules.csv --smiles smiles --target size --model gin --epochs 2 --no-baselines";
const POLAR: &str = "molecules.csv --smiles smiles --target polar --model gin --epochs 2 --no-baselines";
const NEIGHBOR: &str = "communities:300:900:4:3 --model gcn --epochs 2 --no-baselines --scale neighbor";
const GAS: &str = "communities:300:900:4:3 --model gcn --layers 4 --epochs 2 --no-baselines --scale gas";

/// A command line, and a flag with its value that must change the outcome.
const CHANGES: &[(&str, &str, &str)] = &[
    ("TOY --epochs 2", "no-baselines", "true"),
    ("TOY --epochs 2 --no-baselines", "model", "'gcn'"),
    ("TOY --no-baselines --model mlp", "epochs", "3"),
    (TOY, "seed", "1"),
    (TOY, "budget", "'5k'"),
    (TOY, "layers", "2"),
    (TOY, "hidden", "8"),
    (TOY, "heads", "2"),
    (TOY, "activation", "'tanh'"),
    (TOY, "dropout", "0.3"),
    (TOY, "input-dropout", "0.3"),
    (TOY, "norm", "'layer'"),
    (TOY, "pool", "'max'"),
    (TOY, "frame", "'encoded'"),
    (TOY, "head-layers", "2"),
    ("TOY --model gcn --epochs 2 --no-baselines", "jump", "'max'"),
    (TOY, "virtual-node", "true"),
    (TOY, "drop-edge", "0.5"),
    (TOY, "gini", "1.0"),
    ("TOY --model gin --epochs 2 --no-baselines", "option", "'learn-epsilon=true'"),
    (TOY, "transform", "'undirected'"),
    (TOY, "transform", "'row-normalize'"),
    (TOY, "optimizer", "'sgd'"),
    ("TOY --epochs 3 --no-baselines --weight-decay 0.1", "optimizer", "'adamw'"),
    (TOY, "optimizer", "'adamw'"),
    (TOY, "lr", "0.05"),
    (TOY, "schedule", "'step:2:0.1'"),
    (TOY, "schedule", "'cosine:1'"),
    ("TOY --epochs 20 --no-baselines --lr 0.5", "schedule", "'plateau:0'"),
    (TOY, "time-limit", "'0.000001s'"),
    (TOY, "weight-decay", "0.1"),
    (TOY, "clip", "1e-7"),
    (TOY, "batch-size", "8"),
    (TOY, "metric", "'ap'"),
    (TOY, "runs", "2"),
    (TOY, "folds", "3"),
    ("TOY --epochs 20 --no-baselines --lr 0.5", "patience", "1"),
    ("TOY --epochs 20 --no-baselines --lr 0.5 --patience 1", "eval-every", "7"),
    ("cluster:12 --epochs 12 --layers 1 --no-baselines", "watch", "'loss'"),
    ("cluster:12 --epochs 1 --layers 1 --no-baselines", "split", "'random'"),
    ("TOY --epochs 2 --no-baselines", "ignore", "'node_attributes'"),
    ("communities:300:900:4:3 --model gcn --epochs 2 --no-baselines", "scale", "'gas'"),
    (NEIGHBOR, "fanout", "'3,2'"),
    (NEIGHBOR, "batch-size", "20"),
    (
        "communities:300:900:4:3 --model gcn --epochs 2 --no-baselines --scale neighbor --fanout 2 --transform gdc",
        "draw",
        "'weighted'",
    ),
    ("communities:300:900:4:3 --model gcn --epochs 2 --no-baselines --scale ladies", "layer-size", "9"),
    ("communities:300:900:4:3 --model gcn --epochs 2 --no-baselines --scale saint", "saint", "'node'"),
    (GAS, "parts", "3"),
    (GAS, "clusters", "40"),
    (GAS, "partition", "'random'"),
    (GAS, "batch-size", "20"),
    (GAS, "refresh", "1"),
    (GAS, "lipschitz", "1.0"),
    (GAS, "gradient-histories", "true"),
    (SIZE, "metric", "'mae'"),
    ("rings.csv --target size --model gin --epochs 1 --no-baselines", "split", "'scaffold'"),
    ("ring.csv --model gcn --epochs 1 --no-baselines", "no-overlap", "true"),
    ("ring.csv --model gcn --epochs 1 --no-baselines", "batch-size", "5"),
    ("ring.csv --model gcn --epochs 1 --no-baselines", "metric", "'recall@3'"),
    (POLAR, "class-weights", "'balanced'"),
    (SIZE, "target", "'polar'"),
    (SIZE, "split-column", "'part'"),
    (SIZE, "atom-features", "'type'"),
    ("molecules.csv --target size --epochs 1 --no-baselines", "smiles", "'reversed'"),
    ("molecules.csv --smiles smiles --target polar --epochs 1 --no-baselines", "target-kind", "'numbers'"),
];

/// Flags that need one graph with a bag of words.
const CHANGES_ON_CORA: &[(&str, &str, &str)] = &[
    ("$DATA/planetoid/Cora --model gat --epochs 2 --no-baselines", "output-heads", "2"),
    ("$DATA/planetoid/Cora --epochs 2 --no-baselines", "raw-features", "true"),
];

/// Flags that say where and how to compute the same result, with values that are so, and one that is refused.
const SAME_RESULT: &[(&str, &[&str], &str)] = &[
    ("threads", &["1", "2"], "0"),
    ("device", &["auto", "cpu"], "cuda"),
    ("precision", &["f32"], "bf16"),
    ("scale", &["auto", "full"], "gas"),
    ("memory", &["8GiB"], "2MiB"),
    ("task", &["graph"], "node"),
];

const TESTED_ELSEWHERE: [&str; 11] = [
    "relation",
    "correct-and-smooth",
    "superpixels",
    "copies",
    "config",
    "json",
    "out",
    "report",
    "resume",
    "init",
    "scratch",
];

fn assert_each_changes_the_run(changes: &[(&str, &str, &str)]) {
    let folder = Folder::new();
    let rings =
        (1..13).flat_map(|size| ["", "O"].map(|end| format!("C1{}C1{end},{size}.5\n", "C".repeat(size))));
    folder.write("rings.csv", format!("smiles,size\n{}", String::from_iter(rings)));
    let ring = (0..40).map(|link| format!("n{},n{}\n", link / 2, (link / 2 + 1 + link % 2) % 20));
    folder.write("ring.csv", format!("source,destination\n{}", String::from_iter(ring)));
    for (base, name, value) in changes {
        let flag = if *value == "true" {
            format!("--{name}")
        } else {
            format!("--{name} {}", value.trim_matches('\''))
        };
        let changed = folder.outcome(&format!("train {base} {flag}"));
        assert_ne!(changed, folder.outcome(&format!("train {base}")), "{flag} changes nothing in {base}");
        if base.contains(&format!("--{name} ")) {
            continue;
        }
        folder.write("run.toml", format!("{} = {value}", name.replace('-', "_")));
        assert_eq!(changed, folder.outcome(&format!("train {base} --config run.toml")), "{name} in a config");
    }
}

#[test]
fn the_tables_here_cover_every_flag() {
    let (help, _) = Folder::new().run("train -h", 0);
    let flags = help.lines().filter_map(|line| line.strip_prefix("      --")?.split(' ').next());
    let changes = CHANGES.iter().chain(CHANGES_ON_CORA).map(|&(_, name, _)| name);
    let changes = changes.chain(READINGS.iter().map(|&(_, name, ..)| name));
    let covered = changes.chain(SAME_RESULT.iter().map(|&(name, ..)| name)).chain(TESTED_ELSEWHERE);
    assert_eq!(flags.collect::<BTreeSet<_>>(), covered.collect());
}

#[test]
fn every_setting_changes_the_run_as_a_flag_and_as_a_config_key() {
    assert_each_changes_the_run(CHANGES);
}

#[test]
#[ignore = "needs HYPHAL_DATA"]
fn the_settings_of_one_graph_change_the_run() {
    assert_each_changes_the_run(CHANGES_ON_CORA);
}

#[test]
fn the_other_flags_are_honoured_or_refused() {
    let folder = Folder::new();
    let usual = folder.outcome(&format!("train {TOY}"));
    for (name, same, refused) in SAME_RESULT {
        for value in *same {
            assert_eq!(folder.outcome(&format!("train {TOY} --{name} {value}")), usual);
        }
        let output = folder.command(&format!("train {TOY} --{name} {refused}")).output().unwrap();
        assert!(
            !output.status.success() && String::from_utf8(output.stderr).unwrap().contains(refused),
            "{name}"
        );
    }
}

#[test]
fn a_setting_that_could_have_no_effect_or_is_out_of_range_is_an_error() {
    let folder = Folder::new();
    let cases: [(&str, &[&str]); 25] = [
        ("TOY --no-overlap", &["no-overlap", "no effect"]),
        ("molecules.csv --smiles smiles --target size --class-weights root", &["class-weights", "no effect"]),
        ("TOY --split scaffold", &["SMILES"]),
        ("molecules.csv --split-column part --folds 3", &["--split-column", "no effect"]),
        ("TOY --model gcn --heads 2", &["heads", "no effect"]),
        ("TOY --model gat --output-heads 2", &["output-heads", "no effect"]),
        ("cluster:12 --pool mean", &["pool", "no effect"]),
        ("TOY --raw-features", &["raw-features", "no effect"]),
        ("TOY --eval-every 0 --watch loss", &["watch", "no effect"]),
        ("TOY --eval-every 0 --patience 5", &["patience", "eval-every"]),
        ("TOY --eval-every 0 --schedule plateau", &["plateau", "eval-every"]),
        ("TOY --atom-features type", &["--atom-features", "does not apply"]),
        ("TOY --split public", &["no public split"]),
        ("TOY --metric mae", &["mae", "classes", "accuracy"]),
        ("TOY --model gat --hidden 10 --heads 4", &["4 heads", "10"]),
        ("TOY --dropout 1", &["dropout", "below 1"]),
        ("TOY --epochs 0", &["epochs"]),
        ("TOY --runs 0", &["runs"]),
        ("TOY --folds 41", &["41 folds"]),
        ("TOY --batch-size 0", &["batch size"]),
        ("TOY --lr nan", &["rate", "NaN"]),
        ("TOY --lr -0.1", &["rate", "-0.1"]),
        ("TOY --clip 0", &["clip"]),
        ("TOY --device cuda", &["NVIDIA driver"]),
        ("TOY --precision tf32", &["tf32 needs a card"]),
    ];
    for (line, words) in cases {
        folder.refuses(&format!("train {line}"), 1, words);
    }
}

#[test]
fn flags_win_over_the_config() {
    let folder = Folder::new();
    folder.write(
        "run.toml",
        "epochs = 9\nseed = 3\nsmiles = 'smiles'\ntarget = ['polar', 'long']\nno-baselines = true",
    );
    let by_flags = "train molecules.csv --epochs 2 --smiles smiles --no-baselines";
    assert_eq!(
        folder.outcome("train molecules.csv --config run.toml --epochs 2"),
        folder.outcome(&format!("{by_flags} --seed 3 --target polar --target long"))
    );
    assert_eq!(
        folder.outcome("--seed 0 train molecules.csv --config run.toml --epochs 2 --target size"),
        folder.outcome(&format!("{by_flags} --target size"))
    );
}

#[test]
fn a_fault_in_a_config_is_laid_at_its_line() {
    let folder = Folder::new();
    let cases: [(&str, &[&str]); 15] = [
        ("hiden = 8", &["did you mean `hidden`"]),
        ("zzz = 8", &["weight-decay"]),
        ("[model]\nhidden = 8", &["`model`", "one string"]),
        ("model = 'gnc'", &["gnc", "gcn"]),
        ("norm = 'bacth'", &["did you mean `batch`"]),
        ("metric = 'hist@10'", &["did you mean `hits`"]),
        ("schedule = 'cosin:5'", &["did you mean `cosine`"]),
        ("transform = ['laplacian_pe:4']", &["did you mean `laplacian-pe`"]),
        ("scale = 'neighbour'", &["did you mean `neighbor`"]),
        ("epochs = 2.0", &["2.0", "--epochs"]),
        ("epochs = [1, 2]", &["one number"]),
        ("no_baselines = 'yes'", &["true or false"]),
        ("eval_every = 2", &["set twice"]),
        ("config = 'other.toml'", &["`config`"]),
        ("lr = ", &[]),
    ];
    for (setting, words) in cases {
        folder.write("run.toml", format!("eval-every = 1\n{setting}\n"));
        folder.refuses("train TOY --config run.toml", 1, &[words, &["run.toml, line 2"]].concat());
    }
    folder.refuses("train TOY --config absent.toml", 1, &["absent.toml"]);
}
