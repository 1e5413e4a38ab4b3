import { equal, notEqual, rejects } from "node:assert/strict";
import { join } from "node:path";
import { ensureCachedDirectory, getCacheDirectory, NotCachedError } from "./cache.ts";

Deno.test("a cached directory is built once per set of build inputs", async () => {
  const category = `test-${crypto.randomUUID()}`;
  using stack = new DisposableStack();
  stack.defer(() => Deno.removeSync(join(getCacheDirectory(), category), { recursive: true }));
  let buildCount = 0;
  const getDirectory = (buildInputs, cachedOnly = false) =>
    ensureCachedDirectory(
      { category, name: "addon", buildInputs },
      { signal: new AbortController().signal, reportProgress() {}, cachedOnly },
      (workDirectory) => (buildCount++, Promise.resolve(workDirectory)),
    );
  const first = await getDirectory({ node: 26 });
  equal(await getDirectory({ node: 26 }), first);
  equal(buildCount, 1);
  await rejects(getDirectory({ node: 28 }, true), NotCachedError);
  notEqual(await getDirectory({ node: 28 }), first);
  equal(buildCount, 2);
});
