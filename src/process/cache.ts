import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import envPaths from "env-paths";
import { pollUntil } from "../common/time.ts";

export interface FetchContext {
  signal: AbortSignal;
  reportProgress(progress: string): void;
  /** Throw `NotCachedError` rather than fetch. */
  cachedOnly?: boolean;
}

export class NotCachedError extends Error {
  constructor(readonly category: string) {
    super(`The cache has no entry in "${category}".`);
  }
}

export function getCacheDirectory(): string {
  return envPaths("rollcall", { suffix: "" }).cache;
}

export interface CacheEntry {
  category: string;
  name: string;
  /** Everything that determines the content. A change to it selects a new directory. */
  buildInputs: unknown;
}

export function getCacheEntryDirectory({ category, name, buildInputs }: CacheEntry): string {
  const digest = createHash("sha256").update(JSON.stringify(buildInputs)).digest("hex");
  return join(getCacheDirectory(), category, `${name}-${digest.slice(0, 12)}`);
}

/**
 * Returns the directory of a cache entry, and builds it if it is missing. `build` receives an empty
 * work directory, and returns the directory to cache.
 */
export async function ensureCachedDirectory(
  entry: CacheEntry,
  { signal, reportProgress, cachedOnly }: FetchContext,
  build: (workDirectory: string) => Promise<string>,
): Promise<string> {
  const directory = getCacheEntryDirectory(entry);
  const categoryDirectory = dirname(directory);
  if (existsSync(directory)) return directory;
  if (cachedOnly) throw new NotCachedError(entry.category);
  await Deno.mkdir(categoryDirectory, { recursive: true });
  // One lock per category: Maven's local repository is not safe for concurrent writers.
  using lock = await Deno.open(join(categoryDirectory, "lock"), { create: true, write: true });
  await pollUntil(async () => {
    if (await lock.tryLock(true)) return true;
    reportProgress("waiting for another run's download");
    return false;
  }, { intervalMs: 200, timeoutMs: Infinity, signal });
  if (existsSync(directory)) return directory;
  const workDirectory = join(categoryDirectory, "partial");
  const removeWorkDirectory = () => rm(workDirectory, { recursive: true, force: true });
  await removeWorkDirectory();
  await Deno.mkdir(workDirectory);
  try {
    // The rename is atomic, so a cached directory is always complete.
    await Deno.rename(await build(workDirectory), directory);
  } finally {
    await removeWorkDirectory();
  }
  return directory;
}
