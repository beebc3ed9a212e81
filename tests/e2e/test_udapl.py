"""Debian's DAT test programs over Weft's provider. They exit 0 on failure, so their text is matched.

WEFT_REPEAT=20 runs each command line twenty times.
"""
import os
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import dat_programs
import pytest

REPEAT = int(os.environ.get("WEFT_REPEAT", "1"))
PORTS = {"dtest": 15828, "dtestcm": 15828, "dtestx": 15828, "dtestsrq": 45248, "dapltest": 62000}
COMPLAINT = re.compile(r"\bERR|Error|error(?!s? *[:=] *0)|FAIL|[Ff]ailed|fails")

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

TOO_QUICK = "Test completed successfully, but cannot calculate stats"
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


def check(output, *wanted):
    assert all(text in output for text in wanted) and not COMPLAINT.search(output), output[-4000:]


def pair(line, island, name):
    words = line.split()
    server = island.serve(PORTS[words[0]], *words, "-P", name)
    client = island.start(*words, "-P", name, "-h", "127.0.0.1")
    check(client.finish(), *PAIRS[line])
    check(server.finish(), *PAIRS[line])


def dapltest_with_a_server(island, name):
    server = island.serve(PORTS["dapltest"], "dapltest", "-T", "S", "-D", name)
    assert island.listeners() == [f"0100007F:{PORTS['dapltest']:04X}"], "it listens on loopback alone"
    for options, operations in CLIENTS:
        client = island.start("dapltest", *options.split(), "-D", name, "-s", "127.0.0.1", *operations.split())
        output, statistics = client.finish(), "Total WQE" if "-T T" in options else "raw:"
        check(output)
        assert statistics in output or TOO_QUICK in output, output[-4000:]
    check(island.start("dapltest", "-T", "Q", "-D", name, "-s", "127.0.0.1").finish())
    check(server.finish(), "Exiting")


def dapltest_alone(island, name):
    output = island.start("dapltest", "-T", "L", "-D", name, "-w", "2", "-m", "20", *LIMITS.split()).finish()
    check(output, *(f"{things}: 20" for things in ("IAs opened", "EPs created", "RSPs created", "LMRs created")))
    for function, passes in FUNCTIONS.items():
        output = island.start("dapltest", "-T", "F", "-D", name, "-s", "127.0.0.1", "-f", *function.split()).finish()
        assert output.count("PASS") == passes and "FAIL" not in output, output


def spinning_pairs(island, name):
    for line in SPINNING:
        pair(line, island, name)


# These would starve each other of the processor.
SPINNING = [line for line in PAIRS if {"-p", "-W", "-D"} & set(line.split())]
CASES = {"dapltest with a server": dapltest_with_a_server, "dapltest alone": dapltest_alone,
         "dtest spinning": spinning_pairs, **{line: partial(pair, line) for line in PAIRS if line not in SPINNING}}


@pytest.mark.parametrize("name", dat_programs.NAMES)
def test_stock_programs(name, tmp_path):
    """They sleep for most of their time, so all run at once, each case on an island of its own."""
    settings = dat_programs.sanitizer_preload()

    def repeat(case):
        with dat_programs.island(tmp_path / case, **settings) as island:
            for _ in range(REPEAT):
                CASES[case](island, name)

    with ThreadPoolExecutor(len(CASES)) as pool:
        outcomes = {case: pool.submit(repeat, case) for case in CASES}
    failures = [f"{case}: {outcome.exception()}" for case, outcome in outcomes.items() if outcome.exception()]
    if failures:
        pytest.fail("\n\n".join(failures), pytrace=False)
