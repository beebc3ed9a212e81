"""The files of real sites and of the peers, through `weft config`."""
import json
import os
import re
import subprocess

import pytest
from places import PEERS, ROOT, SHARED, WEFT, peer_environment

SITES = SHARED / "files/config"


def run(*flags):
    return subprocess.run([WEFT, "config", "--json", "--", "-F", os.devnull, *flags], text=True, capture_output=True)


def load(*flags):
    done = run(*flags)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_what_opensm_writes_is_known_and_means_the_defaults(tmp_path):
    written = tmp_path / "opensm.conf"
    subprocess.run(["opensm", "-F", os.devnull, "-c", written], env=peer_environment(), check=True, capture_output=True)
    loaded = load("-F", written)
    assert not loaded["warnings"]
    assert loaded["options"] == {"use_optimized_slvl": "FALSE", "perfmgr": "FALSE"}, "Weft's defaults differ in these"
    names = set(re.findall(r"^\w+", written.read_text(), re.M))
    assert len(names) > 140 and names <= set(re.findall(r"^\| `(\w+)`", (ROOT / "docs/options.md").read_text(), re.M))


def test_the_file_that_opa_fm_ships_loads():
    loaded = load("--opafm", PEERS / "etc/opa-fm/opafm.xml", "-p", "3")
    assert [(fabric["name"], fabric["pkey"], fabric["security"]) for fabric in loaded["virtual_fabrics"]] == [
        ("Default", 1, False), ("Admin", 0x7fff, True)]
    assert loaded["partitions"][0]["groups"] == 8 and loaded["options"]["sm_priority"] == "3"
    assert len(loaded["warnings"]) == 1 and "Sm/Preemption" in loaded["warnings"][0]


def test_keys_are_not_shown():
    assert load("-k", "5ec2e7")["options"] == {"sm_key": "(set)"}


@pytest.mark.outside
def test_an_upstream_site():
    loaded = load("-F", SITES / "opensm-upstream.conf")
    assert not loaded["warnings"] and loaded["options"]["perfmgr_sweep_time_s"] == "5"


@pytest.mark.outside
@pytest.mark.parametrize("name", ["opensm-nvidia-large.conf", "opensm-nvidia-site.conf.erb"])
def test_nvidia_sites(name, tmp_path):
    (tmp_path / name).write_text(re.sub("<%.*%>", "5", (SITES / name).read_text()))
    loaded = load("-F", tmp_path / name)
    summary, engine, _roots = loaded["warnings"]
    assert "ar_tree_asymmetric_flow" in summary and "ar_updn" in engine and "auto" in engine
    assert loaded["options"]["max_op_vls"] == "2"


@pytest.mark.outside
def test_partitions_and_names_of_sites():
    loaded = load("-P", SITES / "partitions-five.conf", "--node-name-map", SITES / "node-name-map")
    assert [(each["pkey"], each["groups"]) for each in loaded["partitions"]] == [
        (1, 1), (2, 1), (3, 1), (0x1000, 1), (0x7fff, 1)]
    assert loaded["node_names"] == 3 and not loaded["warnings"]
    refused = run("-P", SITES / "partitions-typo.conf")
    assert refused.returncode == 2 and "partitions-typo.conf:2:" in refused.stderr
