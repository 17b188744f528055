"""Requests and replies over a serial port that loses, repeats and damages packets.

One request is in flight at a time, and is sent again until its reply comes. The board answers
a repeated request from memory, so none is carried out twice.
"""

import errno
import logging
import struct
import time
import zlib

import serial
from cobs import cobs

from tinyrads.boards.errors import BoardError, NoAnswer
from tinyrads_codegen.protocol import READ_BYTES, Opcode, Status

PATIENCE = 10.0  # seconds without a reply, beyond what the work may take
_POLL = 0.03  # seconds that one read waits
_RESEND = 0.15  # seconds until the first repeat; each wait is longer by half
_SLOWEST = 100  # times a Nano's time that work may take: many virtual boards share one host
_LONGEST = 2 * READ_BYTES  # of a frame; anything longer is noise
_HEADER = struct.Struct("<HBB")

_REFUSALS = {
    Status.UNSUPPORTED: "its firmware is inference-only or older. Flash it again",
    Status.MALFORMED: "the request does not suit its network. Flash it again",
    Status.PRIVATE: "what a board has gathered stays on it",
    Status.NO_SAMPLES: "it has gathered no samples. Add --gather",
    Status.NO_SENSOR: "its sensor gives no reading. Reseat the camera, or flash with --sensor",
    Status.FLASH_FAILED: "its flash does not keep what is written. Replace the board",
    Status.UNAPPLIED: "its model is half changed. Run the command again",
    Status.STRANGER: "it has restarted. Check its cable and power, and run the command again",
}

trace = logging.getLogger("tinyrads.wire")


def frame(message: bytes) -> bytes:
    """Checksum and COBS, between two zeros: the first ends whatever half frame came before."""
    return b"\0" + bytes(cobs.encode(message + struct.pack("<I", zlib.crc32(message)))) + b"\0"


def unframe(encoded: bytes) -> bytes | None:
    """The message that lay between two zeros, or None if it is damaged."""
    try:
        data = bytes(cobs.decode(encoded))
    except cobs.DecodeError:
        return None
    whole = len(data) >= _HEADER.size + 4 and struct.pack("<I", zlib.crc32(data[:-4])) == data[-4:]
    return data[:-4] if whole else None


class Link:
    def __init__(self, port: str) -> None:
        self.port, self.sequence, self.buffer = port, 0, b""
        try:
            # Never 1200 baud, which sends a Nano to its bootloader. Over USB it means no more.
            self.serial = serial.serial_for_url(
                port, 115200, timeout=_POLL, write_timeout=PATIENCE, exclusive=True
            )
        except (OSError, ValueError) as error:
            raise BoardError(f"Cannot open {port}: {_why_closed(error)}") from error

    def close(self) -> None:
        self.serial.close()

    def ask(
        self,
        opcode: Opcode,
        argument: int = 0,
        body: bytes = b"",
        *,
        expect: int = 0,
        work: float = 0.0,
        patience: float = PATIENCE,
        attempts: int | None = None,
    ) -> bytes:
        """Return the reply's body, of at least `expect` bytes. A Nano needs `work` seconds."""
        self.sequence = self.sequence % 0xFFFF + 1
        header = _HEADER.pack(self.sequence, opcode, argument)
        request = frame(header + body)
        deadline = time.monotonic() + patience + _SLOWEST * work
        wait, sent = _RESEND + work, 0
        while sent != attempts and (now := time.monotonic()) < deadline:
            trace.debug("%s > %s %d %s", self.port, opcode.name, argument, body.hex())
            sent += 1
            try:
                self.serial.write(request)
                reply = self._listen(header[:3], expect, min(now + wait, deadline))
            except (OSError, TypeError) as error:  # TypeError: closed by another thread
                raise BoardError(
                    f"Lost the board at {self.port} ({error}). Check its cable and power."
                ) from error
            if reply:
                return self._body(opcode, reply, expect)
            if reply is None:
                wait *= 1.5
        raise NoAnswer(
            f"The board at {self.port} does not answer. Check its cable, press its reset button, "
            "and if it runs another program, use `tinyrads flash`."
        )

    def _listen(self, echo: bytes, expect: int, until: float) -> bytes | None:
        """The reply; or nothing, once either way was damaged; or None, if all stays silent."""
        least = len(b"\0\1") + _HEADER.size + expect + 4 + 1
        damaged = False
        while time.monotonic() < until:
            data = self.serial.read(max(1, least - len(self.buffer), self.serial.in_waiting))
            if damaged and not data:  # only on a quiet line, lest repeats pile up
                return b""
            self.buffer += data
            start = self.buffer.rfind(b"\0")
            frames = self.buffer[: start + 1].split(b"\0")
            self.buffer = self.buffer[max(start, 0) :][-_LONGEST:]
            messages = [unframe(encoded) for encoded in frames if encoded]
            for message in messages:
                if message and message.startswith(echo):
                    return message
            if any(not message or message[3] == Status.DAMAGED for message in messages):
                trace.debug("%s < damaged", self.port)
                damaged = True
        return None

    def _body(self, opcode: Opcode, reply: bytes, expect: int) -> bytes:
        status, body = reply[3], reply[_HEADER.size :]
        trace.debug("%s < %d %s", self.port, status, body.hex())
        if status or len(body) < expect:
            refusals = {int(code): text for code, text in _REFUSALS.items()}
            reason = refusals.get(status, "its reply makes no sense. Flash it again")
            raise BoardError(f"The board at {self.port} refused {opcode.name}: {reason}.")
        return body


def _why_closed(error: Exception) -> str:
    code = getattr(error, "errno", None)
    # Windows calls a port that is in use "access denied", and gives no number.
    if code in (errno.EBUSY, errno.EAGAIN) or (code is None and "PermissionError" in str(error)):
        return "it is busy. Close the serial monitor or the other tinyrads that is using it."
    if code in (errno.EACCES, errno.EPERM):
        return "permission denied. Run `sudo usermod -aG dialout $USER`, then log in again."
    return f"{error}. `tinyrads boards` lists the ports that have a board."
