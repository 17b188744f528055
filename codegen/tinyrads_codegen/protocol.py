"""The one table of what host and board say to each other. `docs/protocol.md` gives the bytes."""

from enum import IntEnum, IntFlag

VERSION = 1

REQUEST_BYTES = 256  # on the wire, framing included: the Nano's receive ring
WRITE_BYTES = 240  # of data in one request
READ_BYTES = 1024  # of data in one reply
SMALL_BYTES = 48  # of data in a message that fits one USB packet

BLOCK_WEIGHTS = 64  # whose changes share one step, and take half a byte each

# The histogram of scores: a bin is the exponent and top four fraction bits of a float32.
BIN_SHIFT = 19
FIRST_BIN = (127 - 14) << 4  # 2^-14
BINS = 24 << 4

LESSON_EPOCHS = 100  # over samples that a board has gathered, which are few

# A camera is frozen when every so many pixels of its frame have come again so many times.
DIGEST_STRIDE = 61
FROZEN_REPEATS = 4


class Opcode(IntEnum):
    HELLO = 1
    READ = 2
    WRITE = 3
    CHECK = 4
    APPLY = 5
    SAVE = 6
    SCORE = 7
    SEE = 8
    TICK = 9
    CAPTURE = 10
    TRAIN = 11
    GATHER = 12
    MOMENTS = 13
    CALIBRATE = 14
    PROBE = 15
    PACK = 16
    UNPACK = 17


class Status(IntEnum):
    OK = 0
    DAMAGED = 1
    UNSUPPORTED = 2
    MALFORMED = 3
    PRIVATE = 4
    NO_SAMPLES = 5
    NO_SENSOR = 6
    FLASH_FAILED = 7
    UNAPPLIED = 8
    STRANGER = 9


class Region(IntEnum):
    """Memory that the host can reach. The first three are the model, which a board saves."""

    WEIGHTS = 0
    SETTINGS = 1
    VIEW = 2
    SAMPLES = 3
    READING = 4
    OUTPUT = 5
    BLOCKS = 6


class Job(IntEnum):
    FORWARD = 0
    FORWARD_Q8 = 1
    TRAIN_STEP = 2


def packed_bytes(weights: int) -> int:
    return -(-weights // BLOCK_WEIGHTS) * (2 + BLOCK_WEIGHTS // 2)


class Light(IntFlag):
    RED = 1
    GREEN = 2
    BLUE = 4
    ALARM_PIN = 8
    CLEAR_PIN = 16


class State(IntEnum):
    NORMAL = 0
    BESIDE = 1
    ALARM = 2
    FAULT = 3
    LEARNING = 4
    BUSY = 5
    SUSPECT = 6  # above the threshold, but not yet often enough for the alarm


class Trouble(IntEnum):
    """Faults of any detector. Those of the camera front end are 1 to 15."""

    NO_READING = 16
    FROZEN = 17
    NOT_FINITE = 18
    UNTRAINED = 19
    NOT_LEARNED = 20
    OCCUPIED = 21
