//! A disk that fills, and loses power in the middle of a write, put under the real SQLite.
//!
//! It wraps SQLite's own file layer, and remembers what each write since a file's last sync
//! replaced. Each thread has its own disks.

#![allow(unsafe_code, reason = "SQLite's file layer is a table of C functions")]

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::rc::{Rc, Weak};
use std::sync::OnceLock;

use fastrand::Rng;
use rusqlite::ffi::*;

/// What a disk writes whole or not at all.
const SECTOR: u64 = 512;

#[derive(Default)]
pub struct State {
    folder: PathBuf,
    /// The number of writes and syncs that the process has left to live.
    pub fuse: Option<u32>,
    pub is_full: bool,
    /// As with `synchronous=OFF`.
    pub ignores_sync: bool,
    unsynced: Vec<Write>,
}

struct Write {
    path: PathBuf,
    /// It follows a rename.
    file: Rc<File>,
    offset: u64,
    replaced: Vec<u8>,
}

pub struct Disk(pub Rc<RefCell<State>>);

struct Open {
    handle: *mut sqlite3_file,
    path: PathBuf,
    file: Rc<File>,
    real: sqlite3_io_methods,
    /// The handle points to this.
    _wrapped: Rc<sqlite3_io_methods>,
}

thread_local! {
    static DISKS: RefCell<Vec<Weak<RefCell<State>>>> = const { RefCell::new(Vec::new()) };
    static OPEN: RefCell<Vec<Open>> = const { RefCell::new(Vec::new()) };
}

impl Disk {
    /// The disk that holds `folder`.
    pub fn under(folder: &Path) -> Self {
        LAYER.get_or_init(install);
        std::fs::create_dir_all(folder).unwrap();
        let state = State { folder: folder.canonicalize().unwrap(), ..State::default() };
        let state = Rc::new(RefCell::new(state));
        DISKS.with_borrow_mut(|disks| {
            disks.retain(|disk| disk.strong_count() > 0);
            disks.push(Rc::downgrade(&state));
        });
        Self(state)
    }

    pub fn is_cut_off(&self) -> bool {
        self.0.borrow().fuse == Some(0)
    }

    /// Ends a process as `kill -9` does: nothing that it writes while closing reaches the disk.
    pub fn kill<T>(&self, process: T) {
        self.0.borrow_mut().fuse = Some(0);
        drop(process);
        self.0.borrow_mut().fuse = None;
    }

    /// Of the sectors that were not synced, any may be as they were. Says how many are.
    pub fn lose_power(&self, random: &mut Rng) -> u64 {
        let (odds, mut torn) = ([1, 2, 20][random.usize(..3)], 0);
        for write in self.0.borrow_mut().unsynced.drain(..).rev() {
            let (mut offset, end) = (write.offset, write.offset + write.replaced.len() as u64);
            while offset < end {
                let next = end.min((offset / SECTOR + 1) * SECTOR);
                if random.u32(..odds) == 0 {
                    let part = (offset - write.offset) as usize..(next - write.offset) as usize;
                    write.file.write_all_at(&write.replaced[part], offset).unwrap();
                    torn += 1;
                }
                offset = next;
            }
        }
        torn
    }
}

impl State {
    fn survives_step(&mut self) -> bool {
        self.fuse = self.fuse.map(|steps| steps.saturating_sub(1));
        self.fuse != Some(0)
    }
}

/// Lets the disk that holds `path` refuse an operation with an error code, or answer for it.
fn ask(path: &Path, question: impl FnOnce(&mut State) -> Option<c_int>) -> Option<c_int> {
    let disk = DISKS.with_borrow(|disks| {
        disks.iter().filter_map(Weak::upgrade).find(|disk| path.starts_with(&disk.borrow().folder))
    })?;
    question(&mut disk.borrow_mut())
}

fn ask_of(
    handle: *mut sqlite3_file,
    question: impl FnOnce(&mut State, &Open) -> Option<c_int>,
) -> Option<c_int> {
    OPEN.with_borrow(|files| {
        let open = files.iter().find(|open| open.handle == handle)?;
        ask(&open.path, |disk| question(disk, open))
    })
}

/// The address of SQLite's own layer, whose files' methods are then wrapped.
static LAYER: OnceLock<usize> = OnceLock::new();

fn real_layer() -> *mut sqlite3_vfs {
    *LAYER.wait() as *mut sqlite3_vfs
}

fn real(handle: *mut sqlite3_file) -> sqlite3_io_methods {
    OPEN.with_borrow(|files| files.iter().find(|open| open.handle == handle).unwrap().real)
}

fn install() -> usize {
    // SAFETY: the default layer is static, and the copy is leaked, as SQLite requires.
    unsafe {
        let real = sqlite3_vfs_find(std::ptr::null());
        let name = c"simulated".as_ptr();
        let layer = sqlite3_vfs { zName: name, xOpen: Some(open), xDelete: Some(delete), ..*real };
        assert_eq!(sqlite3_vfs_register(Box::leak(Box::new(layer)), 1), SQLITE_OK);
        real as usize
    }
}

// SAFETY, of all that follows: SQLite calls each with arguments that are valid for the real
// function, to which they are passed unchanged.

unsafe extern "C" fn open(
    _: *mut sqlite3_vfs,
    name: *const c_char,
    handle: *mut sqlite3_file,
    flags: c_int,
    opened_as: *mut c_int,
) -> c_int {
    unsafe {
        let code = (*real_layer()).xOpen.unwrap()(real_layer(), name, handle, flags, opened_as);
        if code == SQLITE_OK && flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_WAL) != 0 {
            let path = PathBuf::from(CStr::from_ptr(name).to_str().unwrap());
            let Ok(file) = File::options().read(true).write(true).open(&path) else { return code };
            let (file, real) = (Rc::new(file), *(*handle).pMethods);
            let wrapped = Rc::new(wrapped(real));
            (*handle).pMethods = Rc::as_ptr(&wrapped);
            let open = Open { handle, path, file, real, _wrapped: wrapped };
            OPEN.with_borrow_mut(|files| files.push(open));
        }
        code
    }
}

fn wrapped(real: sqlite3_io_methods) -> sqlite3_io_methods {
    sqlite3_io_methods {
        xWrite: Some(write),
        xSync: Some(sync),
        xTruncate: Some(truncate),
        xClose: Some(close),
        ..real
    }
}

unsafe extern "C" fn delete(_: *mut sqlite3_vfs, name: *const c_char, _: c_int) -> c_int {
    let path = Path::new(unsafe { CStr::from_ptr(name) }.to_str().unwrap());
    ask(path, |disk| (!disk.survives_step()).then_some(SQLITE_IOERR_DELETE))
        .unwrap_or_else(|| unsafe { (*real_layer()).xDelete.unwrap()(real_layer(), name, 0) })
}

unsafe extern "C" fn write(
    handle: *mut sqlite3_file,
    bytes: *const c_void,
    count: c_int,
    at: i64,
) -> c_int {
    let refusal = ask_of(handle, |disk, open| {
        if !disk.survives_step() {
            return Some(SQLITE_IOERR_WRITE);
        }
        let (offset, mut replaced) = (at as u64, vec![0; count as usize]);
        if open.file.read_at(&mut replaced, offset).unwrap() < replaced.len() && disk.is_full {
            return Some(SQLITE_FULL);
        }
        let (path, file) = (open.path.clone(), open.file.clone());
        disk.unsynced.push(Write { path, file, offset, replaced });
        None
    });
    refusal.unwrap_or_else(|| unsafe { real(handle).xWrite.unwrap()(handle, bytes, count, at) })
}

unsafe extern "C" fn sync(handle: *mut sqlite3_file, _: c_int) -> c_int {
    let refusal = ask_of(handle, |disk, open| {
        if !disk.survives_step() {
            return Some(SQLITE_IOERR_FSYNC);
        }
        if !disk.ignores_sync {
            disk.unsynced.retain(|write| write.path != open.path);
        }
        None
    });
    refusal.unwrap_or(SQLITE_OK)
}

unsafe extern "C" fn truncate(handle: *mut sqlite3_file, length: i64) -> c_int {
    ask_of(handle, |disk, _| (!disk.survives_step()).then_some(SQLITE_IOERR_TRUNCATE))
        .unwrap_or_else(|| unsafe { real(handle).xTruncate.unwrap()(handle, length) })
}

unsafe extern "C" fn close(handle: *mut sqlite3_file) -> c_int {
    let code = unsafe { real(handle).xClose.unwrap()(handle) };
    OPEN.with_borrow_mut(|files| files.retain(|open| open.handle != handle));
    code
}
