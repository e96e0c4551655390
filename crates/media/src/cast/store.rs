//! The folder of recordings: one subfolder a session name, one file each time it was opened.
//!
//! A file is named `TIME.PROJECT.cast`, with its project's id. One that is named `TIME.cast` was made
//! before sessions had projects, and every project can use it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use shell_use_protocol::{Error, Project, ProjectScope, Result, SessionKey, SessionName};
use shell_use_support::files::PARTIAL_SUFFIX;
use shell_use_support::logging::LogFailure;
use shell_use_support::paths::Home;
use shell_use_support::{session_file_name, session_markers};
use shell_use_sys as sys;

const STAMP: &str = "%Y%m%dT%H%M%S%.6fZ";
/// The least room that a file takes on disk.
const BLOCK_BYTES: u64 = 4096;

/// The recordings that are being written, which are never swept.
static LIVE: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
/// Starts full, so that a new daemon sweeps at its first recording.
static BYTES_SINCE_SWEEP: AtomicU64 = AtomicU64::new(u64::MAX / 2);
/// Two sweeps at once would each delete enough for both.
static SWEEPING: AtomicBool = AtomicBool::new(false);

/// Names sort by age, even if the clock has been set back. Also returns the moment that the name tells.
pub fn new_path(home: &Home, session: &SessionKey) -> (PathBuf, Instant) {
    let _one_at_a_time = LIVE.lock();
    let last = fs::read_to_string(home.last_recording()).unwrap_or_default();
    let folder = home.recordings().join(session_file_name::encode(session.name.as_str()));
    let earlier = casts(&folder).chain([last.into()]).filter_map(|path| time_of(&path)).max();
    let next = earlier.and_then(|time| time.checked_add(Duration::from_micros(1)).ok());
    let (time, now) = (jiff::Timestamp::now().max(next.unwrap_or_default()), Instant::now());
    let name = format!("{}.{}.cast", time.strftime(STAMP), session.project.id());
    let file =
        sys::private_file().create(true).write(true).truncate(false).open(home.last_recording());
    file.and_then(|mut file| file.write_all(name.as_bytes()))
        .log_failure("note the newest recording");
    // Without it, the recording is only listed with no project.
    name_project(home, &session.project).log_failure("note the project's path");
    (folder.join(name), now)
}

fn name_project(home: &Home, project: &Project) -> io::Result<()> {
    let path = home.project_file(&project.id());
    if fs::metadata(&path).is_ok_and(|file| file.len() > 0) {
        return Ok(());
    }
    path.parent().map_or(Ok(()), sys::create_private_dir)?;
    let mut file = sys::private_file().create(true).write(true).truncate(true).open(path)?;
    file.write_all(project.path().as_os_str().as_encoded_bytes())
}

fn time_of(path: &Path) -> Option<jiff::Timestamp> {
    let stamp = path.file_stem()?.to_str()?.split_inclusive('Z').next()?;
    let time = jiff::civil::DateTime::strptime(STAMP, stamp);
    jiff::tz::Offset::UTC.to_timestamp(time.ok()?).ok()
}

fn project_id_of(path: &Path) -> Option<&str> {
    Some(path.file_stem()?.to_str()?.split_once("Z.")?.1)
}

fn project_of(home: &Home, path: &Path) -> Option<Project> {
    let folder = fs::read_to_string(home.project_file(project_id_of(path)?)).ok()?;
    Some(Project::at(Path::new(&folder)))
}

pub fn create(path: &Path) -> io::Result<File> {
    // Held so that a sweep does not take the empty folder away meanwhile.
    let mut live = LIVE.lock();
    path.parent().map_or(Ok(()), sys::create_private_dir)?;
    // Not for appending, or Windows could not cut off half a line.
    let file = sys::private_file().create_new(true).write(true).open(path)?;
    live.insert(path.into());
    BYTES_SINCE_SWEEP.fetch_add(BLOCK_BYTES, Ordering::Relaxed);
    Ok(file)
}

pub fn release(path: &Path) {
    LIVE.lock().remove(path);
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn session_of(folder: &Path) -> String {
    session_file_name::decode(&folder.file_name().unwrap_or_default().to_string_lossy()).into()
}

fn casts(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(folder).filter(|path| path.extension().is_some_and(|extension| extension == "cast"))
}

/// The recording of the session that a name means in `scope`, or else the newest of that name there.
pub fn latest(home: &Home, scope: &ProjectScope, name: &SessionName) -> Result<PathBuf> {
    let folders = entries(&home.recordings()).filter(|it| session_of(it) == name.as_str());
    let files: Vec<_> = folders.flat_map(|folder| casts(&folder)).collect();
    let newest_of = |id: Option<&str>| files.iter().filter(|it| project_id_of(it) == id).max();
    let with_newest =
        |session: SessionKey| Some((newest_of(Some(&session.project.id()))?, session));
    let reached: Vec<_> = scope.candidates(name).filter_map(with_newest).collect();
    let is_open = |(_, session): &&(_, _)| session_markers::is_unclosed(home, session);
    let found = reached.iter().find(is_open).or(reached.iter().max()).map(|&(path, _)| path);
    found.or_else(|| newest_of(None)).cloned().ok_or_else(|| {
        let hint =
            |it: Project| format!("another project has one; to use it, add {}", it.as_option());
        let elsewhere = files.iter().max().and_then(|path| project_of(home, path));
        Error { hint: elsewhere.map(hint), ..Error::missing_recording(name) }
    })
}

pub struct RecordingFile {
    pub session: String,
    pub path: PathBuf,
    pub bytes: u64,
    /// Since its last event.
    pub age: Duration,
}

impl RecordingFile {
    /// The moment that its events count from. Its header has only the second.
    pub fn started(&self) -> Option<jiff::Timestamp> {
        time_of(&self.path)
    }

    pub fn project(&self, home: &Home) -> Option<Project> {
        project_of(home, &self.path)
    }
}

/// Every recording, in the order in which they were started.
pub fn list(home: &Home) -> Vec<RecordingFile> {
    list_in(&home.recordings(), |_| true)
}

/// Those in `scope` of the session names that are `wanted`.
pub fn list_where(
    home: &Home,
    scope: &ProjectScope,
    wanted: impl Fn(&str) -> bool,
) -> Vec<RecordingFile> {
    let reached: Vec<_> = scope.projects().map(|project| project.id()).collect();
    let mut files = list_in(&home.recordings(), wanted);
    files.retain(|file| {
        project_id_of(&file.path).is_none_or(|id| reached.iter().any(|it| it == id))
    });
    files
}

fn list_in(root: &Path, wanted: impl Fn(&str) -> bool) -> Vec<RecordingFile> {
    let describe = |path: PathBuf| {
        let metadata = fs::metadata(&path).ok()?;
        let age = metadata.modified().ok().and_then(|time| time.elapsed().ok());
        let session = session_of(path.parent()?);
        Some(RecordingFile { session, path, bytes: metadata.len(), age: age.unwrap_or_default() })
    };
    let mut recording: Vec<_> = entries(root)
        .filter(|folder| wanted(&session_of(folder)))
        .flat_map(|folder| casts(&folder))
        .filter_map(describe)
        .collect();
    recording.sort_by(|a, b| a.path.file_name().cmp(&b.path.file_name()));
    recording
}

/// Cuts off the half-written lines that a killed daemon left. No daemon may be recording.
pub fn repair(home: &Home) {
    for folder in entries(&home.recordings()) {
        let is_partial = |path: &PathBuf| path.to_string_lossy().ends_with(PARTIAL_SUFFIX);
        entries(&folder).filter(is_partial).for_each(|path| drop(fs::remove_file(path)));
        let files: BTreeSet<_> = casts(&folder).collect();
        let newest: HashMap<_, _> = files.iter().map(|path| (project_id_of(path), path)).collect();
        for path in newest.values() {
            // shell-use's own reader plays it even if this fails.
            cut_to_last_newline(path).log_failure("repair a recording");
        }
    }
}

/// For a client that is about to name recordings, which any player may then be given.
pub fn repair_if_abandoned(home: &Home) {
    let lock = session_markers::lock_if_abandoned(home);
    if lock.is_some() && !session_markers::unclosed_ids(home).is_empty() {
        repair(home);
    }
}

fn cut_to_last_newline(path: &Path) -> io::Result<()> {
    let mut file = File::options().read(true).write(true).open(path)?;
    let length = file.metadata()?.len();
    let (mut end, mut buffer) = (length, [0; BLOCK_BYTES as usize]);
    while end > 0 {
        let start = file.seek(SeekFrom::Start(end.saturating_sub(BLOCK_BYTES)))?;
        let block = &mut buffer[..(end - start) as usize];
        file.read_exact(block)?;
        if let Some(newline) = memchr::memrchr(b'\n', block) {
            end = start + newline as u64 + 1;
            break;
        }
        end = start;
    }
    if end < length { file.set_len(end) } else { Ok(()) }
}

/// Counts bytes written, and sweeps each time they come to a sixteenth of the budget.
pub fn account(home: &Home, bytes: u64, budget: u64) {
    BYTES_SINCE_SWEEP.fetch_add(bytes, Ordering::Relaxed);
    let claim = move || {
        BYTES_SINCE_SWEEP.load(Ordering::SeqCst) >= budget / 16
            && !SWEEPING.swap(true, Ordering::SeqCst)
    };
    if claim() {
        let home = home.clone();
        tokio::task::spawn_blocking(move || {
            loop {
                BYTES_SINCE_SWEEP.store(0, Ordering::SeqCst);
                sweep(&home, budget);
                SWEEPING.store(false, Ordering::SeqCst);
                if !claim() {
                    break;
                }
            }
        });
    }
}

fn sweep(home: &Home, budget: u64) {
    let sized = |recording: RecordingFile| (recording.bytes.max(BLOCK_BYTES), recording.path);
    let files: Vec<_> = list(home).into_iter().map(sized).collect();
    let mut total: u64 = files.iter().map(|(size, _)| size).sum();
    let mut dropped = Vec::new();
    for (size, path) in &files {
        if total <= budget {
            break;
        }
        let live = LIVE.lock();
        if !live.contains(path) && fs::remove_file(path).is_ok() {
            total -= size;
            dropped.push(path);
            // Fails, as it should, while the folder has other recordings.
            path.parent().map(fs::remove_dir);
        }
    }
    forget_projects(home, &dropped);
    if let [older @ .., newest] = &dropped[..] {
        let (newest, older) = (newest.display(), older.len());
        let note =
            format!("dropped {newest} and {older} older to keep recordings within {budget} bytes");
        // `eprintln!` would panic on a full disk.
        writeln!(io::stderr(), "{note}").ok();
    }
}

/// Removes the files that name projects whose last recordings have been `dropped`.
fn forget_projects(home: &Home, dropped: &[&PathBuf]) {
    let ids: HashSet<_> = dropped.iter().filter_map(|path| project_id_of(path)).collect();
    let kept = if ids.is_empty() { Vec::new() } else { list(home) };
    let kept: HashSet<_> = kept.iter().filter_map(|file| project_id_of(&file.path)).collect();
    for id in ids.difference(&kept) {
        fs::remove_file(home.project_file(id)).log_failure("forget a project");
    }
}
