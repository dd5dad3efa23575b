"""Schedules an SWF trace in AccaSim, and prints its jobs, mean wait and seconds as JSON.

    accasim_run.py TRACE CPUS fcfs|easy FOLDER

The seconds leave out Python's start and the imports, and AccaSim writes no schedule.
"""

import collections
import collections.abc
import json
import sys
import time
from pathlib import Path

# AccaSim 1.1.3 still looks for this where Python 3.9 had it.
vars(collections)["Mapping"] = collections.abc.Mapping

from accasim.base import allocator_class, scheduler_class, simulator_class  # noqa: E402


def main(trace: str, cpus: int, policy: str, folder: Path) -> None:
    system = folder / "system.json"
    # One node with every core: the processors are interchangeable, and it is AccaSim's fastest.
    system.write_text(
        json.dumps(
            {
                "groups": {"all": {"core": cpus, "mem": 1 << 40}},
                "resources": {"all": 1},
                "equivalence": {"processor": {"core": 1}},
            }
        )
    )
    schedulers = {"fcfs": scheduler_class.FirstInFirstOut, "easy": scheduler_class.EASYBackfilling}
    started = time.perf_counter()
    simulator = simulator_class.Simulator(
        trace,
        str(system),
        schedulers[policy](allocator_class.FirstFit()),
        scheduling_output=False,
        statistics_output=False,
        show_statistics=False,
        RESULTS_FOLDER_PATH=str(folder / "accasim"),
        LOG_LEVEL="ERROR",
    )
    simulator.start_simulation()
    seconds = time.perf_counter() - started
    waits = simulator.mapper.wtimes
    mean_wait = sum(waits) / len(waits)
    print(json.dumps({"jobs": len(waits), "mean_wait_s": mean_wait, "seconds": seconds}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3], Path(sys.argv[4]))
