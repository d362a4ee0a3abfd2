"""A chat completions server that answers wrongly, draws a new lesson each time, and counts.

It proves nothing about quality. `GET /` tells of the prompts since the last one.
"""

import json
import random
import subprocess
import sys
import time
import urllib.request
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SLOW_SECONDS = 0.5
# In characters. OpenAI caches a prefix from 1,024 tokens on, in steps of 128.
SHORTEST_CACHED, CACHE_STEP = 4096, 512
# For each job, how many tasks in two are answered wrongly.
JOBS = {"all wrong": 2, "half wrong": 1}
WORDS = (  # noqa: SIM905
    "refund invoice parcel shelf ledger branch tariff voucher courier deposit receipt account "
    "warranty discount supplier pallet customs balance renewal coupon transfer postage rebate "
    "contract licence premium payroll storage freight quota margin audit budget currency"
).split()


def sentence(seed, length=120):
    dice = random.Random(seed)
    return f"Check the {' '.join(dice.choices(WORDS, k=length // 4))}"[: length - 1].strip() + "."


def tasks(count, salt="task", wrong=2):
    """With their references. The model always answers 0."""
    return [(sentence(f"{salt} {n}", 60), str(int(n % 2 < wrong))) for n in range(count)]


@contextmanager
def serving():
    """In a process of its own, so that its CPU time is not counted."""
    with subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}"
        finally:
            server.kill()


def prompts(url):
    """The characters of each, and how many of them a provider could have cached."""
    return json.load(urllib.request.urlopen(url))


def cost(url, name, work, count):
    """For each of so many tasks."""
    prompts(url)
    started = time.process_time()
    work()
    cpu, sent = time.process_time() - started, prompts(url)
    size, cached = map(sum, zip(*sent, strict=True))
    return {
        f"{name}: calls": len(sent) / count,
        f"{name}: prompt tokens": size / 4 / count,
        f"{name}: of those cacheable, %": 100 * cached / size,
        f"{name}: CPU, ms": 1000 * cpu / count,
    }


def reply(body):
    """For Honed, JSON under a schema; for ace-framework, a call of one of its tools."""
    lesson = sentence(zlib.crc32(json.dumps(body["messages"]).encode()))
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema", {})
    tools = {tool["function"]["name"]: tool["function"] for tool in body.get("tools", ())}
    if "add_skill" in tools and body["messages"][-1]["role"] != "tool":
        skill = {"section": "context", "issue": "Wrong", "keywords": ["x"], "insight": lesson}
        return call("add_skill", skill)
    if tools:
        fields = tools["final_result"]["parameters"]["required"]
        return call("final_result", dict.fromkeys(fields, "0"))
    answer = "0"
    if {"lesson", "lessons"} & set(schema.get("properties", {})):
        found = {"assumption": "a", "evidence": "b", "lesson": lesson, "helpful": [], "harmful": []}
        answer = json.dumps(found)
    elif schema:
        answer = json.dumps({"action": "add", "ids": [], "text": ""})
    return {"role": "assistant", "content": answer}


def call(name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    calls = [{"id": "c", "type": "function", "function": function}]
    return {"role": "assistant", "content": None, "tool_calls": calls}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    prompts, prefixes = [], set()

    def do_GET(self):
        sent, Handler.prompts = self.prompts, []
        self.send(sent)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        parts = [body.get(part) for part in ("tools", "response_format", "messages")]
        prompt = json.dumps(list(filter(None, parts))).encode()
        self.prompts.append((len(prompt), self.cached(prompt)))
        time.sleep(SLOW_SECONDS * (body["model"] == "slow"))
        choice = {"index": 0, "message": reply(body), "finish_reason": "stop"}
        usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        head = {"id": "c", "object": "chat.completion", "created": 1, "model": "m"}
        self.send(head | {"choices": [choice], "usage": usage})

    def cached(self, prompt):
        known, mark = 0, 0
        for end in range(CACHE_STEP, len(prompt) + 1, CACHE_STEP):
            mark = zlib.crc32(prompt[end - CACHE_STEP : end], mark)
            known = end if mark in self.prefixes else known
            self.prefixes.add(mark)
        return known if known >= SHORTEST_CACHED else 0

    def send(self, value):
        content = json.dumps(value).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    ThreadingHTTPServer.request_queue_size = 64
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    sys.exit(server.serve_forever())
