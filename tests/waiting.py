"""How tests wait. A limit ends a test that hangs, and is too long to judge anything's speed."""

import time

PATIENCE_SECONDS = 120


def eventually(holds):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def assert_overtaken(is_overtaken):
    """`is_overtaken(ms)` holds one request up for so long, and says if others got past meanwhile.

    A busy machine can lose that race, so it is given more and more time. A server that makes the
    others wait loses it however long it lasts.
    """
    assert any(is_overtaken(milliseconds) for milliseconds in (500, 2_000, 8_000, 32_000))


def patient(mongo_uri):
    """Left alone, mongosh looks for a server for 2 s, and a driver for a primary for 30 s."""
    start = "&" if "?" in mongo_uri else "?" if mongo_uri.count("/") > 2 else "/?"
    return f"{mongo_uri}{start}serverSelectionTimeoutMS={PATIENCE_SECONDS * 1000}"
