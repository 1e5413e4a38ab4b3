import type { ClientDriver } from "../client/client_driver.ts";
import type { Network } from "../network/network.ts";
import { type Route, type SocksRoute, startProxy } from "../network/proxy.ts";
import type { NetworkChange } from "../network/rule.ts";

/** `undefined` stands for a network action that could not be applied. */
type Change = NetworkChange | undefined;

/** Hosts a worker's server-to-server proxies, and tracks the faults on its network. */
export class ProxyHost {
  /** The active rules by number, each with its step and the nodes on its boundary. */
  readonly #rules = new Map<number, { step: number; nodes: Set<number> }>();
  readonly #queue = new TransformStream<Change, Change>({}, {}, { highWaterMark: Infinity });
  readonly #queueWriter = this.#queue.writable.getWriter();
  readonly #queueReader = this.#queue.readable.getReader();

  constructor(readonly network: Network) {}

  async startProxies(routes: (Route | SocksRoute)[], driver: ClientDriver): Promise<void> {
    for (const route of routes) {
      const hooks = "targets" in route ? {} : {
        rewrite: driver.rewrites?.[route.rewrite ?? ""],
        detectSource: driver.sourceDetectors?.[route.from],
      };
      await startProxy(this.network, route, hooks);
    }
  }

  /** The main process sends one change per `NetworkPlaceholder`, in timeline order. */
  enqueueChange(change: Change): void {
    this.#queueWriter.write(change);
  }

  async dequeueChange(): Promise<Change> {
    return (await this.#queueReader.read()).value;
  }

  /** Updates the active rules. Returns the nodes that `change` affects. */
  trackChange(change: NetworkChange, step: number): ReadonlySet<number> {
    if (change.op === "lift") {
      const { nodes } = this.#rules.get(change.rule)!;
      this.#rules.delete(change.rule);
      return nodes;
    }
    const nodes = new Set(change.boundary.sides.flat());
    if (change.op === "impose") this.#rules.set(change.rule, { step, nodes });
    return nodes;
  }

  /** Yields the step of each active rule that affects `node`. */
  *iterateStepsAffecting(node: number): Generator<number> {
    for (const { step, nodes } of this.#rules.values()) if (nodes.has(node)) yield step;
  }
}
