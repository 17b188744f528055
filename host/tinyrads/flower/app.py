"""The Flower app, which relays bytes. Only Flower's own processes import this module."""

import json
import os
import threading
import time
from functools import partial

from flwr.app import ConfigRecord, Context, Message, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import Grid, ServerApp

from tinyrads.flower import pipe

_POLL = 0.25  # seconds

client = ClientApp()
server = ServerApp()


@client.train()
def relay_to_gateway(message: Message, context: Context) -> Message:
    reply = pipe.ask(os.environ[pipe.VARIABLE], _unwrapped(message))
    return Message(_wrapped(reply), reply_to=message)


@server.main()
def relay_from_run(grid: Grid, context: Context) -> None:
    with pipe.listen(os.environ[pipe.VARIABLE]) as listener:
        while True:
            arguments = listener.accept()[0], partial(_deliver, grid)
            threading.Thread(target=pipe.serve, args=arguments, daemon=True).start()


def _deliver(grid: Grid, request: bytes) -> bytes:
    """A request is a node's number, a space, and the bytes for it. An empty one lists the nodes."""
    if not request:
        return json.dumps(list(grid.get_node_ids())).encode()
    node, _, body = request.partition(b" ")
    sent = list(grid.push_messages([Message(_wrapped(body), int(node), "train")]))
    while True:
        online = int(node) in grid.get_node_ids()  # first: a node may reply and then leave
        for reply in grid.pull_messages(sent):
            return b"" if reply.has_error() else _unwrapped(reply)
        if not online:
            return b""
        time.sleep(_POLL)


def _wrapped(body: bytes) -> RecordDict:
    return RecordDict({"tinyrads": ConfigRecord({"body": body})})


def _unwrapped(message: Message) -> bytes:
    body = message.content["tinyrads"]["body"]
    return body if isinstance(body, bytes) else b""
