import { readJoining } from "../../join/joining.ts";
import { joinScript } from "../../join/script.ts";

export function join(name: string, flags: object): void {
  process.stdout.write(joinScript(readJoining({ ...flags, name })));
}
