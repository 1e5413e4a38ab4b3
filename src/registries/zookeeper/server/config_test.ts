import assert from "node:assert/strict";
import { containsQuorum } from "../../../model/quorum.ts";
import { formatScenarioYaml } from "../../../scenario/scenario.ts";
import { assertRejected, loadTestPlan } from "../../../scenario/scenario_testing.ts";
import { formatZooCfg, getQuorum } from "./config.ts";

const createScenarioText = (...lines: string[]) =>
  `registry:\n  type: zookeeper\n  config:\n${lines.map((line) => `    ${line}\n`).join("")}`;

Deno.test("zoo.cfg escapes the special characters of a Java properties file", () => {
  assert.equal(
    formatZooCfg({ dataDir: "/tmp/é\\x\ny=1", tickTime: 500 }),
    "dataDir=/tmp/\\u00e9\\u005cx\\u000ay=1\ntickTime=500\n",
  );
});

Deno.test("zoo.cfg writes each boolean in the form that the server parses", () => {
  assert.equal(
    formatZooCfg({ forceSync: false, skipACL: true, leaderServes: "no", syncEnabled: false }),
    "forceSync=no\nskipACL=yes\nleaderServes=no\nsyncEnabled=false\n",
  );
});

Deno.test("other settings are passed through", () => {
  const { config } =
    loadTestPlan(createScenarioText("maxCnxns: 5", "autopurge.purgeInterval: 1")).scenario.registry;
  assert.deepEqual([config.maxCnxns, config["autopurge.purgeInterval"]], [5, 1]);
});

Deno.test("settings that would move files or ports are rejected", () => {
  for (const key of ["dataDir", "clientPortAddress", "server.4", "admin.enableServer"]) {
    assertRejected(createScenarioText(`${key}: x`), /^4: .*is set by Rollcall/);
  }
});

Deno.test("settings that the server would silently ignore are all rejected in one pass", () => {
  assertRejected(
    createScenarioText(
      "syncLimit: 2s",
      "ticktime: 100",
      "zookeeper.snapCount: 10",
      "forceSync: off",
      "jute.maxbuffer: 4MB",
      'note: "a\\nb=c"',
    ),
    /^4: .*must be a number/,
    /^5: .*Did you mean "tickTime"/,
    /^6: .*adds "zookeeper\." itself/,
    /^7: .*Use yes or no/,
    /^8: .*must be an integer/,
    /^9: .*one line of ASCII/,
  );
});

Deno.test("session timeout bounds in the wrong order are rejected", () => {
  assertRejected(
    createScenarioText("minSessionTimeout: 9", "maxSessionTimeout: 8"),
    /^4: .*is above/,
  );
});

Deno.test("values that would make the server exit at start are rejected", () => {
  const cases = [
    ["standaloneEnabled: no", /Use true or false/],
    ["electionAlg: 0", /Use 3/],
    ["autopurge.snapRetainCount: 3.5", /integer/],
    ['autopurge.purgeInterval: ""', /hours/],
    ["nio.numSelectorThreads: 0", /from 1 to/],
    ["serverCnxnFactory: netty", /NettyServerCnxnFactory/],
    ["quorum.auth.enableSasl: true", /no authentication/],
    ["sessionRequireClientSASLAuth: true", /no authentication/],
    ["sslQuorum: true", /keyStore/],
    ["weight.1: 2", /exactly one group/],
    ['group.1: "1:2"', /exactly one group/],
  ];
  for (const [line, expected] of cases) assertRejected(createScenarioText(line), expected);
  loadTestPlan(
    createScenarioText("group.1: 3", 'group.2: "2:1"', "weight.1: 2", "standaloneEnabled: false"),
  );
});

Deno.test("a quorum rule that cannot be measured or met is rejected", () => {
  assertRejected(createScenarioText("oraclePath: /tmp/oracle"), /lets a file decide the quorum/);
  const weights = [1, 2, 3].map((id) => `weight.${id}: 0`);
  assertRejected(createScenarioText('group.1: "1:2:3"', ...weights), /every weight is 0/);
});

Deno.test("settings that need another server count or release are rejected", () => {
  const assertConflict = (line: string, set: string, expected: RegExp) =>
    assertRejected(() => loadTestPlan(createScenarioText(line), set), expected);
  assertConflict("standaloneEnabled: false", "registry.servers=1", /^4: .*with one server/);
  assertConflict("group.1: 1", "registry.servers=1", /needs an ensemble/);
  assertConflict("autopurge.purgeInterval: 30m", "registry.version=3.9.6", /no unit/);
  const { scenario } = loadTestPlan(
    createScenarioText("standaloneEnabled: false"),
    "registry.connect=localhost",
  );
  assert.match(formatScenarioYaml(scenario), /standaloneEnabled: false/);
});

Deno.test("a quorum has over half of the weight in over half of the groups that have weight", () => {
  const groups = { "group.1": "1:2:3", "group.2": 4, "group.3": "5" };
  for (
    const [config, indexes, expected] of [
      [{}, [0, 1, 2], true],
      [{}, [3, 4], false],
      [groups, [3, 4], true],
      [groups, [0, 1, 2], false],
      [groups, [0, 3], false],
      [{ ...groups, "weight.1": 2 }, [0, 3], false],
      [{ ...groups, "weight.1": "3" }, [0, 3], true],
      [{ ...groups, "weight.4": 0, "weight.5": 0 }, [0, 1], true],
    ]
  ) {
    const quorum = getQuorum({ servers: 5, config });
    assert.equal(containsQuorum(quorum, indexes), expected, JSON.stringify([config, indexes]));
  }
});
