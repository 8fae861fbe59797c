//! Runs an iterator on a thread of its own, a little ahead of its consumer.

use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::{self, JoinHandle};

/// How many finished items may wait. More would only cost memory.
const WAITING: usize = 2;

pub(super) struct Ahead<T>(Option<(Receiver<T>, JoinHandle<()>)>);

impl<T: Send + 'static> Ahead<T> {
    pub(super) fn spawn(mut items: impl Iterator<Item = T> + Send + 'static) -> std::io::Result<Self> {
        let (sender, receiver) = sync_channel(WAITING);
        let worker = thread::Builder::new().name("hyphal-batches".into()).spawn(move || {
            // A send fails only when the consumer has gone, which is a way to stop early.
            let _ = items.try_for_each(|item| sender.send(item));
        })?;
        Ok(Self(Some((receiver, worker))))
    }
}

impl<T> Ahead<T> {
    fn stop(&mut self) -> thread::Result<()> {
        let Some((receiver, worker)) = self.0.take() else { return Ok(()) };
        drop(receiver);
        worker.join()
    }
}

impl<T> Iterator for Ahead<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        let item = self.0.as_ref()?.0.recv().ok();
        // A panic in the worker must not pass for a short epoch.
        if item.is_none()
            && let Err(panic) = self.stop()
        {
            std::panic::resume_unwind(panic);
        }
        item
    }
}

impl<T> Drop for Ahead<T> {
    fn drop(&mut self) {
        let _ = self.stop();
    }
}
