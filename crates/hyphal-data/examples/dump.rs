#![allow(warnings)]
use hyphal_data::*;
use std::io::Write;
fn main() {
    let a: Vec<String> = std::env::args().collect();
    let mut o = ReadOptions::new();
    let mut out = None;
    let mut print = false;
    for kv in &a[2..] {
        let (k, v) = kv.split_once('=').unwrap_or((kv, ""));
        match k {
            "t" => o = o.target(v),
            "s" => o = o.smiles(v),
            "i" => o = o.ignore(v),
            "type" => o = o.atom_features(AtomFeatures::Type),
            "opt" => o = o.targets_optional(),
            "out" => out = Some(v.to_string()),
            "print" => print = true,
            _ => panic!(),
        }
    }
    let t = std::time::Instant::now();
    let d = match Dataset::open(&a[1], &o) {
        Ok(d) => d,
        Err(e) => {
            eprintln!("error: {e}");
            std::process::exit(1)
        }
    };
    let el = t.elapsed();
    let g = d.graph();
    let f = |t: &hyphal_core::Tensor| -> Vec<f32> {
        if t.dtype() == hyphal_core::DType::U32 {
            t.to_vec::<u32>()
                .unwrap()
                .into_iter()
                .map(|x| if x == u32::MAX { -1.0 } else { x as f32 })
                .collect()
        } else {
            t.to_vec().unwrap()
        }
    };
    if print {
        println!(
            "{:?}\n{:?}\n{:?}\n{:?}\n{:?}\n{:?}",
            g.member_offsets(),
            g.edges(),
            f(d.node_features().tensor()),
            d.edge_features().map(|e| f(e.tensor())),
            d.targets().map(|t| (t.kind(), t.names().len(), f(t.values()))),
            d.splits()
        );
        for w in d.warnings() {
            eprintln!("{w}")
        }
        return;
    }
    let hwm = std::fs::read_to_string("/proc/self/status")
        .unwrap()
        .lines()
        .find(|l| l.starts_with("VmHWM"))
        .unwrap()
        .to_string();
    println!(
        "{} {el:?} {hwm} graphs {} nodes {} edges {} width {} sparse {}",
        d.name(),
        g.member_count(),
        g.node_count(),
        g.edge_count(),
        d.node_features().width(),
        d.node_features().tensor().is_sparse()
    );
    if out.is_none() {
        for n in d.notes() {
            println!("  note: {n}")
        }
        for n in d.warnings().iter().take(3) {
            println!("  warn: {n}")
        }
    }
    if let Some(p) = out {
        std::fs::create_dir_all(&p).unwrap();
        let w = |n: &str, v: Vec<f32>| {
            std::fs::write(format!("{p}/{n}"), v.iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>())
                .unwrap()
        };
        let u = |v: &[u32]| v.iter().map(|&x| x as f32).collect::<Vec<_>>();
        let (s, e) = g.edges();
        w("s", u(&s));
        w("d", u(&e));
        w("m", u(g.member_offsets()));
        w("x", f(d.node_features().tensor()));
        w("e", d.edge_features().map_or(vec![], |e| f(e.tensor())));
        w("y", d.targets().map_or(vec![], |e| f(e.values())));
        if let Some(s) = d.splits().first() {
            w("train", u(s.train()));
            w("val", u(s.validation()));
            w("test", u(s.test()));
        }
        std::fs::write(format!("{p}/notes"), d.notes().join("\n")).unwrap();
        std::fs::write(format!("{p}/warnings"), d.warnings().join("\n")).unwrap();
    }
}
