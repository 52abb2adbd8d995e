//! Runs independent pieces of work, on all cores where there are threads.

use crate::Result;

/// The results are in the order of `items`, so they do not depend on the number of cores.
pub(crate) async fn spread<T: Sync, R: Send>(
    items: &[T],
    parallel: bool,
    work: impl AsyncFn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    if parallel {
        #[cfg(feature = "threads")]
        {
            use rayon::prelude::*;
            return items.par_iter().map(|item| futures::executor::block_on(work(item))).collect();
        }
    }
    let mut results = Vec::new();
    for item in items {
        results.push(work(item).await?);
    }
    Ok(results)
}
