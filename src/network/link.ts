import type { Random } from "../common/random.ts";
import { Pipe, type PipeEnd } from "./pipe.ts";
import type { CrossingPredicate, NetworkNode, Rule } from "./rule.ts";

/** One end of a connection: `deliver` gives it bytes, and `backPressure` stops it sending. */
export interface LinkEnd extends PipeEnd {
  node: NetworkNode;
  /** Called when a reset by a fault reaches this end. */
  reset(): void;
  /** Called as soon as the link breaks, regardless of faults, to cancel work done for the link. */
  onBreak?(): void;
}

/** Applies fault rules to a connection, a connection attempt or a datagram flow. */
export class Link {
  /** From the initiator to the listener. */
  readonly forward: Pipe;
  readonly backward: Pipe;
  #abandoned = false;
  #established = false;
  #broken = false;
  #closed = false;

  constructor(
    readonly initiator: LinkEnd,
    readonly listener: LinkEnd,
    random: Random,
    readonly datagrams = false,
  ) {
    this.forward = new Pipe(initiator, listener, random, datagrams);
    this.backward = new Pipe(listener, initiator, random, datagrams);
  }

  /** True after `break` or `close`. The ends must then send nothing into the pipes. */
  get broken(): boolean {
    return this.#broken;
  }

  /** Calls `onEstablished` after the round trip of a TCP handshake. */
  handshake(onEstablished: () => void): void {
    this.forward.sendControl(() =>
      this.backward.sendControl(() => {
        this.#established = true;
        onEstablished();
      })
    );
  }

  crosses(crossesBoundary: CrossingPredicate): boolean {
    const [a, b] = [this.initiator.node, this.listener.node];
    return crossesBoundary(a, b) || crossesBoundary(b, a);
  }

  addRule(rule: Rule): void {
    if (!this.crosses(rule.crosses)) return;
    if (this.datagrams) rule.counters.flows++;
    else if (!this.#abandoned) rule.counters[this.#established ? "connections" : "attempts"]++;
    const [a, b] = [this.initiator.node, this.listener.node];
    if (rule.crosses(a, b)) this.forward.rules = [...this.forward.rules, rule];
    if (rule.crosses(b, a)) this.backward.rules = [...this.backward.rules, rule];
  }

  removeRule(rule: Rule): void {
    for (const pipe of [this.forward, this.backward]) {
      if (pipe.rules.includes(rule)) pipe.rules = pipe.rules.filter((other) => other !== rule);
    }
  }

  /** Marks the initiator's machine as lost: the link no longer counts as evidence of a fault. */
  abandon(): void {
    this.#abandoned = true;
    // The data that a partition holds would have been retransmitted by that machine.
    if (this.forward.isPartitioned && !this.#broken) this.forward.discard();
  }

  /** Resets the connection. A partition delays the reset to each end. */
  break(): void {
    this.#discard();
    this.initiator.onBreak?.();
    this.listener.onBreak?.();
    this.forward.sendControl(() => this.listener.reset());
    if (!this.#closed) this.backward.sendControl(() => this.initiator.reset());
  }

  /** Call when both ends have finished with the link. */
  close(): void {
    this.#closed = true;
    this.#discard();
  }

  #discard(): void {
    this.#broken = true;
    this.forward.discard();
    this.backward.discard();
  }
}
