"""Measurements of imported traces.

python benchmarks/traces.py counts FOLDER     each file's calls, against a count made from its raw text
python benchmarks/traces.py partings FILE     tau-bench's partings, against its expected actions
python benchmarks/traces.py scale [FILE]      time and memory of an import; FILE is a Langfuse export to copy
python benchmarks/traces.py page FILE         a report of 1,000 copies of tau-bench's runs, in Chromium
python benchmarks/traces.py screening         the search behind `explain`, on simulated models
"""

import json
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import agentcf
from agentcf.episodes.diagnosis.dependence import Sample, dependence
from agentcf.episodes.transcripts import actions_of

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import trace_samples

# What marks one model call, and one tool call, in a file's text. The first pair that matches is used.
MARKS = [
    (r'"type": ?"GENERATION"', r'"type": ?"TOOL"'),
    (r'"run_type": ?"llm"', r'"run_type": ?"tool"'),
    (r'"type": ?"assistant"', r'"type": ?"tool_use"'),
    (r'span\.kind"[^A-Z]*(?:Value": ?")?LLM"', r'span\.kind"[^A-Z]*(?:Value": ?")?TOOL"'),
    (r'"llm\.request\.type"', r'"execute_tool"'),
    (r'operation\.name": ?"chat"', r'"execute_tool"'),
]
WRITES = ("book_", "cancel_", "update_", "send_")


def counts(folder):
    for path in sorted(Path(folder).glob("*/*.json*")):
        text = path.read_text()
        raw = next([len(re.findall(x, text)) for x in pair] for pair in MARKS if re.search(pair[0], text))
        kinds = Counter(call.kind for each in agentcf.import_episodes(path) for call in each.calls)
        print("equal" if raw == [kinds["llm"], kinds["tool"]] else "DIFFERENT", raw, path.name)


def partings(file):
    records = json.loads(Path(file).read_text())
    episodes = agentcf.import_episodes([{k: v for k, v in each.items() if k != "info"} for each in records])
    by_id = {episode.id: (episode, record) for episode, record in zip(episodes, records, strict=True)}

    def verdict(name, parting):
        episode, record = by_id[name]
        wanted = [(x["name"], x["kwargs"]) for x in record["info"]["task"]["actions"] if x["name"].startswith(WRITES)]
        made = [(x.name, x.arguments) for x in actions_of(episode) if x.name.startswith(WRITES) and not x.error]
        if parting is None or not parting.name.startswith(WRITES):
            return "no write" if parting else "no action"
        if parting.action:
            is_unwanted = made.count(call := (parting.name, parting.action.arguments)) > wanted.count(call)
            return ("wrong" if parting.name in dict(wanted) else "extra") if is_unwanted else "another write"
        return "missing" if any(x[0] == parting.name and x not in made for x in wanted) else "another write"

    from agentcf.report.patterns import commonest

    flaky = [task for task in agentcf.find_patterns(episodes).tasks if task.kind == "flaky"]
    failures = [each for task in flaky for each in task.failures]
    print(len(flaky), "tasks:", Counter(verdict(x.episode, x.parting) for x, _ in map(commonest, flaky)))
    print(len(failures), "runs:", Counter(verdict(x.episode, x.parting) for x in failures))
    diffs = ((x.episode, agentcf.diff_episodes(by_id[x.passing][0], by_id[x.episode][0])) for x in failures)
    print("diff of two runs:", Counter(verdict(name, diff.parting) for name, diff in diffs))


def command(*words):
    """Its processor time in seconds, and its peak memory in MB."""
    child = subprocess.Popen(
        [sys.executable, "-c", "from agentcf.cli import main; main()", *map(str, words)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def scale(file=None):
    lines = Path(file).read_text().splitlines() if file else []
    ids = [json.loads(line)["id"] for line in lines]
    for size in (1000, 10_000):
        with tempfile.TemporaryDirectory() as folder, open(path := Path(folder, "traces.jsonl"), "w") as out:
            for n in range(1, size + 1):
                if file:
                    # Each copy has texts of its own, as real traces would.
                    line = lines[n % len(lines)].replace(ids[n % len(lines)], f"{n:032x}")
                    print(re.sub(r"\*\*(?=[A-Z])|(?<=Ticket: )", f"\\g<0>{n} ", line), file=out)
                else:
                    line = json.dumps(trace_samples.otlp(trace_samples.spans(trace_samples.current, n)))
                    print(line.replace("Oslo", f"Oslo {n}"), file=out)
            out.flush()
            start = time.process_time()
            with path.open() as written:
                all(map(json.loads, written))
            parsing = time.process_time() - start
            seconds, memory = command("episodes", "import", path, "--folder", Path(folder, "episodes"))
            megabytes = path.stat().st_size / 1e6
            ratio = f"{seconds / parsing:.0f}x json.loads"
            print(f"{size:,} traces, {megabytes:.0f} MB: {seconds:.1f} s, {ratio}, {memory:.0f} MB")


def page(file):
    from playwright.sync_api import sync_playwright

    records = json.loads(Path(file).read_text())
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        os.environ["AGENTCF_HOME"], out = folder, Path(folder, "report.html")
        copies = []
        for n in range(1000):
            record = records[n % len(records)]
            own = [x | {"content": f"{x['content']} {n}"} if x["content"] else x for x in record["traj"][1:]]
            copies.append(
                record | {"task_id": f"{record['task_id']}-{n // len(records)}", "traj": record["traj"][:1] + own}
            )
        agentcf.import_episodes(copies, folder=Path(folder, "episodes"))
        seconds, memory = command("report", "--out", out)
        print(f"written in {seconds:.1f} s and {memory:.0f} MB, to {out.stat().st_size / 1e6:.1f} MB")
        tab, noise = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        tab.on("console", noise.append)
        tab.on("pageerror", noise.append)
        tab.on("request", lambda request: request.url.startswith(out.as_uri()) or noise.append(request))
        session = tab.context.new_cdp_session(tab)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy():
            return next(
                x["value"] for x in session.send("Performance.getMetrics")["metrics"] if x["name"] == "TaskDuration"
            )

        for name, act, sign in (
            ("list", lambda: tab.goto(out.as_uri()), "#run-list tbody tr"),
            ("first search", lambda: tab.fill("#run-search", "certificate"), "#run-list tbody tr"),
            ("open a run", lambda: tab.locator("#run-list tbody a").first.click(), "#run-view .turn:visible"),
        ):
            start, before = time.perf_counter(), 0 if name == "list" else busy()
            act()
            tab.wait_for_selector(sign)
            print(
                f"{name}: {time.perf_counter() - start:.2f} s, of which the page's thread ran {busy() - before:.2f} s"
            )
        print("requests and console messages:", len(noise))


def screening():
    """Each model needs one piece and either of two others. It slips to the other reply at a fixed rate."""
    for pieces, slips in ((40, 0.05), (200, 0.05), (40, 0.25)):
        results, calls = Counter(), []
        for seed in range(2000, 2100):
            rng = random.Random(seed)
            needed, *either = rng.sample(range(pieces), 3)

            def sample(removed, rng=rng, needed=needed, either=either, slips=slips):
                acts = needed not in removed and not removed.issuperset(either)
                return Sample(frozenset(["act"] * (acts != (rng.random() < slips))))

            found = dependence(pieces, sample, frozenset(["act"]), 300)
            sets, planted = {each for each, *_ in found.causes}, {frozenset([needed]), frozenset(either)}
            results["both" if sets == planted else "a wrong set" if sets - planted else "one" if sets else "none"] += 1
            calls.append(found.calls)
        print(f"{pieces} pieces, {slips:.0%} slips: {dict(results)}, a median of {statistics.median(calls):.0f} calls")


if __name__ == "__main__":
    {each.__name__: each for each in (counts, partings, scale, page, screening)}[sys.argv[1]](*sys.argv[2:])
