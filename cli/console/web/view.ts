import type { Overview } from "../overview.ts";
import type { EnvironmentReport } from "../report.ts";
import type { Params } from "./address.ts";

/** `change` is set in the report of a pull request, where there is no server. */
export type ViewProps = { overview: Overview; params: Params; change?: EnvironmentReport };
