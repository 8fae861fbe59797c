use hyphal_data::{Dataset, Level, ReadOptions, Result, Split, TargetKind};

use crate::samples::ASSAY;
use crate::support::{Files, contents, refused, table, target_values, warned};

/// A table of methanes with these targets.
fn with_targets(cells: &[&str], options: ReadOptions) -> Result<Dataset> {
    table(format!("smiles;y\n{}", cells.iter().map(|cell| format!("C;{cell}\n")).collect::<String>()))
        .open_with(options)
}

#[test]
fn usual_column_names_need_no_flag() {
    let dataset = table(ASSAY).open().unwrap();
    assert_eq!(dataset.graph().member_offsets(), [0, 3, 9, 15, 17]);
    assert_eq!(target_values(&dataset), [1.5, -2.25, 1200.5, 0.125]);
    assert_eq!(dataset.splits(), [Split::new(Level::Graph, vec![0, 1], vec![2], vec![3]).unwrap()]);
    assert!(dataset.is_molecules() && dataset.warnings().is_empty());
}

#[test]
fn a_table_as_people_save_it_gives_the_clean_result() {
    let european = ASSAY.replace(',', ";").replace('.', ",").replace("],[", "].[");
    let forms = [
        ASSAY.replace(',', "\t"),
        ASSAY.replace(',', "|"),
        ASSAY.replace(',', "  "),
        ASSAY.replace(',', " , "),
        ASSAY.replace('\n', "\r"),
        ASSAY.replace('\n', ",,\r\n,,,\r\n\r\n"),
        ASSAY.replace("smiles,y,split", "Ligand SMILES,Y,Split").replace("train", "TRAIN"),
        ASSAY.replace("1200.5", "\"1,200.5\"").replace("-2.25", "\u{2212}2.25"),
        ASSAY.replace("-2.25", "(2.25)").replace("salt", "\"salt, \"\"table\"\"\""),
        format!("\u{feff}{}", ASSAY.trim_end()),
        format!("SMILES,,,\nExported,2020-01-01\n\n{ASSAY}"),
        format!("sep=;\nAssay 7, second run, final\n{european}"),
        european.replace("1200,5", "1.200,5"),
    ];
    for form in forms {
        assert_eq!(
            contents(&table(&form).open().unwrap()),
            contents(&table(ASSAY).open().unwrap()),
            "{form}"
        );
    }
}

#[test]
fn a_list_without_a_header_is_read() {
    let files = Files::one("list.smi", "CCO 1.5\nCCN 2.5\n");
    assert_eq!(target_values(&files.open().unwrap()), [1.5, 2.5]);
    let bare = Files::one("list.smi", "CCO\nCCN\n").open().unwrap();
    assert_eq!(bare.graph().member_count(), 2);
    warned(&bare, &["nothing to predict"]);
}

#[test]
fn unclear_columns_are_listed_and_flags_settle_them() {
    let files = table("mol_id,compound,Log P,mass\n1,CC,0.5,30\n2,CO,1.5,32\n");
    refused(files.open(), &["--smiles", "\"compound\""]);
    let options = || ReadOptions::new().smiles("compound");
    refused(files.open_with(options()), &["--target one or more of \"Log P\", \"mass\""]);
    warned(&files.open_with(options().targets_optional()).unwrap(), &["--target"]);
    assert_eq!(target_values(&files.open_with(options().ignore("mass")).unwrap()), [0.5, 1.5]);
    let both = files.open_with(options().target("mass").target("logp")).unwrap();
    assert_eq!(target_values(&both), [30.0, 0.5, 32.0, 1.5]);
    refused(files.open_with(options().target("size")), &["line 1:", "--target \"size\"", "\"mass\""]);
    refused(files.open_with(options().target("mass").ignore("mass")), &["named twice"]);
    refused(table("smiles,a,a\nC,1,2\n").open_with(ReadOptions::new().target("a")), &["columns 2 and 3"]);
}

#[test]
fn several_yes_or_no_columns_are_all_targets() {
    let dataset = table("liver,kidney,smiles,Remarks\n1,,C,old\n0,1,N,old\n").open().unwrap();
    assert_eq!(dataset.targets().unwrap().names(), ["liver", "kidney"]);
    assert_eq!(target_values(&dataset), [1.0, -1.0, 0.0, 1.0]);
    refused(table("a,b,smiles\n1,0,C\n0,1,N\n0,#REF!,O\n").open(), &["line 4:", "\"#REF!\""]);
}

#[test]
fn the_values_decide_the_kind_of_target() {
    let kinds: [(&[&str], TargetKind, &[f32]); 7] = [
        (&["Weak", "none", "weak"], TargetKind::Classes, &[1.0, 0.0, 1.0]),
        (&["1", "", "0.0", "NA"], TargetKind::Labels, &[1.0, -1.0, 0.0, -1.0]),
        (&["Yes", "no", "TRUE"], TargetKind::Labels, &[1.0, 0.0, 1.0]),
        (&["weak", "none", "", "Weak"], TargetKind::Classes, &[1.0, 0.0, -1.0, 1.0]),
        (&["10", "2", "2", "10", "2", "10"], TargetKind::Classes, &[1.0, 0.0, 0.0, 1.0, 0.0, 1.0]),
        (&["3", "4", "-"], TargetKind::Numbers, &[3.0, 4.0, -1.0]),
        (&["1,250", "0,5", "2"], TargetKind::Numbers, &[1.25, 0.5, 2.0]),
    ];
    for (cells, kind, expected) in kinds {
        let dataset = with_targets(cells, ReadOptions::new()).unwrap();
        assert_eq!((dataset.targets().unwrap().kind(), &target_values(&dataset)[..]), (kind, expected));
    }
    let forced = with_targets(&["3", "4"], ReadOptions::new().target_kind(TargetKind::Classes)).unwrap();
    assert_eq!(forced.targets().unwrap().names(), ["3", "4"]);
    refused(
        with_targets(&["1", "4"], ReadOptions::new().target_kind(TargetKind::Labels)),
        &["line 3:", "0 or 1"],
    );
    warned(&with_targets(&["on", "on", "on."], ReadOptions::new()).unwrap(), &["line 4:", "misspelt"]);
}

#[test]
fn a_doubtful_number_is_never_guessed_at() {
    let faults: [(&[&str], &[&str]); 6] = [
        (&["2", "1,250"], &["line 3:", "decimal comma or a thousands comma"]),
        (&["0.5", "0,5"], &["line 3:", "like the others"]),
        (&["0.5", ">10", "<2"], &["line 3:", "\">10\" in column \"y\" is not a number"]),
        (&["0.5", "1.5", "failed"], &["line 4:", "not a number"]),
        (&["0.5", "inf"], &["line 3:", "infinite"]),
        (&["", ""], &["no row has a value"]),
    ];
    for (cells, message) in faults {
        refused(with_targets(cells, ReadOptions::new()), message);
    }
}

#[test]
fn a_split_column_leaves_out_unlabelled_rows_and_may_lack_validation() {
    let files = table("smiles,y,set\nC,0.5,train\nN,,train\nO,1.5,train\nF,2.5,test\nP,3.5,\n");
    let dataset = files.open_with(ReadOptions::new().split_column("set")).unwrap();
    let split = &dataset.splits()[0];
    assert!([[0, 2], [2, 0]].contains(&[split.train(), split.validation()].concat().try_into().unwrap()));
    assert_eq!(split.test(), [3]);
    refused(table(ASSAY.replace("val", "holdout")).open(), &["line 4:", "\"holdout\""]);
    refused(table(ASSAY.replace("train", "test")).open(), &["training set is empty"]);
    assert!(table(ASSAY).open_with(ReadOptions::new().ignore("split")).unwrap().splits().is_empty());
}

#[test]
fn a_broken_table_is_refused_with_its_line() {
    refused(table(ASSAY.replace("benzene", "benzene, dry")).open(), &["assay.csv, line 3:", "5 cells"]);
    refused(table(ASSAY.replace("-2.25,train", "-2.25,\"train")).open(), &["line 3:", "never closed"]);
    refused(table(&ASSAY[..ASSAY.len() - 8]).open(), &["line 5:", "cut off"]);
    refused(table("smiles,y\n").open(), &["no rows"]);
    refused(table("\n").open(), &["empty"]);
    refused(table(b"s\0m\0").open(), &["UTF-16"]);
    refused(table(b"smiles,y\nC,s\xfcss\n").open(), &["line 2:", "UTF-8"]);
}
