//! The checkpoint: the server's state as of one entry of the log.
//!
//! It is a [frame file](super::frames) whose first frame is the [`Manifest`]. The others, joined, are the state.

use serde::{Deserialize, Serialize};

use super::disk::Disk;
use super::frames::{FrameReader, FrameWriter};
use super::{StoreError, Stored};

pub const CHECKPOINT_FILE: &str = "checkpoint";
/// Each piece is synced by itself, lest one long sync hold up the log's.
const PIECE_BYTES: usize = 2 << 20;

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    /// The first entry of the log that the state does not include.
    pub position: u64,
    pub streams: Vec<StoredStream>,
    pub state_bytes: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredStream {
    pub name: String,
    /// Its files are named after this.
    pub id: u64,
    /// The number of its next row.
    pub end: u64,
    /// The length of its last file.
    pub last_bytes: u64,
}

/// `state` must give as many bytes as the manifest says.
pub fn write(disk: &(dyn Disk + 'static), manifest: &Manifest, mut state: impl std::io::Read) -> Stored {
    disk.replace(CHECKPOINT_FILE, |draft| {
        let mut file = FrameWriter::create(disk, draft)?;
        file.put(1, 1, &[&postcard::to_stdvec(manifest).expect("writing to memory cannot fail")]);
        let (mut piece, mut left) = (vec![0; PIECE_BYTES.min(manifest.state_bytes as usize)], manifest.state_bytes);
        for number in 2.. {
            let piece = &mut piece[..PIECE_BYTES.min(left as usize)];
            state.read_exact(piece).map_err(StoreError::io("get the state for", draft))?;
            file.put(number, 1, &[piece]);
            file.flush()?;
            left -= piece.len() as u64;
            if left == 0 {
                break;
            }
        }
        Ok(())
    })
}

/// `None` if there is none.
pub fn read(disk: &dyn Disk) -> Stored<Option<(Manifest, Vec<u8>)>> {
    let mut file = match FrameReader::open(disk, CHECKPOINT_FILE, None) {
        Err(why) if why.is_missing_file() => return Ok(None),
        file => file?,
    };
    let first = file.next_whole(0)?.ok_or_else(|| file.damage())?;
    let manifest: Manifest =
        postcard::from_bytes(&first.payload).map_err(|why| StoreError::damaged(&file.name, why))?;
    let mut state = Vec::with_capacity(manifest.state_bytes as usize);
    while let Some(frame) = file.next_whole(0)? {
        state.extend_from_slice(&frame.payload);
    }
    if state.len() as u64 == manifest.state_bytes { Ok(Some((manifest, state))) } else { Err(file.damage()) }
}
