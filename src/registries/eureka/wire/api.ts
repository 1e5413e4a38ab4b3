import { createPadding } from "../../../client/payload.ts";
import { getProviderAddress } from "../../../client/provider_address.ts";
import { mapValues } from "../../../common/collections.ts";
import type { ProviderState } from "../../../model/actions.ts";
import { HttpRequest, type HttpTarget } from "../../../protocols/http/request.ts";
import type { ClientSettings } from "../settings.ts";

export const OK = 200;
const NO_CONTENT = 204;
export const UNAUTHORIZED = 401;
export const FORBIDDEN = 403;
export const NOT_FOUND = 404;

const APPS = "/apps";

export const FULL_FETCH = new HttpRequest("GET", APPS, [OK]);
/** A server with deltas disabled returns 403. */
export const DELTA_FETCH = new HttpRequest("GET", `${APPS}/delta`, [OK, FORBIDDEN]);

/**
 * Eureka converts names to upper case. To keep services distinct, each character outside
 * `[a-z0-9.-]` is escaped by its code: `Orders` becomes `_004FRDERS`. The first character of a name
 * that would collide with a lock's application is escaped too.
 */
export function encodeAppName(name: string): string {
  const escapeCharacter = (character: string) =>
    `_${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return name.replace(/^c(?=oordinator-)|[^a-z0-9.-]/g, escapeCharacter).toUpperCase();
}

export function createAppRequest(app: string) {
  return new HttpRequest("GET", `${APPS}/${app}`, [OK, NOT_FOUND]);
}

/** Unlike a listing, the response is not cached by the server. */
export function createReadRequest(instancePath: string) {
  return new HttpRequest("GET", `${APPS}/${instancePath}`, [OK, NOT_FOUND]);
}

export function createCancelRequest(instancePath: string) {
  return new HttpRequest("DELETE", `${APPS}/${instancePath}`, [OK, NOT_FOUND]);
}

/** Creates the requests for one instance, whose instance id is its address. */
export class InstanceRequests {
  /** `<app>/<instance id>`. */
  readonly instancePath: string;
  readonly #address: string;
  readonly #urlPath: string;

  constructor(readonly app: string, id: number, readonly payloadBytes = 0) {
    this.#address = getProviderAddress(id);
    this.instancePath = `${app}/${this.#address}`;
    this.#urlPath = `${APPS}/${this.instancePath}`;
  }

  register(
    state: ProviderState,
    dirtyTimestamp: number,
    { heartbeat, lease }: Pick<ClientSettings, "heartbeat" | "lease">,
  ) {
    const [host, port] = this.#address.split(":");
    const metadata = toMetadata(state);
    // The server would discard whitespace around the JSON, so the padding is a metadata value.
    const padding = createPadding(metadata, this.payloadBytes);
    const instance = {
      instanceId: this.#address,
      app: this.app,
      vipAddress: this.app.toLowerCase(),
      hostName: host,
      ipAddr: host,
      port: { $: Number(port), "@enabled": "true" },
      status: "UP",
      dataCenterInfo: {
        "@class": "com.netflix.appinfo.InstanceInfo$DefaultDataCenterInfo",
        name: "MyOwn",
      },
      leaseInfo: { renewalIntervalInSecs: heartbeat / 1000, durationInSecs: lease / 1000 },
      metadata: padding === "" ? metadata : { ...metadata, padding },
      lastDirtyTimestamp: String(dirtyTimestamp),
    };
    const json = JSON.stringify({ instance });
    return new HttpRequest("POST", `${APPS}/${this.app}`, [NO_CONTENT], json);
  }

  heartbeat(dirtyTimestamp: number) {
    const path = `${this.#urlPath}?status=UP&lastDirtyTimestamp=${dirtyTimestamp}`;
    return new HttpRequest("PUT", path, [OK, NOT_FOUND]);
  }

  setMetadata(state: ProviderState) {
    const query = new URLSearchParams(toMetadata(state));
    return new HttpRequest("PUT", `${this.#urlPath}/metadata?${query}`, [OK, NOT_FOUND]);
  }

  read() {
    return createReadRequest(this.instancePath);
  }

  cancel() {
    return createCancelRequest(this.instancePath);
  }
}

function toMetadata({ metadata, weight, revision }: ProviderState): Record<string, string> {
  return mapValues({ ...metadata, weight, revision }, String);
}

/** The HTTP targets and the application name prefix of a run's clients. */
export interface NamespaceConfig {
  prefix: string;
  getTarget(server: number): HttpTarget;
}

const LOCAL_TARGET = { basePath: "/eureka", headers: ["Host: localhost"] };

export const ROOT_NAMESPACE: NamespaceConfig = { prefix: "", getTarget: () => LOCAL_TARGET };
