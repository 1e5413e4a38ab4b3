import type { Buffer } from "node:buffer";
// @ts-types="@types/dns-packet"
import packet from "dns-packet";
import { sum } from "../../../common/collections.ts";
import type { ServerProbe } from "../../../driver/registry_driver.ts";
import { ClosedByPeerError } from "../../../network/connection_errors.ts";
import { sendProbeRequest } from "../../../network/probe_request.ts";
import type { Endpoint } from "../../../network/socket.ts";
import { httpGet } from "../../../protocols/http/request.ts";
import {
  decodeTcpFrames,
  encodeQuery,
  encodeSerialIncrement,
  encodeTcpFrame,
  getAnswerCount,
  getResponseCode,
  NO_ERROR,
} from "../wire/messages.ts";
import { ZONE } from "../wire/zone.ts";

const SOA_QUERY = encodeTcpFrame(encodeQuery(ZONE, "SOA"));
const TRANSFER_QUERY = encodeTcpFrame(encodeQuery(ZONE, "AXFR"));
/** A transfer has the NS record, and the SOA record at each end. */
const NON_SRV_RECORD_COUNT = 3;
/** Just under the longest interval between two probes. */
const UPDATE_INTERVAL_MS = 900;

function countRecords(transfer: Buffer): number {
  return sum(decodeTcpFrames(transfer).map(getAnswerCount));
}

function isCompleteTransfer(transfer: Buffer): boolean {
  return countRecords(transfer) >= NON_SRV_RECORD_COUNT &&
    packet.decode(decodeTcpFrames(transfer).at(-1)!).answers!.at(-1)?.type === "SOA";
}

async function countRegistrations(endpoint: Endpoint): Promise<number> {
  const transfer = await sendProbeRequest(endpoint, TRANSFER_QUERY, isCompleteTransfer);
  if (!isCompleteTransfer(transfer)) throw new Error("The zone transfer is incomplete.");
  return countRecords(transfer) - NON_SRV_RECORD_COUNT;
}

async function exchangeMessage(endpoint: Endpoint, request: Buffer): Promise<Buffer> {
  const isComplete = (stream: Buffer) => decodeTcpFrames(stream).length > 0;
  const [reply] = decodeTcpFrames(await sendProbeRequest(endpoint, request, isComplete));
  if (!reply) throw new ClosedByPeerError();
  return reply;
}

/** Only an update shows whether the server can write its journal, so the probe sends one. */
export function createProbe(endpoint: Endpoint, statisticsEndpoint: Endpoint): ServerProbe {
  let writeRejection: string | undefined;
  let nextUpdateAt = 0;
  /** The probe's own updates, which the counters omit. */
  const probeTotals = { requests: 0, updates: 0 };
  let bootTime: string | undefined;

  async function readCounters(): Promise<Record<string, number>> {
    const page = await httpGet(statisticsEndpoint, "/json/v1/server");
    const { nsstats, "boot-time": startedAt } = JSON.parse(page);
    // BIND omits a counter that is 0.
    const { Requestv4 = 0, QryTCP = 0, TruncatedResp = 0, UpdateDone = 0 } = nsstats;
    if (startedAt !== bootTime) probeTotals.requests = probeTotals.updates = 0;
    bootTime = startedAt;
    return {
      requests: Requestv4 - probeTotals.requests,
      tcpQueries: QryTCP,
      truncated: TruncatedResp,
      updates: UpdateDone - probeTotals.updates,
      updatesDropped: nsstats.UpdateQuota ?? 0,
    };
  }

  async function testUpdate(soaReply: Buffer): Promise<void> {
    nextUpdateAt = performance.now() + UPDATE_INTERVAL_MS;
    // Resets `probeTotals` if the server has restarted.
    await readCounters();
    const soa = packet.decode(soaReply).answers!.find((record) => record.type === "SOA")!;
    probeTotals.requests++;
    const reply = await exchangeMessage(endpoint, encodeTcpFrame(encodeSerialIncrement(soa)));
    const accepted = getResponseCode(reply) === NO_ERROR;
    if (accepted) probeTotals.updates++;
    writeRejection = accepted ? undefined : `response code ${getResponseCode(reply)} to an update`;
  }

  return {
    async getStatus() {
      const reply = await exchangeMessage(endpoint, SOA_QUERY);
      if (getResponseCode(reply) !== NO_ERROR) return { role: "loading", serving: false };
      if (writeRejection || performance.now() >= nextUpdateAt) {
        // Over `update-quota`, an update is dropped, while other updates commit.
        await testUpdate(reply).catch(() => {});
      }
      return { role: "primary", serving: true, ...writeRejection && { writeRejection } };
    },
    getCounters: async () => (
      { registrations: await countRegistrations(endpoint), ...await readCounters() }
    ),
  };
}
