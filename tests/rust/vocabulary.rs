//! The readers of vocabularies on damaged files. The fuzzer shares the property.

use std::io::BufReader;

use toksplit::vocabulary::{gguf, json, sentencepiece};

const GGUF: &[u8] = b"GGUF\x03\0\0\0\0\0\0\0\0\0\0\0\x03\0\0\0\0\0\0\0\
    \x15\0\0\0\0\0\0\0tokenizer.ggml.tokens\x09\0\0\0\x08\0\0\0\x02\0\0\0\0\0\0\0\x03\0\0\0\0\0\0\0<s>\x01\0\0\0\0\0\0\0a\
    \x19\0\0\0\0\0\0\0tokenizer.ggml.token_type\x09\0\0\0\x05\0\0\0\x02\0\0\0\0\0\0\0\x03\0\0\0\x01\0\0\0\
    \x01\0\0\0\0\0\0\0n\x04\0\0\0\x07\0\0\0";
const SENTENCEPIECE: &[u8] = b"\n\x0c\n\x03<s>\x15\0\0\0\0\x18\x03\n\x08\n\x01a\x15\0\0\0\0\x12\x03\xc8\x02\0";
const MODEL: &[u8] = br#"{"model": {"vocab": [["b", -1.5]], "merges": [["a", "b"]], "vocab": {"<s>": 7, "a": 1}}}"#;

/// Sound files, for damage to start from.
const SOUND: [&[u8]; 3] = [GGUF, SENTENCEPIECE, MODEL];

/// Reads `data` as a file, and as a list of changes to each sound file.
pub fn vocabularies_are_read_or_refused(data: &[u8]) {
    read(data);
    for sound in SOUND {
        let mut file = sound.to_vec();
        for &[place, byte] in data.as_chunks().0.iter().take(4) {
            file[usize::from(place) % sound.len()] = byte;
            read(&file);
        }
    }
}

/// No reader panics or gives more than the file holds, and GGUF's does not depend on how its reads fall.
fn read(file: &[u8]) {
    let header = gguf::read(file).ok();
    assert_eq!(header, gguf::read(BufReader::with_capacity(3, file)).ok());
    let model = sentencepiece::read(file).ok().map(|model| model.pieces);
    for pieces in [header.map(|header| header.pieces), model, json::outline(file).ok().map(|outline| outline.pieces)] {
        let pieces = pieces.unwrap_or_default();
        let texts: Vec<_> = pieces.iter().map(|piece| piece.text).collect();
        assert!(texts.iter().map(|text| 1 + text.len()).sum::<usize>() <= file.len());
        assert!(pieces.ids(&texts).iter().all(Option::is_some));
    }
}

#[test]
fn sound_vocabularies() {
    use toksplit::vocabulary::Piece;

    let (header, model) = (gguf::read(GGUF).unwrap(), sentencepiece::read(SENTENCEPIECE).unwrap());
    assert_eq!(
        header.pieces.iter().collect::<Vec<_>>(),
        [Piece { id: 0, text: b"<s>", kind: 3 }, Piece { id: 1, text: b"a", kind: 1 }]
    );
    assert_eq!((header.numbers["n"], model.role_ids, model.pieces), (7, [0, 0, 2], header.pieces));
    let pieces = json::outline(MODEL).unwrap().pieces;
    assert_eq!((pieces.ids(&[b"<s>"]), pieces.ids(&[b"b", b"a"])), (vec![Some(7)], vec![None, Some(1)]));
}

#[test]
fn damaged_vocabularies() {
    for seed in 0..20_000_u64 {
        vocabularies_are_read_or_refused(&seed.wrapping_mul(0x9E37_79B9_7F4A_7C15).to_be_bytes());
    }
}
