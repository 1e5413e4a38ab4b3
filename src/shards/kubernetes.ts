import { readFileSync } from "node:fs";
import type { IJob } from "kubernetes-models/batch/v1";
import type { IConfigMap, IService } from "kubernetes-models/v1";
import { type Secret, VARIABLE_PATTERN } from "../common/secret.ts";
import type { Plan } from "../scenario/load.ts";
import { formatScenarioYaml, type Scenario } from "../scenario/scenario.ts";
import { COORDINATOR_PORT } from "./constants.ts";
import { TOKEN_VARIABLE } from "./sharding.ts";

const SCENARIO_DIRECTORY = "/scenario";
const SECRETS_DIRECTORY = "/secrets";
const REPORTS_DIRECTORY = "/reports";
/** The `deno` user of the image. */
const DENO_UID = 1993;
/** Longer than the timeout of namespace deletion. */
const GRACE_SECONDS = 150;

export interface JobOptions {
  name: string;
  shards: number;
  image: string;
  /** A persistent volume claim for the run directory. */
  claim?: string;
  /** Appended to each shard's command line. */
  extraArgs: string[];
}

/** What the user must put in the Job's Secret. Rollcall never writes the values to a file. */
export interface RequiredSecrets {
  variables: string[];
  /** Local paths, by Secret key. */
  files: Record<string, string>;
}

/** Returns `scenario` with each file that it references replaced by a mount of the Secret. */
function mapSecretsToPod(scenario: Scenario) {
  const requiredSecrets: RequiredSecrets = { variables: [TOKEN_VARIABLE], files: {} };
  const mountFile = (key: string, path: string) => {
    requiredSecrets.files[key] = path;
    return `${SECRETS_DIRECTORY}/${key}`;
  };
  const mapSecret = (key: string, secret: Secret) => {
    if (typeof secret !== "string") return { file: mountFile(key, secret.file) };
    requiredSecrets.variables.push(...VARIABLE_PATTERN.exec(secret)?.slice(1) ?? []);
    return secret;
  };
  const registry = structuredClone(scenario.registry);
  const { credentials, tls } = registry;
  if (credentials) {
    credentials.username = mapSecret("username", credentials.username);
    credentials.password = mapSecret("password", credentials.password);
  }
  for (const key of ["ca", "cert", "key"] as const) {
    if (typeof tls === "object" && tls[key]) tls[key] = mountFile(`${key}.pem`, tls[key]);
  }
  requiredSecrets.variables = [...new Set(requiredSecrets.variables)];
  return { podScenario: { ...scenario, registry }, requiredSecrets };
}

/** Creates the Indexed Jobs whose pods are the shards, and every other manifest but the Secret. */
export function createKubernetesJob(plan: Plan, options: JobOptions) {
  const { name, shards, image, claim, extraArgs } = options;
  const { podScenario, requiredSecrets } = mapSecretsToPod(plan.scenario);
  const labels = { "app.kubernetes.io/name": "rollcall", "app.kubernetes.io/instance": name };
  const metadata = { name, labels };
  const file = `${name}.yaml`;
  const configMap: IConfigMap = {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata,
    data: { [file]: formatScenarioYaml(podScenario) },
  };
  // The headless Service gives the first pod the DNS name that the other pods connect to.
  const service: IService = {
    apiVersion: "v1",
    kind: "Service",
    metadata,
    spec: { clusterIP: "None", publishNotReadyAddresses: true, selector: labels },
  };
  const args = [
    `${SCENARIO_DIRECTORY}/${file}`,
    `--meet=${name}-0.${name}:${COORDINATOR_PORT}`,
    ...extraArgs,
  ].map((arg) => arg.replaceAll("$", () => "$$"));
  // Kubernetes reads "$$" as "$", and counts pods from 0.
  const createScript = (firstShard: number) =>
    `exec rollcall scenario --shard "$$((JOB_COMPLETION_INDEX + ${firstShard}))/${shards}" "$@"`;
  const createJob = (
    jobName: string,
    firstShard: number,
    podCount: number,
    claimName?: string,
  ): IJob => ({
    apiVersion: "batch/v1",
    kind: "Job",
    metadata: { ...metadata, name: jobName },
    spec: {
      completionMode: "Indexed",
      completions: podCount,
      parallelism: podCount,
      // No shard is restarted, and shard 1 keeps running to write the report if another fails.
      backoffLimitPerIndex: 0,
      template: {
        metadata: { labels },
        spec: {
          restartPolicy: "Never",
          subdomain: name,
          automountServiceAccountToken: false,
          terminationGracePeriodSeconds: GRACE_SECONDS,
          securityContext: {
            runAsNonRoot: true,
            runAsUser: DENO_UID,
            fsGroup: DENO_UID,
            seccompProfile: { type: "RuntimeDefault" },
          },
          topologySpreadConstraints: [{
            maxSkew: 1,
            topologyKey: "kubernetes.io/hostname",
            whenUnsatisfiable: "ScheduleAnyway",
            labelSelector: { matchLabels: labels },
          }],
          containers: [{
            name: "shard",
            image,
            command: ["/bin/sh", "-c", createScript(firstShard), "sh"],
            args,
            workingDir: "/",
            env: requiredSecrets.variables.map((key) => (
              { name: key, valueFrom: { secretKeyRef: { name, key } } }
            )),
            resources: { requests: { cpu: "1", memory: "1Gi" } },
            securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
            volumeMounts: [
              { name: "scenario", mountPath: SCENARIO_DIRECTORY, readOnly: true },
              { name: "secrets", mountPath: SECRETS_DIRECTORY, readOnly: true },
              { name: "reports", mountPath: REPORTS_DIRECTORY },
            ],
          }],
          volumes: [
            { name: "scenario", configMap: { name } },
            { name: "secrets", secret: { secretName: name } },
            {
              name: "reports",
              ...claimName ? { persistentVolumeClaim: { claimName } } : { emptyDir: {} },
            },
          ],
        },
      },
    },
  });
  // All pods of a Job have the same volumes, and only shard 1 writes. With a Job of its own, a
  // ReadWriteOnce claim is enough.
  const jobs = claim
    ? [createJob(name, 1, 1, claim), createJob(`${name}-shards`, 2, shards - 1)]
    : [createJob(name, 1, shards)];
  return { manifests: [configMap, service, ...jobs], requiredSecrets };
}

export function readDockerfile(): string {
  return readFileSync(new URL("./Dockerfile", import.meta.url), "utf8");
}
