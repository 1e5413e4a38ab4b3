import { pbkdf2Sync, randomBytes } from "node:crypto";
import { join } from "node:path";
import { LocalServer } from "../../src/cluster/server.ts";
import { formatProperties } from "../../src/driver/java_settings.ts";
import { createAuthority, STORE_PASSWORD } from "../../src/network/certificates_testing.ts";
import { AotCache } from "../../src/process/aot_cache.ts";
import { PortBlock } from "../../src/process/ports.ts";
import { createTempDirectory } from "../../src/process/supervised_process.ts";
import { createBrokerTopology } from "../../src/registries/bus/kafka/server/brokers.ts";
import { serverSchema } from "../../src/registries/bus/kafka/settings.ts";
import kafkajs from "../../src/registries/bus/kafka/wire/kafkajs.ts";
import { waitUntil } from "./cli.ts";
import { waitForAdmission } from "../runner/admission.ts";
import { acquireTestLock } from "./test_lock.ts";

/** The password of every user. It contains "," and "=", which are special in SCRAM. */
export const PASSWORD = `s3cret,=${crypto.randomUUID()}`;

const { AclOperationTypes: OPERATIONS, AclPermissionTypes, AclResourceTypes } = kafkajs;
const REQUIRED_OPERATIONS = ["CREATE", "READ", "WRITE", "DELETE"];
/** The operations that each user may perform, only on topics with the namespace prefix. */
const OPERATIONS_BY_USER = {
  "tester": REQUIRED_OPERATIONS,
  "CN=client": REQUIRED_OPERATIONS,
  "no-delete": ["CREATE", "READ", "WRITE"],
  "no-create": ["READ", "WRITE", "DELETE"],
};

function formatScramOption(bits) {
  const salt = randomBytes(16);
  const salted = pbkdf2Sync(PASSWORD, salt, 4096, bits / 8, `sha${bits}`).toString("base64");
  return `--add-scram=SCRAM-SHA-${bits}=[name=tester,iterations=4096,` +
    `salt="${salt.toString("base64")}",saltedpassword="${salted}"]`;
}

function formatSecurityConfig(ports, authority, config) {
  const listeners = ["sasl", "mutual", "remote"].map((name) =>
    `,${name}://127.0.0.1:${ports[name]}`
  )
    .join("");
  const [, defaultListeners] = /^listeners=(.*)$/m.exec(config);
  const [, protocols] = /^listener.security.protocol.map=(.*)$/m.exec(config);
  const users = ["tester", "no-delete", "no-create", "no-access"].map((name) =>
    `user_${name}="${PASSWORD}"`
  );
  const login = "org.apache.kafka.common.security";
  const scram = `${login}.scram.ScramLoginModule required;`;
  return formatProperties({
    "listeners": defaultListeners + listeners,
    // 127.1 is a loopback address that Rollcall does not recognize as one.
    "advertised.listeners": defaultListeners +
      listeners.replace("remote://127.0.0.1", "remote://127.1"),
    "listener.security.protocol.map": `${protocols},sasl:SASL_SSL,mutual:SSL,remote:PLAINTEXT`,
    "ssl.keystore.type": "PKCS12",
    "ssl.keystore.location":
      authority.issueCertificate("broker", "IP:127.0.0.1,DNS:broker.test").store,
    "ssl.keystore.password": STORE_PASSWORD,
    "ssl.truststore.type": "PEM",
    "ssl.truststore.location": authority.ca,
    "listener.name.mutual.ssl.client.auth": "required",
    "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
    "listener.name.sasl.plain.sasl.jaas.config": `${login}.plain.PlainLoginModule required ${
      users.join(" ")
    };`,
    "listener.name.sasl.scram-sha-256.sasl.jaas.config": scram,
    "listener.name.sasl.scram-sha-512.sasl.jaas.config": scram,
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS",
    // A centre cannot read a topic that inherits this default.
    "compression.type": "lz4",
  });
}

/** Starts a broker with ACLs, to act as an existing cluster. `owner` uses the `plain` port. */
export async function startSecuredBroker(config = {}) {
  await using stack = new AsyncDisposableStack();
  stack.use(acquireTestLock());
  await waitForAdmission();
  const [block, { path: directory }] = [
    stack.use(new PortBlock()),
    stack.use(createTempDirectory()),
  ];
  const { signal } = new AbortController();
  const settings = serverSchema.parse({ servers: 1, heap: "256MB", config });
  const { servers: [definition] } = await createBrokerTopology(
    settings,
    {
      directory,
      allocatePort: () => block.next(),
      isProxied: false,
      signal,
      reportProgress() {},
    },
  );
  const [plain, sasl, mutual, remote] = [
    definition.endpoint.port,
    block.next(),
    block.next(),
    block.next(),
  ];
  const ports = { plain, sasl, mutual, remote, closed: block.next() };
  const authority = createAuthority(directory);
  const [[file, text]] = Object.entries(definition.files);
  definition.files[file] += formatSecurityConfig(ports, authority, text);
  definition["command"].push(formatScramOption(256), formatScramOption(512));
  const logFile = join(directory, "broker.log");
  const aotCache = await AotCache.locate("kafka", definition["command"], settings.heap);
  await stack.use(new LocalServer("broker", definition, logFile, () => {}, { aotCache }))
    .start(signal);
  await waitUntil(
    "the broker has started",
    () => Deno.readTextFileSync(logFile).includes("Kafka Server started"),
  );

  const owner = new kafkajs.Kafka({ brokers: [`127.0.0.1:${plain}`], logLevel: 0 });
  const admin = stack.adopt(owner.admin(), (admin) => admin.disconnect());
  await admin.connect();
  await admin.createAcls({
    acl: Object.entries(OPERATIONS_BY_USER).flatMap(([user, operations]) =>
      operations.map((operation) => ({
        resourceType: AclResourceTypes.TOPIC,
        resourceName: "rollcall-",
        resourcePatternType: kafkajs.ResourcePatternTypes.PREFIXED,
        principal: `User:${user}`,
        host: "*",
        operation: OPERATIONS[operation],
        permissionType: AclPermissionTypes.ALLOW,
      }))
    ),
  });
  const resources = stack.move();
  const dispose = () => resources.disposeAsync();
  const { dataDirectory } = definition;
  return {
    directory,
    dataDirectory,
    logFile,
    ports,
    authority,
    owner,
    admin,
    [Symbol.asyncDispose]: dispose,
  };
}
