// A sha256d miner that shares no code with hashdeck, and is as simple as miners come: it knows no extension,
// starts its search afresh at each job, rolls the time, and ends if it is hung up on. It prints each verdict.
// Usage: node plain_miner.js PORT USER PASSWORD
"use strict";

const crypto = require("crypto");
const net = require("net");
const readline = require("readline");

const [port, user, password] = process.argv.slice(2);
const DIFFICULTY_1 = 0xffff * 2 ** 208;
const NONCES_A_TURN = 500;
const REST_MS = 10;

const sha256 = (bytes) => crypto.createHash("sha256").update(bytes).digest();
const sha256d = (bytes) => sha256(sha256(bytes));
const bytes = (...hex) => Buffer.from(hex.join(""), "hex");
const digits = (number) => number.toString(16).padStart(8, "0");

const socket = net.connect(Number(port), "127.0.0.1");
const call = (id, method, params) => socket.write(JSON.stringify({ id, method, params }) + "\n");

let extranonce1, extranonce2, work;
let difficulty = 1;

function start([id, previous, coinb1, coinb2, branches, version, bits, time]) {
  const leaf = sha256d(bytes(coinb1, extranonce1, extranonce2, coinb2));
  const root = branches.reduce((node, branch) => sha256d(Buffer.concat([node, bytes(branch)])), leaf);
  const header = Buffer.concat([bytes(version, previous).swap32(), root, bytes(time, bits, digits(0)).swap32()]);
  work = { id, header, target: DIFFICULTY_1 / difficulty, turn: 0, time: parseInt(time, 16) };
}

function mine() {
  const time = work.time + 100 * (work.turn % 3);
  work.header.writeUInt32LE(time, 68);
  for (let nonce = work.turn * NONCES_A_TURN; nonce < (work.turn + 1) * NONCES_A_TURN; nonce++) {
    work.header.writeUInt32LE(nonce, 76);
    if (Number(sha256d(work.header).readBigUInt64LE(24)) * 2 ** 192 < work.target) {
      call("share", "mining.submit", [user, work.id, extranonce2, digits(time), digits(nonce)]);
    }
  }
  work.turn++;
}

readline.createInterface(socket).on("line", (line) => {
  const { id, method, params, result } = JSON.parse(line);
  if (method === "mining.set_difficulty") [difficulty] = params;
  else if (method === "mining.notify") start(params);
  else if (id === "subscribe") [extranonce1, extranonce2] = [result[1], "00".repeat(result[2])];
  else console.log(result === true ? `${id} accepted` : `refused ${line}`);
});
socket.on("close", () => {
  console.log("refused: the connection was closed");
  process.exit(1);
});

call("subscribe", "mining.subscribe", ["plain/1.0"]);
call("login", "mining.authorize", [user, password]);
setInterval(() => work && mine(), REST_MS);
