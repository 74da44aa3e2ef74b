// Drives an agent with the official TypeScript A2A client, and prints a line for each step.
//
//   node a2a.mjs CARD_URL TOKEN BINDING GATED_MESSAGE WEBHOOK_URL
import { randomUUID } from "node:crypto";
import { ListTasksRequest, SendMessageRequest, TaskPushNotificationConfig, TaskState } from "@a2a-js/sdk";
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";

const [cardURL, token, binding, gated, webhook] = process.argv.slice(2);
const fetchImpl = (url, init) => {
  const headers = new Headers(init?.headers);
  headers.set("Authorization", `Bearer ${token}`);
  return fetch(url, { ...init, headers });
};

const legacyCompat = { enabled: binding === "0.3" };
const card = await new DefaultAgentCardResolver({ legacyCompat }).resolve(cardURL, "");
if (legacyCompat.enabled) {
  card.supportedInterfaces = card.supportedInterfaces.filter((offered) => offered.protocolVersion.startsWith("0.3"));
}
const Transport = binding === "HTTP+JSON" ? RestTransportFactory : JsonRpcTransportFactory;
const client = await new ClientFactory({ transports: [new Transport({ fetchImpl, legacyCompat })] }).createFromAgentCard(card);

const saying = (text, contextId) => SendMessageRequest.fromJSON({ message: { messageId: randomUUID(), role: "ROLE_USER", contextId, parts: [{ text }] } });
const gist = ({ status, artifact, artifacts = artifact ? [artifact] : [] }) =>
  [status && TaskState[status.state], ...artifacts.map((a) => a.parts[0].content.value)].filter(Boolean).join(" ");
const failure = (promise) => promise.then(() => "no error", (error) => error.message);

console.log("card:", card.description);
const first = await client.sendMessage(saying("one"));
console.log("send:", gist(first));
for await (const event of client.sendMessageStream(saying("two", first.contextId))) console.log("stream:", gist(event.payload.value));
console.log("get:", gist(await client.getTask({ id: first.id })));
console.log("unknown:", await failure(client.getTask({ id: "unknown" })));
console.log("ended:", await failure(client.resubscribeTask({ id: first.id }).next()));
if (!legacyCompat.enabled) console.log("list:", (await client.listTasks(ListTasksRequest.fromJSON({ contextId: first.contextId }))).totalSize);

const config = await client.createTaskPushNotificationConfig(TaskPushNotificationConfig.fromJSON({ taskId: first.id, url: webhook }));
const configs = async () => (await client.listTaskPushNotificationConfig({ taskId: first.id })).configs.length;
const before = await configs();
await client.deleteTaskPushNotificationConfig({ taskId: first.id, id: config.id });
console.log("push:", before, await configs());

for await (const { payload } of client.sendMessageStream(saying(gated))) {
  console.log("gated:", gist(payload.value));
  if (payload.value.status?.state === TaskState.TASK_STATE_AUTH_REQUIRED) await client.cancelTask({ id: payload.value.taskId });
}
