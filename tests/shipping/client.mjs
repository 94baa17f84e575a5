// node client.mjs legacy|auto COMMAND|URL [TOKEN]
// Takes part through the TypeScript SDK's client, and prints what it was given as JSON.
const [era, target, token] = process.argv.slice(2);
const from = (...modules) => Promise.all(modules.map((each) => import(`@modelcontextprotocol/${each}`)));
const { Client, StdioClientTransport, StreamableHTTPClientTransport } = Object.assign(
  {},
  ...(await (era === "legacy"
    ? from("sdk/client/index.js", "sdk/client/stdio.js", "sdk/client/streamableHttp.js")
    : from("client", "client/stdio"))),
);

const client = new Client({ name: "typescript", version: "0" }, { versionNegotiation: { mode: era } });
const requestInit = { headers: { Authorization: `Bearer ${token}` } };
await client.connect(
  token
    ? new StreamableHTTPClientTransport(new URL(target), { requestInit })
    : new StdioClientTransport({ command: target, args: ["mcp", "--name", "ann"] }),
);
const call = (name, given) => client.callTool({ name, arguments: given });
const seen = {
  version: client.getNegotiatedProtocolVersion?.() ?? null,
  instructions: client.getInstructions(),
  tools: (await client.listTools()).tools.map((tool) => tool.name),
  answered: await call("send", { to: "bob", text: "Which port?", topic: "port", wait_seconds: 40 }),
  refused: await call("send", { to: "nobody", text: "Hello" }),
};
await client.close();
console.log(JSON.stringify(seen));
