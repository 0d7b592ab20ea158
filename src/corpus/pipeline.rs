//! Read, work, write. Each thread takes one block through all three, so the block stays in that core's cache.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use crate::parallel;

/// Blocks are read and written one at a time, in one order. `read` says whether it read the last.
///
/// Returns each thread's state, or the error of the earliest block that has one.
pub fn run<S: Send, E: Send>(
    threads: usize,
    new_state: impl Fn() -> S + Sync,
    read: impl FnMut(&mut S) -> Result<bool, E> + Send,
    work: impl Fn(&mut S) -> Result<(), E> + Sync,
    write: Option<impl FnMut(&S) -> Result<(), E> + Send>,
) -> Result<Vec<S>, E> {
    let (reader, writer) = (Mutex::new((read, Some(0))), write.map(Mutex::new));
    let order = Order { state: Mutex::new(Turn { next: 0, failed: u64::MAX }), changed: Condvar::new() };

    let outcomes = parallel::run(threads, || {
        let mut state = new_state();
        loop {
            let mut guard = lock(&reader);
            let (read, next) = &mut *guard;
            let Some(index) = next.take().filter(|_| lock(&order.state).failed == u64::MAX) else { return Ok(state) };
            let claim = Claim { order: &order, index };
            if !read(&mut state).map_err(|error| (index, error))? {
                *next = Some(index + 1);
            }
            drop(guard);

            work(&mut state).map_err(|error| (index, error))?;
            if let Some(writer) = &writer {
                if !claim.wait() {
                    return Ok(state);
                }
                lock(writer)(&state).map_err(|error| (index, error))?;
            }
            claim.finish();
        }
    });

    let (mut states, mut errors) = (Vec::new(), Vec::new());
    for outcome in outcomes {
        match outcome {
            Ok(state) => states.push(state),
            Err(error) => errors.push(error),
        }
    }
    errors.into_iter().min_by_key(|&(index, _)| index).map_or(Ok(states), |(_, error)| Err(error))
}

struct Order {
    state: Mutex<Turn>,
    changed: Condvar,
}

struct Turn {
    /// The block to write next.
    next: u64,
    /// The earliest block that failed.
    failed: u64,
}

/// A block in progress. Dropped unfinished, by an error or a panic, it stops the blocks after it.
struct Claim<'a> {
    order: &'a Order,
    index: u64,
}

impl Claim<'_> {
    /// Waits for this block's turn to write. False if an earlier one failed.
    fn wait(&self) -> bool {
        let must_wait = |turn: &mut Turn| turn.next < self.index && turn.failed > self.index;
        let turn = self.order.changed.wait_while(lock(&self.order.state), must_wait);
        turn.unwrap_or_else(PoisonError::into_inner).failed > self.index
    }

    fn finish(self) {
        lock(&self.order.state).next = self.index + 1;
        self.order.changed.notify_all();
        std::mem::forget(self);
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        let mut turn = lock(&self.order.state);
        turn.failed = turn.failed.min(self.index);
        self.order.changed.notify_all();
    }
}

/// A panic is passed on when the threads are joined, so a poisoned lock needs no handling of its own.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
