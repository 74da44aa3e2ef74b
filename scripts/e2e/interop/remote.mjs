// An agent on the JavaScript SDK of A2A: remote.mjs PORT PUBLIC_URL.
// Each /<version>/<binding>/<streaming|polling> has a card that offers just that.
import { randomUUID } from "node:crypto";
import express from "express";
import { AgentCard, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from "@a2a-js/sdk";
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from "@a2a-js/sdk/server";
import { UserBuilder, jsonRpcHandler, restHandler } from "@a2a-js/sdk/server/express";

const [port, publicURL] = process.argv.slice(2);
let finish;

const booker = {
  async execute({ taskId, contextId, task, userMessage }, bus) {
    const say = (state, text) => bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({
      taskId, contextId, status: { state, message: { messageId: randomUUID(), role: "ROLE_AGENT", parts: [{ text }] } },
    })));
    const give = (append, ...parts) => bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({
      taskId, contextId, append, artifact: { artifactId: "ticket", parts },
    })));
    bus.publish(AgentEvent.task(task ?? Task.fromJSON({ id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } })));
    if (!task) {
      say("TASK_STATE_INPUT_REQUIRED", "Which city?");
      return;
    }
    say("TASK_STATE_WORKING", "Booking");
    give(false, { text: "Booked for " });
    await new Promise((resolve) => { finish = resolve; });
    give(true, { text: userMessage.parts[0].content.value }, { data: { seat: "4A" } }, { raw: btoa("gate 7"), filename: "pass.txt" });
    say("TASK_STATE_COMPLETED", "Good trip");
    bus.finished();
  },
  async cancelTask() {},
};

const app = express();
app.get("/finish", (_, res) => res.send(String(finish())));
for (const protocolVersion of ["1.0", "0.3"]) {
  for (const [name, protocolBinding, handler] of [["rpc", "JSONRPC", jsonRpcHandler], ["rest", "HTTP+JSON", restHandler]]) {
    for (const way of ["streaming", "polling"]) {
      const path = `/${protocolVersion}/${name}/${way}`;
      const card = {
        name: "Booker", capabilities: { streaming: way === "streaming" },
        supportedInterfaces: [{ url: publicURL + path, protocolBinding, protocolVersion }],
      };
      const requestHandler = new DefaultRequestHandler(AgentCard.fromJSON(card), new InMemoryTaskStore(), booker);
      app.get(`${path}/.well-known/agent-card.json`, (_, res) => res.json(card));
      app.use(path, handler({ requestHandler, userBuilder: UserBuilder.noAuthentication, legacyCompat: { enabled: protocolVersion === "0.3" } }));
    }
  }
}
app.listen(Number(port), "127.0.0.1");
