"""The memory of this process."""

import re
from pathlib import Path


def peak_megabytes() -> float:
    # getrusage would also count the peak of the process that started this one.
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024 / 1e6
