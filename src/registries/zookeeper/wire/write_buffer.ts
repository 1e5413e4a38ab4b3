import type { Connection } from "../../../network/connection.ts";
import { JuteWriter } from "./jute.ts";

// Coalesces the requests that one event causes on one connection into a single socket write.
const writer = new JuteWriter();
let pendingConnection: Connection | undefined;
let flushScheduled = false;

export function startFrame(connection: Connection): JuteWriter {
  if (pendingConnection !== connection) sendPending();
  pendingConnection = connection;
  if (!flushScheduled) {
    flushScheduled = true;
    queueMicrotask(flushWrites);
  }
  return writer.beginFrame();
}

/** Call only before an explicit `flushWrites`, which is cheaper than the microtask. */
export function skipFlushMicrotask(): void {
  flushScheduled = true;
}

export function flushWrites(): void {
  flushScheduled = false;
  sendPending();
}

function sendPending(): void {
  const connection = pendingConnection;
  pendingConnection = undefined;
  connection?.write(writer.takeBytes());
}
