import { type Status, StatusCode } from "../../../protocols/grpc/connection.ts";

// etcd gives errors of different kinds one gRPC code, so its own client compares their
// descriptions too. They are part of its API: see api/v3rpc/rpctypes/error.go in its source.

const STALE_TOKEN_DESCRIPTIONS = [
  "etcdserver: invalid auth token",
  "etcdserver: revision of auth store is old",
];

const TRANSIENT_DESCRIPTIONS = [
  "etcdserver: too many requests",
  "etcdserver: not leader",
  "raft proposal dropped",
  "context deadline exceeded",
  // A user who is identified by a client certificate has no token to refresh.
  "etcdserver: revision of auth store is old",
];

/** The number of logins per call, after which a rejected token fails the call. */
export const MAX_TOKEN_REFRESHES = 3;

/** The token has expired, or a user or role has changed since it was issued. */
export function isStaleToken(description: string): boolean {
  return STALE_TOKEN_DESCRIPTIONS.some((suffix) => description.endsWith(suffix));
}

/** The same member may accept the same call later. */
export function isTransient({ code, message }: Status): boolean {
  return code === StatusCode.cancelled || code === StatusCode.deadlineExceeded ||
    TRANSIENT_DESCRIPTIONS.includes(message);
}
