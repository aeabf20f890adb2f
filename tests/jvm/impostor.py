"""Looks like a started JVM from outside: impostor.py ON_SIGQUIT LIBRARY...

It maps each library, an empty file in the current folder. SIGQUIT is left "fatal", or makes it
print QUIT and "exit" or "stay". It starts the threads that THREADS names, with commas between, and
one for each line of its input. It ends with its input.
"""

import mmap
import os
import signal
import sys
import threading
from pathlib import Path


def on_quit(*_):
    print("QUIT", flush=True)
    if sys.argv[1] == "exit":
        os._exit(0)


def map_as_code(name):
    Path(name).write_bytes(bytes(4096))
    with open(name, "rb") as file:
        return mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ | mmap.PROT_EXEC)


def start_thread(name):
    thread = threading.Thread(target=threading.Event().wait, daemon=True)
    thread.start()
    Path(f"/proc/self/task/{thread.native_id}/comm").write_text(name)


signal.signal(signal.SIGQUIT, signal.SIG_DFL if sys.argv[1] == "fatal" else on_quit)
mappings = [map_as_code(name) for name in sys.argv[2:]]
for thread_name in os.environ.get("THREADS", "Service Thread,VM Periodic Task").split(","):
    start_thread(thread_name)
print("READY", flush=True)
for line in sys.stdin:
    start_thread(line.strip())
