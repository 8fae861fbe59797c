//! Commands that wait to go to the card together.
//!
//! A kernel's one parameter is the place of its arguments in a table on the card. The commands themselves
//! so hold no row count, step number or rate, and stay the same from step to step.

use std::collections::HashMap;

use super::compile::{Compiler, Source};
use super::driver::{Address, Function, Product, Replay, Staging, Stream};
use crate::{Error, Result, Usage};

const TABLE_BYTES: usize = 512 << 10;
/// What can travel with a list of commands. More is copied at once.
pub(super) const PAYLOAD_BYTES: usize = 4 << 20;
/// How many lists the host can be ahead of the card.
const STAGINGS: usize = 4;
const MOST_COMMANDS: usize = 2048;
const MOST_KNOWN_LISTS: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Command {
    /// Each row of the grid is a launch of its own, with the next arguments.
    Launch {
        kernel: usize,
        grid: [u32; 2],
        first_word: usize,
    },
    Multiply(Product),
}

pub(super) struct Queue {
    pub stream: Stream,
    pub compiler: Compiler,
    kernels: HashMap<String, usize>,
    functions: Vec<Function>,
    /// The kernels after the last of `functions`.
    uncompiled: Vec<Source>,
    commands: Vec<Command>,
    words: Vec<u64>,
    payload: Vec<u8>,
    /// What the launches in the last command write, if more may join them.
    written: Vec<Address>,
    /// The table, and then the payload.
    inbox: Address,
    stagings: Vec<Staging>,
    known: HashMap<Vec<Command>, Option<Replay>>,
    pub usage: Usage,
    /// After a failure some arrays were never computed, so nothing more may be read.
    failure: Option<Error>,
}

// SAFETY: the driver's handles may be used on any thread that has entered their context.
unsafe impl Send for Queue {}

impl Queue {
    pub fn new(stream: Stream) -> Result<Self> {
        const BYTES: usize = TABLE_BYTES + PAYLOAD_BYTES;
        Ok(Self {
            compiler: Compiler::new(stream.architecture)?,
            kernels: HashMap::new(),
            functions: Vec::new(),
            uncompiled: Vec::new(),
            commands: Vec::new(),
            words: Vec::new(),
            payload: Vec::new(),
            written: Vec::new(),
            inbox: stream.allocate_or_refuse(BYTES)?,
            stagings: (0..STAGINGS).map(|_| stream.staging(BYTES)).collect::<Result<_>>()?,
            known: HashMap::new(),
            usage: Usage::default(),
            failure: None,
            stream,
        })
    }

    /// The number of the kernel that `key` stands for.
    pub fn kernel(&mut self, key: &str, source: impl FnOnce() -> Source) -> usize {
        if let Some(&kernel) = self.kernels.get(key) {
            return kernel;
        }
        let kernel = self.kernels.len();
        self.kernels.insert(key.to_owned(), kernel);
        self.uncompiled.push(source());
        kernel
    }

    fn make_room(&mut self, words: usize, payload: usize) -> Result<()> {
        let is_full = self.commands.len() >= MOST_COMMANDS
            || (self.words.len() + words) * size_of::<u64>() > TABLE_BYTES
            || self.payload.len() + payload > PAYLOAD_BYTES;
        if is_full { self.submit() } else { Ok(()) }
    }

    /// Launches that each write `only` one place, and read none of the others', run side by side.
    pub fn launch(
        &mut self,
        kernel: usize,
        blocks: usize,
        words: &[u64],
        only: Option<Address>,
    ) -> Result<()> {
        self.make_room(words.len(), 0)?;
        let joins = only.is_some_and(|address| !self.written.is_empty() && !self.written.contains(&address));
        match self.commands.last_mut() {
            Some(Command::Launch { kernel: last, grid, .. }) if joins && *last == kernel => {
                *grid = [grid[0].max(blocks as u32), grid[1] + 1];
            }
            _ => {
                let first_word = self.words.len();
                self.commands.push(Command::Launch { kernel, grid: [blocks as u32, 1], first_word });
                self.written.clear();
            }
        }
        self.written.extend(only);
        self.words.extend(words);
        Ok(())
    }

    pub fn multiply(&mut self, product: Product) -> Result<()> {
        self.make_room(0, 0)?;
        self.commands.push(Command::Multiply(product));
        Ok(())
    }

    /// Where the bytes will be for the next launch, which may have this many words.
    pub fn carry(&mut self, bytes: &[u8], words: usize) -> Result<Address> {
        self.make_room(words, bytes.len())?;
        let address = self.inbox + (TABLE_BYTES + self.payload.len()) as u64;
        self.payload.extend(bytes);
        Ok(address)
    }

    /// Hands all commands to the card, and does not wait for them.
    pub fn submit(&mut self) -> Result<()> {
        if self.failure.is_none() {
            self.failure = self.issue().err();
        }
        self.commands.clear();
        self.words.clear();
        self.payload.clear();
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Submits, lets `copy` add to the stream, and waits for all of it.
    pub fn finish(&mut self, copy: impl FnOnce(&Stream) -> Result<()>) -> Result<()> {
        self.submit()?;
        self.usage.waits += 1;
        self.failure = copy(&self.stream).and(self.stream.wait()).err();
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// Graphs hold addresses, so they go when memory is freed.
    pub fn forget_graphs(&mut self) {
        self.known.clear();
    }

    fn issue(&mut self) -> Result<()> {
        self.stream.enter()?;
        if self.commands.is_empty() {
            return Ok(());
        }
        if !self.uncompiled.is_empty() {
            for compiled in self.compiler.all(&std::mem::take(&mut self.uncompiled))? {
                self.functions.push(self.stream.load(&compiled.cubin, &compiled.name)?);
            }
        }
        let Self { stream, commands, functions, inbox, known, usage, .. } = self;
        let staging = &mut self.stagings[usage.submissions as usize % STAGINGS];
        usage.submissions += 1;
        let parts = [(0, bytemuck::cast_slice(&self.words)), (TABLE_BYTES, &self.payload[..])];
        // SAFETY: the inbox is as large as a staging.
        unsafe { stream.send(staging, *inbox, parts) }?;
        // SAFETY: whoever queued a command gave it arrays of the right sizes. Their memory goes back to
        // the pool, where only later commands can get it, and is freed only when the queue is finished.
        let each = |command: &Command| unsafe {
            match *command {
                Command::Launch { kernel, grid, first_word } => {
                    stream.launch(functions[kernel], grid, *inbox + (first_word * size_of::<u64>()) as u64)
                }
                Command::Multiply(product) => stream.multiply(&product),
            }
        };
        let run = || commands.iter().try_for_each(each);
        // A graph costs more to make than to launch its commands, so it waits for their second coming.
        let replay = match known.get_mut(commands) {
            Some(Some(replay)) => replay,
            Some(seen) => seen.insert(stream.capture(run)?),
            None => {
                if known.len() >= MOST_KNOWN_LISTS {
                    known.clear();
                }
                known.insert(commands.clone(), None);
                return run();
            }
        };
        usage.replays += 1;
        // SAFETY: these are the commands that were captured.
        unsafe { stream.replay(replay) }
    }
}
