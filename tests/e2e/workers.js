// Speaks to a worker with no page in between.

/** A prefix for a worker's script, which adds the counts of GPU dispatches and read-backs to each message. */
export const COUNT_DISPATCHES = `{
  const counts = { dispatches: 0, readBacks: 0 };
  const count = (kind, method, key) => {
    const plain = self[kind]?.prototype[method];
    if (plain) self[kind].prototype[method] = function (...args) { return counts[key]++, plain.apply(this, args); };
  };
  count("GPUComputePassEncoder", "dispatchWorkgroups", "dispatches");
  count("GPUComputePassEncoder", "dispatchWorkgroupsIndirect", "dispatches");
  count("GPUBuffer", "mapAsync", "readBacks");
  const post = self.postMessage.bind(self);
  self.postMessage = (message) => post({ ...message, counts });
}`;

/** Gives `page` the methods `start` and `decode`. */
export function withWorkers(page) {
  page.start = (...args) =>
    page.evaluate(async ([name, url, folder]) => {
      const worker = new Worker(url);
      const next = () =>
        new Promise((resolve, reject) => {
          worker.onmessage = ({ data }) => resolve((worker.last = data));
          worker.onerror = (error) => reject(new Error(`${url}: ${error.message}`));
        });
      const ask = (body) => (worker.postMessage({ id: 1, body }), next());
      (window.askers ??= {})[name] = { worker, ask };
      await next();

      const get = async (file) => new Uint8Array(await (await fetch(`${folder}/${file}`)).arrayBuffer());
      const [manifest, config, tokenizer, weights] = await Promise.all(
        ["mage.json", "config.json", "tokenizer.json", "model.safetensors"].map(get),
      );
      const json = (bytes) => JSON.parse(new TextDecoder().decode(bytes));
      const forPeer = { config: json(config), known: Object.keys(json(tokenizer).model.vocab).length };
      const { body } = await ask({ Load: { model: name, files: { manifest, config, tokenizer, weights }, ...forPeer } });
      if (body !== "Loaded") throw new Error(`${url}: ${JSON.stringify(body)}`);
    }, args);

  page.decode = (...args) =>
    page.evaluate(async ([model, firsts, length, calls = 1]) => {
      const { worker, ask } = window.askers[model];
      const [before, started] = [worker.last.counts, performance.now()];
      for (let call = 0; call < calls; call++) await ask({ Decode: { model, firsts, length } });
      const { body, counts } = worker.last;
      return {
        seconds: (performance.now() - started) / 1000,
        tokens: body.Decoded,
        failure: body.Failed && JSON.stringify(body.Failed),
        dispatches: counts.dispatches - before.dispatches,
        readBacks: counts.readBacks - before.readBacks,
      };
    }, args);
  return page;
}
