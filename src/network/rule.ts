/** A fleet member's slot, or the result of `getServerNode`. */
export type NetworkNode = number;

export function getServerNode(index: number): NetworkNode {
  return -1 - index;
}

export type Direction = "both" | "inbound" | "outbound";

/** Defines the pairs of nodes between which a network fault acts. */
export interface Boundary {
  sides: NetworkNode[][];
  /** If present, all nodes that are neither listed here nor on a side form one more side. */
  restWithout?: NetworkNode[];
  /** Relative to the first side. */
  direction: Direction;
}

export type Effect =
  | { kind: "hold" }
  | { kind: "delay"; byMs: number; jitterMs: number }
  | { kind: "throttle"; bytesPerSecond: number };

export type CrossingPredicate = (from: NetworkNode, to: NetworkNode) => boolean;

/** Returns a predicate for whether traffic from one node to another crosses the boundary. */
export function createCrossingPredicate(
  { sides, restWithout, direction }: Boundary,
): CrossingPredicate {
  const NEUTRAL = -1;
  const sideByNode = new Map<NetworkNode, number>(restWithout?.map((node) => [node, NEUTRAL]));
  // In reverse order, so that a node that is on two sides stays on the first.
  for (let side = sides.length - 1; side >= 0; side--) {
    for (const node of sides[side]) sideByNode.set(node, side);
  }
  const unlisted = restWithout ? sides.length : NEUTRAL;
  return (from, to) => {
    const source = sideByNode.get(from) ?? unlisted;
    const target = sideByNode.get(to) ?? unlisted;
    if (source === NEUTRAL || target === NEUTRAL || source === target) return false;
    return direction === "both" || (direction === "outbound" ? source : target) === 0;
  };
}

/** The effect of one step on traffic, which is the evidence for its proof. */
export interface LinkCounters {
  /** The established connections and the connection attempts that the step affected. */
  connections: number;
  attempts: number;
  bytes: number;
  resets: number;
  /** The datagram flows that the step affected, and the datagrams sent while it was active. */
  flows: number;
  datagrams: number;
}

export function createLinkCounters(): LinkCounters {
  return { connections: 0, attempts: 0, bytes: 0, resets: 0, flows: 0, datagrams: 0 };
}

/** An active network fault. */
export interface Rule {
  crosses: CrossingPredicate;
  effect: Effect;
  counters: LinkCounters;
}

/** A change to the rules. Every process of a run applies the same changes. */
export type NetworkChange =
  | { op: "impose"; rule: number; boundary: Boundary; effect: Effect }
  | { op: "lift"; rule: number; reset: boolean }
  | { op: "reset"; boundary: Boundary };
