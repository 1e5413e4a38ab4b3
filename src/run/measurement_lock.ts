import { join } from "node:path";
import { pollUntil } from "../common/time.ts";
import { type FetchContext, getCacheDirectory } from "../process/cache.ts";

const POLL_INTERVAL_MS = 100;

/**
 * Keeps the build of an AOT cache, which saturates the CPUs, apart from every run that shares the
 * cache directory. Runs hold it shared, and a build exclusively. It is released if its process dies.
 */
export class MeasurementLock implements Disposable {
  private constructor(readonly file: Deno.FsFile) {}

  /** Returns `undefined` if the cache directory is not writable, or its file system has no locks. */
  static open(): MeasurementLock | undefined {
    try {
      using stack = new DisposableStack();
      Deno.mkdirSync(getCacheDirectory(), { recursive: true });
      const path = join(getCacheDirectory(), "measurement.lock");
      const file = stack.use(Deno.openSync(path, { create: true, read: true, write: true }));
      if (file.tryLockSync(false)) file.unlockSync();
      stack.move();
      return new MeasurementLock(file);
    } catch {
      return undefined;
    }
  }

  /** Returns false if a run or another build holds the lock. */
  tryAcquireExclusive(): boolean {
    return this.file.tryLockSync(true);
  }

  /** Acquiring it in one mode replaces a hold in the other. */
  async acquire(mode: "shared" | "exclusive", { signal, reportProgress }: FetchContext) {
    const holder = mode === "shared" ? "another run's AOT cache build" : "other runs to end";
    await pollUntil(() => {
      if (this.file.tryLockSync(mode === "exclusive")) return true;
      reportProgress(`waiting for ${holder}`);
      return false;
    }, { intervalMs: POLL_INTERVAL_MS, timeoutMs: Infinity, signal });
  }

  [Symbol.dispose](): void {
    this.file.close();
  }
}
