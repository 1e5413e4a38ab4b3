import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import {
  buildTimelineHistory,
  createAdd,
  createDown,
  createFleet,
  createRemove,
  createUp,
} from "../analysis/history_testing.ts";
import { range } from "../common/collections.ts";

/** A history in which 20 consumers discover one provider, and remove another after `removalMs`. */
export function createCrashHistory({ removalMs = 2000, gates = [], more = [], ...header } = {}) {
  const deliveries = range(20).flatMap((i) => [
    createAdd(120, i + 1, 3),
    ...removalMs === Infinity ? [] : [createRemove(1000 + removalMs, i + 1, 1)],
  ]);
  return buildTimelineHistory([
    createFleet(2, 20),
    createUp(100, 3),
    createDown(1000, 1),
    deliveries,
    more,
  ], {
    header: { rules: { gates }, ...header },
  });
}

export const EXCESSIVE_LAG_RECORD = { t: 1, type: "lag", source: "worker-1", ms: [9000] };

/** Creates a temporary directory from `entries` by relative path. A record list becomes a run. */
export function createTestDirectory(entries = {}) {
  const root = Deno.makeTempDirSync();
  for (const [name, content] of Object.entries(entries)) {
    const isRun = Array.isArray(content);
    const path = join(root, name, isRun ? "history.jsonl.gz" : "");
    Deno.mkdirSync(dirname(path), { recursive: true });
    const lines = isRun && content.map((record) => JSON.stringify(record) + "\n").join("");
    Deno.writeFileSync(path, isRun ? gzipSync(lines) : new TextEncoder().encode(content));
  }
  return {
    root,
    at: (...parts) => join(root, ...parts),
    read: (...parts) => Deno.readTextFileSync(join(root, ...parts)),
    [Symbol.dispose]: () => Deno.removeSync(root, { recursive: true }),
  };
}

/** Lists each test case in `xml` as `name: status`. */
export function parseJunitCases(xml) {
  return [...xml.matchAll(/<testcase [^>]*? name="([^"]*)"\/?>\s*(?:<(failure|error|skipped))?/g)]
    .map(([, name, status = "passed"]) => `${name.replaceAll("&lt;", "<")}: ${status}`);
}
