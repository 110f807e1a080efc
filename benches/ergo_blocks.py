#!/usr/bin/env python3
"""Times Autolykos2's changes of height on a real card, through the built binary and a loopback pool.

Usage: benches/ergo_blocks.py PATH_TO_HASHDECK [blocks] [steady] [heights]
"""

import hashlib
import json
import socket
import statistics
import sys
import threading
import time
from collections import Counter
from pathlib import Path

from on_card import Miner, rate, share_of_a_core, wait_for

TODAY, NEXT_SIZE, FIRST_TINY = 1_951_000, 1_996_800, 3_000_000_000
PADDING = b"".join(number.to_bytes(8) for number in range(1024))


def blake2b(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=32).digest()


def hit(height: int, solved: bytes) -> int:
    """Autolykos2, with none of hashdeck's code."""
    if height >= FIRST_TINY:
        size, growths = 1000, (height - FIRST_TINY) // 100
    else:
        size, growths = 1 << 26, len(range(614_400, height + 1, 51_200))
    for _ in range(growths):
        size = size // 100 * 105

    def element(number: bytes) -> bytes:
        index = int.from_bytes(number) % size
        return blake2b(index.to_bytes(4) + height.to_bytes(4) + PADDING)[1:]

    seed = 2 * blake2b(element(blake2b(solved)[24:]) + solved)
    total = sum(int.from_bytes(element(seed[k : k + 4])) for k in range(32))
    return int.from_bytes(blake2b(total.to_bytes(32)))


class Pool:
    """Serves one miner, and rehashes its shares. A job's message follows from its id."""

    def __init__(self, hashes_a_share: int) -> None:
        self.target = (1 << 256) // hashes_a_share
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.flags = f"-a autolykos2 -o 127.0.0.1:{self.listener.getsockname()[1]} -u rig"
        self.heights: list[int] = []
        self.accepted: Counter[int] = Counter()
        self.logged_in = threading.Event()
        self.writing = threading.Lock()
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self) -> None:
        self.connection, _ = self.listener.accept()
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for call in map(json.loads, self.connection.makefile()):
            result: object = True
            if call["method"] == "mining.subscribe":
                result = [None, "421f", 6]
            elif call["method"] == "mining.submit":
                job, nonce = int(call["params"][1]), bytes.fromhex(call["params"][4])
                result = hit(self.heights[job], job.to_bytes(32) + nonce) < self.target
                self.accepted[job] += result
            self.send(id=call["id"], result=result, error=None)
            if call["method"] == "mining.authorize":
                self.logged_in.set()

    def send(self, **message: object) -> None:
        with self.writing:
            self.connection.sendall(json.dumps(message).encode() + b"\n")

    def mine(self, height: int) -> None:
        """Sends a job, and waits for its first share."""
        self.logged_in.wait()
        job = len(self.heights)
        self.heights.append(height)
        params = [str(job), height, f"{job:064x}", "", "", 4, str(self.target), "", True]
        self.send(id=None, method="mining.notify", params=params)
        wait_for(lambda: self.accepted[job])


def report(miner: Miner) -> str:
    snapshot = miner.snapshot()
    card = snapshot["devices"][0]
    resident_pages = int(Path(f"/proc/{miner.process.pid}/statm").read_text().split()[1])
    return (
        f"card {(card['sensors']['memory_used_bytes'] or 0) >> 20} MiB, host {resident_pages >> 8} MiB, "
        f"{snapshot['shares']}, verify failures {card['verify_failures']}, faults {card['faults']}"
    )


def blocks(binary: str) -> None:
    """Full-size tables: mining while the next is built, and the wait at each kind of new height."""
    pool = Pool(1 << 27)
    with Miner(binary, pool.flags) as miner:
        pool.mine(TODAY)
        share = share_of_a_core(miner.process.pid)
        print(
            f"building ahead: {rate(miner.snapshot())} MH/s, {share:.2%} of a core, {report(miner)}"
        )
        for height in (TODAY + 1, TODAY, NEXT_SIZE, NEXT_SIZE - 1):
            pool.mine(height)
            wait = miner.logged(r"new job after ([\d.]+) ms")[-1]
            print(f"height {height}: hashing after {wait} ms, {report(miner)}")


def steady(binary: str) -> None:
    """Four minutes of mining with a block every two, as the mean of the miner's four one-minute rates."""
    pool, rates = Pool(1 << 27), []
    with Miner(binary, pool.flags) as miner:
        pool.mine(TODAY)
        began = time.monotonic()
        for block in (1, 2):
            threading.Timer(120 * block, pool.mine, [TODAY + block]).start()
        # Ten seconds in, so that each block's pause lies wholly within one minute.
        for minute in range(1, 5):
            time.sleep(began + 10 + 60 * minute - time.monotonic())
            rates.append(round(miner.snapshot()["hashrate"]["one_minute"] / 1e6, 1))
        waits = miner.logged(r"new job after ([\d.]+) ms")
        print(f"a block every two minutes: {statistics.mean(rates):.1f} MH/s, of {rates}")
        print(f"  hashing after {waits} ms, {report(miner)}")


def heights(binary: str, hashes_a_share: int = 1 << 24) -> None:
    """200 changes among tiny tables: up, down, and across changes of size."""
    pool, height = Pool(hashes_a_share), FIRST_TINY + 98
    with Miner(binary, pool.flags) as miner:
        for change in range(201):
            pool.mine(height)
            height += (1, 1, 1, -2, 101, 1, -102, -1)[change % 8]
            if change % 25 == 0:
                print(f"{change} changes: {report(miner)}")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for benchmark in (blocks, steady, heights):
        if benchmark.__name__ in sys.argv[2:] or len(sys.argv) == 2:
            benchmark(sys.argv[1])
