//! Runs independent pieces of work, on all cores where there are threads.

use crate::Result;

/// Only work that reads nothing from a GPU may be `parallel`. The results are in the order of
/// `items`, so they do not depend on the number of cores.
pub(crate) async fn spread<T: Sync, R: Send>(
    items: &[T],
    parallel: bool,
    work: impl AsyncFn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if parallel {
        #[cfg(feature = "threads")]
        {
            use futures::FutureExt;
            use rayon::prelude::*;
            // No executor: rayon may run an item on the caller's thread, which is inside one already.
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

/// Runs `work` for each of so many devices at once, where there are threads.
#[cfg(feature = "train")]
pub(crate) async fn side_by_side<R: Send>(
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
    spread(&Vec::from_iter(0..devices), false, async |&index| work(index).await).await
}

/// How many pieces of work [`spread`] runs at once.
#[cfg(feature = "train")]
pub(crate) fn width() -> usize {
    #[cfg(feature = "threads")]
    return rayon::current_num_threads();
    #[cfg(not(feature = "threads"))]
    1
}
