// One Chromium for all the test files. Prints its address on loopback, and ends with its input.

import { launchServer } from "./chromium.js";

const server = await launchServer();
console.log(`READY ${server.wsEndpoint()}`);
process.stdin.on("end", () => server.close()).resume();
