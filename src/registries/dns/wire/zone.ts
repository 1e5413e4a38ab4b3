import { createHash } from "node:crypto";
// @ts-types="@types/dns-packet"
import type { SrvData } from "dns-packet";

/** The top-level domain `test` is reserved for testing. */
export const ZONE = "rollcall.test";

const VALID_LABEL = /^[a-z0-9-]{1,62}$/;
const TARGET_PATTERN = /^(\d+-\d+-\d+-\d+)-r(\d+)\./;

/** The content of one SRV record. */
export interface SrvEntry {
  address: string;
  revision: number;
  weight: number;
}

/** DNS ignores case and has short labels, so a name that is no valid label is hashed. */
export function getSrvName(service: string): string {
  if (VALID_LABEL.test(service)) return `_${service}._tcp.${ZONE}`;
  const hash = createHash("sha256").update(service).digest("hex").slice(0, 32);
  return `_${hash}._hashed._tcp.${ZONE}`;
}

export function toSrvData({ address, revision, weight }: SrvEntry): SrvData {
  const [ip, port] = address.split(":");
  const target = `${ip.replaceAll(".", "-")}-r${revision}.${ZONE}`;
  return { priority: 0, weight, port: Number(port), target };
}

export function parseSrvData({ target, port, weight = 0 }: SrvData): SrvEntry {
  const [, host = target, revision = 0] = TARGET_PATTERN.exec(target) ?? [];
  return { address: `${host.replaceAll("-", ".")}:${port}`, revision: Number(revision), weight };
}
