//! The pieces of a log, which start in memory and move to disk.

use std::sync::Arc;
use std::{fs, io};

use chacha20::rand_core::SeedableRng;
use chacha20::rand_core::block::Generator;
use chacha20::variants::Legacy;
use chacha20::{ChaChaCore, R8};
use parking_lot::Mutex;
use shell_use_support::logging::LogFailure;
use tempfile::TempPath;
use tokio::sync::Semaphore;

use crate::shell::SessionFiles;

/// So that the number of threads does not grow with the number of sessions.
static THREADS: Semaphore = Semaphore::const_new(8);

/// Runs work that reads or writes files, or takes long, on a thread that may block.
pub async fn off_the_workers<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let _turn = THREADS.acquire().await;
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and drops this task too.
        Err(_) => std::future::pending().await,
    }
}

/// Its file goes with the last reader that has it.
pub struct LogChunk(Mutex<ChunkPlace>);

#[derive(Clone)]
enum ChunkPlace {
    Memory(Arc<Vec<u8>>),
    Disk(Arc<TempPath>, ChunkKey),
}

/// Output may hold secrets, known or not, so each file is encrypted with a key that only memory has.
type ChunkKey = [u8; 32];

/// Encrypts or decrypts. The crate's `Rng` would hand out the same stream at a fifth of the speed.
fn apply_key(key: ChunkKey, mut bytes: Vec<u8>) -> Vec<u8> {
    let (mut cipher, mut words) = (ChaChaCore::<R8, Legacy>::from_seed(key), [0; 64]);
    for block in bytes.chunks_mut(size_of_val(&words)) {
        cipher.generate(&mut words);
        let mut stream = [[0; 4]; 64];
        stream.iter_mut().zip(&words).for_each(|(bytes, word)| *bytes = word.to_le_bytes());
        block.iter_mut().zip(stream.as_flattened()).for_each(|(byte, stream)| *byte ^= stream);
    }
    bytes
}

impl LogChunk {
    pub fn new(bytes: Vec<u8>) -> Arc<Self> {
        Arc::new(Self(Mutex::new(ChunkPlace::Memory(bytes.into()))))
    }

    pub fn is_in_memory(&self) -> bool {
        matches!(*self.0.lock(), ChunkPlace::Memory(_))
    }

    pub fn read(&self) -> io::Result<Arc<Vec<u8>>> {
        let place = self.0.lock().clone();
        match place {
            ChunkPlace::Memory(bytes) => Ok(bytes),
            ChunkPlace::Disk(path, key) => Ok(apply_key(key, fs::read(&*path)?).into()),
        }
    }

    fn store(&self, files: &SessionFiles) -> anyhow::Result<()> {
        let mut key = ChunkKey::default();
        getrandom::fill(&mut key)?;
        let path = files.keep(&apply_key(key, self.read()?.to_vec()))?;
        *self.0.lock() = ChunkPlace::Disk(path.into(), key);
        Ok(())
    }
}

/// What a log needs done on disk.
#[derive(Default)]
pub struct StorageWork {
    pub(super) to_store: Vec<Arc<LogChunk>>,
    pub(super) to_remove: Vec<Arc<LogChunk>>,
}

impl StorageWork {
    pub fn is_empty(&self) -> bool {
        self.to_store.is_empty() && self.to_remove.is_empty()
    }

    /// Returns whether all is on disk. With no `files`, nothing goes there.
    pub fn run(self, files: Option<&SessionFiles>) -> bool {
        drop(self.to_remove);
        let store = |chunk: &Arc<LogChunk>| chunk.store(files?).log_failure("store output");
        self.to_store.iter().all(|chunk| store(chunk).is_some())
    }
}
