// Signs in from nothing but an address, with the official TypeScript clients.
// It prints the link for the person to open, and then a line for each step.
//
//   node signin.mjs mcp|a2a URL
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { SendMessageRequest } from "@a2a-js/sdk";
import { ClientFactory, JsonRpcTransportFactory, createAuthenticatingFetchWithRetry } from "@a2a-js/sdk/client";
import { UnauthorizedError, auth, extractWWWAuthenticateParams } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [protocol, url] = process.argv.slice(2);

const { promise: code, resolve } = Promise.withResolvers();
const callback = createServer((request, response) => {
  resolve(new URL(request.url, "http://127.0.0.1").searchParams.get("code"));
  response.setHeader("Content-Type", "text/html").end("<!doctype html><p>Back at the application.");
});
await once(callback.listen(0, "127.0.0.1"), "listening");
const redirectUrl = `http://127.0.0.1:${callback.address().port}/callback`;

const kept = {};
const authProvider = {
  redirectUrl,
  clientMetadata: { client_name: "TypeScript SDK", redirect_uris: [redirectUrl], grant_types: ["authorization_code", "refresh_token"] },
  clientInformation: () => kept.client,
  saveClientInformation: (client) => (kept.client = client),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => (kept.tokens = tokens),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => (kept.verifier = verifier),
  redirectToAuthorization: (link) => console.log(`open: ${link}`),
};

async function overMCP() {
  const transport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider });
  const client = new Client({ name: "parley-interop", version: "1" });
  const first = transport();
  await client.connect(first).catch((error) => {
    if (!(error instanceof UnauthorizedError)) throw error;
  });
  await first.finishAuth(await code);
  await client.connect(transport());
  const ask = async (message) => (await client.callTool({ name: "ask_assistant", arguments: { message } })).content[0].text;
  console.log("asked:", await ask("hello"));

  // Giving up the access token makes the SDK refresh, as its expiry would.
  const before = kept.tokens;
  const { client_id, client_secret } = kept.client;
  await fetch(new URL("/oauth/revoke", url), { method: "POST", body: new URLSearchParams({ token: before.access_token, client_id, client_secret }) });
  while (kept.tokens === before) await client.listTools().then(() => sleep(100));
  console.log("rotated:", kept.tokens.refresh_token !== before.refresh_token);
  console.log("asked:", await ask("again"));
}

// The A2A SDK leaves OAuth to a handler, which here is the MCP SDK's.
async function overA2A() {
  const headers = async () => (kept.tokens ? { Authorization: `Bearer ${kept.tokens.access_token}` } : {});
  const fetchImpl = createAuthenticatingFetchWithRetry(fetch, {
    headers,
    async shouldRetryWithHeaders(_, response) {
      if (response.status !== 401) return undefined;
      const options = { serverUrl: url, ...extractWWWAuthenticateParams(response) };
      await auth(authProvider, options);
      await auth(authProvider, { ...options, authorizationCode: await code });
      return headers();
    },
  });
  const client = await new ClientFactory({ transports: [new JsonRpcTransportFactory({ fetchImpl })] }).createFromUrl(url + "/");
  const task = await client.sendMessage(SendMessageRequest.fromJSON({ message: { messageId: randomUUID(), role: "ROLE_USER", parts: [{ text: "hello" }] } }));
  console.log("asked:", task.artifacts[0].parts[0].content.value);
  console.log("scope:", kept.tokens.scope);
}

await { mcp: overMCP, a2a: overA2A }[protocol]();
process.exit();
