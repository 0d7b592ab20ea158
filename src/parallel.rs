//! Work on several threads. They end with the call, so a forked child inherits no pool.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::error::{Error, Result};
use crate::split::{SpanColumns, Splitter};
use crate::stop;
use crate::text::Unit;

/// The fewest units that repay the start of a thread.
const MIN_SHARE: usize = 1 << 19;
/// More shares than threads even out the load.
const SHARES_PER_THREAD: usize = 8;

/// Into how many shares to cut a job of `units`. One share means no threads.
pub fn share_count(units: usize, threads: usize) -> usize {
    if threads > 1 { (units / MIN_SHARE).clamp(1, threads.saturating_mul(SHARES_PER_THREAD)) } else { 1 }
}

/// Cuts rows into shares of about one size. There is always at least one.
pub fn share_rows(rows: usize, size: impl Fn(usize) -> usize, threads: usize) -> Vec<Range<usize>> {
    let mut shares = Vec::new();
    let mut start = 0;
    if threads > 1 {
        let total: usize = (0..rows).map(&size).sum();
        let target = total.div_ceil(share_count(total, threads));
        let mut filled = 0;
        for row in 0..rows {
            if filled > target {
                shares.push(start..row);
                (start, filled) = (row, 0);
            }
            filled += size(row);
        }
    }
    shares.push(start..rows);
    shares
}

/// Runs `work` on the caller's thread and on up to `threads - 1` others, and returns each one's result.
pub fn run<T: Send>(threads: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    std::thread::scope(|scope| {
        // If the system refuses a thread, the others do its share.
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, &work).ok();
        let others: Vec<_> = (1..threads).map_while(spawn).collect();
        let own = work();
        let joined = others.into_iter().map(|other| other.join().unwrap_or_else(|p| std::panic::resume_unwind(p)));
        std::iter::once(own).chain(joined).collect()
    })
}

/// `work` of each share, in order.
pub fn map<S: Sync, T: Send>(shares: &[S], threads: usize, work: impl Fn(&S) -> Result<T> + Sync) -> Result<Vec<T>> {
    if threads == 1 || shares.len() == 1 {
        return shares.iter().map(work).collect();
    }
    let next = AtomicUsize::new(0);
    let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&index| index < shares.len());
    // A share that fails, or is interrupted, leaves none for the other threads to start.
    let checked = |share| stop::caught(|| work(share)).inspect_err(|_| next.store(shares.len(), Ordering::Relaxed));
    let worker = || std::iter::from_fn(claim).map(|index| (index, checked(&shares[index]))).collect::<Vec<_>>();
    let mut results: Vec<_> = run(threads.min(shares.len()), worker).into_iter().flatten().collect();
    // An interruption goes before any other error, because its exception is waiting to be raised.
    results.sort_unstable_by_key(|(index, result)| (!matches!(result, Err(Error::Interrupted)), *index));
    results.into_iter().map(|(_, result)| result).collect()
}

/// The spans of one text.
pub fn spans<U: Unit>(splitter: &Splitter, text: &[U], threads: usize) -> Result<SpanColumns> {
    let spans_of = |text| {
        let mut spans = SpanColumns::default();
        splitter.split(text, &mut spans).map(|()| spans)
    };
    // All shares but the first are copied afterwards, so they are few.
    let count = share_count(text.len(), threads).min(threads);
    if count == 1 {
        return spans_of(text);
    }
    let ranges = splitter.independent_ranges(text, count);
    let shifted = |range: &Range<usize>| {
        let mut spans = spans_of(&text[range.clone()])?;
        spans.shift(0, range.start);
        Ok(spans)
    };
    let mut shares = map(&ranges, threads, shifted)?.into_iter();
    let mut spans = shares.next().unwrap_or_default();
    shares.for_each(|share| spans.append(&share));
    Ok(spans)
}
