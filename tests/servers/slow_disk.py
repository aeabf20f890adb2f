"""slow_disk.py FOLDER SECONDS mounts a FUSE file system whose every fsync takes that long.

Any name in it is a file that discards what is written. It prints READY, and unmounts on SIGTERM.
"""

import stat
import sys
import time

import fusepy


class SlowDisk(fusepy.Operations):
    use_ns = True

    def __init__(self, seconds):
        self.seconds = seconds

    def init(self, path):
        print("READY", flush=True)

    def getattr(self, path, fh=None):
        return {"st_mode": (stat.S_IFDIR if path == "/" else stat.S_IFREG) | 0o777, "st_nlink": 1}

    def write(self, path, data, offset, fh):
        return len(data)

    def fsync(self, path, datasync, fh):
        time.sleep(self.seconds)


if __name__ == "__main__":
    fusepy.FUSE(SlowDisk(float(sys.argv[2])), sys.argv[1], foreground=True, allow_other=True)
