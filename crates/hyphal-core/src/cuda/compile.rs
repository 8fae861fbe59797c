//! Compiles kernels with NVRTC, and keeps them on disk.

use std::ffi::CString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, fs, thread};

use cudarc::nvrtc::{result as program, sys};

use super::OPERATION;
use super::driver::call;
use crate::error::{ensure, refuse};
use crate::{Error, Result};

const TEMPLATES: &str = concat!(
    include_str!("source/prelude.cu"),
    include_str!("source/functions.cu"),
    include_str!("source/entries.cu"),
    include_str!("source/axis.cu"),
    include_str!("source/loss.cu"),
    include_str!("source/chain.cu"),
    include_str!("source/update.cu"),
    include_str!("source/row.cu"),
);

/// Fusing multiplications into additions as it pleases, the compiler could round a message one way going
/// forward and another way when it is recomputed.
const OPTIONS: [&str; 2] = ["--fmad=false", "--std=c++17"];

/// A kernel, as what follows the templates.
#[derive(Hash)]
pub(super) struct Source {
    /// `float` or `double`.
    pub real: &'static str,
    /// Functions of its own.
    pub definitions: String,
    /// Statements, which find their arguments in the array `a`.
    pub body: String,
    pub words: usize,
}

pub(super) struct Compiled {
    pub name: String,
    pub cubin: Vec<u8>,
}

pub(super) struct Compiler {
    pub version: [i32; 2],
    architecture: i32,
    folder: Option<PathBuf>,
    /// Of all that decides a kernel besides its own source.
    fingerprint: u64,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn cache_folder() -> Option<PathBuf> {
    let set = |variable| env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from);
    let shared = || set("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    Some(set("HYPHAL_CACHE").or_else(|| Some(shared()?.join("hyphal")))?.join("kernels"))
}

impl Compiler {
    pub fn new(architecture: i32) -> Result<Self> {
        let (mut major, mut minor, mut count) = (0, 0, 0);
        call!(sys::nvrtcVersion(&mut major, &mut minor))?;
        call!(sys::nvrtcGetNumSupportedArchs(&mut count))?;
        let mut known = vec![0; count as usize];
        call!(sys::nvrtcGetSupportedArchs(known.as_mut_ptr()))?;
        let advice = if known.iter().all(|&other| other < architecture) { "a newer" } else { "CUDA 12's" };
        ensure!(
            known.contains(&architecture),
            OPERATION,
            "NVRTC {major}.{minor} can't compile for this card (sm_{architecture}); install {advice} NVRTC"
        );
        let fingerprint = hash((TEMPLATES, OPTIONS, major, minor, architecture));
        Ok(Self { version: [major, minor], architecture, folder: cache_folder(), fingerprint })
    }

    /// On threads of its own: one of the pool's, while it waited, could take up work that needs this card.
    pub fn all(&self, sources: &[Source]) -> Result<Vec<Compiled>> {
        let (next, cores) = (AtomicUsize::new(0), thread::available_parallelism().map_or(1, usize::from));
        let work = || {
            let turns = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            turns.map_while(|turn| Some((turn, self.one(sources.get(turn)?)))).collect::<Vec<_>>()
        };
        let mut done: Vec<_> = thread::scope(|scope| {
            let workers: Vec<_> = (0..cores.min(sources.len())).map(|_| scope.spawn(work)).collect();
            workers.into_iter().flat_map(|worker| worker.join().expect("compiling does not panic")).collect()
        });
        done.sort_by_key(|(turn, _)| *turn);
        done.into_iter().map(|(_, compiled)| compiled).collect()
    }

    fn one(&self, source: &Source) -> Result<Compiled> {
        let Source { real, definitions, body, words } = source;
        // The name says in a profile what the kernel does.
        let purpose: String =
            body.chars().take_while(|&letter| letter.is_alphabetic() || letter == '_').collect();
        let name = format!("{purpose}_{:016x}", hash((self.fingerprint, source)));
        let path = self.folder.as_ref().map(|folder| folder.join(&name));
        if let Some(cubin) = path.as_ref().and_then(|path| stored(path, &name)) {
            return Ok(Compiled { name, cubin });
        }
        let text = format!(
            "typedef {real} Real;\n{TEMPLATES}\n// This kernel.\n{definitions}\n\
             extern \"C\" __global__ void __launch_bounds__(THREADS) {name}(const Size* __restrict__ a) {{\n    \
             a += blockIdx.y * {words};\n    {body}\n}}\n"
        );
        let cubin = self.translate(&name, &text)?;
        if let Some(path) = path {
            // Where nothing can be written, the next run only compiles again.
            let _ = store(&path, &name, &text, &cubin);
        }
        Ok(Compiled { name, cubin })
    }

    fn translate(&self, name: &str, text: &str) -> Result<Vec<u8>> {
        let failed = |cause| Error::new(OPERATION, format!("NVRTC failed with {cause}"));
        let text = CString::new(text).expect("source has no zero byte");
        let handle = program::create_program(&text, None).map_err(failed)?;
        let target = format!("--gpu-architecture=sm_{}", self.architecture);
        let finish = || {
            // SAFETY: the program is alive until it is destroyed below.
            if unsafe { program::compile_program(handle, &[&target, OPTIONS[0], OPTIONS[1]]) }.is_err() {
                // SAFETY: as above.
                let log = unsafe { program::get_program_log(handle) }.map_err(failed)?;
                let log = String::from_utf8_lossy(bytemuck::cast_slice(&log));
                refuse!(OPERATION, "NVRTC could not compile {name}:\n{}", log.trim_end_matches(['\0', '\n']));
            }
            let mut size = 0;
            call!(sys::nvrtcGetCUBINSize(handle, &mut size))?;
            let mut cubin = vec![0u8; size];
            call!(sys::nvrtcGetCUBIN(handle, cubin.as_mut_ptr().cast())).map(|()| cubin)
        };
        let cubin = finish();
        // SAFETY: nothing uses it after this.
        unsafe { program::destroy_program(handle) }.map_err(failed)?;
        cubin
    }
}

/// A kernel from the cache, unless it is missing or damaged.
fn stored(path: &Path, name: &str) -> Option<Vec<u8>> {
    let bytes = fs::read(path.with_extension("cubin")).ok()?;
    let (cubin, checksum) = bytes.split_last_chunk()?;
    (hash((name, cubin)).to_le_bytes() == *checksum).then(|| cubin.to_vec())
}

/// The source is kept for whoever wants to read or profile it.
fn store(path: &Path, name: &str, text: &str, cubin: &[u8]) -> std::io::Result<()> {
    let folder = path.parent().expect("a kernel is in the cache's folder");
    fs::create_dir_all(folder)?;
    let checked = [cubin, &hash((name, cubin)).to_le_bytes()].concat();
    for (extension, bytes) in [("cu", text.as_bytes()), ("cubin", &checked)] {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.persist(path.with_extension(extension))?;
    }
    Ok(())
}
