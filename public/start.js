// Starts the page. It is a file of its own, so that the content security policy need allow no inline script.
import "./crash.js";

const { js, wasm } = document.querySelector("script[data-wasm]").dataset;
const { default: start } = await import(new URL(js, document.baseURI));
await start({ module_or_path: wasm });
