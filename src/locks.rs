//! Web Locks, which the browser frees when their holder ends for any reason. A page that is not
//! served securely has no locks, and works without them.

use futures::channel::oneshot;
use js_sys::{Function, Object, Promise, Reflect};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = ["navigator", "locks"], catch)]
    fn request(name: &str, options: &Object, granted: &JsValue) -> Result<Promise, JsValue>;
}

/// Requests a lock. If the browser refuses, `refused` is called in place of `granted`.
fn ask(name: &str, options: &Object, granted: JsValue, refused: impl FnOnce() + 'static) {
    let asked = request(name, options, &granted).map(JsFuture::from);
    leptos::task::spawn_local(async move {
        if async { asked?.await }.await.is_err() {
            refused();
        }
    });
}

/// Calls `then` once nobody holds the lock.
pub fn when_free(name: &str, then: impl FnOnce() + 'static) {
    ask(name, &Object::new(), Closure::once_into_js(then), || ());
}

/// A lock that is held. Dropping the guard frees it.
pub struct LockGuard(Option<Function>);

impl Drop for LockGuard {
    fn drop(&mut self) {
        self.0.iter().for_each(|free| drop(free.call0(&JsValue::NULL)));
    }
}

/// Takes a lock, or returns `None` if someone else holds it. It tries a few times, because this tab
/// may itself still be releasing the lock.
pub async fn take(name: &str) -> Option<LockGuard> {
    let options = Object::new();
    let _ = Reflect::set(&options, &"ifAvailable".into(), &true.into());
    for _ in 0..3 {
        let ((grant, granted), (refuse, refused)) = (oneshot::channel(), oneshot::channel());
        let hold = move |lock: JsValue| {
            let mut free = None;
            let until_freed = Promise::new(&mut |resolve, _| free = Some(resolve));
            let _ = grant.send(Some(LockGuard(free)).filter(|_| lock.is_truthy()));
            until_freed
        };
        ask(name, &options, Closure::once_into_js(hold), || {
            drop(refuse.send(Some(LockGuard(None))))
        });
        let (first, _) = futures::future::select_ok([granted, refused]).await.ok()?;
        if first.is_some() {
            return first;
        }
        crate::job::pause(50).await;
    }
    None
}
