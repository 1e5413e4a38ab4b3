import type {
  DriverContext,
  SessionInspector,
  SessionState,
} from "../../../client/client_driver.ts";
import { requirePart } from "../../../common/errors.ts";
import { containsQuorum } from "../../../model/quorum.ts";
import { sendCommandWithFallback } from "../server/probe.ts";

interface SessionDump {
  server: number;
  ids: Set<string>;
  /** With `localSessionsEnabled`, a session may exist on one server only. */
  hasLocalSessions: boolean;
}

/** Returns undefined if `response` is from a server that is not serving. */
function parseDump(server: number, response: string): SessionDump | undefined {
  if (!response.startsWith("SessionTracker dump:")) return undefined;
  // Session ids start their lines, and the paths of ephemeral nodes start with "/".
  const ids = new Set(response.matchAll(/^\t?0x([0-9a-f]+)/gm).map(([, id]) => id));
  return { server, ids, hasLocalSessions: /^Local /m.test(response) };
}

/** Reads session states from the `dump` command, because a handshake would renew a session. */
export class DumpInspector implements SessionInspector<bigint> {
  constructor(readonly context: Pick<DriverContext, "endpoints" | "namespace" | "quorum">) {}

  inspectSessions(ids: bigint[]): Promise<SessionState[]> {
    const { endpoints, namespace } = this.context;
    // On an existing cluster a dump would list every other user's nodes, and load its servers.
    if (namespace) return Promise.resolve(ids.map(() => "unverifiable"));
    const quorum = requirePart(this.context, "quorum");
    const keys = ids.map((id) => BigInt.asUintN(64, id).toString(16));
    const dumps: SessionDump[] = [];
    const { promise, resolve } = Promise.withResolvers<SessionState[]>();
    // One server is not enough: a leader without a quorum drops sessions that its successor keeps.
    const isQuorum = (subset: SessionDump[]) =>
      containsQuorum(quorum, subset.map(({ server }) => server));
    const getState = (key: string): SessionState => {
      const dumpsWithSession = dumps.filter(({ ids }) => ids.has(key));
      if (isQuorum(dumpsWithSession)) return "alive";
      const mayBeLocal = dumpsWithSession.length > 0 && dumps.some((dump) => dump.hasLocalSessions);
      const isAbsent = !mayBeLocal && isQuorum(dumps.filter(({ ids }) => !ids.has(key)));
      return isAbsent ? "expired" : "unreachable";
    };
    const requests = endpoints.map(async (endpoint, server) => {
      const dump = parseDump(server, (await sendCommandWithFallback(endpoint, "dump")).response);
      if (!dump) return;
      dumps.push(dump);
      const states = keys.map(getState);
      // Resolve early: a paused server would delay the result until its request times out.
      if (!dump.hasLocalSessions && !states.includes("unreachable")) resolve(states);
    });
    Promise.allSettled(requests).then(() => resolve(keys.map(getState)));
    return promise;
  }
}
