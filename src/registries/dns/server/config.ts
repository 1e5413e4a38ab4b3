import { LOOPBACK } from "../../../network/socket.ts";
import type { ServerSettings } from "../settings.ts";
import { ZONE } from "../wire/zone.ts";

export const ZONE_FILE = "zone";

/** Limits that security updates added: in 9.18.28 and 9.18.11, and in distributions' backports. */
const LATER_OPTIONS = ["max-records-per-type", "update-quota"];

/**
 * `builtInDefaults` is the output of `named -C`, if that release has the flag. A release without
 * one of `LATER_OPTIONS` has no such limit, and would not start with the option.
 */
export function formatNamedConf(
  { config }: ServerSettings,
  paths: { dataDirectory: string; port: number; statisticsPort: number },
  builtInDefaults?: string,
): string {
  // The default of 100 would reject a service's 101st provider.
  const options = Object.entries({ "max-records-per-type": 0, ...config }).filter(([key]) =>
    !LATER_OPTIONS.includes(key) || (builtInDefaults?.includes(key) ?? true)
  );
  return `options {
  directory "${paths.dataDirectory.replaceAll('"', '\\"')}";
  pid-file none;
  session-keyfile none;

  listen-on port ${paths.port} { ${LOOPBACK}; };
  listen-on-v6 { none; };
  automatic-interface-scan no;

  # These are the only features that would contact another server.
  recursion no;
  dnssec-validation no;
  notify no;

  # An SRV target encodes its address in its name, and has no address record.
  check-integrity no;
  minimal-responses yes;
  # Equal lists are then equal bytes, which clients need decode only once.
  rrset-order { order none; };
  udp-receive-buffer 4194304;

${options.map(([key, value]) => `  ${key} ${value};`).join("\n")}
};

controls { };
statistics-channels { inet ${LOOPBACK} port ${paths.statisticsPort} allow { ${LOOPBACK}; }; };

zone "${ZONE}" {
  type primary;
  file "${ZONE_FILE}";
  allow-update { 127.0.0.0/8; };
  allow-transfer { ${LOOPBACK}; };
};
`;
}

/** A negative answer lasts for the lesser of the SOA record's TTL and its last field. */
export function formatEmptyZone({ negativeTtl }: ServerSettings): string {
  const seconds = negativeTtl / 1000;
  return `$TTL ${seconds}
@ SOA ns.invalid. nobody.invalid. 1 3600 600 86400 ${seconds}
@ NS ns.invalid.
`;
}
