//! The core against naive models, on seeded random input.

mod case;
mod files;
#[cfg(unix)]
mod guard_pages;
mod model;
mod properties;
mod vocabulary;

fn seeded(cases: u64, make: fn(&mut fastrand::Rng) -> Vec<u8>, property: fn(&[u8])) {
    for seed in 0..cases {
        property(&make(&mut fastrand::Rng::with_seed(seed)));
    }
}

fn random_bytes(rng: &mut fastrand::Rng) -> Vec<u8> {
    (0..600).map(|_| rng.u8(..)).collect()
}

/// A valid file of records, with up to two pieces put in or taken out.
fn nearly_json(rng: &mut fastrand::Rng) -> Vec<u8> {
    let record = r#"{ "text" : " <s> \u00e9 \" \\ \ud83d\ude00 \ud83d ] " , "a" : [ { "b" : [ "<s>" , null ] } ] , "n" : -1.5e+3 }"#;
    let file = match rng.u8(..4) {
        0 => format!("{record} \n {record} \r\n"),
        1 => format!("[ \n {record} , \n {record} ]"),
        2 => record.replacen(' ', " \n ", 1),
        _ => r#"" a \n \u00e9 é \/ \ud83d\ude00 ""#.into(),
    };
    damaged(rng, &file)
}

/// A valid table, likewise.
fn nearly_csv(rng: &mut fastrand::Rng) -> Vec<u8> {
    damaged(rng, "text , b \r\n \" a \"\" <s> \n , \" , é \n \n <s> , \" < s> \" \n , x")
}

fn damaged(rng: &mut fastrand::Rng, file: &str) -> Vec<u8> {
    let mut pieces: Vec<&str> = file.split(' ').collect();
    for _ in 0..rng.u8(..3) {
        let (at, other) = (rng.usize(..pieces.len()), pieces[rng.usize(..pieces.len())]);
        if rng.bool() { pieces.insert(at, other) } else { _ = pieces.remove(at) }
    }
    pieces.concat().into()
}

/// A module for each property, with a test on small maps, and one on large maps if it has a second count.
macro_rules! case_tests {
    ($($module:ident::$name:ident: $small:literal $(and $large:literal)?,)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn on_small_maps() {
                seeded($small, random_bytes, |data| case::on_small_map(data, $module::$name));
            }

            $(#[test]
            fn on_large_maps() {
                seeded($large, random_bytes, |data| case::on_large_map(data, $module::$name));
            })?
        }
    )*};
}

macro_rules! seeded_tests {
    ($($module:ident::$name:ident: $cases:literal of $make:ident,)*) => {$(
        #[test]
        fn $name() {
            seeded($cases, $make, $module::$name);
        }
    )*};
}

case_tests! {
    properties::search_agrees_with_the_plain_automaton: 1000 and 8,
    properties::splitting_follows_the_model: 1000 and 4,
    properties::streams_follow_the_model: 1000 and 4,
    properties::nfc_shortcuts_change_nothing: 150,
    properties::threads_change_nothing_under_a_normalizer: 1000,
    properties::scrubbing_and_escaping_leave_no_token: 1000 and 4,
    properties::rows_that_lie_end_to_end_stay_apart: 300,
    files::text_files_ignore_block_edges: 400 and 2,
    files::records_follow_the_guards: 200 and 2,
}

seeded_tests! {
    properties::json_agrees_with_serde: 5000 of nearly_json,
    files::json_files_ignore_block_edges: 500 of nearly_json,
    files::csv_files_ignore_block_edges: 500 of nearly_csv,
}
