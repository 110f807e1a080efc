// A bcoin regtest node in memory and on loopback. It prints its port, an address, and each block that it connects.
// Usage: node bcoin.js PASSWORD, with NODE_PATH at the node_modules that holds bcoin.
"use strict";

process.env.NODE_BACKEND = "js";

// A node in memory opens no database, so the native module need not be built.
const Module = require("module");
const load = Module._load;
Module._load = (name, ...rest) => (name === "leveldown" ? class {} : load(name, ...rest));

const bcoin = require("bcoin");
bcoin.set("regtest");

const node = new bcoin.FullNode({
  network: "regtest",
  memory: true,
  workers: false,
  listen: false,
  httpHost: "127.0.0.1",
  httpPort: 0,
  apiKey: process.argv[2],
});

node.on("connect", (entry, block) => {
  const [reward] = block.txs[0].outputs;
  console.log(`block ${entry.height} pays ${reward.value} to ${reward.getAddress().toString("regtest")}`);
});

node.open().then(() => {
  console.log(`address ${bcoin.KeyRing.generate().getAddress().toString("regtest")}`);
  console.log(`port ${node.http.address().port}`);
});
