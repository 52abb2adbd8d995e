// Stands in for a worker that a first `cargo xtask serve` has not built yet. It is no part of the built site.
self.wasm_bindgen = () => new Promise(() => {});
const cause = "this part of the page is still being built, and the page will reload when it is ready";
postMessage({ id: 0, body: { Failed: { Device: cause } } });
