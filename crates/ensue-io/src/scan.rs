//! Searches bytes eight at a time. Fields are so short that a call to `memchr` costs more than the search.

const ONES: u64 = u64::from_le_bytes([1; 8]);
const HIGHS: u64 = ONES << 7;

/// The position of the first byte that is `first`, `second` or a control character below `floor`.
#[inline(always)]
pub(crate) fn find(bytes: &[u8], first: u8, second: u8, floor: u8) -> Option<usize> {
    // A borrow can mark bytes above a true match, never below, so the lowest mark is right.
    let below = |word: u64, floor: u8| word.wrapping_sub(ONES * u64::from(floor)) & !word & HIGHS;
    let equal = |word: u64, byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
    let mut at = 0;
    while let Some(chunk) = bytes[at..].first_chunk() {
        let word = u64::from_le_bytes(*chunk);
        let marks = equal(word, first) | equal(word, second) | below(word, floor);
        if marks != 0 {
            return Some(at + marks.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    bytes[at..].iter().position(|&byte| byte == first || byte == second || byte < floor).map(|found| at + found)
}

pub(crate) fn line_end(bytes: &[u8]) -> Option<usize> {
    find(bytes, b'\n', b'\r', 0)
}

/// Counts LF, CRLF and lone CR alike.
pub(crate) fn count_lines(bytes: &[u8]) -> u64 {
    let ends_line = |(at, &byte): (usize, &u8)| byte == b'\n' || (byte == b'\r' && bytes.get(at + 1) != Some(&b'\n'));
    bytes.iter().enumerate().filter(|&entry| ends_line(entry)).count() as u64
}
