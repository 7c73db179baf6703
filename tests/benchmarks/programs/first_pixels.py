"""Writes the time at which it had its first pixels, and then the pixels."""

import sys
import time

from ..peers import open_peer

if __name__ == "__main__":
    peer = open_peer(sys.argv[1])
    [pixels] = peer.first_frame((256, 256))
    print(time.time(), flush=True)
    sys.stdout.buffer.write(pixels.tobytes())
