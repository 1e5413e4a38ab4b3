import { Buffer } from "node:buffer";
import { sendProbeRequest } from "../../network/probe_request.ts";
import type { Endpoint } from "../../network/socket.ts";

/** The parts of a request that depend on the server. */
export interface HttpTarget {
  /** Without a trailing slash. */
  basePath: string;
  /** `Host`, and any credentials. */
  headers: string[];
  /** Called for each status outside `request.expectedStatuses`. */
  onUnexpectedStatus?(request: HttpRequest, status: number): void;
}

export class HttpRequest {
  /** The response cache of `BodyReader`, shared by all senders of this request. */
  readonly recentBodies: Buffer[] = [];
  #encoded?: { target: HttpTarget; bytes: Uint8Array };

  constructor(
    readonly method: "GET" | "PUT" | "POST" | "DELETE",
    readonly path: string,
    /** Any other status counts as that server's failure. */
    readonly expectedStatuses: number[],
    readonly json = "",
  ) {}

  /** The result is cached for the most recent `target`. */
  encode(target: HttpTarget): Uint8Array {
    if (target === this.#encoded?.target) return this.#encoded.bytes;
    const { method, path, json } = this;
    const lines = [
      `${method} ${target.basePath}${path} HTTP/1.1`,
      ...target.headers,
      "Accept: application/json",
      method === "GET" ? "Accept-Encoding: gzip" : `Content-Length: ${Buffer.byteLength(json)}`,
      ...json === "" ? [] : ["Content-Type: application/json"],
    ];
    this.#encoded = { target, bytes: Buffer.from(`${lines.join("\r\n")}\r\n\r\n${json}`) };
    return this.#encoded.bytes;
  }
}

/** For probes: bypasses the links, and returns the response body whatever the status. */
export async function httpGet(endpoint: Endpoint, path: string): Promise<string> {
  const response = await sendProbeRequest(endpoint, Buffer.from(`GET ${path} HTTP/1.0\r\n\r\n`));
  return response.toString("utf8", response.indexOf("\r\n\r\n") + 4);
}
