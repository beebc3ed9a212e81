"""weft export and weft diff on files, with Slurm as the judge of its own format."""
import json
import os
import re
import signal
import subprocess

import pytest
from places import PEERS, WEFT, peer_environment
from testbed import generate
from weft_api import OWN_NETWORK

# What slurmctld logs next, once it has accepted the topology.
LOADED = "route default plugin loaded"


def weft(*words, exits=0):
    done = subprocess.run([WEFT, *words], capture_output=True, text=True)
    assert done.returncode == exits, done.stderr
    return done.stdout


def slurm_reads(folder, topology, hosts):
    """The log of a controller that has loaded the topology, in a network of its own."""
    (folder / "topology.conf").write_text(topology)
    (folder / "slurm.conf").write_text("\n".join([
        "ClusterName=test", "SlurmctldHost=localhost", "SlurmUser=nobody", "AuthType=auth/none", "CredType=cred/none",
        f"PluginDir={next(PEERS.glob('usr/lib/*/slurm-wlm'))}", f"StateSaveLocation={folder}", "MailProg=/bin/true",
        f"SlurmctldPidFile={folder}/pid", "TopologyPlugin=topology/tree",
        *(f"NodeName={host} NodeAddr=127.0.0.1 Port={7000 + number}" for number, host in enumerate(hosts)),
        "PartitionName=all Nodes=ALL", ""]))
    environment = peer_environment()
    environment["LD_LIBRARY_PATH"] += f":{next(PEERS.glob('usr/lib/*/slurm-wlm'))}"
    log = ""
    with subprocess.Popen([*OWN_NETWORK, "unshare", "--map-user=nobody", "--map-group=nogroup",
                           "timeout", "60", "slurmctld-wlm", "-D", "-c", "-vv", "-f", folder / "slurm.conf"],
                          env=environment, stderr=subprocess.PIPE, text=True, start_new_session=True) as controller:
        for line in controller.stderr:
            log += line
            if LOADED in line:
                break
        os.killpg(controller.pid, signal.SIGKILL)
    return log


@pytest.mark.parametrize("shape", ["ft3 4", "ft2 4 2 4", "torus 3 3 2 1"])
def test_slurm_accepts_the_export(tmp_path, shape):
    topology = generate(tmp_path / "topo", shape)
    hosts = sorted(set(re.findall(r'"(node\d+) ', topology.read_text())))
    log = slurm_reads(tmp_path, weft("export", "slurm", topology), hosts)
    assert LOADED in log and not re.search("fatal|WARNING|lack|no switch|TOPOLOGY", log), log
    assert f"nodes:node[{hosts[0][4:]}-{hosts[-1][4:]}]" in log


def test_slurm_can_refuse(tmp_path):
    assert re.search("fatal.*nowhere", slurm_reads(tmp_path, "SwitchName=top Switches=nowhere\n", ["node1"]))


def test_an_adapter_filter_picks_one_rail(tmp_path):
    topology = generate(tmp_path / "topo", "ft2 2 1 2")
    text = topology.read_text().replace("node00002 mlx5_0", "node00000 mlx5_1").replace("leaf001", "spine000")
    topology.write_text(text.replace("node00003 mlx5_0", "MT4123 ConnectX6 Mellanox Technologies"))
    leaves = re.findall(r"SwitchName=(\S+) Nodes=(.*)", weft("export", "slurm", topology, "--adapter", "*_1"))
    assert [(name[:5], hosts) for name, hosts in leaves] == [("guid-", "node00000")]
    assert "MT4123" not in weft("export", "slurm", topology)
    assert weft("export", "slurm", topology, "--adapter", "hfi1_0", exits=2) == ""


def test_diff_tells_missing_moved_and_slowed(tmp_path):
    saved, now = generate(tmp_path / "saved", "ft2 2 2 3"), tmp_path / "now"
    weft("export", "ibnetdiscover", saved, "-o", now)
    assert json.loads(weft("diff", saved, now, "--json"))["differences"] == []
    swap = {"node00000": "node00004", "node00004": "node00000"}
    guids = {name: guid.lstrip("0") for guid, name in re.findall(r'^Ca.*"H-(\w+)".*"(\w+) ', saved.read_text(), re.M)}
    other = {guids[a]: guids[b] for a, b in swap.items()}
    lines = [line.replace("4xEDR", "1xEDR") for line in saved.read_text().splitlines()]
    now.write_text("\n".join(lines))
    slowed = json.loads(weft("diff", saved, now, "--json", exits=1))["differences"]
    assert len(slowed) == 10 and {(row["change"], row["was"], row["now"]) for row in slowed} == {
        ("slowed", "4xEDR", "1xEDR")}
    assert weft("diff", now, saved).count("faster") == 10
    now.write_text(re.sub("|".join(other), lambda guid: other[guid[0]], saved.read_text()))
    moved = json.loads(weft("diff", saved, now, "--json", exits=1))["differences"]
    assert {(row["change"], row["was"], row["now"]) for row in moved} == {
        ("moved", "leaf000:1", "leaf001:2"), ("moved", "leaf001:2", "leaf000:1")}
    now.write_text(saved.read_text().replace(guids["node00001"], "2c903000000aa"))
    rows = json.loads(weft("diff", saved, now, "--json", "-w", "what=node", exits=1))["differences"]
    assert [row["change"] for row in rows] == ["missing", "new"]
