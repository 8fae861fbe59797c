//! The page of `--report`.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::common::{Folder, assert_says};

const MARKUP: &str = "<img src=x onerror=alert(1)>&amp;</text><script>";
const BRIEFLY: &str = "--epochs 3 --model gcn --hidden 8";

/// Reads the page in a wide frame and in a phone's, and leaves what it found in its own title.
const PROBE: &str = r#"<!doctype html>
<iframe src="run.html" width="1200"></iframe><iframe src="run.html" width="380"></iframe>
<script>
onload = () => document.title = JSON.stringify([0, 1].map(at => {
    const frame = frames[at], all = query => [...frame.document.querySelectorAll(query)];
    const root = frame.document.documentElement;
    return {
        classes: all('#confusion thead th').map(cell => cell.textContent.replace(/[<>&]/g, '?')).slice(1),
        examples: all('#confusion td').reduce((sum, cell) => sum + Number(cell.textContent), 0),
        bars: all('#scores .bar div').length,
        figures: all('svg').filter(svg => svg.getBoundingClientRect().height > 100).length,
        dots: all('[aria-label="Map of the embeddings"] circle').length,
        foreign: all('script, img').length + frame.performance.getEntriesByType('resource').length,
        overflows: root.scrollWidth > root.clientWidth,
    };
}));
</script>"#;

fn page(folder: &Folder, line: &str) -> (Value, String) {
    let report = folder.json(&format!("train {line} {BRIEFLY} --report run.html"));
    (report, fs::read_to_string(folder.path("run.html")).unwrap())
}

/// The molecules that end in oxygen have [`MARKUP`] as their class.
fn page_with_markup(folder: &Folder) -> String {
    folder.edit("molecules.csv", |table| table.replace(",O,", &format!(",{MARKUP},")));
    page(folder, "molecules.csv --smiles smiles --target end --split-column part").1
}

#[test]
fn every_task_has_its_scores_curves_errors_and_map() {
    let folder = Folder::new();
    let tasks = [
        ("cluster:12", "Confusion matrix"),
        ("TOY --folds 3", "Confusion matrix"),
        ("molecules.csv --smiles smiles --target size --eval-every 0", "Residuals of size"),
        ("molecules.csv --smiles smiles --target polar", "Probabilities on the test set"),
        ("molecules.csv --smiles smiles --target polar --target long", "2 of the 2 labels"),
    ];
    for (line, errors) in tasks {
        let (report, page) = page(&folder, line);
        assert_says(&page, &[errors, "Loss", "Validation score", "Map of the embeddings"]);
        for score in report["baselines"].as_object().unwrap().values().chain([&report["test"]]) {
            assert_says(&page, &[&format!("<td>{:.4}</td>", score.as_f64().unwrap())]);
        }
    }
}

#[test]
fn a_users_text_is_not_markup() {
    let page = page_with_markup(&Folder::new());
    assert!(page.contains("&lt;img src=x") && !page.contains("<img") && !page.contains("<script"));
}

#[test]
#[ignore = "needs chromium on the PATH"]
fn chromium_shows_it_all_and_fetches_nothing() {
    let folder = Folder::new();
    page_with_markup(&folder);
    folder.write("probe.html", PROBE);
    let mut chromium = Command::new("chromium");
    chromium.args(["--headless", "--disable-gpu", "--no-first-run", "--allow-file-access-from-files"]);
    chromium.args(["--disable-background-networking", "--disable-component-update", "--disable-sync"]);
    chromium.args(["--host-resolver-rules=MAP * ~NOTFOUND", "--dump-dom"]);
    // It can't start as root inside its sandbox.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&fs::metadata(folder.path("probe.html")).unwrap()) == 0 {
        chromium.arg("--no-sandbox");
    }
    chromium
        .arg(format!("--user-data-dir={}", folder.path("profile").display()))
        .arg(folder.path("probe.html"));
    let dom = String::from_utf8(chromium.output().unwrap().stdout).unwrap();
    let (_, found) = dom.split_once("<title>").expect(&dom);
    let mut found: Value = serde_json::from_str(&found[..found.find("</title>").unwrap()]).unwrap();
    for frame in found.as_array_mut().unwrap() {
        frame["classes"].as_array_mut().unwrap().sort_by_key(Value::to_string);
        let wanted = json!({
            "classes": [MARKUP.replace(['<', '>', '&'], "?"), "C", "N"], "examples": 12, "bars": 4, "figures": 3, "dots": 60, "foreign": 0,
            "overflows": false,
        });
        assert_eq!(*frame, wanted);
    }
}
