//! Leaving a call early: when memory runs out, or when the user interrupts it.
//!
//! Both happen deep inside loops that cannot otherwise fail. So they unwind, which costs those loops nothing, and
//! [`caught`] turns them into errors.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::error::{Error, Result};

/// Asking may wait some milliseconds for the GIL, so it is not done more often than this.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The question that [`checkpoint`] asks on this thread, and when it is next due.
#[derive(Clone, Copy)]
struct Watch {
    is_interrupted: fn() -> bool,
    due: Instant,
}

thread_local! {
    static WATCH: Cell<Option<Watch>> = const { Cell::new(None) };
}

static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

/// Makes panics silent, and keeps what the last one said. Each reaches the caller as an error anyway.
pub fn keep_panics() {
    std::panic::set_hook(Box::new(|panic| {
        *LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner) = panic.to_string().replace('\n', " ");
    }));
}

/// The place and the message of the last panic since [`keep_panics`].
pub fn last_panic() -> String {
    LAST_PANIC.lock().unwrap_or_else(PoisonError::into_inner).clone()
}

/// Runs `work`, with an error for a failed [`reserved`] or an interrupted [`checkpoint`] within it.
#[inline(always)]
pub fn caught<T, E: From<Error>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| match payload.downcast::<Error>() {
        Ok(error) => Err((*error).into()),
        Err(panic) => resume_unwind(panic),
    })
}

/// As [`caught`], and the checkpoints on this thread ask `is_interrupted`.
pub fn watched<T>(is_interrupted: fn() -> bool, work: impl FnOnce() -> Result<T>) -> Result<T> {
    struct Restore(Option<Watch>);

    impl Drop for Restore {
        fn drop(&mut self) {
            WATCH.set(self.0);
        }
    }

    let _restore = Restore(WATCH.replace(Some(Watch { is_interrupted, due: Instant::now() + POLL_INTERVAL })));
    caught(work)
}

/// A place where a long call may be interrupted.
pub fn checkpoint() {
    let Some(watch) = WATCH.get().filter(|watch| watch.due <= Instant::now()) else { return };
    if (watch.is_interrupted)() {
        resume_unwind(Box::new(Error::Interrupted));
    }
    WATCH.set(Some(Watch { due: Instant::now() + POLL_INTERVAL, ..watch }));
}

/// Takes the result of a `try_reserve`. A plain `reserve` would abort the process.
#[inline(always)]
pub fn reserved<E>(result: Result<(), E>) {
    if result.is_err() {
        out_of_memory();
    }
}

/// `extend_from_slice` for a result that may not fit in memory.
#[inline(always)]
pub fn append<T: Copy>(list: &mut Vec<T>, items: &[T]) {
    reserved(list.try_reserve(items.len()));
    list.extend_from_slice(items);
}

#[cold]
fn out_of_memory() -> ! {
    resume_unwind(Box::new(Error::OutOfMemory))
}
