//! `--config`. A file's keys become flags, so that both have one definition and the same checks.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, CommandFactory, Parser};
use hyphal::{Error, Result};
use toml::{Spanned, Value};

use crate::arguments::Arguments;

const TRAIN: &str = "train";
const CONFIG: &str = "config";

/// Parses the command line and the file that it names. Wrong usage ends the process with status 2.
pub fn parse(mut words: Vec<OsString>) -> Result<Arguments> {
    let matches = Arguments::command().get_matches_from(&words);
    if let Some(given) = matches.subcommand_matches(TRAIN)
        && let Some(path) = given.get_one::<std::path::PathBuf>(CONFIG)
        && let Some(command) = words.iter().skip(1).position(|word| word == TRAIN)
    {
        let after_command = command + 2;
        words.splice(after_command..after_command, flags(path, given)?.into_iter().map(OsString::from));
    }
    Ok(Arguments::parse_from(words))
}

/// The file's settings as flags, less those that were `given` on the command line.
fn flags(path: &Path, given: &ArgMatches) -> Result<Vec<String>> {
    let file = path.display().to_string();
    let text = fs::read_to_string(path).map_err(|cause| Error::new(&file, cause.to_string()))?;
    let fault = |offset: usize, cause: &str| {
        let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        Error::new(format!("{file}, line {line}"), cause)
    };
    let table: BTreeMap<Spanned<String>, Value> = toml::from_str(&text)
        .map_err(|cause| fault(cause.span().map_or(0, |span| span.start), cause.message()))?;

    let settings = settings();
    let mut found = BTreeMap::new();
    for (key, value) in &table {
        let at_key = |cause: String| fault(key.span().start, &cause);
        let name = key.get_ref().replace('_', "-");
        let setting = settings.get(&name).ok_or_else(|| at_key(unknown(key.get_ref(), settings.keys())))?;
        let flags = as_flags(&name, setting.get_action(), value)
            .map_err(|cause| at_key(format!("`{key}` {cause}")))?;
        check(&flags).map_err(at_key)?;
        let overridden = given.value_source(setting.get_id().as_str()) == Some(ValueSource::CommandLine);
        if found.insert(name, if overridden { Vec::new() } else { flags }).is_some() {
            return Err(at_key(format!("`{key}` is set twice")));
        }
    }
    Ok(found.into_values().flatten().collect())
}

/// The flags of `train` that a file may set, by name.
fn settings() -> BTreeMap<String, Arg> {
    let root = Arguments::command();
    let flags =
        root.get_arguments().chain(root.find_subcommand(TRAIN).into_iter().flat_map(|t| t.get_arguments()));
    let named = flags.filter_map(|flag| Some((flag.get_long()?.to_owned(), flag.clone())));
    named.filter(|(name, _)| name != CONFIG).collect()
}

fn unknown<'a>(key: &str, names: impl Iterator<Item = &'a String> + Clone) -> String {
    const ALIKE: f64 = 0.8;
    let likeness = names.clone().map(|name| (strsim::jaro_winkler(&key.to_lowercase(), name), name));
    match likeness.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((likeness, name)) if likeness >= ALIKE => {
            format!("`{key}` is no setting; did you mean `{name}`?")
        }
        _ => format!("`{key}` is not one of {}", names.cloned().collect::<Vec<_>>().join(", ")),
    }
}

fn as_flags(name: &str, action: &ArgAction, value: &Value) -> Result<Vec<String>, &'static str> {
    let flag = |value: &Value| match value {
        Value::String(text) => Ok(format!("--{name}={text}")),
        Value::Integer(number) => Ok(format!("--{name}={number}")),
        Value::Float(number) => Ok(format!("--{name}={number:?}")),
        _ => Err("must be one number or one string"),
    };
    match (action, value) {
        (ArgAction::SetTrue, Value::Boolean(set)) => {
            Ok(set.then(|| format!("--{name}")).into_iter().collect())
        }
        (ArgAction::SetTrue, _) => Err("must be true or false"),
        (ArgAction::Append, Value::Array(values)) => values.iter().map(flag).collect(),
        _ => Ok(vec![flag(value)?]),
    }
}

/// Parses one key's flags alone, so that a fault can be laid at its line.
fn check(flags: &[String]) -> Result<(), String> {
    let words = ["hyphal", TRAIN, "DATA"].into_iter().chain(flags.iter().map(String::as_str));
    Arguments::command().try_get_matches_from(words).map(drop).map_err(|cause| {
        let message = cause.to_string();
        let lines = message.trim_start_matches("error: ").lines().map(str::trim);
        lines.filter(|line| !line.is_empty() && !line.starts_with("For more")).collect::<Vec<_>>().join(" ")
    })
}
