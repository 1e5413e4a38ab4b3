import { importRegistries } from "./importers.ts";

/** Every registry. To load only some of them, use `importRegistries`. */
export const registries = await importRegistries();
