"""Times every feature through every interface, on one core, beside the peers."""

import os

os.environ |= {"NUMBA_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}

import argparse
import json
import subprocess
from pathlib import Path

import interfaces
import scale
import targets

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", default=["targets", "interfaces", "scale"])
parser.add_argument("--peers", help="a Python that has the packages of peers.txt")
parser.add_argument("--layouts", type=Path, help="a folder of Berkeley's .lay files")
options = parser.parse_args()

if "targets" in options.parts:
    peers = {}
    if options.peers:
        script = Path(__file__).with_name("peers.py")
        peers = json.loads(subprocess.check_output([options.peers, script]).splitlines()[-1])
    print(targets.table(peers, options.layouts), flush=True)
if "interfaces" in options.parts:
    print(interfaces.rates_table(), interfaces.commands_table(), sep="\n", flush=True)
if "scale" in options.parts:
    print(scale.table())
