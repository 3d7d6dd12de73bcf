"""Running one measurement in a process of its own, so that its time and peak memory are its own."""

import json
import re
import subprocess
import sys
from pathlib import Path


def measured(module, function, *arguments):
    """What `function` of a benchmark module returns, and the peak memory of its process in MiB."""
    command = [sys.executable, "-m", __name__, module, function, *map(str, arguments)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


if __name__ == "__main__":
    from importlib import import_module

    result = getattr(import_module(f"tests.benchmarks.{sys.argv[1]}"), sys.argv[2])(*sys.argv[3:])
    peak = re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]
    print(f"\n{json.dumps([result, int(peak) / 1024])}")
