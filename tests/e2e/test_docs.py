"""Runs the commands that README.md and docs/ show.

A page's ```sh blocks run in order in one shell, in an empty folder, on the first host of a simulated
`weft gen ft2 4 2 4` that has a manager. One ```sh omni-path block makes the page's fabric Omni-Path.
What needs root, hardware or a site's files, or never ends, goes in a ```console block after "$ ".
"""
import re
import subprocess

import pytest
from places import BUILD, ROOT, WEFT, WEFTD
from simulator import Simulator

PAGES = {str(path.relative_to(ROOT)): path.read_text() for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
BLOCK = re.compile(r"^ *```([^\n]*)\n(.*?)^ *```$", re.M | re.S)


def blocks(page, language):
    return [text for tag, text in BLOCK.findall(PAGES[page]) if tag.split(" ")[0] == language]


@pytest.mark.parametrize("page", sorted(page for page in PAGES if blocks(page, "sh")))
def test_commands_run(page):
    with Simulator("ft2 4 2 4", *["--omni-path"] * ("```sh omni-path" in PAGES[page])) as sim:
        sim.weftd()
        folder = sim.folder / "reader"
        folder.mkdir()
        (folder / "examples").symlink_to(ROOT / "examples")
        (folder / "build").symlink_to(BUILD)
        sim.run("env", "-C", folder, "timeout", "100", "bash", "-exo", "pipefail", "-c", "".join(blocks(page, "sh")))


def test_no_command_escapes():
    stray = [f"{page}: {line}" for page, text in PAGES.items()
             for line in re.findall(r"^ {4,}(?:\$ )?weftd? .*", BLOCK.sub("", text), re.M)
             + re.findall(r"^(?:\$ )?weftd? .*", "".join(blocks(page, "")), re.M)]
    assert not stray, "these belong in a ```sh or ```console block"


def test_commands_that_cannot_run_have_real_options():
    text = "".join(text for page in PAGES for text in blocks(page, "console")).replace("\\\n", "")
    shown = list(re.finditer(r"^[$#] (?:sudo )?(weftd|weft (?:sim )?[a-z]+)\b([^#|\n]*)", text, re.M))
    assert shown
    for found in shown:
        command = [WEFTD] if found[1] == "weftd" else [WEFT, *found[1].split()[1:]]
        usage = subprocess.run([*command, "--help"], text=True, stdout=subprocess.PIPE, check=True).stdout
        for option in re.findall(r" (--?[A-Za-z][\w-]*)", found[2].split(" -- ")[0]):
            assert re.search(rf"{option}\b", usage), found[0]


def test_links_lead_somewhere():
    broken = [(page, link) for page, text in PAGES.items()
              for link in re.findall(r"\]\(([^):#]+)[#)]", BLOCK.sub("", text))
              if not ((ROOT / page).parent / link).exists()]
    assert not broken
