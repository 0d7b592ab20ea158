//! The core against naive models, on seeded random input.

mod case;
#[cfg(unix)]
mod guard_pages;
mod model;
mod properties;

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
    let mut pieces: Vec<&str> = file.split(' ').collect();
    for _ in 0..rng.u8(..3) {
        let (at, other) = (rng.usize(..pieces.len()), pieces[rng.usize(..pieces.len())]);
        if rng.bool() { pieces.insert(at, other) } else { _ = pieces.remove(at) }
    }
    pieces.concat().into()
}

macro_rules! seeded_tests {
    ($($name:ident: $cases:literal of $make:ident,)*) => {$(
        #[test]
        fn $name() {
            seeded($cases, $make, properties::$name);
        }
    )*};
}

seeded_tests! {
    search_agrees_with_the_plain_automaton: 1000 of random_bytes,
    splitting_follows_the_model: 1000 of random_bytes,
    streams_follow_the_model: 1000 of random_bytes,
    nfc_shortcuts_change_nothing: 150 of random_bytes,
    scrubbing_and_escaping_leave_no_token: 1000 of random_bytes,
    text_files_ignore_block_edges: 500 of random_bytes,
    json_agrees_with_serde: 5000 of nearly_json,
    record_files_ignore_block_edges: 500 of nearly_json,
}
