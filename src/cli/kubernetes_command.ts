import { dirname, join, relative } from "node:path";
import { join as joinShellWords } from "shlex";
import { getErrorMessage, InputError } from "../common/errors.ts";
import { assertFilesAbsent, createRunDirectory } from "../history/run_directory.ts";
import { loadScenarios, type ScenarioOverrides } from "../library/load.ts";
import { isLoopback } from "../network/socket.ts";
import { DENO_CONFIG } from "../process/deno.ts";
import {
  assertHostsAllowed,
  describeRemoteLoad,
  type SafetyOverrides,
} from "../run/existing_cluster.ts";
import { getExistingEndpoints } from "../scenario/existing_cluster.ts";
import {
  createKubernetesJob,
  type JobOptions,
  readDockerfile,
  type RequiredSecrets,
} from "../shards/kubernetes.ts";
import { requireShardable, TOKEN_VARIABLE } from "../shards/sharding.ts";
import { yaml } from "../validation/yaml.ts";
import { EXIT_CODES } from "./exit_status.ts";

/** A Service's name, with room for "-" and a pod's index. */
const JOB_NAME_PATTERN = /^[a-z](?:[a-z0-9-]{0,50}[a-z0-9])?$/;
/** A PersistentVolumeClaim's name is a DNS subdomain name (RFC 1123). */
const CLAIM_NAME_PATTERN =
  /^(?=.{1,253}$)[a-z0-9](?:[a-z0-9-]*[a-z0-9])?(?:\.[a-z0-9](?:[a-z0-9-]*[a-z0-9])?)*$/;

type Options = Omit<JobOptions, "extraArgs"> & ScenarioOverrides & SafetyOverrides;

export async function runKubernetesCommand(scenario: string, options: Options & { out: string }) {
  const { name, image, out, allowHost = [], acceptForeign } = options;
  if (!JOB_NAME_PATTERN.test(name)) {
    throw new InputError(
      '--name must be up to 52 lowercase letters, digits or "-", from a letter.',
    );
  }
  if (options.claim !== undefined && !CLAIM_NAME_PATTERN.test(options.claim)) {
    throw new InputError(
      '--claim must be up to 253 lowercase letters, digits, "-" or ".", ' +
        'with a letter or digit at each end and on both sides of each ".".',
    );
  }
  const [[plan, ...otherPlans]] = await loadScenarios([scenario], options);
  if (otherPlans.length > 0) {
    throw new InputError("A Job runs one variant. Choose it with --variant.");
  }
  requireShardable(plan, name);
  assertHostsAllowed(plan, options);
  const host = getExistingEndpoints(plan.scenario).map(({ host }) => host).find(isLoopback);
  if (host) {
    const hint = "Give registry.connect the cluster's hosts.";
    throw new InputError(`In a pod, ${host} is the pod itself. ${hint}`);
  }
  const fileNames = ["job.yaml", "Dockerfile"];
  const [jobFile, imageFile] = fileNames.map((file) => join(out, file));
  assertFilesAbsent(out, fileNames);

  const extraArgs = [
    ...allowHost.map((host) => `--allow-host=${host}`),
    ...acceptForeign ? ["--accept-foreign"] : [],
  ];
  const { manifests, requiredSecrets } = createKubernetesJob(plan, { ...options, extraArgs });
  // Kubernetes reads YAML 1.1, in which a name such as "no" needs its quotes.
  const documents = manifests.map((manifest) =>
    yaml.stringify(manifest, { version: "1.1", aliasDuplicateObjects: false })
  );
  createRunDirectory(out);
  try {
    await Deno.writeTextFile(jobFile, documents.join("---\n"));
    await Deno.writeTextFile(imageFile, readDockerfile());
  } catch (error) {
    throw new InputError(`Cannot write to --out ${out}: ${getErrorMessage(error)}`);
  }
  const buildContext = relative(".", dirname(DENO_CONFIG)) || ".";
  const commands = [
    joinShellWords(["docker", "build", "-f", imageFile, "-t", image, buildContext]),
    joinShellWords(["docker", "push", image]),
    formatSecretCommand(name, requiredSecrets),
    joinShellWords(["kubectl", "apply", "-f", jobFile]),
    `kubectl logs -f -l job-name=${name},batch.kubernetes.io/job-completion-index=0 --tail=-1`,
  ];
  const load = describeRemoteLoad(plan);
  if (load) console.log(load);
  console.log(`Wrote ${jobFile} and ${imageFile}. To run it:\n\n  ${commands.join("\n  ")}`);
  return EXIT_CODES.pass;
}

/** Formats a Bash command. Its built-in printf keeps the secrets out of the process list. */
function formatSecretCommand(name: string, { variables, files }: RequiredSecrets): string {
  const getShellValue = (key: string) =>
    key === TOKEN_VARIABLE ? "$(openssl rand -hex 16)" : `$${key}`;
  return [
    `kubectl create secret generic ${name}`,
    ...variables.map((key) => `--from-file=${key}=<(printf %s "${getShellValue(key)}")`),
    ...Object.entries(files).map(([key, path]) => joinShellWords([`--from-file=${key}=${path}`])),
  ].join(" \\\n    ");
}
