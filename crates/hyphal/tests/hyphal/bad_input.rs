//! Each fault ends with status 1 and a message that names its place and its cause.

use crate::common::Folder;

fn with_line(text: String, number: usize, line: &str) -> String {
    let lines = text.lines().enumerate().map(|(index, old)| if index + 1 == number { line } else { old });
    lines.map(|line| format!("{line}\n")).collect()
}

fn toy_is_refused(file: &str, change: impl FnOnce(String) -> String, words: &[&str]) {
    let folder = Folder::new();
    folder.edit(&format!("TOY/{file}"), change);
    for command in ["train", "info"] {
        folder.refuses(&format!("{command} TOY --json"), 1, &[words, &[file]].concat());
    }
}

#[test]
fn a_missing_file() {
    let folder = Folder::new();
    folder.refuses("train absent.csv", 1, &["absent.csv", "no such file"]);
    std::fs::remove_file(folder.path("TOY/TOY_graph_indicator.txt")).unwrap();
    folder.refuses("train TOY", 1, &["TOY_graph_indicator.txt"]);
}

#[test]
fn a_cut_off_file() {
    toy_is_refused("TOY_A.txt", |text| text[..text.rfind(',').unwrap()].into(), &["line 180"]);
}

#[test]
fn an_index_out_of_range() {
    toy_is_refused("TOY_A.txt", |text| with_line(text, 3, "3, 201"), &["line 3", "201"]);
}

#[test]
fn nan_or_infinity_in_the_features() {
    for value in ["nan", "inf"] {
        toy_is_refused(
            "TOY_node_attributes.txt",
            |text| with_line(text, 7, &format!("1, {value}")),
            &["line 7"],
        );
    }
}

#[test]
fn shapes_that_do_not_fit() {
    toy_is_refused("TOY_node_attributes.txt", |text| with_line(text, 7, "1, 2, 3"), &["line 7"]);
    toy_is_refused("TOY_graph_labels.txt", |text| text + "1\n", &["40"]);
}

#[test]
fn an_empty_training_set() {
    let folder = Folder::new();
    folder.edit("molecules.csv", |table| table.replace("train", "test"));
    folder.refuses(
        "train molecules.csv --smiles smiles --target size --split-column part",
        1,
        &["train", "empty"],
    );
}

#[test]
fn targets_of_one_class() {
    let folder = Folder::new();
    folder.edit("TOY/TOY_graph_labels.txt", |labels| labels.replace('1', "0"));
    folder.refuses("train TOY", 1, &["TOY", "two classes"]);
}

#[test]
fn a_loss_that_turns_nan() {
    let line = "train TOY --norm none --lr 1e20 --eval-every 0 --json";
    Folder::new().refuses(
        line,
        1,
        &["the loss is not finite in epoch 2", "It began in linear", "lower --lr"],
    );
}

#[test]
fn a_pickle_is_never_run() {
    let folder = Folder::new();
    // Python's own loader would make a folder called `ran`.
    for part in ["x", "y", "tx", "ty", "allx", "ally", "graph"] {
        folder.write(&format!("pickles/ind.toy.{part}"), "cos\nmkdir\n(S'ran'\ntR.");
    }
    folder.write("pickles/ind.toy.test.index", "0\n");
    folder.refuses("train pickles", 1, &["ind.toy."]);
    assert!(!folder.path("ran").exists());
}
