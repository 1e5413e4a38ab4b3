import type { Socket } from "node:net";
import type { EachBatchHandler, ISocketFactory, Kafka, KafkaJSProtocolError } from "kafkajs";
import { pollUntil } from "../../../common/time.ts";
import type { ClusterAccess } from "../../../model/cluster_access.ts";
import type { BrokerRoute, Bus, BusReader } from "../centre/bus.ts";
import type { CentreSettings } from "../settings.ts";
import { connectToBroker, createSaslOptions } from "./wire/broker_connection.ts";
import kafkajs, { createNullLogger, LOCAL_GROUP_ID } from "./wire/kafkajs.ts";
import { TOPIC } from "./wire/metadata.ts";

export interface KafkaOptions {
  /** The topic's `min.insync.replicas`. */
  minInSyncReplicas: number;
  messageMaxBytes: number;
  /** On an existing cluster. `namespace` is the topic; a centre creates no topic and no group. */
  access?: ClusterAccess;
}

type KafkaCluster = KafkaOptions & { brokers: BrokerRoute[] };

/** A batch's header, plus the bytes by which a change exceeds its request. */
const FRAMING_BYTES = 400;
/** A centre is the only member of its group, so failure detection can be slow. */
const GROUP_OPTIONS = { sessionTimeout: 300_000, heartbeatInterval: 100_000 };
const FORMATION_POLLING = { intervalMs: 40, timeoutMs: 1000 };

export function createKafkaBus(cluster: KafkaCluster, settings: CentreSettings): Bus {
  const { brokers, access } = cluster;
  const topic = access?.namespace ?? TOPIC;
  // kafkajs would split an IPv6 address at its first colon.
  const seeds = brokers.map(({ advertised: { host, port } }) =>
    `${encodeURIComponent(host)}:${port}`
  );
  const replacesClient = settings.recovery === "replace";
  let nextSeedIndex = Math.floor(Math.random() * seeds.length);
  let cursor = { next: 0 };

  const connect: Bus["connect"] = async (reader, signal) => {
    cursor = { next: settings.resumeFrom === "offset" ? cursor.next : 0 };
    const seedIndex = nextSeedIndex++ % seeds.length;
    const kafka = new kafkajs.Kafka({
      clientId: "rollcall-centre",
      brokers: [...seeds.slice(seedIndex), ...seeds.slice(0, seedIndex)],
      socketFactory: createSocketFactory(cluster, signal),
      sasl: createSaslOptions(access?.credentials),
      logLevel: kafkajs.logLevel.NOTHING,
      logCreator: createNullLogger,
      // A new client recovers faster than a retry, and the centre enforces the timeouts.
      ...replacesClient && { retry: { retries: 0 }, enforceRequestTimeout: false },
    });
    const producer = kafka.producer({
      allowAutoTopicCreation: false,
      createPartitioner: () => () => 0,
    });
    const restartOnFailure = () => Promise.resolve(!replacesClient && !signal.aborted);
    const groupId = access ? LOCAL_GROUP_ID : `${TOPIC}-${crypto.randomUUID()}`;
    const consumer = kafka.consumer({
      ...GROUP_OPTIONS,
      groupId,
      allowAutoTopicCreation: false,
      maxWaitTimeInMs: 1000,
      retry: { restartOnFailure, ...replacesClient && { retries: 0 } },
    });
    consumer.on(consumer.events.CRASH, ({ payload }) => {
      if (!payload.restart) reader.onError(payload.error);
    });
    // kafkajs skips compacted offsets at the end of a batch one per fetch, which is progress too.
    consumer.on(consumer.events.END_BATCH_PROCESS, ({ payload }) => {
      if (payload.batchSize === 0) reader.onRecords([]);
    });

    // A partitioned broker still accepts connections, and would use up all of `busTimeout`.
    const onConnectTimeout = () => reader.onError(new Error(`${seeds[seedIndex]} did not respond`));
    const connectTimer = setTimeout(onConnectTimeout, settings.busTimeout / 3);
    await Promise.all([producer.connect(), consumer.connect()])
      .finally(() => clearTimeout(connectTimer));
    const subscribe = () => consumer.subscribe({ topic, fromBeginning: true });
    await subscribe().catch(async (error: KafkaJSProtocolError) => {
      if (access || error.type !== "UNKNOWN_TOPIC_OR_PARTITION") throw error;
      await createTopics(kafka, cluster, groupId, signal);
      await retryWhileForming(subscribe, signal);
    });
    await consumer.run({ autoCommit: false, eachBatch: createBatchHandler(reader, cursor) });
    if (cursor.next > 0) consumer.seek({ topic, partition: 0, offset: String(cursor.next) });
    const acks = settings.acks === "all" ? -1 : 1;
    return async (messages) => void await producer.send({ topic, acks, messages });
  };
  return { connect, maxBatchBytes: Math.floor(cluster.messageMaxBytes * 0.9) - FRAMING_BYTES };
}

/** `disconnect` can hang the process, so a client is ended by destroying its sockets. */
function createSocketFactory({ brokers }: KafkaCluster, signal: AbortSignal): ISocketFactory {
  const sockets = new Set<Socket>();
  signal.addEventListener("abort", () => {
    for (const socket of sockets) socket.destroy(new Error("The client was replaced."));
  });
  return ({ host, port, onConnect }) => {
    if (signal.aborted) throw new Error("The client was replaced.");
    const broker = brokers.find(({ advertised }) =>
      advertised.host === decodeURIComponent(host).toLowerCase() && advertised.port === port
    );
    if (!broker) throw new Error(`${host}:${port} is not among the brokers that the run may use.`);
    const socket = connectToBroker(broker, onConnect);
    sockets.add(socket.once("close", () => sockets.delete(socket)));
    return socket;
  };
}

/** Repeats `request` while the brokers of a new cluster register, and learn of its topics. */
async function retryWhileForming(request: () => Promise<unknown>, signal: AbortSignal) {
  const succeeds = () => request().then(() => true, () => false);
  if (!await pollUntil(succeeds, { ...FORMATION_POLLING, signal })) await request();
}

/** Creates the topic and, by a request about `groupId`, the brokers' own topic for groups. */
async function createTopics(
  kafka: Kafka,
  cluster: KafkaCluster,
  groupId: string,
  signal: AbortSignal,
) {
  const admin = kafka.admin({ retry: { retries: 0 } });
  await admin.connect();
  const configEntries = [
    { name: "cleanup.policy", value: "compact" },
    { name: "min.insync.replicas", value: String(cluster.minInSyncReplicas) },
  ];
  const replicationFactor = cluster.brokers.length;
  const topics = [{ topic: TOPIC, numPartitions: 1, replicationFactor, configEntries }];
  await retryWhileForming(() => admin.createTopics({ waitForLeaders: false, topics }), signal);
  await retryWhileForming(() => admin.describeGroups([groupId]), signal);
  await admin.disconnect();
}

function createBatchHandler(reader: BusReader, cursor: { next: number }): EachBatchHandler {
  return ({ batch }) => {
    // With nothing committed, kafkajs starts from the beginning whenever it joins its group again.
    const unread = batch.messages.filter(({ offset }) => Number(offset) >= cursor.next);
    if (unread.length > 0) {
      cursor.next = Number(unread.at(-1)!.offset) + 1;
      reader.onRecords(
        unread.map(({ key, value }) => ({ key: String(key), value: value && String(value) })),
      );
    }
    return Promise.resolve();
  };
}
