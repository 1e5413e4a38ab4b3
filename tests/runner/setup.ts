// Installs the programs that the integration and end-to-end tests run, if they are missing.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { RunError } from "../../src/common/errors.ts";
import { getCacheDirectory } from "../../src/process/cache.ts";
import {
  getToolVersion,
  isOlderVersion,
  JAVA,
  MAVEN,
  NODE,
  requireToolchain,
  type Toolchain,
} from "../../src/process/tools.ts";

const MAVEN_VERSION = "3.10.3";
const TOOLS_DIRECTORY = join(getCacheDirectory(), "test-tools");
const CONDA_PREFIX = join(TOOLS_DIRECTORY, "conda");
const MAVEN_HOME = join(TOOLS_DIRECTORY, `apache-maven-${MAVEN_VERSION}`);
const SYSTEM_TRUST_STORE = "/etc/ssl/certs/java/cacerts";

/** `packages` are installed if none of `commands` is found. */
const DEBIAN_DEPENDENCIES = [
  { commands: ["ps"], packages: ["procps"] },
  // The node-zookeeper adapter compiles an addon.
  { commands: ["g++"], packages: ["build-essential"] },
  { commands: ["make"], packages: ["build-essential"] },
  { commands: ["python3"], packages: ["python3"] },
  { commands: ["openssl"], packages: ["openssl"] },
  {
    commands: [Deno.env.get("CHROMIUM") ?? "chromium", "chromium-browser", "google-chrome"],
    packages: ["chromium", "fonts-dejavu-core"],
  },
  { commands: ["etcd"], packages: ["etcd-server"] },
  { commands: ["named", "/usr/sbin/named"], packages: ["bind9"] },
  // Any Maven release can download MAVEN_VERSION.
  { commands: ["mvn"], packages: ["maven"] },
];

/** Debian's own releases of these are older than `toolchain.minVersion`. */
const CONDA_DEPENDENCIES = [
  { toolchain: JAVA, name: "openjdk" },
  { toolchain: NODE, name: "nodejs" },
];

/** Tests start their own servers, so a temporary policy-rc.d keeps apt from starting services. */
const APT_INSTALL_SCRIPT = `
set -e
apt-get update -qq
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
  trap 'rm -f $policy' EXIT
  trap 'exit 1' HUP INT TERM
  printf '#!/bin/sh\\nexit 101\\n' >$policy
  chmod 755 $policy
fi
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
`;

interface Installation {
  description: string;
  /** The package manager, which must be on the PATH before anything is installed. */
  prerequisite?: string;
  command: string[];
}

function hasCommand(command: string): boolean {
  const args = ["-c", 'command -v "$0"', command];
  return new Deno.Command("/bin/sh", { args }).outputSync().success;
}

async function hasToolchain({ command, minVersion }: Toolchain): Promise<boolean> {
  const version = await getToolVersion(command);
  return version !== undefined && !isOlderVersion(version, minVersion);
}

function planDebianPackages(): Installation | undefined {
  const missing = DEBIAN_DEPENDENCIES.filter(({ commands }) => !commands.some(hasCommand));
  const packages = [...new Set(missing.flatMap(({ packages }) => packages))];
  if (packages.length === 0) return undefined;
  const sudo = Deno.uid() === 0 ? [] : ["sudo"];
  return {
    description: `${packages.join(", ")} from Debian, system-wide, as root`,
    prerequisite: "apt-get",
    command: [...sudo, "/bin/sh", "-c", APT_INSTALL_SCRIPT, "sh", ...packages],
  };
}

async function planCondaPackages(): Promise<Installation | undefined> {
  const packages = [];
  for (const { toolchain, name } of CONDA_DEPENDENCIES) {
    if (!await hasToolchain(toolchain)) packages.push(`${name}=${toolchain.minVersion}`);
  }
  if (packages.length === 0) return undefined;
  const subcommand = existsSync(CONDA_PREFIX) ? "install" : "create";
  const options = ["--yes", "--quiet", "--override-channels", "--channel", "conda-forge"];
  return {
    description: `${packages.join(", ")} from conda-forge, in ${CONDA_PREFIX}`,
    prerequisite: "micromamba",
    command: ["micromamba", subcommand, ...options, "--prefix", CONDA_PREFIX, ...packages],
  };
}

async function planMaven(): Promise<Installation | undefined> {
  if (await hasToolchain(MAVEN)) return undefined;
  return {
    description: `Maven ${MAVEN_VERSION} from the Maven repository, in ${MAVEN_HOME}`,
    command: [
      "mvn",
      "--batch-mode",
      "--quiet",
      "org.apache.maven.plugins:maven-dependency-plugin:3.9.0:unpack",
      `-Dartifact=org.apache.maven:apache-maven:${MAVEN_VERSION}:tar.gz:bin`,
      `-DoutputDirectory=${TOOLS_DIRECTORY}`,
      `-DmarkersDirectory=${MAVEN_HOME}`,
    ],
  };
}

function prependOption(variable: string, option: string): void {
  Deno.env.set(variable, `${option} ${Deno.env.get(variable) ?? ""}`);
}

/** Makes child processes use the toolchains that `installDependencies` installs. */
export function activateToolchains(): void {
  const directories = [MAVEN_HOME, CONDA_PREFIX].map((prefix) => join(prefix, "bin"));
  Deno.env.set("PATH", [...directories, Deno.env.get("PATH")].join(delimiter));
  if (existsSync(join(CONDA_PREFIX, "bin/node"))) {
    // Addons compile against the bundled headers, of which libuv's are outside include/node.
    Deno.env.set("npm_config_nodedir", CONDA_PREFIX);
    prependOption("CXXFLAGS", `-idirafter ${join(CONDA_PREFIX, "include")}`);
  }
  // conda-forge's Java ignores the system's certificates, which a private Maven mirror may need.
  if (existsSync(join(CONDA_PREFIX, "bin/java")) && existsSync(SYSTEM_TRUST_STORE)) {
    prependOption("MAVEN_OPTS", `-Djavax.net.ssl.trustStore=${SYSTEM_TRUST_STORE}`);
  }
}

/** Prints what is missing, and installs it. Throws a `RunError` if that is not possible. */
export async function installDependencies(): Promise<void> {
  const installations = [planDebianPackages(), await planMaven(), await planCondaPackages()]
    .filter((installation) => installation !== undefined);
  if (installations.length === 0) return;

  console.log("The tests need programs that are missing or too old. To be installed:");
  for (const { description } of installations) console.log(`  ${description}`);
  for (const { description, prerequisite } of installations) {
    if (prerequisite === undefined || hasCommand(prerequisite)) continue;
    throw new RunError(
      "dependency-unavailable",
      `Nothing was installed: "${prerequisite}" is not on the PATH, and is required to install ` +
        `${description}. Install ${prerequisite}, or put those programs on the PATH.`,
    );
  }

  await Deno.mkdir(TOOLS_DIRECTORY, { recursive: true });
  for (const { description, command: [program, ...args] } of installations) {
    const child = new Deno.Command(program, { args, cwd: TOOLS_DIRECTORY }).spawn();
    const { code } = await child.status;
    if (code === 0) continue;
    throw new RunError(
      "dependency-unavailable",
      `Cannot install ${description}: ${program} exited with code ${code}.`,
    );
  }
  activateToolchains();
  for (const toolchain of [JAVA, NODE, MAVEN]) await requireToolchain(toolchain);
}

/** Fetches and builds every server, AOT cache and adapter now, so that no build competes with a test. */
export async function fillCache(): Promise<void> {
  const args = ["run", "-A", "src/cli/main.ts", "doctor", "--fill"];
  const { code } = await new Deno.Command(Deno.execPath(), { args }).spawn().status;
  if (code === 0) return;
  throw new RunError("dependency-unavailable", `"doctor --fill" exited with code ${code}.`);
}
