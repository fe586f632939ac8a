import * as z from "zod";
import { serveApp } from "../../infra/hosts/http.ts";
import { createConsole } from "../console/app.ts";
import { clusterReader, fileReader, refreshing } from "../console/readings.ts";
import { print } from "../output/terminal.ts";
import type { SourceFlags } from "../preview/source.ts";

export async function ui(flags: SourceFlags & { port: number }): Promise<void> {
  const read = refreshing(flags.filename ? fileReader(flags.filename, flags) : clusterReader(flags));
  // A wrong path is an error of the command. A cluster that does not answer is shown on the page.
  if (flags.filename) await read();
  const server = await serveApp(createConsole(read), flags.port, undefined);
  const { port } = z.object({ port: z.number() }).parse(server.address());
  print(process.stdout, [`The console is at http://127.0.0.1:${port}/`]);
}
