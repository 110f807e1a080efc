// A foundation-stratum pool on loopback, fed by a stub node. It prints its port, and its verdict on each share.
// Usage: node foundation.js ALGORITHM PORT DIFFICULTY [rolling], with NODE_PATH at the node_modules that holds it.
"use strict";

const crypto = require("crypto");
const http = require("http");
const net = require("net");
const foundation = require("foundation-stratum");

const [algorithm, port, difficulty, rolling] = process.argv.slice(2);
const LOOPBACK = "127.0.0.1";
const ADDRESS = "1A1zP1eP5QGefi2DMPTfTL5SLmv7DivfNa";

// It has no option for the address, and would listen on every interface.
const listen = net.Server.prototype.listen;
net.Server.prototype.listen = function (port, callback) {
  return listen.call(this, port, LOOPBACK, callback);
};

const randomHash = () => crypto.randomBytes(32).toString("hex");
const previousblockhash = randomHash();
const results = {
  getpeerinfo: () => [],
  validateaddress: () => ({ isvalid: true, address: ADDRESS }),
  getmininginfo: () => ({}),
  getblockchaininfo: () => ({ chain: "main", difficulty: 16307 }),
  getnetworkinfo: () => ({ protocolversion: 70016, connections: 1 }),
  // Any hash that solves the block is accepted, so easy bits would hide a wrong share target.
  getblocktemplate: () => ({
    version: 0x20000000,
    previousblockhash,
    transactions: [1, 2, 3].map(() => ({ data: "00", txid: randomHash(), hash: randomHash(), fee: 0 })),
    coinbaseaux: {},
    coinbasevalue: 625000000,
    bits: "1b0404cb",
    curtime: Math.floor(Date.now() / 1000),
    height: 511,
  }),
};

// The pool recognises `submitblock` by the code -1 that an empty one earns.
const answer = ({ id, method }) =>
  method in results ? { id, result: results[method](), error: null } : { id, result: null, error: { code: -1 } };

const node = http.createServer(async (request, response) => {
  let body = "";
  for await (const chunk of request) body += chunk;
  const call = JSON.parse(body);
  response.end(JSON.stringify(Array.isArray(call) ? call.map(answer) : answer(call)));
});

node.listen(0, () => {
  const config = {
    banning: { time: 600, invalidPercent: 0.5, checkThreshold: 500, purgeInterval: 300 },
    settings: { connectionTimeout: 600, jobRebroadcastTimeout: 2 },
    ports: [{ port: Number(port), enabled: true, difficulty: { initial: Number(difficulty) } }],
    primary: {
      address: ADDRESS,
      recipients: [],
      daemons: [{ host: LOOPBACK, port: node.address().port, username: "", password: "" }],
      coin: {
        version: 1,
        asicboost: rolling === "rolling",
        rewards: {},
        mainnet: {},
        algorithms: { mining: algorithm, block: "sha256d", coinbase: "sha256d" },
      },
    },
  };
  const authorize = (...args) => args[5]({ error: null, authorized: true });
  const pool = foundation.create(config, {}, authorize, () => {});
  pool.on("log", (level, text) => level === "error" && console.error(text));
  let submit;
  const hear = ({ params }) => {
    submit = params;
    // Its test for duplicates leaves out the version bits. At this difficulty one nonce often wins in two versions.
    const job = pool.manager.validJobs[params[1]] ?? {};
    job.registerWithoutVersion ??= job.registerSubmit;
    job.registerSubmit = (key) => job.registerWithoutVersion([...key, params[5]]);
  };
  pool.on("started", () => {
    pool.stratum.on("client.connected", (client) => client.prependListener("submit", hear));
    console.log(`port ${port}`);
  });
  pool.on("share", ({ error }, verdict) => console.log(`${verdict} ${submit.join(" ")} ${error ?? ""}`.trim()));
  pool.setupPool();
});
