"""The API: its description, partitions, metrics, and who may use it."""
import base64
import contextlib
import csv
import io
import json
import os
import re
import signal
import subprocess
import xml.etree.ElementTree
from pathlib import Path

import pytest
from places import ROOT, WEFT, WEFTD
from simulator import Simulator
from weft_api import OWN_NETWORK, READ_TOKEN, TOKEN, Api, secret

MONITORING = ROOT / "packaging/monitoring"
HOSTILE = ['=cmd|" /C calc"!A0', "<script>&lt;\\N\\", "\x1b[2J\nweft_master 7", "caf\udce9 \u202e", " -1+@x,y"]
PARTITION = "/api/v1/partitions/0x12"


def settings(**values):
    return [word for name, value in values.items() for word in ("--option", f"{name}={value}")]


@pytest.fixture(scope="module")
def served():
    with Simulator("ft2 4 2 4") as sim:
        for number, text in enumerate(HOSTILE, 1):
            sim.fault("describe", f"node{number:05}", "--", text)
        sim.weftd(*settings(http_listen=0, http_token_file=secret(sim.folder / "token", TOKEN),
                            http_hosts="fabric.example", perfmgr="TRUE", perfmgr_sweep_time_s=1))
        yield sim, sim.weftds[sim.first_host][0]


def test_every_described_route_answers_as_described(served):
    api = Api.local(served[0])
    paths = api.json("/api/v1/openapi.json")["paths"]
    examples = {"pkey": "0x7fff", "target": "leaf000:5", "format": "csv"}
    kinds = {"string": str, "number": (int, float), "boolean": bool}
    lists = 0
    for path, methods in paths.items():
        for route in methods.values():
            assert {p["name"] for p in route["parameters"] if p["in"] == "path"} == set(re.findall(r"{(\w+)}", path))
            assert len({p["name"] for p in route["parameters"]}) == len(route["parameters"])
        address = re.sub(r"{(\w+)}", lambda name: examples.get(name[1], "leaf000:5"), path)
        for method in "GET", "PUT", "POST", "DELETE":
            if method.lower() in methods:
                assert api.status(method, address + "?nonsense=1") == 400
            else:
                assert api.status(method, address) == 405
        content = methods.get("get", {}).get("responses", {}).get("200", {}).get("content", {})
        for name, schema in content.get("application/json", {}).get("schema", {}).get("properties", {}).items():
            if "items" in schema and api.status("GET", address) == 200:
                lists += 1
                for row in api.json(address)[name]:
                    columns = schema["items"]["properties"]
                    assert list(row) == list(columns)
                    assert all(v is None or isinstance(v, kinds[columns[k]["type"]]) for k, v in row.items())
    assert lists >= 4 and api.status("GET", "/api/v1/nothing") == 404
    manual = (ROOT / "docs/api.md").read_text()
    assert not [path for path in paths if path.startswith("/ufm") and path not in manual]


def test_descriptions_stay_text_everywhere(served):
    sim = served[0]
    names = [node["name"] for node in Api.local(sim).json("/api/v1/nodes")["nodes"]]
    assert HOSTILE[0] in names and HOSTILE[1] in names
    for words in ["nodes"], ["links"], ["events"], ["export", "ibnetdiscover"], ["export", "slurm"], ["why", "leaf000"]:
        assert not re.search("[\x1b\u202e]|^weft_master", sim.run(WEFT, *words), re.M)
    for form in "csv", "csv-nodes":
        rows = list(csv.reader(io.StringIO(sim.run(WEFT, "export", form))))
        cells = {cell for row in rows for cell in row}
        assert len({len(row) for row in rows}) == 1 and "'" + HOSTILE[0] in cells
        assert not [cell for cell in cells if re.match(r"\s*[=+@-]", cell)]
    drawing = subprocess.check_output(["dot", "-Tsvg"], input=sim.run(WEFT, "export", "graphviz"), text=True)
    assert {name.strip() for name in names} <= {text.strip() for text in xml.etree.ElementTree.XML(drawing).itertext()}


def test_promtool_accepts_the_metrics_and_rules(served):
    sim, api = served[0], Api.local(served[0])
    sim.wait(lambda: "weft_port_" in api.text("/metrics") and "weft_credit_loop" in api.text("/metrics"), "a sweep")
    metrics = api.text("/metrics")
    subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True, env=sim.environment)
    assert "SUCCESS" in sim.run("promtool", "check", "rules", MONITORING / "weft.rules.yml")
    used = {name for file in MONITORING.iterdir() for name in re.findall(r"weft_\w+", file.read_text())}
    assert used <= set(re.findall(r"^# TYPE (\w+)", metrics, re.M))


def in_network_of(manager):
    return ["nsenter", "--target", str(manager.process.pid), "--user", "--net", "--preserve-credentials"]


@contextlib.contextmanager
def served_to_all():
    """With TLS on every address, of a network that has only loopback."""
    with Simulator("ft2 2 1 2") as sim:
        sim.run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout",
                "key", "-out", "cert", "-subj", "/CN=weft", "-addext", "subjectAltName=IP:127.0.0.1")
        options = settings(http_listen="0.0.0.0:9315", http_certificate_file="cert", http_key_file="key",
                           http_token_file=secret(sim.folder / "token", TOKEN), sweep_interval=0,
                           http_read_token_file=secret(sim.folder / "read", READ_TOKEN))
        yield sim, in_network_of(sim.start_manager([*OWN_NETWORK, WEFTD, *options], "", True, None))


def test_beyond_loopback_takes_tls_and_a_token():
    with served_to_all() as (sim, inside):
        def weft(*words, exits=0, scheme="https", **variables):
            sim.run(*inside, "env", f"WEFT_URL={scheme}://127.0.0.1:9315",
                    *(f"{name}={value}" for name, value in variables.items()), WEFT, *words, exits=exits)

        weft("status", SSL_CERT_FILE="cert", WEFT_TOKEN_FILE="read")
        weft("undrain", "leaf000:1", SSL_CERT_FILE="cert", WEFT_TOKEN_FILE="token")
        weft("undrain", "leaf000:1", SSL_CERT_FILE="cert", WEFT_TOKEN_FILE="read", exits=2)
        weft("status", SSL_CERT_FILE="cert", exits=2)
        weft("status", WEFT_TOKEN_FILE="read", exits=2)
        weft("status", scheme="http", WEFT_TOKEN_FILE="read", exits=2)


def test_prometheus_scrapes_without_a_packet_and_runs_the_dashboard():
    with served_to_all() as (sim, inside):
        def query(expression):
            return sim.run(*inside, "promtool", "query", "instant", "http://127.0.0.1:9090", expression)

        def scraped():
            with contextlib.suppress(RuntimeError):
                return "=> 6 @" in query("weft_links")

        def swept_at():
            return re.findall(r"^weft_counters_sweep_time_seconds (.*)", api.text("/metrics"), re.M)

        def scrape_is_silent():
            before = sim.status()["packets"]
            return swept_at() and sim.status()["packets"] == before

        api = Api.local(sim)
        api.json("/api/v1/counters/top")  # brings one sweep forward
        sim.wait(swept_at, "the sweep")
        first = swept_at()
        job = {"job_name": "weft", "scheme": "https", "scrape_interval": "500ms", "tls_config": {"ca_file": "cert"},
               "authorization": {"credentials_file": "read"}, "static_configs": [{"targets": ["127.0.0.1:9315"]}]}
        config = sim.write(json.dumps({"rule_files": [str(MONITORING / "weft.rules.yml")], "scrape_configs": [job]}))
        sim.start([*inside, "prometheus", f"--config.file={config}", "--storage.tsdb.path=samples",
                   "--web.listen-address=127.0.0.1:9090"], extra={"LD_PRELOAD": ""}, stderr=subprocess.DEVNULL)
        sim.wait(scraped, "a scrape")
        assert "=> 15 @" in query("count(weft_port_transmit_bytes_total)")
        sim.wait(scrape_is_silent, "a scrape between two of the manager's polls")
        assert swept_at() == first
        panels = json.loads((MONITORING / "weft.dashboard.json").read_text())["panels"]
        queries = [target["expr"].replace("$job", "weft") for panel in panels for target in panel["targets"]]
        assert "=> 2 @" not in query(queries[0]) and "=> 1 @" in query(" or ".join(f"({each})" for each in queries))


@pytest.mark.parametrize("values, says", [
    ({"http_listen": "0.0.0.0:0"}, "beyond this machine"),
    ({"http_listen": "[::]:0", "http_token_file": "token"}, "beyond this machine"),
    ({"http_listen": "fabric:80"}, "numeric"), ({"http_listen": "70000"}, "give PORT"),
    ({"http_listen": 0, "http_token_file": "short"}, "16 characters"),
    ({"http_listen": 0, "http_token_file": "open"}, "every user"),
    ({"http_listen": 0, "http_certificate_file": "token"}, "certificate")])
def test_unsafe_settings_stop_the_start(served, values, says):
    sim = served[0]
    secret(sim.folder / "short", "secret")
    secret(sim.folder / "open", TOKEN).chmod(0o644)
    manager = sim.start_manager([*OWN_NETWORK, WEFTD, *settings(**values)], "node00009", False, None)
    assert manager.process.wait(60) == 2 and says in manager.log() and "MASTER" not in manager.log()


def test_host_origin_and_credentials_are_checked(served):
    anonymous, owner = Api.tcp(served[1]), Api.tcp(served[1], TOKEN)
    for host, status in {"localhost:1": 200, "[::1]:1": 200, "Fabric.example": 200, "other.example": 421,
                         "localhost.example": 421, "127.0.0.1.example": 421, "": 421}.items():
        assert anonymous.status("GET", "/api/v1/nodes", Host=host) == status
    for origin, status in {"http://127.0.0.1": 200, "http://127.0.0.1:1": 403, "null": 403}.items():
        assert owner.status("DELETE", PARTITION, Origin=origin) == status
    for path, methods in anonymous.json("/api/v1/openapi.json")["paths"].items():
        for method in set(methods) - {"get"}:
            assert anonymous.status(method.upper(), path) == 401
    for header in "Bearer", "Bearer " + TOKEN[:-1], f"Bearer {TOKEN}x", "Basic", "Basic !", "Basic Og==", TOKEN:
        assert anonymous.status("DELETE", PARTITION, Authorization=header) == 401
    assert owner.status("GET", "/api/v1/plan/reload") == 403 and TOKEN not in served[1].log()


def test_tcp_is_off_unless_asked_and_changes_nothing_without_a_token():
    with Simulator("ft2 2 1 2") as sim:
        manager = sim.start_manager([*OWN_NETWORK, WEFTD], "", True, None)
        assert sim.run(*in_network_of(manager), "ss", "-Hltn") == "" and manager.stop() == 0
        api = Api.tcp(sim.weftd("--http", "0"), TOKEN)
        assert api.status("GET", "/healthz") == 200 and api.status("PUT", PARTITION, {}) == 403


@pytest.mark.parametrize("body", [
    b"{", b"[]", b'{"full": [], "full": []}', b'{"name": "\xff"}', b"[" * 100000, {"ful": []}, {"full": "0x1"},
    {"full": [1]}, {"full": ["0"]}, {"limited": ["0x12345678123456789"]}, {"name": "a b;"}, {"ipoib": "yes"}],
    ids=lambda body: str(body)[:30])
def test_a_bad_body_changes_nothing(served, body):
    api = Api.local(served[0])
    assert api.status("PUT", PARTITION, body) == 400 and api.status("GET", PARTITION) == 404


def test_stalled_and_oversized_clients_keep_nobody_out():
    with Simulator("ft3 8") as sim, contextlib.ExitStack() as stack:
        manager = sim.weftd("--http", "0")
        api = Api.tcp(manager)
        for number in range(400):
            client = stack.enter_context(api.connect())
            whole = b"GET /api/v1/%s HTTP/1.1\r\nHost: localhost\r\n\r\n"
            with contextlib.suppress(ConnectionError):
                client.sendall([whole % b"events/stream", whole % b"links" * 20, *[b"GET /"] * 6][number % 8])
            if number % 3 == 0:
                client.close()
        sim.fault("unplug", sim.switches()[0] + ":5")
        manager.wait_up(2)
        assert api.json("/api/v1/status")["up"] and len(os.listdir(f"/proc/{manager.process.pid}/fd")) < 200
        for flood in (b"GET /" + b"a" * 100000, b"PUT /metrics HTTP/1.1\r\nContent-Length: 99999999\r\n\r\n",
                      whole % b"events/stream" + b"x" * 50000000):
            with api.connect() as client, contextlib.suppress(ConnectionError):
                client.sendall(flood)
                while client.recv(1 << 16):
                    pass
        assert api.status("GET", "/healthz") == 200 and manager.stop() == 0


def keys_of(sim, name, master=None):
    lid = (master or Api.local(sim)).json(f"/api/v1/nodes?name={name}*")["nodes"][0]["lid"]
    return [key for key in re.findall(r"0x\w{4}", sim.run("smpquery", "pkeys", str(lid))) if key != "0x0000"]


def test_partitions_reach_the_ports_and_outlive_a_reload_and_a_crash():
    with Simulator("ft2 2 1 2") as sim:
        manager, api = sim.weftd(), Api.local(sim)
        guids = [node["port_guid"] for node in api.json("/api/v1/nodes?type=adapter")["nodes"]]
        wanted = {"name": "blue", "full": guids[1:2], "limited": guids[2:3]}
        assert api.json(PARTITION, "PUT", wanted)["changed"] and not api.json(PARTITION, "PUT", wanted)["changed"]
        manager.wait_up(2)
        manager.process.send_signal(signal.SIGHUP)
        manager.wait_up(3)
        assert "0x8012" in keys_of(sim, "node00001") and "0x0012" in keys_of(sim, "node00002")
        manager.process.kill()
        manager.process.wait()
        manager = sim.weftd()
        assert "0x8012" in keys_of(sim, "node00001") and keys_of(sim, "node00003") == ["0xffff"]
        assert api.json(PARTITION, "DELETE")["changed"] and not api.json(PARTITION, "DELETE")["changed"]
        manager.wait_up(2)
        assert keys_of(sim, "node00001") == ["0xffff"]
        saved = sim.folder / "weft-partitions.json"
        saved.unlink()
        saved.mkdir()
        assert api.status("PUT", PARTITION, wanted) == 500 and api.status("GET", PARTITION) == 404
        manager.stop()
        saved.rmdir()
        for text in '{"version": 2, "partitions": {}}', '{"version": 1, "partitions": {"0x1": 3}}', '{"vers':
            saved.write_text(text)
            assert sim.weftd(wait=False).process.wait(60) == 2 and saved.read_text() == text


def test_partitions_follow_the_master_there_and_back():
    other = "node00003"
    with Simulator("ft2 2 1 2") as sim:
        master, first = sim.weftd("-p", "9"), Api.local(sim)
        second = Api(Path(sim.own_state(other)["WEFT_SOCKET"]))
        guids = [node["port_guid"] for node in first.json("/api/v1/nodes?type=adapter")["nodes"]]
        standby = sim.weftd(node=other, wait=False)
        standby.wait_for("keeping a copy")
        assert second.status("PUT", PARTITION, {}) == 503
        first.json(PARTITION, "PUT", {"full": [guids[1], *(hex(number) for number in range(1, 100))]})
        sim.wait((second.place.parent / "weft-partitions.json").exists, "the copy to be saved")
        master.process.kill()
        standby.wait_up()
        assert "0x8012" in keys_of(sim, "node00001", second)
        second.json(PARTITION, "PUT", {"full": guids[2:3]})
        master = sim.weftd("-p", "9")
        assert "0x8012" in keys_of(sim, "node00002") and keys_of(sim, "node00001") == ["0xffff"]
        master.wait_for("weft-partitions.json.replaced")
        assert guids[1] in (sim.folder / "weft-partitions.json.replaced").read_text()


@pytest.mark.parametrize("priority", ["0", "9"], ids=["as standby", "as master"])
def test_a_manager_that_missed_changes_learns_them_from_a_later_one(priority):
    other, removed, later = "node00003", "/api/v1/partitions/0x13", "/api/v1/partitions/0x14"
    with Simulator("ft2 2 1 2") as sim:
        master, first = sim.weftd("-p", "9"), Api.local(sim)
        second = Api(Path(sim.own_state(other)["WEFT_SOCKET"]))
        guids = [node["port_guid"] for node in first.json("/api/v1/nodes?type=adapter")["nodes"]]
        for partition in PARTITION, removed:
            first.json(partition, "PUT", {"full": guids[1:2]})
        standby = sim.weftd("-p", "5", node=other, wait=False)
        sim.wait((second.place.parent / "weft-partitions.json").exists, "the copy to be saved")
        standby.stop()
        first.json(PARTITION, "PUT", {"full": [guids[2], *(hex(number) for number in range(1, 100))]})
        first.json(removed, "DELETE")
        master.stop()

        sim.weftd("-p", "5", node=other)
        second.json(later, "PUT", {"full": guids[2:3]})
        returned = sim.weftd("-p", priority, wait=False)
        if priority == "9":
            returned.wait_up()
        ruler = first if priority == "9" else second
        sim.wait(lambda: keys_of(sim, "node00001", ruler) == ["0xffff"], "the revoked keys to go")
        assert sorted(keys_of(sim, "node00002", ruler)) == ["0x8012", "0x8014", "0xffff"]
        sim.wait(lambda: len({(api.place.parent / "weft-partitions.json").read_text() for api in (first, second)}) == 1,
                 "both files to agree")


def test_the_calls_of_ib_kubernetes():
    with Simulator("ft2 2 1 2") as sim:
        fixed = sim.write("Default=0x7fff: ALL=full;\nstore=0x6: 0x0200000000000007=full;\n")
        manager = sim.weftd("-P", fixed, *settings(http_listen=0, http_token_file=secret(sim.folder / "token", TOKEN)))
        api = Api(Api.tcp(manager).place, {"Content-Type": "application/json; charset=utf-8", "Authorization":
                                           "Basic " + base64.b64encode(f"admin:{TOKEN}".encode()).decode()})
        guid = api.json("/api/v1/nodes?name=node00002*")["nodes"][0]["port_guid"][2:]
        listing, removal = "/ufmRest/resources/pkeys/?guids_data=true", "/ufmRest/actions/remove_guids_from_pkey"
        assert api.json("/ufmRest/app/ufm_version")["ufm_release_version"]
        for each in guid, "0200000000000001", guid:
            api.json("/ufmRest/resources/pkeys", "POST",
                     {"pkey": "0x000A", "index0": True, "ip_over_ib": True, "membership": "full", "guids": [each]})
        sim.wait(lambda: "0x800a" in keys_of(sim, "node00002"), "the key")
        assert keys_of(sim, "node00002")[0] == "0x800a"
        assert api.json("/api/v1/why?from=node00002&join=true&pkey=0xa")["groups"][0]["reason"] is None
        assert [member["guid"] for member in api.json(listing)["0x000a"]["guids"]] == [guid, "0200000000000001"]
        assert api.status("POST", removal, {"pkey": "0x0006", "guids": ["0200000000000007"]}) == 409
        for _ in range(2):
            api.json(removal, "POST", {"pkey": "0x000A", "guids": [guid, "0200000000000001"]})
        sim.wait(lambda: keys_of(sim, "node00002") == ["0xffff"], "the key to go")
        assert list(api.json(listing)) == ["0x0006", "0x7fff"]
