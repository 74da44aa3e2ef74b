// Calls a tool with the official TypeScript MCP client, and prints what came of it as JSON.
//
//   node client.mjs URL TOKEN TOOL ARGUMENTS
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [url, token, name, args] = process.argv.slice(2);
const headers = token ? { Authorization: `Bearer ${token}` } : {};
const client = new Client({ name: "parley-interop", version: "1" });
try {
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
  const { tools } = await client.listTools();
  const result = await client.callTool({ name, arguments: JSON.parse(args) });
  console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), result }));
} catch (error) {
  if (!(error instanceof StreamableHTTPError)) throw error;
  console.log(JSON.stringify({ status: error.code }));
} finally {
  await client.close();
}
