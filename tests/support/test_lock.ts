// Most tests wait on timers, so test files run two at a time under a shared file lock. A test that
// measures the servers' speed takes the lock exclusively.
import { tmpdir } from "node:os";
import { join } from "node:path";

function lockFile(name: string, exclusive: boolean): Deno.FsFile {
  const path = join(tmpdir(), `rollcall-tests-${Deno.uid()}.${name}`);
  const file = Deno.openSync(path, { create: true, write: true });
  file.lockSync(exclusive);
  return file;
}

let heldLock: Deno.FsFile | undefined;
let holderCount = 0;

/** Blocks until this test file may start servers. Only the outermost call's `exclusive` counts. */
export function acquireTestLock({ exclusive = false } = {}): Disposable {
  if (holderCount++ === 0) {
    // A waiter holds the queue lock, so overlapping shared holders cannot starve an exclusive one.
    using _queueLock = lockFile("queue", true);
    heldLock = lockFile("lock", exclusive);
  }
  return { [Symbol.dispose]: () => void (--holderCount === 0 && heldLock!.close()) };
}
