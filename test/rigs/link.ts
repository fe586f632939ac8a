// The network between the functions and one API server.
import { once } from "node:events";
import { connect, createServer } from "node:net";

/** While `isHanging` is set, it accepts connections and drops all that is sent on them. */
export async function startLink(target) {
  const sockets = new Set();
  const server = createServer((near) => {
    const far = connect(target, "127.0.0.1");
    let isBroken = false;
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from.setNoDelay());
      from.on("error", () => {}).on("close", () => sockets.delete(from) && to.destroy());
      from.on("data", (chunk) => {
        isBroken ||= link.isHanging;
        if (!isBroken) to.write(chunk);
        else if (!link.isHanging) from.destroy();
      });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const link = {
    isHanging: false,
    reroute: (kubeconfig) => kubeconfig.replace(`127.0.0.1:${target}`, `127.0.0.1:${server.address().port}`),
    stop() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
  return link;
}
