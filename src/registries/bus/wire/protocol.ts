// The protocol between clients and centres: newline-delimited JSON over TCP.

export const NEWLINE = 0x0a;
/** A centre writes this many heartbeats to the bus within `busTimeout`. */
export const HEARTBEATS_PER_TIMEOUT = 6;

/** `name` is a provider's address in a service's list, or "value" in a configuration key's. */
export interface EntryKey {
  list: string;
  name: string;
}

/** The version of a list at one centre. Each push increments `step`. */
export interface ListPosition {
  centre: string;
  step: number;
}

export type ClientRequest =
  /** Also the first request of a connection. It renews everything registered on the connection. */
  | { op: "renew"; lease: number }
  | { op: "register"; version: number; payload: string; permanent: boolean } & EntryKey
  | { op: "withdraw"; version: number } & EntryKey
  /** For a third party: removes any version. `isRetry`: an earlier attempt got no reply. */
  | { op: "evict"; isRetry: boolean } & EntryKey
  /** Subscribes to increments. With `read`, the full list is sent first, unless it is at `have`. */
  | { op: "watch"; list: string; read: boolean; have?: ListPosition }
  | { op: "status" }
  /** For a third party: answered with a `LeaseReport`. */
  | { op: "leases" };

export type CentreState = "replaying" | "attached" | "cut off";

export type ListMessage = {
  /** A full list, or an increment. */
  op: "list" | "push";
  list: string;
  set: [name: string, payload: string][];
  remove: string[];
} & ListPosition;

export type Notification =
  /** The reply to a renewal. Also sent unsolicited when the centre loses the bus. */
  | { op: "state"; state: CentreState }
  /** `version` was read back from the bus. `lapsed`: it replaced no live registration. */
  | { op: "stored"; list: string; version: number; lapsed: boolean }
  /** The version `held` supersedes `version`, which may have been stored before. */
  | { op: "refused"; list: string; version: number; held: number }
  | { op: "unchanged"; list: string }
  | { op: "evicted"; done: boolean };

export interface CentreStatus {
  state: CentreState;
  counters: Record<string, number>;
}

export interface LeaseReport {
  state: CentreState;
  /** The keys of the changes that the centre holds, except for expiries. */
  unexpiredKeys: string[];
}

export type CentreMessage = Notification | ListMessage | CentreStatus | LeaseReport;

export function formatLine(message: ClientRequest | CentreMessage): string {
  return JSON.stringify(message) + "\n";
}

/** Cannot collide with a service's list, since no service name contains a slash. */
export function getConfigListName(key: string): string {
  return `config/${key}`;
}
