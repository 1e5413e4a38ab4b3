// The entry point of a centre on Kafka. Its only argument is a file with its `CentreConfig`.
import { Centre } from "../centre/centre.ts";
import { acceptPeers } from "../centre/peer.ts";
import type { CentreConfig } from "../centre/topology.ts";
import { createKafkaBus, type KafkaOptions } from "./kafka_bus.ts";

const config: CentreConfig<KafkaOptions> = JSON.parse(Deno.readTextFileSync(Deno.args[0]));
const { name, endpoint, settings, cluster } = config;
acceptPeers(endpoint, new Centre(name, settings, createKafkaBus(cluster, settings)));
