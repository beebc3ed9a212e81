"""Runs each cmocka program."""
import subprocess

import pytest
from places import BUILD, ROOT

PROGRAMS = sorted(f"{source.parent.name}_{source.stem}" for source in ROOT.glob("tests/unit/*/*_test.c"))


@pytest.mark.parametrize("program", PROGRAMS)
def test_unit(program, tmp_path):
    done = subprocess.run([BUILD / "unit" / program], cwd=tmp_path, text=True, errors="replace", timeout=600,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == 0 and "[  PASSED  ]" in done.stdout, done.stdout[-8000:]
