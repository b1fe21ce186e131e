use std::io::Write;

use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use super::*;

const PARTS: [&str; 2] = ["t,item,price\n1,a,1\n", "2,b,2\n"];
/// The two parts, each as an xz stream.
const XZ: &[u8] =
    b"\xfd\x37\x7a\x58\x5a\x00\x00\x04\xe6\xd6\xb4\x46\x02\x00\x21\x01\x16\x00\x00\x00\x74\x2f\xe5\xa3\x01\x00\
    \x12\x74\x2c\x69\x74\x65\x6d\x2c\x70\x72\x69\x63\x65\x0a\x31\x2c\x61\x2c\x31\x0a\x00\x00\x0f\xf9\xca\x10\
    \x48\x42\xde\xf3\x00\x01\x2b\x13\x9c\x09\x48\xd2\x1f\xb6\xf3\x7d\x01\x00\x00\x00\x00\x04\x59\x5a\xfd\x37\
    \x7a\x58\x5a\x00\x00\x01\x69\x22\xde\x36\x02\x00\x21\x01\x16\x00\x00\x00\x74\x2f\xe5\xa3\x01\x00\x05\x32\
    \x2c\x62\x2c\x32\x0a\x00\x00\x00\x63\xf8\x9c\x51\x00\x01\x1a\x06\xc5\xea\xc8\x79\x90\x42\x99\x0d\x01\x00\
    \x00\x00\x00\x01\x59\x5a";

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn zstd(text: &str) -> Vec<u8> {
    compress_to_vec(text.as_bytes(), CompressionLevel::Fastest)
}

#[test]
fn archives_that_were_joined_are_read_to_the_end() {
    for archive in [PARTS.map(gzip).concat(), PARTS.map(zstd).concat(), XZ.to_vec()] {
        assert_eq!(read(archive), clean(&[sold(1, "a", 1.0), sold(2, "b", 2.0)]));
    }
}

#[test]
fn an_archive_that_is_cut_short_gives_its_whole_rows_and_says_so() {
    let table: String = (0..50_000).map(|time| format!("{time},a,1234\n")).collect();
    for archive in [gzip, zstd].map(|compress| compress(&format!("t,item,price\n{table}"))) {
        let outcome = read(&archive[..archive.len() * 9 / 10]);
        assert!(outcome.events.len() > 10_000 && outcome.events.iter().all(|event| event.ends_with("1234.0}")));
        assert_eq!(outcome.rejected.len(), 1);
        assert!(outcome.rejected[0].contains("nothing can be read from here on"));
    }
}
