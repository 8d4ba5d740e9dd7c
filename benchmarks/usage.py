"""The CPU time and peak memory of a command, for the other benchmarks."""

import resource
import subprocess
import sys
from collections.abc import Collection
from typing import NamedTuple


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    printed: str = ""


def usage_of(*command: object, codes: Collection[int] = (0, 1, 3)) -> Usage:
    """Any exit code but `codes`, which are those of facevet's verdicts, ends the benchmark."""
    # Through this file as a small process, since a child's peak starts from its parent's.
    words = [sys.executable, __file__, *map(str, command)]
    ended = subprocess.run(words, capture_output=True, text=True, check=False)
    if ended.returncode not in codes or "Traceback" in ended.stderr:
        sys.exit(f"{' '.join(words[2:])} failed:\n{ended.stderr[-2000:]}")
    seconds, megabytes = map(float, ended.stderr.splitlines()[-1].split())
    return Usage(seconds, megabytes, ended.stdout)


if __name__ == "__main__":
    code = subprocess.call(sys.argv[1:])
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"\n{used.ru_utime + used.ru_stime} {peak / 1e6}", file=sys.stderr)
    sys.exit(code)
