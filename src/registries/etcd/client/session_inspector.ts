import type { SessionInspector, SessionState } from "../../../client/client_driver.ts";
import { iterateUntried } from "../../../client/retry.ts";
import { API, type LeaseId, toNumber } from "../wire/messages.ts";
import type { AdminClient } from "./admin_client.ts";

/** Its messages have the same fields as those of a renewal. */
const TIME_TO_LIVE = { ...API.renew, path: "/etcdserverpb.Lease/LeaseTimeToLive" };
const MAX_CALLS_IN_FLIGHT = 64;
const TIMEOUT_MS = 1000;

/** Reads each lease's time to live, which does not renew it. */
export class LeaseInspector implements SessionInspector<LeaseId> {
  constructor(readonly adminClient: AdminClient) {}

  async inspectSessions(ids: LeaseId[]): Promise<SessionState[]> {
    const states = ids.map((): SessionState => "unreachable");
    for (const server of iterateUntried(this.adminClient.servers)) {
      await this.#queryMember(server, ids, states);
      if (!states.includes("unreachable")) break;
    }
    return states;
  }

  /** Replaces the entries of `states` that are `unreachable`, for which the member replies. */
  async #queryMember(server: number, ids: LeaseId[], states: SessionState[]): Promise<void> {
    const unanswered = [...ids.keys()].filter((index) => states[index] === "unreachable");
    const unsent = unanswered.values();
    let remainingCount = unanswered.length;
    const { promise, resolve } = Promise.withResolvers<void>();
    const sendNext = () => {
      const { value: index } = unsent.next();
      if (index === undefined) return;
      const finish = (state: SessionState) => {
        states[index] = state;
        if (--remainingCount === 0) resolve();
        sendNext();
      };
      channel.call(
        TIME_TO_LIVE,
        { id: ids[index] },
        ({ seconds }) => finish(toNumber(seconds) < 0 ? "expired" : "alive"),
        () => finish("expired"),
      );
    };
    const channel = this.adminClient.openChannel(server, TIMEOUT_MS, {
      onEstablished() {
        for (let count = 0; count < MAX_CALLS_IN_FLIGHT; count++) sendNext();
      },
      onFailed: () => resolve(),
      onFatalStatus() {
        for (const index of unanswered) {
          if (states[index] === "unreachable") states[index] = "unverifiable";
        }
        resolve();
      },
    });
    await promise;
    channel.close();
  }
}
