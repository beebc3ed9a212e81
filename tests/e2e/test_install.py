"""What `make install` puts on a machine. `make check-packages` does the same from a clone, and for Debian."""
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from places import BUILD, ROOT, SANITIZERS, SETTINGS
from simulator import Simulator

PREFIX = SETTINGS["CMAKE_INSTALL_PREFIX"]
UNITS = ["weftd.service", "weftd@.service"]


def run(*command, **extra):
    done = subprocess.run(command, env=os.environ | extra, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == 0, done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def root():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        run("cmake", "--install", BUILD, DESTDIR=folder)
        yield Path(folder)


def installed(root, name):
    (path,) = root.rglob(name)
    return path


def settings(root, unit, key):
    return re.findall(rf"^{key}=-?(.*)", installed(root, unit).read_text(), re.M)


def test_an_ordinary_user_runs_it_outside_the_checkout(root):
    worked = re.findall("^ok: (.*)", run(ROOT / "scripts/try-installed", root, PREFIX, WEFT_SANITIZE=SANITIZERS), re.M)
    assert worked == ["demo", "stock tool", "our opamgt", "opamgt example"] + ["dtest"] * (not SANITIZERS)


def test_it_replaces_nothing_and_enables_nothing(root):
    assert {path.parent.name for path in [*root.rglob("libopamgt*"), *root.rglob("dat.conf")]} == {"weft"}
    assert not [*root.rglob("*.wants"), *root.rglob("ld.so.conf.d"), *root.rglob("opensm*")]
    for page in "man1/weft.1", "man8/weftd.8":
        assert ".TH" in installed(root, page).read_text()


@pytest.mark.parametrize("unit", UNITS)
def test_systemd_accepts_the_unit_and_finds_it_confined(root, unit, tmp_path):
    path = tmp_path / unit.replace("@", "@0x0002c90300000031")
    path.write_text(installed(root, unit).read_text().replace(f"={PREFIX}/", f"={root}{PREFIX}/"))
    assert run("systemd-analyze", "verify", "--man=no", path) == ""
    run("systemd-analyze", "security", "--offline=true", "--threshold=25", path)
    assert {"opensm.service", "opafm.service", "opa-fm.service"} <= set(settings(root, unit, "Conflicts")[0].split())


def test_instances_share_only_the_folder_of_sockets(root):
    for key in "CacheDirectory", "LogsDirectory":
        assert settings(root, "weftd@.service", key) == ["weft/%i"]
    assert settings(root, "weftd.service", "CacheDirectory") == ["opensm"]
    for unit in UNITS:
        assert settings(root, unit, "RuntimeDirectoryPreserve") == ["yes"]
        (folder,) = settings(root, unit, "RuntimeDirectory")
        assert f"/run/{folder}/*.sock".encode() in installed(root, "bin/weft").read_bytes()


@pytest.mark.parametrize("unit", UNITS)
def test_the_units_command_notifies_reloads_and_follows_logrotate(root, unit):
    """This stands in for systemd, with /var in the test's folder."""
    with Simulator("ft2 4 2 4") as sim, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        port = sim.run("ibstat", "-p").split()[0]

        def here(text):
            return text.replace("%i", port).replace("/var/", f"{sim.folder}/var/")

        logs, old = Path(here("/var/log/" + settings(root, unit, "LogsDirectory")[0])), Path(here("/var/cache/opensm"))
        cache = Path(here("/var/cache/" + settings(root, unit, "CacheDirectory")[0]))
        for folder in logs, old, cache:
            folder.mkdir(parents=True, exist_ok=True)
        (old / "guid2lid").write_text(f"{port} 0x0063 0x0063\n")
        (sim.folder / "opensm.conf").write_text("daemon TRUE\nlog_file /nonexistent/log\ndump_files_dir /nonexistent\n")
        systemd.bind(str(sim.folder / "notify"))
        systemd.settimeout(sim.patience)
        sim.environment |= {"OSM_CACHE_DIR": str(cache)}
        for line in settings(root, unit, "ExecStartPre"):
            sim.run(*shlex.split(here(line).replace("$$", "$")))
        line = here(settings(root, unit, "ExecStart")[0]).replace("$WEFTD_OPTIONS", "-F opensm.conf")
        weftd = sim.start(f"{root}{line}".split(),
                          extra={"NOTIFY_SOCKET": systemd.getsockname(), "WATCHDOG_USEC": "90000"})

        heard = []
        while not {b"READY=1", b"STATUS=Subnet up"} <= set(heard) or heard.count(b"WATCHDOG=1") < 3:
            heard.append(systemd.recv(256))
        systemd.close()
        assert weftd.poll() is None, "systemd would take a fork for the end"
        assert "sm lid 99 " in sim.run("sminfo")

        # The real postrotate script runs, with a systemctl that knows only this service.
        (sim.folder / "systemctl").write_text(f'#!/bin/sh\ncase "$*" in *USR1*weftd*) kill -USR1 {weftd.pid};; esac\n')
        (sim.folder / "systemctl").chmod(0o755)
        (sim.folder / "rotate").write_text(here(installed(root, "logrotate.d/weftd").read_text()))
        (sim.folder / "rotate").chmod(0o644)
        run(shutil.which("logrotate", path=sim.environment["PATH"]), "--force", "--state", sim.folder / "rotated",
            sim.folder / "rotate", PATH=f"{sim.folder}:{os.environ['PATH']}")
        sim.wait((logs / "weftd.log").exists, "a new log")
        weftd.send_signal(signal.SIGHUP)
        sim.wait(lambda: any("reloaded" in log.read_text() for log in logs.glob("weftd.log*")), "the reload")
        weftd.terminate()
        assert weftd.wait(sim.patience) == 0
        assert "has stopped" in (logs / "weftd.log").read_text()
        assert "SUBNET UP" in (logs / "weftd.log.1").read_text()
