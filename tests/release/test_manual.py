"""The manual's walk-throughs run as written, and its other commands, options and links exist."""

import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from manual import FENCE, PAGES, blocks, name_of, section
from support.podium import BINARY, ROOT
from support.server import free_port

TOOLS = f"{Path(sys.executable).parent}:{ROOT}/.deps/build/bin"
NEXT_BLOCK = "=== the next block ==="


def run_blocks(folder, commands):
    """Runs them in one shell, with `serve` on a free port, and gives each one's stdout."""
    port = str(free_port())
    wrapper = folder / "bin/podium"
    wrapper.parent.mkdir(exist_ok=True)
    wrapper.write_text(
        f'#!/bin/sh\n[ "$1" = serve ] && set -- "$@" --port {port}\nexec "{BINARY}" "$@"\n'
    )
    wrapper.chmod(0o755)
    script = f"\necho '{NEXT_BLOCK}'\n".join(commands).replace("8080", port)
    with (folder / "stdout").open("w+") as stdout:
        shell = subprocess.Popen(
            ["bash", "-e", "-c", script],
            cwd=folder,
            env={"PATH": f"{wrapper.parent}:{TOOLS}:/usr/bin:/bin", "HOME": str(folder)},
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            start_new_session=True,
        )
        try:
            assert shell.wait(300) == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        stdout.seek(0)
        return [part.strip() for part in stdout.read().split(NEXT_BLOCK)]


def shell_blocks(page):
    return blocks((ROOT / page).read_text(), "sh")


def test_the_tutorial_prints_what_it_shows(tmp_path):
    commands, shown = [], {}
    for language, body in FENCE.findall((ROOT / "docs/tutorial.md").read_text()):
        if language == "sh":
            commands.append(body)
        else:
            shown[len(commands) - 1] = body.strip()
    printed = run_blocks(tmp_path, commands)
    assert len(shown) >= 5
    assert {number: printed[number] for number in shown} == shown


def test_the_guide_goes_from_a_file_to_a_personal_list(tmp_path):
    _, trained, measured, personal, others, _ = run_blocks(
        tmp_path, shell_blocks("docs/recommend.md")
    )
    assert trained == blocks((ROOT / "docs/recommend.md").read_text(), "text")[0].strip()
    assert "NDCG" in measured
    stranger, seeded = map(json.loads, others.splitlines())
    assert stranger["cold_start"]
    for answer, shelf in [(json.loads(personal), "coffee"), (seeded, "cocoa")]:
        assert [item["id"].partition("_")[0] for item in answer["items"]] == [shelf] * 3
    assert len((tmp_path / "store/lists.csv").read_text().splitlines()) == 1 + 600 * 10


def test_the_readme_on_ones_own_data(tmp_path):
    _, _, own_data = shell_blocks("README.md")
    sample = shell_blocks("docs/tutorial.md")[0]
    editor = blocks(section("docs/install.md", "Editing podium.yaml"), "sh")[0]
    printed = run_blocks(tmp_path, [sample, own_data, editor, "podium run"])
    assert "grace" in printed[1]


def test_the_first_project_of_the_reference(project):
    page = (ROOT / "docs/project.md").read_text()
    project.configure(blocks(page, "yaml")[0])
    project.model("gold.daily_revenue", blocks(page, "sql")[0])
    project.write("landing/orders/1.csv", "order_id,ordered_at,Total\n1,2026-05-01 09:00,7\n")
    project.run()
    assert project.rows("FROM gold.daily_revenue") == [("2026-05-01", 7)]


def test_the_readmes_demo_server(tmp_path):
    command = shell_blocks("README.md")[1].partition("#")[0]
    probe = "until curl -sf localhost:8080/v1/status; do kill -0 $!; sleep 1; done; kill $!; wait"
    assert '"demo":true' in run_blocks(tmp_path, [f"{command} &", probe])[1]


def test_make_demo(tmp_path):
    curl = ROOT / ".deps/build/bin/curl"
    demo = [ROOT / "tools/demo.sh", BINARY, tmp_path / "demo", curl]
    printed = subprocess.check_output(demo, text=True)
    assert "equal to a rebuild" in printed
    before, after = (json.loads(line) for line in printed.splitlines() if '"cold_start"' in line)
    assert (before["cold_start"], after["cold_start"]) == (True, False)
    assert [item["id"] for item in before["items"]] != [item["id"] for item in after["items"]]


def test_the_commands_that_are_shown_on_the_shop(tmp_path):
    [serve] = shell_blocks("docs/serve.md")
    [online] = shell_blocks("docs/online.md")
    stats = shell_blocks("docs/queries.md")[0]
    [training] = shell_blocks("docs/features.md")
    [forget] = shell_blocks("docs/forget.md")
    inputs = """podium sql -o labels.csv "SELECT user_id, item_id, event_time AS label_time
        FROM silver.events LIMIT 5"; echo ada > ids.txt"""
    printed = run_blocks(tmp_path, [serve, online, inputs, stats, training, forget])
    assert "purchase" in printed[0]
    assert '"features":{' in printed[1]
    assert '"score":' in printed[1]
    assert (tmp_path / "shop/train.parquet").exists()
    assert "of which 1 had data here" in printed[-1]


@pytest.fixture(scope="module")
def options():
    """Those of each command."""

    def offered(*words):
        lines = subprocess.check_output([BINARY, "complete", *words], text=True).splitlines()
        return {line.split("\t")[0] for line in lines}

    return {command: offered(command, "-") for command in offered("")}


def code_in(page):
    """Each line of a shell block, and each span of code in the text."""
    text = page.read_text()
    lines = [line for body in blocks(text, "sh") for line in body.splitlines()]
    return lines + re.findall(r"`([^`]+)`", FENCE.sub("", text))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_its_commands_options_and_targets_exist(page, options):
    rules = re.findall(r"^([a-z -]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    targets = {target for rule in rules for target in rule.split()}
    for code in code_in(page):
        for target in re.findall(r"^make ([a-z-]+)", code):
            assert target in targets, code
        for call in re.findall(r"(?:^|[ (/])podium (?:-C \S+ )?([a-z][^&|;)#]*)", code):
            command, *words = re.sub(r'"[^"]*"?', "", call).split()
            assert command in options, code
            assert {word for word in words if re.match(r"--?[a-z]", word)} <= options[command], code


def test_it_explains_every_command_option_and_key(options):
    code = {
        word for page in PAGES for each in code_in(page) for word in re.findall(r"[\w-]+", each)
    }
    code |= set(re.findall(r"(\w+):", "".join(blocks("".join(map(Path.read_text, PAGES)), "yaml"))))
    keys = set(re.findall(r"(\w+):", Path(__file__).with_name("every_key.yaml").read_text()))
    schema = subprocess.check_output([BINARY, "schema"], text=True)
    wanted = {key for key in keys if f'"{key}": {{' in schema} | options.keys()
    wanted |= {option for each in options.values() for option in each if option.startswith("--")}
    assert wanted - code == set()


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", FENCE.sub("", page.read_text())):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_its_links_lead_somewhere(page):
    for target, anchor in links_of(page):
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), f"{name_of(target)}#{anchor}"


def test_the_readme_lists_every_page():
    assert set(ROOT.glob("docs/*.md")) <= {target for target, _ in links_of(ROOT / "README.md")}
