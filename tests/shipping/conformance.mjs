// node conformance.mjs URL TOKEN ARGUMENTS...
// Runs the MCP conformance suite. It can't send a token, so it goes through a proxy that adds one.
import { once } from "node:events";
import { createServer, request } from "node:http";
import { register } from "node:module";

const [url, token, ...rest] = process.argv.slice(2);
const proxy = createServer((incoming, outgoing) => {
  const headers = [...incoming.rawHeaders, "Authorization", `Bearer ${token}`];
  const onward = request(url, { method: incoming.method, headers, agent: false }, (answer) => {
    outgoing.writeHead(answer.statusCode, answer.rawHeaders).flushHeaders();
    answer.pipe(outgoing);
  });
  onward.on("error", () => outgoing.destroy());
  outgoing.on("close", () => onward.destroy());
  incoming.pipe(onward);
});
await once(proxy.listen(0, "127.0.0.1").unref(), "listening");

// The suite imports `globSync`, which Node 20 lacks, and which no test of a server calls.
const script = (source) => `data:text/javascript,${encodeURIComponent(source)}`;
const fs = script(`export * from "node:fs"; export { default } from "node:fs"; export let globSync`);
register(
  script(`export const resolve = (name, context, next) =>
    next(name === "fs" && context.parentURL.includes("/conformance/") ? \`${fs}\` : name, context)`),
);

process.argv.splice(2, Infinity, "server", `--url=http://127.0.0.1:${proxy.address().port}/mcp`, ...rest);
await import("@modelcontextprotocol/conformance/dist/index.js");
