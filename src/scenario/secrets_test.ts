import assert from "node:assert/strict";
import { parse, stringify } from "yaml";
import { resolveConfigReferences } from "../driver/config_references.ts";
import { evaluateDirectory } from "../library/evaluate.ts";
import { listChangedSettings, readRunSettings } from "../report/comparison/run_settings.ts";
import { createCrashHistory, createTestDirectory } from "../report/directory_testing.ts";
import { assertClusterAccess } from "../run/existing_cluster.ts";
import { createKubernetesJob } from "../shards/kubernetes.ts";
import { SourceFile } from "../validation/source.ts";
import { loadPlans } from "./load.ts";
import { formatScenarioYaml } from "./scenario.ts";
import { assertRejected, FLEET, loadTestPlan, loadTestPlans } from "./scenario_testing.ts";

function assertRejectedWithoutEcho(text, ...assignments) {
  assert.throws(() => loadTestPlans(text, ...assignments), ({ message }) => {
    assert.match(message, /must be a reference to the secret|must contain no password|--set/);
    assert.doesNotMatch(message, /hunter2/);
    return true;
  });
}

Deno.test("the saved scenario and the ConfigMap keep values whose keys only look secret", () => {
  const assignments = [
    "registry.type=etcd",
    "providers.base.metadata={ tokenBucket: '5', secret: x }",
  ];
  const saved = formatScenarioYaml(
    loadTestPlan(FLEET, ...assignments, "registry.config.auth-token=simple").scenario,
  );
  const { registry, providers } = loadTestPlan(saved).scenario;
  assert.equal(registry.config["auth-token"], "simple");
  assert.deepEqual(providers.base.metadata, { tokenBucket: "5", secret: "x" });

  const plan = loadTestPlan(FLEET, ...assignments, "registry.connect=etcd.example:2379");
  const { manifests } = createKubernetesJob(plan, {
    name: "job",
    image: "image",
    shards: 2,
    extraArgs: [],
  });
  const [text] = Object.values(manifests.find(({ kind }) => kind === "ConfigMap").data);
  assert.deepEqual(parse(text).providers.base.metadata, providers.base.metadata);
});

Deno.test("a literal secret is rejected without an echo, in a file, a variant and --set", () => {
  const secretKeys = {
    zookeeper: ["ssl.keyStore.password", "DigestAuthenticationProvider.superDigest"],
    kafka: [
      "ssl.key.password",
      "ssl.keystore.key",
      "ssl.keystore.certificate.chain",
      "ssl.truststore.certificates",
      "sasl.jaas.config",
      "sasl.oauthbearer.client.credentials.client.secret",
      "sasl.oauthbearer.assertion.private.key.passphrase",
      "delegation.token.secret.key",
    ],
  };
  for (const [type, keys] of Object.entries(secretKeys)) {
    const fleet = FLEET.replace("zookeeper", type);
    for (const key of keys) {
      assertRejectedWithoutEcho(fleet.replace(type, `${type}, config: { ${key}: hunter2 }`));
      assertRejectedWithoutEcho(
        `${fleet}variants: { a: { set: { registry.config.${key}: hunter2 } } }`,
      );
      assertRejectedWithoutEcho(fleet, `registry.config.${key}=hunter2`);
    }
  }
  const path = "registry.config.ssl.keyStore.password";
  for (const suffix of ["=[hunter2", "=*hunter2", "=!hunter2", ": hunter2"]) {
    assertRejectedWithoutEcho(FLEET, path + suffix);
  }
});

Deno.test("a secret in a --set that a later one replaces is rejected too", () => {
  assertRejectedWithoutEcho(
    FLEET,
    "registry.config.ssl.keyStore.password=hunter2",
    "registry.config=null",
  );
  assertRejectedWithoutEcho(
    FLEET,
    "registry.credentials.password=hunter2",
    "registry.credentials=null",
  );
  assertRejectedWithoutEcho(FLEET, "registry.connect=http://a:hunter2@b", "registry.connect=null");
});

Deno.test("a file reference is relative to its scenario, and is saved as a reference", async () => {
  const keys = {
    zookeeper: "ssl.keyStore.password",
    kafka: "ssl.key.password",
    etcd: "auth-token",
    eureka: "server.server-header",
  };
  for (const [type, key] of Object.entries(keys)) {
    const text = FLEET.replace("zookeeper", `${type}, config: { ${key}: { file: 密 } }`);
    using directory = createTestDirectory({ "a.yaml": text, "密": "hunter2\n" });
    const [{ scenario }] = loadPlans("a", await SourceFile.read(directory.at("a.yaml")));
    const saved = formatScenarioYaml(scenario);
    assert.deepEqual(parse(saved).registry.config[key], { file: directory.at("密") });
    const { settings, secrets } = resolveConfigReferences(loadTestPlan(saved).scenario.registry);
    assert.deepEqual([settings.config[key], secrets], ["hunter2", ["hunter2"]]);
  }
});

Deno.test("a reference is rejected where no server's configuration is written", () => {
  assertRejected(
    () =>
      loadTestPlans(
        FLEET,
        "registry.connect=localhost",
        "registry.config.ssl.keyStore.password=${A}",
      ),
    /only for servers that Rollcall starts/,
  );
});

Deno.test("an old run's scenario is evaluated and cleaned, but not run, and not quoted", async () => {
  const text = FLEET.replace("count: 10", "count: 10, metadata: { token: (not recorded) }");
  assertRejected(text, /^3: providers\.base\.metadata\.token is "\(not recorded\)"/);
  assert.equal(loadPlans("clean", new SourceFile("a", text), { skipRunChecks: true }).length, 1);
  const withSecret = (value) => stringify({ registry: { config: { "sasl.jaas.config": value } } });
  using directory = createTestDirectory({
    run: createCrashHistory(),
    "run/scenario.yaml": text,
    "a/scenario.yaml": withSecret("hunter2"),
    "b/scenario.yaml": withSecret("${JAAS}"),
  });
  assert.equal((await evaluateDirectory(directory.at("run"))).verdict, "pass");
  assert.deepEqual(
    listChangedSettings(
      await readRunSettings(directory.at("a")),
      await readRunSettings(directory.at("b")),
    ),
    [{ path: "registry.config.sasl.jaas.config", from: "(not recorded)", to: "${JAAS}" }],
  );
});

Deno.test("a key that is both reserved and secret gets one error, without an echo", () => {
  for (
    const [type, key] of [
      ["etcd", "discovery-password"],
      ["eureka", "spring.security.user.password"],
      ["eureka", "server.ssl.key-store-password"],
      ["kafka", "listener.name.x.plain.sasl.jaas.config"],
    ]
  ) {
    const expected = /^(?!.*hunter2).* is set by Rollcall/;
    const fleet = FLEET.replace("zookeeper", type);
    assertRejected(fleet.replace(type, `${type}, config: { ${key}: hunter2 }`), expected);
    assertRejected(
      `${fleet}variants: { a: { set: { registry.config.${key}: hunter2 } } }`,
      expected,
    );
    assertRejected(() => loadTestPlans(fleet, `registry.config.${key}=hunter2`), expected);
  }
});

Deno.test("a YAML error does not quote a value that may be a secret", () => {
  for (const value of [
    "*hunter2",
    "!hunter2",
    "!!hunter2",
    "!a!hunter2 b",
    "|hunter2",
    ">hunter2",
    "]hunter2",
  ]) {
    for (
      const text of [
        `registry:\n  config:\n    ssl.keyStore.password: ${value}\n`,
        `registry:\n  credentials:\n    username: ${value}\n`,
        `registry: { credentials: { password: ${value} } }\n`,
        `variants:\n  a:\n    set:\n      registry.config.sasl.jaas.config: ${value}\n`,
      ]
    ) {
      assert.throws(
        () => loadTestPlans(text),
        ({ message }) => /^test\.yaml:\d/.test(message) && !message.includes("hunter2"),
        text,
      );
    }
  }
});

Deno.test("an unset variable is reported with its line and key", () => {
  const plan = loadTestPlan(
    FLEET + "variants:\n  a:\n    set:\n      registry.connect: localhost\n" +
      '      registry.credentials: { username: me, password: "${ROLLCALL_TEST_UNSET}" }',
  );
  assertRejected(
    () => assertClusterAccess(plan, {}),
    /^10: registry\.credentials\.password: .* ROLLCALL_TEST_UNSET is not set/,
  );
});
