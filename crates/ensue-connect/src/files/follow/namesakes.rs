//! The files that a followed one may have become: those beside it whose names start with its own.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

const PACKED: [&str; 6] = ["gz", "zst", "xz", "bz2", "zip", "lz4"];

pub struct Namesake {
    pub path: PathBuf,
    pub kind: Kind,
    pub inode: u64,
    pub bytes: u64,
    pub modified: SystemTime,
}

/// What its name says of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// With a number, a date or `old`.
    Rotated,
    Packed,
    /// It may be a backup, an index or another log, so it is read only if it proves to be the followed file.
    Other,
}

pub fn namesakes(followed: &Path) -> io::Result<Vec<Namesake>> {
    let (folder, own) = (std::path::absolute(followed)?.with_file_name(""), followed.file_name().unwrap_or_default());
    let namesake = |entry: io::Result<fs::DirEntry>| {
        let name = entry.ok()?.file_name();
        let rest = name.as_encoded_bytes().strip_prefix(own.as_encoded_bytes())?;
        let path = followed.with_file_name(&name);
        let kind = match rest {
            [] => return None,
            _ if path.extension().is_some_and(|ending| PACKED.iter().any(|packed| ending == *packed)) => Kind::Packed,
            [b'.' | b'-' | b'_', b'0'..=b'9', ..] | [b'.' | b'-' | b'_', b'o', b'l', b'd'] => Kind::Rotated,
            _ => Kind::Other,
        };
        let found = path.metadata().ok().filter(fs::Metadata::is_file)?;
        Some(Namesake { path, kind, inode: found.ino(), bytes: found.len(), modified: found.modified().ok()? })
    };
    match fs::read_dir(folder) {
        Err(why) if why.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        entries => Ok(entries?.filter_map(namesake).collect()),
    }
}
