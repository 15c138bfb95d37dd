"""Prints the rivals' CPU seconds for fill, directions and area, given a float32 and a float64 DEM.

It runs in a Python of its own that has topotoolbox and whitebox-workflows, but not rillmap.
"""

import json
import sys
import time

import topotoolbox
import whitebox_workflows


def cpu_seconds(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def time_topotoolbox(path):
    dem = topotoolbox.read_tif(path)
    seconds, _ = cpu_seconds(lambda: topotoolbox.FlowObject(dem).flow_accumulation())
    return {"topotoolbox d8": seconds}


def time_whitebox(path):
    """The file must be float64, or the small slope that whitebox gives to flats is lost."""
    tools = whitebox_workflows.WbEnvironment()
    dem = tools.read_raster(path)
    hydrology = tools.hydrology
    fill, filled = cpu_seconds(
        lambda: hydrology.depressions_storage.fill_depressions_wang_and_liu(dem=dem)
    )
    d8, _ = cpu_seconds(lambda: hydrology.flow_routing.d8_flow_accum(input=filled))
    multiple, _ = cpu_seconds(lambda: hydrology.flow_routing.fd8_flow_accum(dem=filled, exponent=1))
    return {"whitebox d8": fill + d8, "whitebox multiple": fill + multiple}


if __name__ == "__main__":
    single, double = sys.argv[1:]
    print(json.dumps(time_topotoolbox(single) | time_whitebox(double)))
