// The built command must reach the cluster that kubectl would, as the same user. Each test asks the API server who that is.
import { execFile } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import https from "node:https";
import { connect } from "node:net";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { parse, stringify } from "yaml";
import { SLUICE_COMMAND } from "../../../scripts/sandbox/sandbox.ts";
import { Connection } from "../../../shared/kube/connection.ts";
import { proxyFor } from "../../../shared/kube/kubectl/proxy.ts";
import { localKubeconfig } from "../../../shared/kube/local-kubeconfig.ts";
import { onCluster } from "../../support/cluster.ts";
import { sluice } from "../../support/command.ts";
import { localServer } from "../../support/local-server.ts";

const REVIEW = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" };
const EXEC_VERSION = "client.authentication.k8s.io/v1";
const ELSEWHERE = { server: "https://127.0.0.1:1" };

const configOf = (name, cluster, user) => ({
  "current-context": name,
  contexts: [{ name, context: { cluster: name, user: name } }],
  clusters: [{ name, cluster }],
  users: [{ name, user }],
});

const jwt = (secondsLeft) =>
  `h.${Buffer.from(JSON.stringify({ exp: Date.now() / 1000 + secondsLeft })).toString("base64url")}.s`;

async function headersOf(kubeconfig) {
  const options = {};
  await kubeconfig.applyToHTTPSOptions(options);
  return options.headers;
}

onCluster(
  "kubeconfigs",
  (cluster) => {
    /** The sandbox's own cluster and token, and a folder with these files. */
    function setUp() {
      const { kubeconfig, folder: parent } = cluster.sandbox.plane;
      const { clusters, users } = JSON.parse(readFileSync(kubeconfig, "utf8"));
      const folder = mkdtempSync(join(parent, "configs-"));
      function save(name, content) {
        const path = join(folder, name);
        mkdirSync(dirname(path), { recursive: true });
        writeFileSync(path, typeof content === "string" ? content : stringify(content), { mode: 0o700 });
        return path;
      }
      return { real: clusters[0].cluster, token: users[0].user.token, save, folder };
    }
    const tlsOf = ({ folder }) => ({
      cert: readFileSync(join(folder, "apiserver.crt")),
      key: readFileSync(join(folder, "apiserver.key")),
    });
    function connectTo(file) {
      const connection = new Connection(localKubeconfig(file));
      onTestFinished(() => connection.close());
      const path = `/apis/${REVIEW.apiVersion}/selfsubjectreviews`;
      return async () => (await connection.json({ method: "POST", path, body: REVIEW })).status.userInfo;
    }
    const topology = (env, ...args) =>
      promisify(execFile)(process.execPath, [SLUICE_COMMAND, "topology", ...args], { env }).then(
        () => "reached",
        ({ stderr }) => stderr,
      );

    test("of the files in KUBECONFIG, the first decides the context and each name, and the start names the cluster", async () => {
      const { real, token, save } = setUp();
      const [first, second] = [
        save("first", configOf("prod", real, { token })),
        save("second", configOf("staging", ELSEWHERE, {})),
      ];
      const [namesake, empty] = [save("namesake", configOf("prod", ELSEWHERE, {})), save("empty", "")];
      const pointer = save("pointer", { "current-context": "staging", clusters: null });
      const refused = expect.stringContaining("ECONNREFUSED 127.0.0.1:1");
      const outcomes = [
        [first, second],
        [second, first],
        ["/absent", empty, "", first, namesake],
        [pointer, first, second],
      ];
      expect(await Promise.all(outcomes.map((files) => topology({ KUBECONFIG: files.join(":") })))).toEqual([
        "reached",
        refused,
        "reached",
        refused,
      ]);
      expect(await topology({ KUBECONFIG: `${second}:${first}` }, "--context=prod")).toBe("reached");

      await cluster.installRbac();
      await cluster.startSluice({ KUBECONFIG: `${first}:${second}` });
      expect(cluster.log()).toContainEqual(
        expect.objectContaining({ msg: "started", context: "prod", cluster: "prod", server: real.server }),
      );
      await cluster.stopSluice();
    });

    test("a token file is found beside the kubeconfig, wins over a token, and is read again", async () => {
      const { real, token, save } = setUp();
      save("secrets/token", "spoilt\n");
      const whoAmI = connectTo(save("config", configOf("a", real, { token, tokenFile: "secrets/token" })));
      await expect(whoAmI()).rejects.toThrow("Unauthorized");
      save("secrets/token", `${token}\n`);
      await expect.poll(() => whoAmI().catch(String)).toMatchObject({ username: "admin" });
    });

    test("it impersonates with every field", async () => {
      const { real, token, save } = setUp();
      const extra = { "example.org/team": ["a", "b"] };
      const user = { token, as: "ann", "as-uid": "7", "as-groups": ["one", "two"], "as-user-extra": extra };
      expect(await connectTo(save("config", configOf("a", real, user)))()).toEqual({
        username: "ann",
        uid: "7",
        groups: ["one", "two", "system:authenticated"],
        extra,
      });
    });

    test("a plugin is found beside the kubeconfig, is told of the cluster, and runs once until its token is refused", async () => {
      const { real, token, save, folder } = setUp();
      const answer = (text) =>
        save(
          "answer",
          JSON.stringify({
            apiVersion: EXEC_VERSION,
            kind: "ExecCredential",
            status: { token: text, expirationTimestamp: "2999-01-01T00:00:00Z" },
          }),
        );
      save("bin/plugin", '#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >> "$FOLDER/calls"\ncat "$FOLDER/$1"\n');
      const env = [{ name: "FOLDER", value: folder }];
      const exec = {
        apiVersion: EXEC_VERSION,
        command: "./bin/plugin",
        args: ["answer"],
        env,
        provideClusterInfo: true,
        interactiveMode: "Never",
      };
      const extensions = [{ name: "client.authentication.k8s.io/exec", extension: { audience: "x" } }];
      const file = save("config", configOf("a", { ...real, extensions }, { exec }));
      const calls = () =>
        readFileSync(join(folder, "calls"), "utf8")
          .trim()
          .split("\n")
          .map((line) => JSON.parse(line));

      answer(token);
      const kubeconfig = localKubeconfig(file)();
      await Promise.all([headersOf(kubeconfig), headersOf(kubeconfig)]);
      await headersOf(kubeconfig);
      const told = {
        server: real.server,
        "certificate-authority-data": readFileSync(real["certificate-authority"], "base64"),
        config: { audience: "x" },
      };
      expect(calls()).toEqual([
        { apiVersion: EXEC_VERSION, kind: "ExecCredential", spec: { interactive: false, cluster: told } },
      ]);

      answer("spoilt");
      const whoAmI = connectTo(file);
      await expect(whoAmI()).rejects.toThrow("Unauthorized");
      answer(token);
      await expect.poll(() => whoAmI().catch(String)).toMatchObject({ username: "admin" });

      const absent = { ...exec, command: "absent-plugin", installHint: "Install it" };
      await expect(connectTo(save("absent", configOf("a", real, { exec: absent })))()).rejects.toThrow(
        'cannot sign in as "a": spawn absent-plugin ENOENT. Install it',
      );
    });

    test("a plugin's prompt is shown, and an answer that is no JSON is not", async () => {
      const { real, token, save } = setUp();
      const answer = JSON.stringify({ status: { token } });
      const withPlugin = (output) => {
        const command = save("plugin", `#!/bin/sh\necho Visit the login page >&2\necho '${output}'\n`);
        const file = save("config", configOf("a", real, { exec: { apiVersion: EXEC_VERSION, command, args: null } }));
        return sluice(["topology", `--kubeconfig=${file}`]);
      };
      expect(withPlugin(answer)).toMatchObject({ status: 0, stderr: expect.stringContaining("Visit the login page") });
      const { stderr } = withPlugin("hunter2");
      expect([stderr.includes("hunter2"), stderr]).toEqual([false, expect.stringContaining("is no valid JSON")]);
    });

    test("a context without a user still trusts its cluster's CA, and a broken entry beside it stops nothing", async () => {
      const { real, save } = setUp();
      const { contexts, clusters } = configOf("a", real, {});
      const config = { "current-context": "a", contexts, clusters: [{ name: "broken" }, ...clusters] };
      await expect(connectTo(save("config", config))()).rejects.toMatchObject({ code: expect.toBeOneOf([401, 403]) });
    });

    test("HTTPS_PROXY is used, unless NO_PROXY names the server", async () => {
      const { real, token, save } = setUp();
      const [proxy, tunnels] = [createServer(), []];
      proxy.on("connect", ({ url }, client) => {
        tunnels.push(url);
        const server = connect(cluster.sandbox.plane.ports.api, "127.0.0.1", () =>
          client.write("HTTP/1.1 200 OK\r\n\r\n"),
        );
        for (const socket of [client, server]) socket.on("error", () => {});
        client.pipe(server).pipe(client);
      });
      await once(proxy.listen(0, "127.0.0.1"), "listening");
      onTestFinished(() => proxy.close());
      const behind = { ...real, server: "https://cluster.invalid:6443", "tls-server-name": "kubernetes" };
      const env = {
        KUBECONFIG: save("config", configOf("a", behind, { token })),
        HTTPS_PROXY: `127.0.0.1:${proxy.address().port}`,
      };
      expect([await topology(env), new Set(tunnels)]).toEqual(["reached", new Set(["cluster.invalid:6443"])]);

      const NO_PROXY = "10.96.0.0/12, Example.com,.internal,*.svc,b.net:6443,fd00::1,[fd00::2]:443";
      const direct = [
        "10.96.0.1",
        "example.com",
        "a.example.com",
        "a.internal",
        "a.svc",
        "b.net:6443",
        "[fd00::1]",
        "[fd00::2]",
        "localhost",
        "127.0.0.2",
      ];
      const proxied = ["10.0.0.1", "notexample.com", "internal", "svc", "b.net", "[fd00::2]:6443"];
      expect(
        [...direct, ...proxied].filter((host) => proxyFor(`https://${host}`, { https_proxy: "p:1", NO_PROXY })),
      ).toEqual(proxied);
    });

    test("an expired OIDC token is renewed once and saved, and one that cannot be is never sent", async () => {
      const { real, save } = setUp();
      const fresh = jwt(3600);
      const issuer = await localServer(
        ({ url, body, headers }) => {
          if (url.endsWith("openid-configuration"))
            return [200, { token_endpoint: `https://127.0.0.1:${issuer.port}/token` }];
          const isKnown =
            body.includes("refresh_token=first") && headers.authorization === `Basic ${btoa("id:secret")}`;
          return isKnown ? [200, { id_token: fresh, refresh_token: "second" }] : [400, {}];
        },
        (handler) => https.createServer(tlsOf(cluster.sandbox.plane), handler),
      );
      const config = {
        "idp-issuer-url": `https://127.0.0.1:${issuer.port}/`,
        "idp-certificate-authority": real["certificate-authority"],
        "client-id": "id",
        "client-secret": "secret",
        "id-token": jwt(-60),
      };
      const fileWith = (refresh) =>
        save(
          "config",
          `# mine\n${stringify(configOf("a", real, { "auth-provider": { name: "oidc", config: { ...config, "refresh-token": refresh } } }))}`,
        );

      const file = fileWith("first");
      const kubeconfig = localKubeconfig(file);
      for (const wasRefused of [false, false, true])
        expect((await headersOf(kubeconfig(wasRefused))).Authorization).toBe(`Bearer ${fresh}`);
      const saved = readFileSync(file, "utf8");
      expect([issuer.requests.length, saved.split("\n")[0]]).toEqual([2, "# mine"]);
      expect(parse(saved).users[0].user["auth-provider"].config).toMatchObject({
        "id-token": fresh,
        "refresh-token": "second",
      });
      for (const refresh of ["revoked", undefined])
        await expect(connectTo(fileWith(refresh))()).rejects.toThrow(
          /has expired, and cannot be renewed.*Log in again/,
        );
    });
  },
  { startsSluice: false },
);
