import type { Secret } from "../common/secret.ts";

export interface Credentials {
  username: Secret;
  password: Secret;
  mechanism?: string;
}

/** What a client needs to authenticate and to stay within its run's namespace. */
export interface ClusterAccess {
  /** Lower-case letters, digits and "-". Empty on servers that Rollcall starts. */
  namespace: string;
  credentials?: Credentials;
  /** The entries of `registry.connect`. */
  addresses: string[];
}

export const NAMESPACE_PATTERN = /^rollcall-\d{14}-[0-9a-f]{8}$/;

export function generateNamespace(): string {
  const time = new Date().toISOString().replace(/\D/g, "").slice(0, 14);
  return `rollcall-${time}-${crypto.randomUUID().slice(0, 8)}`;
}
