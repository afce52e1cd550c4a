// Connects to the server that ECSM_TARGET names, with TLS if ECSM_CA_FILE is set.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const nearby = (path) => fileURLToPath(new URL(path, import.meta.url));
const { CryptoService, KeyService } = grpc.loadPackageDefinition(
  loadSync(["ecsm/v1/crypto_service.proto", "ecsm/v1/key_service.proto"], {
    includeDirs: [nearby("../../proto")],
    enums: String,
    defaults: true,
  }),
).ecsm.v1;

const options = {
  "grpc.service_config": readFileSync(nearby("../service-config.json"), "utf8"),
  // Drops a frozen replica, which a service config cannot do.
  "grpc.keepalive_time_ms": 10_000,
  "grpc.keepalive_timeout_ms": 3_000,
  "grpc.keepalive_permit_without_calls": 1,
};

function credentials({ ECSM_CA_FILE, ECSM_TOKEN }) {
  if (!ECSM_CA_FILE) {
    if (ECSM_TOKEN) throw new Error("a token needs TLS; set ECSM_CA_FILE");
    return grpc.credentials.createInsecure();
  }
  const tls = grpc.credentials.createSsl(readFileSync(ECSM_CA_FILE));
  if (!ECSM_TOKEN) return tls;
  const metadata = new grpc.Metadata();
  metadata.set("authorization", `Bearer ${ECSM_TOKEN}`);
  return tls.compose(grpc.credentials.createFromMetadataGenerator((_, done) => done(null, metadata)));
}

/** Returns the calls of both services as async functions, each with a deadline of 30 seconds. */
export function connect() {
  const target = process.env.ECSM_TARGET || "127.0.0.1:50051";
  const crypto = new CryptoService(target, credentials(process.env), options);
  const keys = new KeyService(target, null, { channelOverride: crypto.getChannel() });
  const calls = { close: () => crypto.close() };
  for (const [client, { service }] of [[crypto, CryptoService], [keys, KeyService]]) {
    for (const [name, { originalName, requestStream }] of Object.entries(service)) {
      if (requestStream) continue;
      const call = promisify(client[name].bind(client));
      calls[originalName] = (request) => call(request, { deadline: Date.now() + 30_000 });
    }
  }
  return calls;
}
