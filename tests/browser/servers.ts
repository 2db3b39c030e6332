// The servers that the tests start: a real agent, and a static host that knows nothing about Tilekern.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { type AddressInfo, connect, createServer as createTcpServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { gzipSync } from "node:zlib";

import { findOnPath, programPath, root } from "./tools.ts";

export const site = path.join(root, "build/web");

export interface Server {
  address: string;
  close(): void;
}

/** Builds the test double for the CUDA driver, which acts out the kernel `increment`. */
function fakeDriver(folder: string): Record<string, string> {
  const headers = path.join(findOnPath(["ptxas"]) ?? "", "../../targets/x86_64-linux/include");
  const flags = ["-std=c++20", "-shared", "-fPIC", "-fno-exceptions", "-nostdlib++", "-isystem", headers];
  execFileSync("clang++", [
    ...flags,
    path.join(root, "tests/commands/fake_cuda.cpp"),
    "-o",
    path.join(folder, "libcuda.so.1"),
  ]);
  return { LD_LIBRARY_PATH: folder, FAKE_CUDA_GPUS: "2", FAKE_CUDA_LOG: path.join(folder, "cuda.log") };
}

/** Its address is as it prints it, with the token. Real GPUs are hidden, so that tests mean the same everywhere. */
export async function startAgent({ options = [] as string[], withGpu = false } = {}): Promise<Server> {
  const home = mkdtempSync(path.join(tmpdir(), "tilekern-"));
  const hidden = { HOME: home, XDG_CACHE_HOME: home, CUDA_VISIBLE_DEVICES: "", HIP_VISIBLE_DEVICES: "-1" };
  const env = { ...process.env, ...hidden, ...(withGpu && fakeDriver(home)) };
  const words = ["serve", "--port", "0", "--site", site, ...options];
  const agent = spawn(programPath("tkrun"), words, { env, stdio: ["ignore", "pipe", "ignore"] });
  const [line] = (await once(createInterface(agent.stdout), "line")) as [string];
  const close = (): void => {
    agent.kill();
    rmSync(home, { recursive: true, force: true });
  };
  return { address: line.slice(line.indexOf("http://")), close };
}

/** The least that a browser demands. WebAssembly gets no type. */
const contentTypes: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

/** Serves the site from a sub-path, with gzip. `sent` gets each file's name and compressed size. */
export async function startHost(): Promise<Server & { sent: [file: string, bytes: number][] }> {
  const folder = "/some/where/";
  const sent: [string, number][] = [];
  const compressed = new Map<string, Buffer>();
  const server = createServer((request, response) => {
    const { pathname } = new URL(request.url ?? "", "http://site");
    const name = pathname.slice(folder.length) || "index.html";
    const file = path.join(site, name);
    if (!pathname.startsWith(folder) || !statSync(file, { throwIfNoEntry: false })?.isFile()) {
      response.writeHead(404).end();
      return;
    }
    const body = compressed.get(name) ?? gzipSync(readFileSync(file));
    compressed.set(name, body);
    sent.push([name, body.length]);
    response
      .writeHead(200, {
        "Content-Type": contentTypes[path.extname(file)] ?? "application/octet-stream",
        "Content-Encoding": "gzip",
      })
      .end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = (): void => server.close().closeAllConnections();
  return { address: `http://127.0.0.1:${(server.address() as AddressInfo).port}${folder}`, close, sent };
}

/** What `ssh -L` does: the agent's address, on another port that leads to it. */
export async function startTunnel(agentAddress: string): Promise<Server> {
  const address = new URL(agentAddress);
  const port = Number(address.port);
  const sockets: Socket[] = [];
  const server = createTcpServer((near) => {
    const far = connect(port, "127.0.0.1");
    sockets.push(near, far);
    near
      .on("error", () => far.destroy())
      .pipe(far)
      .on("error", () => near.destroy())
      .pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  address.port = String((server.address() as AddressInfo).port);
  const close = (): void => {
    server.close();
    sockets.forEach((socket) => socket.destroy());
  };
  return { address: address.href, close };
}
