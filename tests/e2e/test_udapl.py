"""Debian's DAT test programs over Weft's provider. They exit 0 on failure, so their text is matched.

WEFT_REPEAT=20 runs each command line twenty times.
"""
import os
import re
import subprocess

import pytest
import udapl
from places import BUILD

REPEAT = int(os.environ.get("WEFT_REPEAT", "1"))
DTEST_PORT, DAPLTEST_PORT = 15828, 62000
COMPLAINT = re.compile(r"\bERR|Error|error(?!s? *[:=] *0)|FAIL|[Ff]ailed|fails")
both_names = pytest.mark.parametrize("name", udapl.NAMES)

PAIRS = {
    "dtest -b 4096 -B 100": ["Complete. PASSED"],
    "dtest -b 4096 -B 100 -p": ["Complete. PASSED"],
    "dtest -b 4096 -B 100 -c": ["Complete. PASSED"],
    "dtest -W -b 8 -B 200": ["Complete. PASSED"],
    "dtest -D -b 4096 -B 100": ["Complete. PASSED"],
    "dtest -b 1048576 -B 100 -w -u": ["Complete. PASSED"],
    "dtest -b 1048576 -B 20 -w -u": ["Complete. PASSED"],
    "dtestcm -c 100 -b 10 -w": ["Connection Test Complete"],
    "dtestcm -c 20 -b 10 -m": ["Connection Test Complete"],
    "dtestsrq -c 4 -B 8 -t 10 -b 1024": ["SRQ Test Complete"],
    "dtestx": ["IMMEDIATE_DATA test - PASSED", "CMP_SWAP test - PASSED", "FETCH_ADD test - PASSED"],
}

# With fewer iterations a run can be too short for dapltest to print its statistics.
CLIENTS = [
    ("-T T -i 100", "client SR 256 server SR 256"),
    ("-T T -i 100 -V", "client SR 4096 server RW 4096 server RR 4096 server SR 256"),
    ("-T T -i 100 -P", "client RW 4096 1 server RW 2048 4 server RR 1024 1 client RR 2048 1 "
                       "client SR 1024 3 -f server SR 256 3 -f"),
    ("-T T -i 100 -t 2 -w 4 -V", "client SR 1024 3 server SR 1024 3"),
    ("-T T -i 100 -r", "client SR 256 server SR 256"),
    ("-T P -i 100 -p 8 -m b", "RW 65536 1"),
    ("-T P -i 100 -p 8 -m p", "RR 65536 1"),
]

# Cases 13 and 15 crash inside the registry with any provider, and 5 is never supported.
QUERIES = " ".join(f"case{number}" for number in range(18) if number not in (5, 13, 15))
FUNCTIONS = {"hwconn": 4, "endpoint": 3, "pz": 3, "mem": 5, "connmgt": 2, f"queryinfo {QUERIES}": 15}
LIMITS = "limit_ia limit_pz limit_cno limit_evd limit_ep limit_rsp limit_psp limit_lmr limit_rpost"


@pytest.fixture
def island(tmp_path):
    with udapl.island(tmp_path) as made:
        yield made


def check(output, *wanted):
    assert all(text in output for text in wanted) and not COMPLAINT.search(output), output[-4000:]


@both_names
@pytest.mark.parametrize("line", PAIRS)
def test_dtest_family(island, name, line):
    for _ in range(REPEAT):
        server = island.serve(DTEST_PORT, *line.split(), "-P", name)
        client = island.start(*line.split(), "-P", name, "-h", "127.0.0.1")
        check(client.finish(), *PAIRS[line])
        check(server.finish(), *PAIRS[line])


@both_names
def test_dapltest_with_a_server(island, name):
    for _ in range(REPEAT):
        server = island.serve(DAPLTEST_PORT, "dapltest", "-T", "S", "-D", name)
        assert island.listeners() == [f"0100007F:{DAPLTEST_PORT:04X}"], "it listens on loopback alone"
        for options, operations in CLIENTS:
            client = island.start("dapltest", *options.split(), "-D", name, "-s", "127.0.0.1", *operations.split())
            check(client.finish(), "Total WQE" if "-T T" in options else "raw:")
        check(island.start("dapltest", "-T", "Q", "-D", name, "-s", "127.0.0.1").finish())
        check(server.finish(), "Exiting")


@both_names
def test_dapltest_limits(island, name):
    for _ in range(REPEAT):
        output = island.start("dapltest", "-T", "L", "-D", name, "-w", "2", "-m", "20", *LIMITS.split()).finish()
        check(output, *(f"{things}: 20" for things in ("IAs opened", "EPs created", "RSPs created", "LMRs created")))


@both_names
@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.split()[0])
def test_dapltest_functions(island, name, function):
    for _ in range(REPEAT):
        output = island.start("dapltest", "-T", "F", "-D", name, "-s", "127.0.0.1", "-f", *function.split()).finish()
        assert output.count("PASS") == FUNCTIONS[function] and "FAIL" not in output, output
