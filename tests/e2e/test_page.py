"""The page in headless Chromium, over `weft demo` and over weftd."""
import json
import re
import socket
import urllib.error
import urllib.request

import pytest
from browser import Browser, demo
from places import ROOT, SHARED, WEFT
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from simulator import Simulator
from testbed import generate

ODD_NAMES = ["<img src=x onerror=document.title=1>", "</a><b>bold</b> &amp; 'so'", "=1+1 \\ ${x} %s"]
TOKEN = "0123456789abcdef"
ROWS = """state.layout.blocks.reduce(
    (rows, {row, switches}) => ({...rows, [row]: (rows[row] ?? 0) + switches.length}), {})"""


def ask(url, method="GET", **headers):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, method=method, headers=headers)) as answer:
            return answer.status, answer.read()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def api(served, path):
    return json.loads(ask(f"{served['api']}/api/v1/{path}")[1])


@pytest.fixture(scope="module")
def chromium():
    with Browser() as started:
        yield started


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.script_errors() == []


@pytest.fixture(scope="module")
def served():
    with demo("ft3", "8") as started:
        yield started


@pytest.fixture
def page(browser, served):
    browser.visit(served["page"])
    return browser


@pytest.fixture(scope="module")
def hosts(served):
    return api(served, "nodes?type=adapter")["nodes"]


def search(page, text):
    page.type("/", text, Keys.ENTER)


def test_every_file_is_served_as_it_is(served):
    for path in (ROOT / "src/api/web").iterdir():
        assert ask(f"{served['api']}/page/{path.name}") == (200, path.read_bytes())
    assert ask(f"{served['api']}/page/nothing.js")[0] == 404


def test_the_map_agrees_with_the_lists_and_is_sent_once(served):
    drawn = api(served, "map")
    guids = [node[0] for node in drawn["nodes"]]
    assert {(node[0], node[1], node[5][2]) for node in drawn["nodes"]} == {
        (node["guid"], node["name"], node["lid"]) for node in api(served, "nodes")["nodes"]}
    assert {frozenset([(guids[a], i), (guids[b], j)]) for a, i, b, j, _ in drawn["cables"]} == {
        frozenset([(link["from_guid"], link["from_port"]), (link["to_guid"], link["to_port"])])
        for link in api(served, "links")["links"]}
    assert api(served, f"map?unless={drawn['digest']}") == {"digest": drawn["digest"]}


def test_health_load_and_events(page):
    page.expect("#tiles", "Hosts\n128")
    page.expect("#tiles", "Verified")
    page.expect("#busiest", "%")
    page.expect("#events", "SUBNET UP")
    assert "token" not in page.current_url
    page.find_element(By.ID, "event-filter").send_keys("no such words")
    assert page.text("#events") == ""


def test_search_by_name_guid_and_lid(page, hosts):
    spellings = [hosts[9]["name"].upper(), hosts[20]["guid"], hosts[31]["port_guid"][2:], f"lid {hosts[42]['lid']}",
                 hex(hosts[53]["lid"])]
    for host, text in zip(hosts[9::11], spellings):
        search(page, text)
        page.expect("#view-inspect", host["guid"])
    page.type("/", "no such node")
    page.expect("#search-offers", "Nothing matches")


def test_a_port_has_plots_and_a_preview(page, hosts):
    search(page, hosts[5]["name"])
    page.until(lambda: re.search(r"out [\d.]+ Gb/s", page.text(".plot")), "a rate")
    page.press("Preview drain")
    page.expect("#preview", "would cut off 1 host")


def test_previewing_a_trunk_changes_nothing(page, served):
    link = api(served, "links?kind=trunk")["links"][0]
    search(page, f"{link['from']}:{link['from_port']}")
    page.press("Preview drain")
    page.expect("#preview", "Safe to drain")
    assert api(served, "status")["links"]["drained"] == 0


def test_the_path_is_the_one_in_force(page, served, hosts):
    page.press("Path")
    page.until(page.find_element(By.ID, "path-from").is_displayed, "the form")
    for end, host in (("from", hosts[0]), ("to", hosts[-1])):
        page.find_element(By.ID, f"path-{end}").send_keys(host["name"], Keys.ENTER)
    hops = api(served, f"why?from={hosts[0]['guid']}&to={hosts[-1]['guid']}")["hops"]
    page.expect("#path-result", f"{len(hops)} cables")
    assert page.text(".hops a").split("\n")[:len(hops)] == [hop["from"]["name"] for hop in hops]
    assert page.evaluate("state.path.length") == len(hops)


def test_the_map_by_keyboard_by_pointer_and_as_text(page):
    canvas = page.find_element(By.ID, "canvas")
    canvas.send_keys(Keys.RIGHT, Keys.RIGHT)
    leaf = page.text("#tip strong")
    page.type(Keys.DOWN)
    assert "Adapter" in page.text("#tip")
    page.type(Keys.UP, Keys.ENTER)
    page.expect("#view-inspect h2", leaf)
    name, x, y = page.evaluate("""{
        const {clientWidth: width, clientHeight: height} = document.getElementById("canvas");
        const node = state.layout.blocks.at(-1).switches[0];
        const {x, y} = new Scene(state.layout, {zoom: 1, x: 0.5, y: 0.5, width, height}).pointOf(node);
        return [node.name, x - width / 2, y - height / 2]; }""")
    ActionChains(page).move_to_element_with_offset(canvas, x, y).click().perform()
    page.expect("#view-inspect h2", name)
    page.press("Outline")
    page.expect("#view-outline", "Pod 1")
    page.find_element(By.TAG_NAME, "summary").send_keys(Keys.ENTER)
    page.expect("#view-outline", leaf)


def test_the_theme_reaches_the_canvas_and_is_kept(page):
    def light():
        return page.evaluate("document.querySelector('canvas').getContext('2d').getImageData(1,1,1,1).data[0]") > 128
    was = page.text("#theme") == "Dark"
    page.until(lambda: light() == was, "the first theme")
    page.press("Dark" if was else "Light")
    page.until(lambda: light() != was, "the other theme")
    page.refresh()
    page.expect("#theme", "Light" if was else "Dark")


def test_pulling_a_cable_and_plugging_it_back(browser):
    with demo("ft2", "4", "2", "4") as own:
        browser.visit(own["page"])
        browser.press("Pull a busy cable")
        browser.expect("#problems", "down")
        browser.expect("#events", "link-down")
        browser.expect("#tiles", "Cables\n23")
        (port,) = api(own, "demo")["unplugged"]
        assert ask(f"{own['api']}/api/v1/demo/unplugged/{port}", "DELETE")[0] == 401
        browser.press("Plug back")
        browser.expect("#tiles", "Cables\n24")
    browser.expect("#verdict", "No answer")


def test_weftd_keeps_odd_names_as_text_and_pulls_no_cables(browser, tmp_path):
    text = generate(tmp_path / "plain", "ft2 4 2 4").read_text()
    for plain, odd in zip(sorted(set(re.findall(r'# "(leaf[^"]*)"', text))), [*ODD_NAMES, "red\x1b]0;title\x07"]):
        text = text.replace(f'"{plain}"', f'"{odd}"')
    (tmp_path / "odd").write_text(text)
    port = free_port()
    url, token = f"http://127.0.0.1:{port}", TOKEN
    with Simulator(tmp_path / "odd") as sim:
        sim.weftd("-F", sim.write(f"http_listen {port}\nhttp_token_file {sim.write(token)}\n"))
        browser.visit(f"{url}/#token={token}")
        browser.expect("#verdict", "Healthy")
        for name in ODD_NAMES:
            search(browser, name)
            browser.expect("#view-inspect h2", name)
        odd = next(node for node in api({"api": url}, "nodes")["nodes"] if node["name"] == ODD_NAMES[0])
        cable = next(link for link in api({"api": url}, f"links?node={odd['guid']}&kind=trunk")["links"])
        target = f"{odd['guid']}:{cable['from_port']}"
        assert ask(f"{url}/api/v1/demo/unplugged/{target}", "PUT", Authorization=f"Bearer {token}")[0] == 404
        sim.fault("unplug", target)
        browser.type(Keys.ESCAPE)
        browser.expect("#problems", ODD_NAMES[0])
        browser.expect("#events", ODD_NAMES[0])
        assert not browser.find_elements(By.CSS_SELECTOR, "main img, main b, #demo *")
        assert not browser.evaluate("state.fabric.nodes.some(({name}) => /[\\x00-\\x1f]/.test(name))")


def test_behind_a_token_it_shows_drains_and_losses(browser):
    port = free_port()
    with Simulator("ft2 4 2 4") as sim:
        sim.weftd("-F", sim.write(f"http_listen {port}\nhttp_read_token_file {sim.write(TOKEN)}\n"))
        assert ask(f"http://127.0.0.1:{port}/api/v1/map")[0] == 401
        browser.get(f"http://anyone:{TOKEN}@127.0.0.1:{port}/api/v1/status")  # as if typed at the browser's prompt
        browser.visit(f"http://127.0.0.1:{port}/")
        browser.expect("#events", "SUBNET UP")
        sim.run(WEFT, "drain", "leaf001:5")
        browser.expect("#problems", "drained")
        sim.fault("unplug", sim.hosts()[-1] + ":1")
        browser.expect("#tiles", "Hosts\n15\n1 gone")
        browser.press(browser.text("#problems a").split("\n")[0])
        browser.expect("#view-inspect", "Why it carries no data")


@pytest.mark.parametrize("shape, summary, rows", [
    ("ft3 8 --cut 0.04 --absent 0.2 --shuffle", "3 tiers, 8 pods", {"Leaves": 32, "Spines": 32, "Cores": 16}),
    ("ft2 6 3 8 --upper-hosts 1 --aggregation", "2 tiers", {"Leaves": 6, "Spines": 3}),
    ("rail 3 4 4 4", "2 tiers, 3 units", {"Leaves": 12, "Spines": 4}),
    ("dfp 4 3 3", "2 tiers, 4 pods", {"Leaves": 12, "Spines": 12}),
    ("torus 6 5 3 1 --cut 0.02 --shuffle", "6 × 5 × 3 grid", {"Switches": 90}),
    ("hypercube 4 1", "4 × 4 grid", {"Switches": 16}),
    ("random 20 4 1", "No tiers", {"Switches": 20}),
    ("star 4", "1 tier", {"Switches": 1}),
])
def test_shapes_are_recognised(browser, tmp_path, shape, summary, rows):
    with demo(generate(tmp_path / "topology", shape)) as own:
        browser.visit(own["page"])
        assert (browser.text("#shape"), browser.evaluate(ROWS)) == (summary, rows)


@pytest.mark.outside
def test_selene_is_grouped(browser):
    with demo(SHARED / "files/topologies/selene-compute.topo") as own:
        browser.visit(own["page"])
        assert browser.text("#shape") == "3 tiers, 34 pods"
        whole = "new Scene(state.layout, {zoom: 1, x: 0.5, y: 0.5, width: 1000, height: 500})"
        assert browser.evaluate(f"{whole}.wires.length") < 1000
