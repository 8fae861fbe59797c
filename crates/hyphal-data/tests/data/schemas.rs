//! Related tables, and heterogeneous graphs that are put together by hand.

use hyphal_core::Tensor;
use hyphal_data::{Dataset, Features, InputRow, Level, ReadOptions, Result, Split, TypedGraph, UNLABELLED};

use crate::support::Files;

const SCHEMA: &str = r#"
target = "users.left"

[tables.users]
references = { town = "towns", friend = "users" }

[tables.towns]
file = "places/towns.tsv"
id = "name"

[tables.films]

[tables.ratings]
references = { user_id = "users", film_id = "films" }
"#;
const USERS: &str =
    "id,age,town,friend,left\n7,10,York,,yes\n3,30,Bath,7.0,no\n5,50,Hull,NULL,yes\n9,70,York,3,\n";

pub fn tables() -> Files {
    Files::one("schema.toml", SCHEMA)
        .with("users.csv", USERS)
        .with("places/towns.tsv", "name\tsize\nBath\t1\nYork\t3\n")
        .with("films.csv", "film_id,age\n3,1\n7,5\n")
        .with("ratings.csv", "film_id,stars,user_id\n7,1,3\n3,of five,\n3,5,9\n")
}

/// Each relation with its edges, by the user's ids.
fn relations(dataset: &Dataset) -> Vec<String> {
    let (graph, (sources, destinations)) = (dataset.graph(), dataset.graph().edges());
    let describe = |(relation, number): (&hyphal_core::Relation, u32)| {
        let own = (0..sources.len()).filter(|&edge| graph.relations().unwrap()[edge] == number);
        let ends =
            own.map(|edge| [sources[edge], destinations[edge]].map(|end| dataset.node_name(end)).join(">"));
        format!("{}: {}", relation.name(), Vec::from_iter(ends).join(" "))
    };
    graph.schema().unwrap().relations().iter().zip(0..).map(describe).collect()
}

fn feature(dataset: &Dataset, name: &str) -> Vec<f32> {
    let (features, names) = (dataset.node_features().tensor(), dataset.feature_names());
    let at =
        names.iter().position(|known| known == name).unwrap_or_else(|| panic!("{name} is not in {names:?}"));
    features.to_vec::<f32>().unwrap().into_iter().skip(at).step_by(features.width()).collect()
}

fn says(result: Result<Dataset>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message:?} should hold all of {words:?}");
}

#[test]
fn keys_and_link_tables_become_relations_both_ways() -> Result<()> {
    let dataset = tables().open()?;
    let expected = [
        "ratings: films.7>users.3 films.3>users.9",
        "rev_ratings: users.3>films.7 users.9>films.3",
        "users.friend: users.3>users.7 users.9>users.3",
        "rev_users.friend: users.7>users.3 users.3>users.9",
        "users.town: users.7>towns.York users.3>towns.Bath users.9>towns.York",
        "rev_users.town: towns.York>users.7 towns.Bath>users.3 towns.York>users.9",
    ];
    assert_eq!(relations(&dataset), expected);
    let stars = dataset.edge_features().unwrap().tensor().to_vec::<f32>()?;
    assert_eq!(stars, [&[-1.0, 1.0, -1.0, 1.0][..], &[0.0; 10]].concat());
    let classes = dataset.targets().unwrap().values().to_vec::<u32>()?;
    assert_eq!(classes, [&[UNLABELLED; 4][..], &[1, 0, 1, UNLABELLED]].concat());
    assert_eq!(dataset.input_rows(Level::Node), [4, 5, 6, 7].map(InputRow::Read));
    let [skipped, lost, _lone_class] = dataset.warnings() else { panic!("{:?}", dataset.warnings()) };
    assert!(skipped.contains("ratings.csv, line 3: this row lacks an end"), "{skipped}");
    assert!(
        lost.contains(r#"users.csv, line 4: "Hull" in column "town" is no id of table "towns""#),
        "{lost}"
    );
    Ok(())
}

#[test]
fn each_table_has_its_own_columns_and_only_training_rows_scale_the_targets_table() -> Result<()> {
    let files = tables().with("users.csv", USERS.replace("York,3,\n", "York,3,no\n"));
    let dataset = files.open()?.fitted(&Split::new(Level::Node, vec![4, 5], vec![6], vec![7])?)?;
    assert_eq!(feature(&dataset, "users.age"), [0., 0., 0., 0., -1., 1., 3., 5.]);
    assert_eq!(feature(&dataset, "films.age"), [-1., 1., 0., 0., 0., 0., 0., 0.]);
    assert_eq!(feature(&dataset, "towns.(any row)"), [0., 0., 1., 1., 0., 0., 0., 0.]);
    assert_eq!(dataset.node_features().width(), 6);
    let fewer = files.open_with(ReadOptions::new().ignore("films.age,size"))?;
    assert!(fewer.has_structural_features() && !fewer.feature_names().contains(&"films.age".into()));
    Ok(())
}

#[test]
fn a_link_table_with_the_target_has_nodes_known_by_their_keys() -> Result<()> {
    let files = tables().with("ratings.csv", "film_id,stars,user_id\n7,1,3\n3,5,9\n");
    let dataset = files.open_with(ReadOptions::new().target("stars"))?;
    assert_eq!((dataset.node_ids().name(), &*dataset.node_name(2)), ("film_id/user_id", "ratings.7/3"));
    assert_eq!(relations(&dataset)[2], "ratings.user_id: ratings.7/3>users.3 ratings.3/9>users.9");
    assert!(dataset.edge_features().is_none());
    Ok(())
}

#[test]
fn a_saved_preprocessing_reads_other_rows_of_the_same_schema_only() -> Result<()> {
    let schema = format!("{SCHEMA}[metapaths]\nneighbours = ['users.town', 'rev_users.town']");
    let files = tables().with("schema.toml", &schema);
    let trained = files.open()?.transformed("node-ids".parse()?)?;
    assert_eq!(relations(&trained)[6], "neighbours: users.7>users.9 users.9>users.7");
    let saved: hyphal_data::Preprocessing =
        serde_json::from_str(&serde_json::to_string(&trained.preprocessing()).unwrap()).unwrap();
    let open = |files: Files, options| files.in_folder(|folder| saved.apply(&saved.open(folder, &options)?));

    let later = files.clone().with("ratings.csv", "user_id,film_id,stars\n");
    let found =
        open(later.clone().with("users.csv", "Friend,Town,Age,ID\n,York,40,7\n"), ReadOptions::new())?;
    assert_eq!(
        (feature(&found, "users.age")[4], found.input_rows(Level::Node)),
        (0.0, vec![InputRow::Read(4)])
    );
    assert_eq!((feature(&found, "is users.7")[4], feature(&found, "is films.7")[4]), (1.0, 0.0));
    let ageless = later.with("users.csv", "id,town,friend\n7,York,\n");
    says(open(ageless.clone(), ReadOptions::new()), &["users.csv", "\"age\" is missing"]);
    assert_eq!(feature(&open(ageless, ReadOptions::new().ignore("users.age"))?, "users.age")[4], 0.0);
    let changed =
        |from, to| open(files.clone().with("schema.toml", schema.replace(from, to)), ReadOptions::new());
    says(changed(", friend = \"users\"", ""), &["trained on the relations", "users.friend"]);
    says(changed("'users.town', 'rev_users.town'", "'users.friend'"), &["metapaths with other steps"]);
    Ok(())
}

#[test]
fn transforms_keep_the_types_or_are_refused() -> Result<()> {
    let transformed = |name: &str| tables().open()?.transformed(name.parse()?);
    assert_eq!(relations(&transformed("largest-component")?), relations(&tables().open()?));
    says(transformed("self-loops"), &["self-loops", "types"]);
    Ok(())
}

#[test]
fn faults_of_a_schema_name_their_place_and_cause() {
    let changed = |from: &str, to: &str| tables().with("schema.toml", SCHEMA.replace(from, to)).open();
    says(changed("id = ", "key = "), &["schema.toml, line 9", "unknown field `key`"]);
    says(changed("[tables.films]", "[tables]\nfilms = 'films.csv'"), &["line 12", "under [tables.NAME]"]);
    says(changed("\"towns\",", "\"cities\","), &["\"users.town\" refers to \"cities\", which is not one of"]);
    says(changed("town =", "city ="), &["users.csv", "the key \"city\": no such column"]);
    says(changed("places/", ""), &["towns.tsv", "no such file"]);
    says(changed("id = \"name\"", ""), &["towns.tsv", "set `id` to one of \"name\", \"size\""]);
    says(changed("id = \"name\"", "id = \"size\""), &["users.csv, line 2", "nor is any other key"]);
    says(changed("users.left", "age"), &["say one of \"films.age\", \"users.age\""]);
    says(
        changed("[tables.films]", "[tables.films]\nignore = 'year'"),
        &["`ignore` of table \"films\" has \"year\""],
    );
    says(
        changed("[tables.films]", "[metapaths]\nx = ['ratings', 'ratings']\n[tables.films]"),
        &["has reached \"users\""],
    );
    says(tables().with("users.csv", format!("{USERS}7,10,Bath,,yes\n")).open(), &["line 6", "line 2 too"]);
    says(tables().open_with(ReadOptions::new().bipartite()), &["--bipartite does not apply to a schema"]);
    says(tables().open_with(ReadOptions::new().time("size")), &["it must be in the target's table"]);
}

#[test]
fn features_of_other_widths_and_forms_are_set_apart() -> Result<()> {
    let typed = TypedGraph::new().nodes("a", 1).nodes("b", 2).edges(["b", "r", "a"], &[1], &[0])?;
    let numbers = Features::numbers(Tensor::new(vec![4f32, 5.], &[1, 2])?)?;
    let categories = Features::categories(Tensor::new(vec![1u32, 0], &[2, 1])?, vec![2])?;
    let dataset = Dataset::builder(typed.graph()?, Features::apart(&[numbers, categories])?).build()?;
    assert_eq!(dataset.input().nodes().to_vec::<f32>()?, [4., 5., 0., 0., 0., 0., 0., 1., 0., 0., 1., 0.]);
    assert_eq!(dataset.graph().edges(), (vec![2], vec![0]));
    let beyond = typed.edges(["a", "s", "b"], &[1], &[0]).unwrap_err();
    assert_eq!(beyond.to_string(), "\"s\" has a 1, but there are only 1");
    Ok(())
}

#[test]
fn the_target_is_no_feature_of_another_table_from_its_own_file() -> Result<()> {
    let schema = "target = 'films.genre'\n[tables.films]\nid = 'film'\nignore = 'star'\n[tables.people]\n\
                  [tables.cast]\nfile = './films.csv'\nreferences = { film = 'films', star = 'people' }\n";
    let files = |schema: &str| {
        Files::one("schema.toml", schema)
            .with("films.csv", "film,star,genre,year\na,1,drama,1990\nb,2,farce,1995\nc,1,drama,2000\n")
            .with("people.csv", "id,genre\n1,drama\n2,farce\n")
    };
    let dataset = files(schema).open()?;
    assert_eq!(dataset.edge_features().map(|edges| edges.tensor().width()), Some(1));
    assert!(dataset.warnings()[0].contains("\"people.genre\" has the target's name"));
    says(files(&format!("{schema}features = 'genre'")).open(), &["cast.genre", "give the answers away"]);
    says(files(&format!("{schema}ignore = 'star'")).open(), &["cast.star", "is a key"]);
    Ok(())
}
