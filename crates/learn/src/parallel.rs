//! Parallel maps. Without the `threads` feature they run one item after another.

use crate::Result;

/// Maps `work` over `items`, on all cores if `is_parallel`. Work that reads from a GPU must not be
/// parallel. The results are in the order of `items`, so they do not depend on the number of cores.
pub(crate) async fn parallel_map<T: Sync, R: Send>(
    items: &[T],
    is_parallel: bool,
    work: impl AsyncFn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if is_parallel {
        #[cfg(feature = "threads")]
        {
            use futures::FutureExt;
            use rayon::prelude::*;
            // Executors cannot be nested, and rayon may run an item on the caller's thread, which
            // is inside one. The future is therefore polled by hand.
            let finish = |item| work(item).now_or_never().expect("work on the CPU never waits");
            return items.par_iter().map(finish).collect();
        }
    }
    let mut results = Vec::new();
    for item in items {
        results.push(work(item).await?);
    }
    Ok(results)
}

/// Maps `work` over the device indices `0..devices`, with a thread for each device.
#[cfg(feature = "trainer")]
pub(crate) async fn map_devices<R: Send>(
    devices: usize,
    work: impl AsyncFn(usize) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    #[cfg(feature = "threads")]
    if devices > 1 {
        let work = &work;
        return std::thread::scope(|scope| {
            let start = |index| scope.spawn(move || futures::executor::block_on(work(index)));
            let threads: Vec<_> = (0..devices).map(start).collect();
            let ended = threads.into_iter().map(|thread| thread.join());
            ended.map(|end| end.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect()
        });
    }
    parallel_map(&Vec::from_iter(0..devices), false, async |&index| work(index).await).await
}

/// How many items [`parallel_map`] works on at once.
#[cfg(feature = "trainer")]
pub(crate) fn thread_count() -> usize {
    #[cfg(feature = "threads")]
    return rayon::current_num_threads();
    #[cfg(not(feature = "threads"))]
    1
}
