import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { HISTORY_FILE } from "./run_directory.ts";

/** Creates a temporary directory with a history of `lines`, which are records or raw strings. */
export function createHistoryDirectory(lines) {
  const path = Deno.makeTempDirSync();
  const history = join(path, HISTORY_FILE);
  const text = lines.map((line) => typeof line === "string" ? line : JSON.stringify(line));
  Deno.writeFileSync(history, gzipSync(text.join("\n")));
  return { path, history, [Symbol.dispose]: () => Deno.removeSync(path, { recursive: true }) };
}
