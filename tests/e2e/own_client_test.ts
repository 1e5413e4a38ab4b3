import { deepEqual, equal, match, ok } from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { CONFORMANCE_REQUIREMENTS } from "../../src/scenario/conformance.ts";
import {
  assertCause,
  assertContains,
  listCauseCodes,
  listUnpassedGates,
} from "../support/assertions.ts";
import { listProcesses, waitUntil } from "../support/cli.ts";
import { readCodeBlock, startWithExampleAdapter } from "../support/example_client.ts";

const GUIDE_SCENARIO = readCodeBlock("guides/real-clients.md", "description: Callers stop");
const CHECK_CLIENT_ARGS = ["check-client", "--", "node", "project/client.cjs"];
const BASE_SCENARIO = {
  registry: { type: "zookeeper", servers: 1 },
  client: { command: ["node", "client.cjs"] },
  providers: { app: { count: 2 } },
  consumers: { web: { count: 2 } },
};
const UPDATE = { timeline: [{ at: "0s", do: "update", who: "app" }] };
const injectAtHello = (code) => ['=== "hello") {', `=== "hello") { ${code};`];
const injectAtUpdate = (code) => ["update(request) {", `update(request) { ${code};`];

/** Asserts that the gate `expectedGate` of the conformance check failed, and printed its hint. */
async function assertNonconforming(run, expectedGate) {
  const report = await run.waitForExit(1);
  const index = CONFORMANCE_REQUIREMENTS.findIndex(({ gate }) =>
    isDeepStrictEqual(gate, expectedGate)
  );
  deepEqual([report.verdict, report.gates[index].verdict], ["fail", "fail"]);
  const { requirement, hint } = CONFORMANCE_REQUIREMENTS[index];
  assertContains(run.stdout.replace(/\s+/g, " "), `FAIL ${requirement}. ${hint}`);
  return report;
}

Deno.test("the guide's scenario passes, and fails once the client's session timeout is raised", async () => {
  {
    await using run = await startWithExampleAdapter(GUIDE_SCENARIO);
    const { measures, horizonMs, notes } = await run.waitForExit(0);
    equal(measures.removal.count, 6);
    // A crash sends nothing, so the server detects it one timeout after the last ping at the earliest.
    ok(measures.removal.p50 > 1000);
    equal(measures.sessions.lost, null);
    equal(horizonMs, 2750);
    assertContains(notes[0], "app", "node client.cjs", " 2 s");
  }
  await using run = await startWithExampleAdapter(GUIDE_SCENARIO, [["_MS = 2000", "_MS = 8000"]]);
  const report = await run.waitForExit(1);
  deepEqual(listCauseCodes(report), ["gate-failed"]);
  deepEqual(listUnpassedGates(report), ["removal.max < 5s"]);
  equal(report.horizonMs, 8750);
});

Deno.test("the conformance check passes the example, and names the requirement that a client fails", async () => {
  {
    await using run = await startWithExampleAdapter({}, [], CHECK_CLIENT_ARGS);
    deepEqual(listUnpassedGates(await run.waitForExit(0)), []);
    equal(run.stdout.match(/^ *PASS /gm).length, CONFORMANCE_REQUIREMENTS.length);
  }
  const sendEmptyView = [
    "const instances =",
    'send({ type: "view", client, service, instances: [] }); $&',
  ];
  await using run = await startWithExampleAdapter({}, [sendEmptyView], CHECK_CLIENT_ARGS);
  await assertNonconforming(run, { check: "dropout.count == 0" });
});

Deno.test("a client with correct views does not conform if a request fails", async () => {
  const throwOnDeregister = ["deregister: ", 'deregister() { throw "not written"; }, unused: '];
  await using run = await startWithExampleAdapter({}, [throwOnDeregister], CHECK_CLIENT_ARGS);
  const { failedRequests } = await assertNonconforming(run, {
    check: "clients.failedRequests == 0",
  });
  deepEqual(failedRequests, [{ request: "deregister", count: 1, firstReason: "not written" }]);
  match(run.stdout, /1 deregister\b.*not\s+written/s);
});

Deno.test("a client that never reports an empty list does not conform", async () => {
  const skipEmptyView = ['send({ type: "view"', "if (instances.length) $&"];
  await using run = await startWithExampleAdapter({}, [skipEmptyView], CHECK_CLIENT_ARGS);
  await assertNonconforming(run, { check: "removal.never == 0", step: "stop" });
});

/** By behavior: the scenario overrides, the adapter edits, and the arguments of `assertCause`. */
const FAULTY_CLIENTS = {
  "crashes": [
    UPDATE,
    [injectAtUpdate('console.error("fatal error"); process.exit(7)')],
    ["client-failed", "app-1", "node client.cjs", "exit code 7", /"type":"ok"[^]*fatal error/],
  ],
  "does not exist": [
    { client: { command: ["./absent"] } },
    [],
    ["client-failed", "./absent", "exit code 127", "not found"],
  ],
  "hangs while its view is correct": [
    { providers: { app: { count: 1, client: { preset: "resilient" } } } },
    [[
      "await list();",
      "$& setTimeout(() => { Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0); }, 500);",
    ]],
    ["client-failed", "web-1", /\bping\b/],
  ],
  "writes invalid output": [
    {},
    [injectAtHello('console.log("Booting")')],
    ["client-failed", "JSON", "Booting"],
  ],
  "uses another protocol version": [
    {},
    [["protocol: 1", "protocol: 2"]],
    ["client-failed", /protocol.* 2\b/],
  ],
  "writes an unterminated line": [
    {},
    [injectAtHello('for (;;) await new Promise((r) => process.stdout.write("x".repeat(1e5), r))')],
    ["client-failed", "16 MB", "xxx"],
  ],
  "reports a view without receiving any data": [
    { providers: { app: { count: 1, client: { preset: "resilient" } } } },
    [[
      "async start({ client, servers }) {",
      '$& return send({ type: "view", client, service: "service-1", ' +
      'instances: [{ address: "127.1.1.2:20880", revision: 0 }] });',
    ]],
    ["client-bypassed-proxy", "web-1", /client \d.*provider/],
  ],
  "answers without connecting": [
    { consumers: {} },
    [["await handlers[request.type](request)", "null"]],
    ["client-bypassed-proxy", "app-1", /client \d.*connect/],
  ],
  "connects to a server's port directly": [
    {},
    [[
      "async start({ client, servers }) {",
      `$& const { connect } = require("node:net");
      const [conf] = await once(connect(servers[0].split(":")[1], "127.0.0.1").end("conf"), "data");
      servers = ["127.0.0.1:" + /clientPort=(\\d+)/.exec(conf)[1]];`,
    ]],
    ["client-bypassed-proxy", /\bport\b/],
  ],
  "declares a horizon shorter than its session": [
    {},
    [["horizonMs: timeout", "horizonMs: 100"]],
    ["client-failed", " 2 s", "850 ms"],
  ],
  "ignores the scenario's session timeout": [
    { client: { ...BASE_SCENARIO.client, sessionTimeout: "10s" } },
    [["request.settings.sessionTimeout ?? ", ""]],
    ["client-failed", " 2 s", "10 s"],
  ],
  "declares a horizon longer than settle": [
    { settle: "2s" },
    [],
    ["settle-too-short", "settle", "2750ms"],
  ],
  "never answers in warm-up": [
    { warmup: "2s", consumers: {} },
    [["async register(", "register: () => new Promise(() => {}), async unused("]],
    ["warmup-timeout", "app-1", /client 1\b.*register/],
  ],
};

for (const [behavior, [overrides, edits, expectedCause]] of Object.entries(FAULTY_CLIENTS)) {
  Deno.test(`a client that ${behavior} makes the run invalid`, async () => {
    await using run = await startWithExampleAdapter({ ...BASE_SCENARIO, ...overrides }, edits);
    assertCause((await run.waitForExit(3)).causes[0], ...expectedCause);
  });
}

Deno.test("a paused client and its child process do not outlive a killed harness", async () => {
  const marker = crypto.randomUUID();
  await using run = await startWithExampleAdapter({
    ...BASE_SCENARIO,
    client: { command: ["sh", "-c", `node client.cjs ${marker}; exit`], perProcess: 1 },
    providers: { app: { count: 1 } },
    consumers: {},
    timeline: [{ at: "0s", do: "pause", who: "app", for: "1m" }],
  });
  const listClients = () => listProcesses().filter(({ command }) => command.includes(marker));
  const getProcessState = ({ pid }) =>
    new TextDecoder().decode(
      new Deno.Command("ps", { args: ["-o", "stat=", "-p", `${pid}`] }).outputSync().stdout,
    );
  await run.waitForPhase("playing");
  await waitUntil(
    "both processes are stopped",
    () => listClients().filter((client) => /^\s*T/.test(getProcessState(client))).length === 2,
  );
  run.child.kill("SIGKILL");
  await waitUntil(
    "every process has exited",
    () => listClients().length + run.supervisedProcesses.length === 0,
  );
});
