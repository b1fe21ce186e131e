//! Tells Parquet and Arrow from text, by their first bytes.

/// Starts each message of an Arrow stream, and is followed by the length of the message's header.
pub(crate) const STREAM_MARK: [u8; 4] = [0xff; 4];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Container {
    Parquet,
    ArrowFile,
    ArrowStream,
}

impl Container {
    pub fn of(head: &[u8]) -> Option<Self> {
        // A table's first column may be named `PAR1`.
        let is_binary = || head.iter().take(16).any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
        match head {
            _ if head.starts_with(b"PAR1") && is_binary() => Some(Self::Parquet),
            _ if head.starts_with(b"ARROW1\0") => Some(Self::ArrowFile),
            _ => head.starts_with(&STREAM_MARK).then_some(Self::ArrowStream),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Parquet => "a Parquet file",
            Self::ArrowFile => "an Arrow file",
            Self::ArrowStream => "an Arrow stream",
        }
    }
}

/// The length of the schema that an Arrow stream starts with.
pub(crate) fn stream_schema_bytes(head: &[u8]) -> Option<usize> {
    let length = head.strip_prefix(&STREAM_MARK)?.first_chunk()?;
    Some(8 + u32::from_le_bytes(*length) as usize)
}
