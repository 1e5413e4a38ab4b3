import type { KeyRange } from "./messages.ts";

/** All keys under `prefix/`. No name contains a "/", and "0" is the next character after it. */
function getPrefixRange(prefix: string): KeyRange {
  return { key: `${prefix}/`, end: `${prefix}0` };
}

/** The keys of one run, under `namespace`. */
export class KeySpace {
  readonly all: KeyRange;
  readonly services: KeyRange;

  constructor(namespace: string) {
    this.all = getPrefixRange(namespace && `/${namespace}`);
    this.services = getPrefixRange(`${this.all.key}services`);
  }

  getServiceRange(name: string): KeyRange {
    return getPrefixRange(this.services.key + name);
  }

  getConfigKey(key: string): string {
    return `${this.all.key}config/${key}`;
  }

  getLockRange(name: string): KeyRange {
    return getPrefixRange(`${this.all.key}locks/${name}`);
  }
}
