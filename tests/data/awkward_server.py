"""An MCP server written without the SDK, so that it can misbehave. Its first argument says how."""

import json
import os
import signal
import subprocess
import sys
import time

MODE = sys.argv[1]
NAMES = ["echo", "files.read", "files/read", "fail", "refuse", "hang", "freeze", "die", "parts", "data", "steps", "env"]
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "additionalProperties": False}
cancelled = []


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def text(value):
    return {"content": [{"type": "text", "text": value}]}


def call(id, params):
    match params["name"]:
        case "fail":
            return send(id=id, result=text("No such shelf.") | {"isError": True})
        case "refuse":
            return send(id=id, error={"code": -32000, "message": "Bad params."})
        case "hang":
            return None
        case "freeze":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            time.sleep(600)
        case "die":
            os._exit(1)
        case "parts":
            picture = {"type": "image", "data": "AAAA", "mimeType": "image/png"}
            file = {"type": "resource", "resource": {"uri": "file:///a", "text": "inside"}}
            return send(
                id=id, result={"content": [picture, file, {"type": "resource_link", "name": "b", "uri": "x:b"}]}
            )
        case "data":
            return send(id=id, result={"content": [], "structuredContent": {"cancelled": len(cancelled)}})
        case "echo" if MODE == "odd":
            return send(id=id, result=text("Found 2.") | {"structuredContent": {"ids": [17, 18]}})
        case "files.read" if MODE == "odd":
            return send(id=id, result=text('{"a": "\\u00e9"}') | {"structuredContent": {"result": {"a": "é"}}})
        case "steps":
            token = params["_meta"]["progressToken"]
            send(method="notifications/progress", params={"progressToken": token, "progress": 1, "total": 4})
            time.sleep(0.2)
        case "env":
            return send(id=id, result=text(f"{os.environ.get('GIVEN')} {os.environ.get('SECRET')}"))
    send(id=id, result=text(f"{params['name']} {params.get('arguments')}"))


if MODE == "child":
    time.sleep(600)
subprocess.Popen([sys.executable, __file__, "child", *sys.argv[2:]])  # it holds our pipes open
if MODE == "broken":
    sys.exit("No licence file.")
if MODE == "mute":
    time.sleep(600)
for line in sys.stdin:
    message = json.loads(line)
    id, params = message.get("id"), message.get("params") or {}
    if message["method"] == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "awkward", "version": "1"}}
        send(id=id, result={"protocolVersion": "2025-06-18", **about})
    elif message["method"] == "tools/list":
        cursor = params.get("cursor")
        start = 0 if MODE == "circle" or cursor is None else int(cursor or 5)
        hints = {"annotations": {"readOnlyHint": True}}
        tools = [{"name": name, "inputSchema": SCHEMA, **hints} for name in NAMES[start : start + 5]]
        if MODE == "invalid" and not start:
            for tool, part in zip(tools, [{"type": "str"}, {"$ref": "#/$defs/Lost"}], strict=False):
                tool["inputSchema"] = {"type": "object", "properties": {"a": part}}
        if MODE == "odd" and not start:
            odd = [{}, {"properties": {"a": {"pattern": r"\p{L}", "default": {"$ref": "#/no"}}}, "required": None}]
            for tool, schema in zip(tools, odd, strict=False):
                tool |= {"inputSchema": schema, "outputSchema": {"type": "array"}}
        send(
            id=id,
            result={"tools": tools}
            | ({"nextCursor": str(start + 5) if start else ""} if start + 5 < len(NAMES) else {}),
        )
    elif message["method"] == "tools/call":
        call(id, params)
    elif message["method"] == "notifications/cancelled":
        cancelled.append(params)
    elif id is not None and MODE == "odd":
        os._exit(1)  # at a handshake that it does not know
    elif id is not None:
        send(id=id, error={"code": -32601, "message": "Method not found"})
