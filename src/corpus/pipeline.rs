//! Read, work, commit. Items are read and committed one at a time and in one order, and worked on side by side.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::Scope;

use super::{Fault, Result};
use crate::stop;

/// The threads that several pipelines share. One takes on a helper whenever it has more to do and a core is free.
pub struct Cores {
    busy: AtomicUsize,
    limit: usize,
}

/// Holds a core until it is dropped.
pub struct Busy<'a>(&'a Cores);

impl Cores {
    /// At most `limit` threads take on a helper.
    pub fn new(limit: usize) -> Self {
        Self { busy: AtomicUsize::new(0), limit }
    }

    /// Counts the caller's thread, even if that passes the limit.
    pub fn enter(&self) -> Busy<'_> {
        self.busy.fetch_add(1, Relaxed);
        Busy(self)
    }

    /// Lends the caller's core to others while it waits.
    pub fn idle<T>(&self, wait: impl FnOnce() -> T) -> T {
        self.busy.fetch_sub(1, Relaxed);
        let result = wait();
        self.busy.fetch_add(1, Relaxed);
        result
    }

    /// How many cores are free now.
    pub fn spare(&self) -> usize {
        self.limit.saturating_sub(self.busy.load(Relaxed))
    }

    fn take_spare(&self) -> Option<Busy<'_>> {
        self.busy.try_update(Relaxed, Relaxed, |busy| (busy < self.limit).then_some(busy + 1)).ok().map(|_| Busy(self))
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.busy.fetch_sub(1, Relaxed);
    }
}

/// What a read gave.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Supply {
    /// An item, and more may follow.
    More,
    /// The last item.
    Last,
    /// No item: they are used up.
    Exhausted,
}

impl Supply {
    /// For an item that is known to be the last, or not.
    pub fn of(is_last: bool) -> Self {
        if is_last { Self::Last } else { Self::More }
    }
}

/// Commits the findings of an item that is not finished, once those before it are committed.
pub type Flush<'a, F> = &'a (dyn Fn(&mut F) -> Result<()> + Sync);

type Read<'a, F, I> = &'a mut (dyn FnMut(&mut F, &mut I) -> Result<Supply> + Send);
type Work<'a, F, I> = &'a (dyn Fn(&mut F, &mut I, Flush<F>) -> Result<()> + Sync);
type Commit<'a, F, I> = &'a mut (dyn FnMut(&mut F, Option<&mut I>) -> Result<()> + Send);

/// The stages. They pass on a slot: an item `I`, and the findings `F` of the work on it. Slots are used again.
pub struct Stages<'a, F, I> {
    /// Makes the findings of a new slot.
    pub findings: &'a (dyn Fn() -> F + Sync),
    /// Fills a slot with the next item.
    pub read: Read<'a, F, I>,
    /// Work that would find more than fits in memory flushes it now and then.
    pub work: Work<'a, F, I>,
    /// Takes the findings away. It gets no item from a flush.
    pub commit: Commit<'a, F, I>,
}

/// Runs the stages until the items are used up, or returns the fault of the earliest item that has one.
///
/// `backlog` is how many finished items may wait for an earlier one, besides one for each thread.
pub fn run<F: Send, I: Default + Send>(cores: &Cores, backlog: usize, stages: Stages<F, I>) -> Result<()> {
    let Stages { findings, read, work, commit } = stages;
    let order = Order {
        next: 0,
        done: BTreeMap::new(),
        free: Vec::new(),
        unmade: backlog,
        is_committing: false,
        waiting: 0,
        fault: None,
    };
    let pipeline = Pipeline {
        cores,
        findings,
        work,
        reader: Mutex::new((read, Some(0))),
        commit: Mutex::new(commit),
        order: Mutex::new(order),
        changed: Condvar::new(),
    };
    std::thread::scope(|scope| pipeline.serve(scope));
    lock(&pipeline.order).fault.take().map_or(Ok(()), Err)
}

struct Pipeline<'c, 'a, F, I> {
    cores: &'c Cores,
    findings: &'a (dyn Fn() -> F + Sync),
    work: Work<'a, F, I>,
    /// With the index of the next item, until there is none.
    reader: Mutex<(Read<'a, F, I>, Option<u64>)>,
    commit: Mutex<Commit<'a, F, I>>,
    order: Mutex<Order<Box<(F, I)>>>,
    changed: Condvar,
}

struct Order<S> {
    /// The item to commit next.
    next: u64,
    done: BTreeMap<u64, Result<S>>,
    /// The last one freed is taken first, because it is still in the cache.
    free: Vec<S>,
    /// How many more slots may be made. This is what bounds the memory.
    unmade: usize,
    is_committing: bool,
    /// How many threads wait for a change. Waking none would still cost a system call for each item.
    waiting: usize,
    fault: Option<Fault>,
}

impl<F: Send, I: Default + Send> Pipeline<'_, '_, F, I> {
    fn serve<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) {
        lock(&self.order).unmade += 1;
        while let Some(mut slot) = self.take_slot() {
            let mut reader = lock(&self.reader);
            let (findings, item) = &mut *slot;
            let Some(index) = reader.1.take() else { return self.give_back(slot) };
            let supply = contained(|| (reader.0)(findings, item));
            match supply {
                Ok(Supply::More) => reader.1 = Some(index + 1),
                Ok(Supply::Exhausted) => return self.give_back(slot),
                Ok(Supply::Last) | Err(_) => {}
            }
            drop(reader);

            if matches!(supply, Ok(Supply::More))
                && let Some(core) = self.cores.take_spare()
            {
                // If the system refuses a thread, the others do its share.
                let _ = std::thread::Builder::new().spawn_scoped(scope, move || (self.serve(scope), core).0);
            }
            let flush = |findings: &mut F| self.flush(index, findings);
            let worked = supply.and_then(|_| contained(|| (self.work)(findings, item, &flush)));
            self.finish(index, worked.map(|()| slot));
        }
    }

    /// `None` once an item has failed.
    fn take_slot(&self) -> Option<Box<(F, I)>> {
        let has_failed = |order: &Order<_>| order.fault.is_some() || order.done.values().any(Result::is_err);
        let mut order = self.wait(|order| has_failed(order) || order.unmade > 0 || !order.free.is_empty());
        if has_failed(&order) {
            return None;
        }
        order.free.pop().or_else(|| {
            order.unmade -= 1;
            Some(Box::new(((self.findings)(), I::default())))
        })
    }

    fn give_back(&self, slot: Box<(F, I)>) {
        let mut order = lock(&self.order);
        order.free.push(slot);
        self.wake(&order);
    }

    fn flush(&self, index: u64, findings: &mut F) -> Result<()> {
        if self.wait(|order| order.fault.is_some() || order.next == index).fault.is_some() {
            return Err(Fault::Cancelled);
        }
        lock(&self.commit)(findings, None)
    }

    /// No thread waits for its turn. Whichever finds the next item done commits it, and those that follow it.
    fn finish(&self, index: u64, result: Result<Box<(F, I)>>) {
        let mut order = lock(&self.order);
        order.done.insert(index, result);
        if std::mem::replace(&mut order.is_committing, true) {
            return;
        }
        while let (None, next) = (&order.fault, order.next)
            && let Some(result) = order.done.remove(&next)
        {
            drop(order);
            let committed = result
                .and_then(|mut slot| contained(|| lock(&self.commit)(&mut slot.0, Some(&mut slot.1))).map(|()| slot));
            order = lock(&self.order);
            order.next += 1;
            match committed {
                Ok(slot) => order.free.push(slot),
                Err(fault) => order.fault = Some(fault),
            }
            self.wake(&order);
        }
        order.is_committing = false;
    }

    fn wait(&self, is_ready: impl Fn(&Order<Box<(F, I)>>) -> bool) -> MutexGuard<'_, Order<Box<(F, I)>>> {
        let mut order = lock(&self.order);
        order.waiting += 1;
        order = self.changed.wait_while(order, |order| !is_ready(order)).unwrap_or_else(PoisonError::into_inner);
        order.waiting -= 1;
        order
    }

    fn wake(&self, order: &Order<Box<(F, I)>>) {
        if order.waiting > 0 {
            self.changed.notify_all();
        }
    }
}

/// Turns a panic into a fault, so that no thread waits for an item that will never come.
pub fn contained<T>(stage: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(|| stop::caught(stage))).unwrap_or_else(|_| {
        Err(Fault::data(format!("the file is damaged, or toksplit has a bug: it {}", stop::last_panic())))
    })
}

/// A panic ends the run with a fault, so a poisoned lock needs no handling of its own.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
