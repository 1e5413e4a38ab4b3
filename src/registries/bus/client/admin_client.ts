import type { DriverContext } from "../../../client/client_driver.ts";
import { iterateUntried, type RemovalOutcome, tryServersInOrder } from "../../../client/retry.ts";
import type { EntryKey } from "../wire/protocol.ts";
import { CentreConnection } from "./centre_connection.ts";
import type { MessageDecoder } from "./message_decoder.ts";

const TIMEOUT_MS = 5000;

/** Removes a registration as a third party, through the first centre that is attached to the bus. */
export function evictEntry(
  entryKey: EntryKey,
  context: DriverContext,
  decoder: MessageDecoder,
): Promise<void> {
  const { servers, adminHost } = context;
  return tryServersInOrder(iterateUntried(servers), ({ server, isRetry, markSent }) => {
    const { promise, resolve, reject } = Promise.withResolvers<RemovalOutcome>();
    const timeoutTimer = adminHost.schedule(TIMEOUT_MS, () => resolve("failed"));
    const connection = new CentreConnection(adminHost, server, decoder, {
      onMessage(message) {
        if (message.op === "state" && message.state === "attached") {
          markSent();
          return connection.send({ op: "evict", ...entryKey, isRetry });
        }
        connection.close();
        if (message.op !== "evicted") resolve("failed");
        else if (message.done) resolve("removed");
        // Not "absent": the centre has used `isRetry`, and knows whether an eviction removed it.
        else reject(new Error("it was not registered, or was being changed"));
      },
      onClose: () => resolve("failed"),
    });
    connection.send({ op: "renew", lease: TIMEOUT_MS });
    return promise.finally(() => {
      timeoutTimer.cancel();
      connection.close();
    });
  });
}
