"""Runs the conformance suite of the uDAPL provider, and gives the provider bad lines of dat.conf.

libfabric's shm takes milliseconds to make an endpoint, so the crowd of connections is smaller there.
WEFT_CONNECTIONS=1000 makes it as large as on tcp.
"""
import os

import pytest
from dat_programs import LIBRARY, island
from places import BUILD

SUITE = BUILD / "tests/dapl/dat_conformance"
MOVING_DATA = ["transfers.c", "traffic.c", "a_peer_killed_in_full_flow_leaves_all_work_accounted_for"]


def run(folder, *words, **settings):
    with island(folder, **settings) as place:
        program = place.start(SUITE, *words)
        return program.finish(), program.process.returncode


def passes(output, status):
    faults = [line for line in output.splitlines() if not line.startswith(("[ RUN", "[       OK"))]
    assert status == 0 and "[  PASSED  ]" in output and "Sanitizer" not in output, "\n".join(faults)[-8000:]


def run_line(folder, parameters, *words, **settings):
    conf = folder / "dat.conf"
    conf.write_text(f'own u2.0 nonthreadsafe default "{LIBRARY}" weft.0.1 "{parameters}" ""\n')
    return run(folder, "own", *words, DAT_OVERRIDE=str(conf), **settings)


@pytest.mark.parametrize("name, crowd", [("weft-tcp", "1000"), ("weft-shm", "50")])
def test_conformance(name, crowd, tmp_path):
    passes(*run(tmp_path, name, WEFT_CONNECTIONS=os.environ.get("WEFT_CONNECTIONS", crowd)))


def test_copying_as_on_hardware(tmp_path):
    passes(*run_line(tmp_path, "tcp lo copy", *MOVING_DATA))


def test_shm_where_processes_may_not_read_each_other(tmp_path):
    passes(*run(tmp_path, "weft-shm", *MOVING_DATA, FI_SHM_DISABLE_CMA="1"))


@pytest.mark.parametrize("parameters, complaint", [
    ("tcp", "expected PROVIDER ADDRESS"),
    ("tcp 0.0.0.0", "would listen everywhere"),
    ("tcp nowhere0", "neither an IPv4 address nor an interface"),
    ("tcp 127.0.0.1 nonesuch", "no such provider"),
])
def test_a_bad_line_is_explained(parameters, complaint, tmp_path):
    output, status = run_line(tmp_path, parameters, "an_adapter_describes_itself")
    assert status and f'weft-dapl: dat.conf: own: "{parameters}": ' in output and complaint in output, output
