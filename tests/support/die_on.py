"""Usage: die_on.py TEXT SERVER... Relays its input, and kills the server once it has read TEXT."""

import subprocess
import sys
import time

server = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, bufsize=0)
for line in sys.stdin.buffer:
    server.stdin.write(line)
    if sys.argv[1].encode() in line:
        time.sleep(0.1)
        server.kill()
        break
server.stdin.close()
sys.exit(server.wait())
