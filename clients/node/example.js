// Signs with a stored key, making it if need be, and has Node itself check the signature.
import { verify } from "node:crypto";
import { status } from "@grpc/grpc-js";
import { connect } from "./connect.js";

const name = process.argv[2] ?? "node-example";
const message = Buffer.from("hello");
const ecsm = connect();

try {
  await ecsm.createKey({ name, curve: "CURVE_P256", purpose: "KEY_PURPOSE_SIGN" });
} catch (error) {
  if (error.code !== status.ALREADY_EXISTS) throw error;
}
const { signature, keyVersion } = await ecsm.sign({ storedKey: { name }, message });

const { key } = await ecsm.getKey({ name });
const { publicKeyPem } = key.versions.find(({ version }) => version === keyVersion);
if (!verify("sha256", message, publicKeyPem, signature)) throw new Error("the signature is wrong");
console.log(`Node verified ${signature.toString("hex")} from version ${keyVersion} of ${name}`);
ecsm.close();
