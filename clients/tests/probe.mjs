// The Node example's connection. See test_examples.py.
import { setTimeout } from "node:timers/promises";
import { connect } from "../node/connect.js";

const ecsm = connect();
let told = false;
process.stdin.once("data", () => (told = true));
for (let left = 10; left > 0; left -= told) {
  await ecsm.generateKey({ curve: "CURVE_P384" });
  await setTimeout(20);
}
process.exit();
