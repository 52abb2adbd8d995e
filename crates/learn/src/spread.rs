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
