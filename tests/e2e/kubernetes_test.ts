import { deepEqual, equal, match, ok, throws } from "node:assert/strict";
import { join } from "node:path";
import { Job } from "kubernetes-models/batch/v1/Job";
import { ConfigMap } from "kubernetes-models/v1/ConfigMap";
import { Service } from "kubernetes-models/v1/Service";
import { parse, parseAllDocuments, stringify } from "yaml";
import { CliProcess, SMALL_SCENARIO } from "../support/cli.ts";

const KINDS = { ConfigMap, Service, Job };
const PASSWORD = crypto.randomUUID();

// The command only writes files, and opens no connection.
function generateManifests(args) {
  const command = new CliProcess();
  const writeFile = (name, text) =>
    Deno.writeTextFileSync(join(command.workingDirectory, name), text);
  writeFile("password", PASSWORD);
  const credentials = { username: "${ZK_USER}", password: { file: "password" } };
  const registry = { type: "zookeeper", connect: ["zk.invalid:2181"], credentials };
  writeFile("test.yaml", stringify({ ...SMALL_SCENARIO, registry }));
  return command.start(["kubernetes", "test.yaml", "--shards", "4", "--image", "mine:1", ...args]);
}

Deno.test("the Job matches the Kubernetes schema, contains no secret, and starts each shard", async () => {
  await using command = generateManifests(["--allow-host", "zk.invalid"]);
  await command.waitForExit(0);
  const text = Deno.readTextFileSync(join(command.workingDirectory, "kubernetes/job.yaml"));
  ok(!(text + command.stdout).includes(PASSWORD) && !text.includes(command.workingDirectory));
  const manifests = parseAllDocuments(text).map((document) => document.toJS());
  deepEqual(manifests.map(({ kind }) => kind), Object.keys(KINDS));
  for (const manifest of manifests) new KINDS[manifest.kind](manifest).validate();
  const [configMap, , job] = manifests;
  throws(() => new Job({ ...job, spec: { ...job.spec, completions: "many" } }).validate());

  const [{ command: [shell, ...shellArgs], args, env }] = job.spec.template.spec.containers;
  deepEqual(env.map(({ name }) => name), ["ROLLCALL_SHARD_TOKEN", "ZK_USER"]);
  const { credentials } = parse(configMap.data["rollcall.yaml"]).registry;
  deepEqual(credentials.password, { file: "/secrets/password" });
  const { stdout } = await new Deno.Command(shell, {
    args: [...shellArgs, ...args].map((arg) =>
      arg.replaceAll("$$", "$").replace("exec rollcall", "echo")
    ),
    env: { JOB_COMPLETION_INDEX: "2" },
  }).output();
  equal(
    new TextDecoder().decode(stdout),
    "scenario --shard 3/4 /scenario/rollcall.yaml --meet=rollcall-0.rollcall:7654 " +
      "--allow-host=zk.invalid\n",
  );
});

Deno.test("only shard 1 mounts the claim, and every pod meets Pod Security restricted", async () => {
  await using command = generateManifests(["--allow-host", "zk.invalid", "--claim", "runs"]);
  await command.waitForExit(0);
  const text = Deno.readTextFileSync(join(command.workingDirectory, "kubernetes/job.yaml"));
  const jobs = parseAllDocuments(text).map((document) => document.toJS()).slice(2);
  const summaries = jobs.map((job) => {
    new Job(job).validate();
    const { securityContext, volumes, containers: [container] } = job.spec.template.spec;
    deepEqual(
      [securityContext.runAsNonRoot, securityContext.seccompProfile, container.securityContext],
      [
        true,
        { type: "RuntimeDefault" },
        { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
      ],
    );
    return [
      job.metadata.name,
      job.spec.completions,
      /INDEX \+ (\d+)\)\)\/4/.exec(container.command[2])[1],
      volumes.flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []),
    ];
  });
  deepEqual(summaries, [["rollcall", 1, "1", ["runs"]], ["rollcall-shards", 3, "2", []]]);
});

Deno.test("no Job is written for a cluster on loopback", async () => {
  await using command = generateManifests(["--set", "registry.connect=[localhost:2181]"]);
  await command.waitForExit(2);
  match(command.stderr, /\blocalhost\b.*\bpod\b/);
});

Deno.test("no Job is written for a host that the command line does not name", async () => {
  await using command = generateManifests([]);
  await command.waitForExit(2);
  match(command.stderr, /zk\.invalid.*\b14 clients[^]*--allow-host zk\.invalid/);
});

Deno.test("a claim name that is invalid in Kubernetes is an input error", async () => {
  for (const claim of ["Bad_Claim", "a..b", "a".repeat(254)]) {
    await using command = generateManifests(["--allow-host", "zk.invalid", "--claim", claim]);
    await command.waitForExit(2);
    match(command.stderr, /^--claim /);
  }
});
