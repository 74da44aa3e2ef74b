// A real identity provider. Each of its clients may have tokens for itself, for any resource.
//
//   node idp.mjs PORT CLIENT...
import { generateKeyPairSync } from "node:crypto";
import Provider from "oidc-provider";

const [port, ...clients] = process.argv.slice(2);
const scope = "agents:* agent:assistant agent:billing";
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

new Provider(`http://127.0.0.1:${port}`, {
  clients: clients.map((id) => ({ client_id: id, client_secret: id, grant_types: ["client_credentials"], redirect_uris: [], response_types: [] })),
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  ttl: { ClientCredentials: 600 },
  features: {
    devInteractions: { enabled: false },
    clientCredentials: { enabled: true },
    resourceIndicators: { enabled: true, getResourceServerInfo: () => ({ scope, accessTokenFormat: "jwt" }) },
  },
}).listen(Number(port), "127.0.0.1");
