import type { Random } from "../common/random.ts";
import { Link, type LinkEnd } from "./link.ts";
import {
  createCrossingPredicate,
  type CrossingPredicate,
  type LinkCounters,
  type NetworkChange,
  type NetworkNode,
  type Rule,
} from "./rule.ts";

const RESOURCE_ERRORS = new Set(["EMFILE", "ENFILE", "EADDRNOTAVAIL", "ENOBUFS", "ENOMEM"]);

export interface TrafficCounters {
  bytes: number;
  /** The part of `bytes` that the server sent to clients. */
  replyBytes: number;
}

/** The links of one process, and the active fault rules. */
export class Network {
  readonly #trafficByNode = new Map<NetworkNode, TrafficCounters>();
  readonly #links = new Set<Link>();
  readonly #rules = new Map<number, Rule>();

  /** `onResourceExhausted` is called when a limit of this machine makes a connection fail. */
  constructor(readonly random: Random, readonly onResourceExhausted?: (code: string) => void) {}

  reportSocketError({ code = "" }: NodeJS.ErrnoException): void {
    if (RESOURCE_ERRORS.has(code)) this.onResourceExhausted?.(code);
  }

  /** The link inherits the active rules. Call `removeLink` when both ends have finished with it. */
  addLink(initiator: LinkEnd, listener: LinkEnd, datagrams = false): Link {
    const link = new Link(initiator, listener, this.random, datagrams);
    this.#links.add(link);
    for (const rule of this.#rules.values()) link.addRule(rule);
    return link;
  }

  removeLink(link: Link): void {
    this.#links.delete(link);
    link.close();
  }

  /** Returns the counters of the bytes that links carry to or from `server`. */
  getTrafficCounters(server: NetworkNode): TrafficCounters {
    return this.#trafficByNode.getOrInsertComputed(server, () => ({ bytes: 0, replyBytes: 0 }));
  }

  /** Applies `change`, and accumulates its present and future effects in `counters`. */
  applyChange(change: NetworkChange, counters: LinkCounters): void {
    if (change.op === "reset") {
      return this.#breakLinks(createCrossingPredicate(change.boundary), counters);
    }
    if (change.op === "impose") {
      const { boundary, effect } = change;
      const rule = { crosses: createCrossingPredicate(boundary), effect, counters };
      this.#rules.set(change.rule, rule);
      for (const link of [...this.#links]) link.addRule(rule);
      return;
    }
    const rule = this.#rules.get(change.rule)!;
    if (change.reset) this.#breakLinks(rule.crosses, counters);
    this.#removeRule(change.rule, rule);
  }

  removeAllRules(): void {
    for (const [ruleId, rule] of this.#rules) this.#removeRule(ruleId, rule);
  }

  #removeRule(ruleId: number, rule: Rule): void {
    this.#rules.delete(ruleId);
    for (const link of [...this.#links]) link.removeRule(rule);
  }

  #breakLinks(crosses: CrossingPredicate, counters: LinkCounters): void {
    for (const link of [...this.#links]) {
      if (link.broken || link.datagrams || !link.crosses(crosses)) continue;
      counters.resets++;
      link.break();
    }
  }
}
