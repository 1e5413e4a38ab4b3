import type { z } from "zod";
import type { Secret } from "../common/secret.ts";
import type { GROUP_KINDS, RealClient } from "../model/group.ts";
import type { gateSchema } from "../model/rules.ts";
import type { RegistriesByType } from "../registries/importers.ts";
import type { createScenarioSchema } from "../scenario/schema.ts";

// These types are derived from the schemas, so that a new key is declared only once.

/** The schemas declare a quantity as `unknown` to report their own errors. It is `"4s"`, or 0. */
type WithQuantityStrings<T> = unknown extends T ? string | 0
  : T extends object ? { [Key in keyof T]: WithQuantityStrings<T[Key]> }
  : T;

type ScenarioFileInput = z.input<ReturnType<typeof createScenarioSchema>>;
type GroupKind = (typeof GROUP_KINDS)[number];

type ClientInput<Type extends keyof RegistriesByType> = Partial<
  & WithQuantityStrings<z.input<RegistriesByType[Type]["settings"]["clientSchema"]>>
  & RealClient
  & { preset: string }
>;

type RegistryInput<Type extends keyof RegistriesByType> =
  & { type: Type; credentials?: { username: Secret; password: Secret; mechanism?: string } }
  & WithQuantityStrings<z.input<RegistriesByType[Type]["settings"]["serverSchema"]>>
  & WithQuantityStrings<Omit<ScenarioFileInput["registry"], "type" | "servers" | "credentials">>;

type GroupsInput<Type extends keyof RegistriesByType> = {
  [Kind in GroupKind]?: Record<
    string,
    WithQuantityStrings<Omit<NonNullable<ScenarioFileInput[Kind]>[string], "client">> & {
      client?: ClientInput<Type>;
    }
  >;
};

type RegistryScenarioInput<Type extends keyof RegistriesByType> =
  & {
    /** Names the scenario in reports, and its directory. Default: `scenario`. */
    name?: string;
    registry: RegistryInput<Type>;
    client?: ClientInput<Type>;
  }
  & GroupsInput<Type>
  & Pick<ScenarioFileInput, "variants">
  & WithQuantityStrings<Omit<ScenarioFileInput, "registry" | "client" | "variants" | GroupKind>>;

/** The content of a scenario file, and a name. `Type` restricts it to one registry's settings. */
export type ScenarioInput<Type extends keyof RegistriesByType = keyof RegistriesByType> =
  Type extends unknown ? RegistryScenarioInput<Type> : never;

export type GateInput = WithQuantityStrings<z.input<typeof gateSchema>>;
