// Rebuilds the data directory of a wiped member. Raft requires a member to keep its state, so it is
// removed from the cluster and added as a new member, as an operator would do.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { getErrorMessage } from "../../../common/errors.ts";
import { formatMs } from "../../../common/format.ts";
import { pollUntil } from "../../../common/time.ts";
import type { Endpoint } from "../../../network/socket.ts";
import { readLogTail } from "../../../process/log_file.ts";
import { SupervisedProcess } from "../../../process/supervised_process.ts";
import { ControlClient } from "../wire/control_client.ts";
import { API } from "../wire/messages.ts";
import { formatFlags, formatUrl } from "./config.ts";

const TIMEOUT_MS = 60_000;
const POLLING = { intervalMs: 200, timeoutMs: TIMEOUT_MS };

export interface RejoinPlan {
  memberIndex: number;
  members: { client: Endpoint; advertised: Endpoint; dataDirectory: string }[];
  /** Without `--data-dir` and `--listen-client-urls`. */
  command: string[];
  /** The member's client port while it catches up. No client knows it. */
  catchUpEndpoint: Endpoint;
}

const plan: RejoinPlan = JSON.parse(Deno.readTextFileSync(Deno.args[0]));
const ownMember = plan.members[plan.memberIndex];
const peers = plan.members.filter((member) => member !== ownMember);
const peerUrl = formatUrl(ownMember.advertised);
const temporaryDirectory = `${ownMember.dataDirectory}.joining`;
const logFile = `${temporaryDirectory}.log`;

/** If all members are wiped, gives each an empty data directory, which bootstraps a new cluster. */
function bootstrapIfAllWiped(): boolean {
  if (plan.members.every(({ dataDirectory }) => !existsSync(dataDirectory))) {
    for (const { dataDirectory } of plan.members) {
      Deno.mkdirSync(dataDirectory, { recursive: true, mode: 0o700 });
    }
  }
  return existsSync(ownMember.dataDirectory);
}

async function replaceMembership(peer: ControlClient): Promise<void> {
  const { members } = await peer.call(API.members, {});
  const oldMember = members.find(({ peerUrls }) => peerUrls.includes(peerUrl));
  if (oldMember) await peer.call(API.removeMember, { id: oldMember.id });
  await peer.call(API.addMember, { peerUrls: [peerUrl] });
}

/** A joining member exits if it reaches no peer, which must not count as a server crash. */
async function catchUp(): Promise<void> {
  if (existsSync(temporaryDirectory)) await Deno.remove(temporaryDirectory, { recursive: true });
  const flags = formatFlags({
    "initial-cluster-state": "existing",
    "data-dir": temporaryDirectory,
    "listen-client-urls": formatUrl(plan.catchUpEndpoint),
  });
  const member = new SupervisedProcess([...plan.command, ...flags], logFile);
  const controlClient = new ControlClient(plan.catchUpEndpoint);
  let joined = false;
  await pollUntil(async () => {
    joined = await controlClient.call(API.range, { key: "/" }).then(() => true, () => false);
    return joined || !member.alive || bootstrapIfAllWiped();
  }, POLLING);
  member.signal("SIGKILL");
  await member.exited;
  if (!joined) throw new Error(`it did not catch up: ${readLogTail(logFile).at(-1)}`);
  await Deno.rename(temporaryDirectory, ownMember.dataDirectory);
}

let attemptCount = 0;
let lastError = "";
const rejoined = await pollUntil(async () => {
  // Two members that join at once deadlock: each waits for the other's version.
  using lockFile = await Deno.create(join(dirname(temporaryDirectory), "rejoining"));
  await lockFile.lock(true);
  if (bootstrapIfAllWiped()) return true;
  try {
    await replaceMembership(new ControlClient(peers[attemptCount++ % peers.length].client));
    await catchUp();
    return true;
  } catch (error) {
    lastError = getErrorMessage(error);
    return false;
  }
}, POLLING);
if (rejoined) Deno.exit();
console.error(
  `A wiped member needs a quorum of the other members to rejoin, and found none in ` +
    `${formatMs(TIMEOUT_MS)} (${lastError}). Wipe fewer than half of the members, or all at once.`,
);
Deno.exit(1);
