"use strict";
// The list of runs, and their transcripts. Users' text only ever goes into text nodes.
(() => {
  const PAGE = 25, FOLDED = 1500;
  const byId = (id) => document.getElementById(id);
  const rows = JSON.parse(byId("run-rows").textContent);
  const [search, result, pipeline, view] = ["search", "result", "pipeline", "view"].map((name) => byId(`run-${name}`));
  let details, lowered, order = ["started", -1], shown = PAGE;
  // The transcripts are most of the file, so they are read only when they are needed.
  const transcripts = () => (details ??= JSON.parse(byId("run-details").textContent));

  function make(tag, properties, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children.filter((each) => each !== null && each !== undefined && each !== false));
    return element;
  }

  const count = (number) => number.toLocaleString("en");
  const duration = (seconds) =>
    seconds < 1 ? `${Math.round(seconds * 1000)} ms` : seconds < 120 ? `${seconds.toFixed(1)} s` : `${count(Math.round(seconds / 60))} min`;
  const verdict = (row) => (row.passed === null ? "no score" : row.passed ? "passed" : "failed");
  const link = (id, ...children) => make("a", { href: `#run-${id}` }, ...children);
  const pill = (row) =>
    make("span", { className: `pill ${row.passed ? "good" : row.passed === null ? "" : "bad"}` }, row.status === "incomplete" ? row.status : verdict(row));
  const varies = (key) => rows.some((row) => row[key] !== rows[0][key]);
  const known = (key) => rows.some((row) => row[key] !== null && row[key] !== "");

  const columns = [
    ["id", "run", (row) => link(row.id, make("code", {}, row.id.slice(0, 8)))],
    ["passed", "result", (row) => make("span", {}, pill(row), " ", row.findings.length > 0 && make("span", { className: "pill found" }, "finding"),
      row.edit && make("span", { className: `pill ${row.edit === "fixed" ? "good" : "bad"}` }, row.edit))],
    known("task") && ["task", "task", (row) => make("div", { className: "brief", title: row.task }, row.task)],
    varies("pipeline") && ["pipeline", "pipeline", (row) => make("div", { className: "brief", title: row.pipeline }, row.pipeline)],
    rows.some((row) => ![null, "0", "1"].includes(row.score)) && ["score", "score", (row) => row.score],
    ["actions", "actions", (row) => count(row.actions)],
    known("tokens") && ["tokens", "tokens", (row) => count(row.tokens)],
    known("seconds") && ["seconds", "time", (row) => duration(row.seconds)],
    ["started", "started, UTC", (row) => row.started.slice(0, 16)],
  ].filter(Boolean);

  function matching() {
    const wanted = search.value.trim().toLowerCase();
    let holds = () => true;
    if (wanted) {
      const { texts, runs } = transcripts();
      const hits = (lowered ??= texts.map((text) => text.toLowerCase())).map((text) => text.includes(wanted));
      holds = (row) =>
        [row.id, row.pipeline, row.task, ...row.findings].some((text) => text.toLowerCase().includes(wanted)) ||
        runs[row.id][0].some((entry) => hits[entry[1]]);
    }
    const fits = (row) => (result.value === "with a finding" ? row.findings.length > 0 : [verdict(row), row.edit, ""].includes(result.value));
    return rows.filter((row) => fits(row) && [row.pipeline, ""].includes(pipeline.value) && holds(row));
  }

  const collator = new Intl.Collator("en", { numeric: true });
  function compare(one, other) {
    const [key, direction] = order;
    const [a, b] = [one, other].map((row) => (key === "score" && row.score !== null ? Number(row.score.replaceAll(",", "")) : row[key]));
    if (a === null || b === null) return (a === null) - (b === null);
    return direction * (typeof a === "string" ? collator.compare(a, b) : a - b);
  }

  function totals(chosen) {
    const values = (key) => chosen.map((row) => row[key]).filter((each) => each !== null);
    const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
    const [passes, tokens, times] = [values("passed"), values("tokens"), values("seconds").sort((a, b) => a - b)];
    const median = (times[(times.length - 1) >> 1] + times[times.length >> 1]) / 2;
    return [
      ["Runs", count(chosen.length)],
      passes.length > 0 && [passes.length < chosen.length ? `Pass rate of ${count(passes.length)}` : "Pass rate", `${((100 * sum(passes)) / passes.length).toFixed(1)}%`],
      tokens.length > 0 && [tokens.length < chosen.length ? `Tokens of ${count(tokens.length)}` : "Tokens", count(sum(tokens))],
      times.length > 0 && ["Median time", duration(median)],
    ].filter(Boolean);
  }

  function list() {
    const chosen = matching().sort(compare);
    const total = ([name, text]) => make("div", {}, make("dt", { className: "aside" }, name), make("dd", {}, text));
    byId("run-totals").replaceChildren(...totals(chosen).map(total));
    const cells = (row) => columns.map(([key, , draw]) => make("td", {}, row[key] === null && key !== "passed" ? "" : draw(row)));
    const line = (row) => make("tr", { onclick: () => (location.hash = `run-${row.id}`) }, ...cells(row));
    byId("run-list").tBodies[0].replaceChildren(...chosen.slice(0, shown).map(line));
    Object.assign(byId("run-more"), { hidden: chosen.length <= shown, textContent: `Show more of the other ${count(chosen.length - shown)}` });
    [...byId("run-list").tHead.rows[0].cells].forEach((cell, at) => {
      cell.ariaSort = columns[at][0] !== order[0] ? null : order[1] > 0 ? "ascending" : "descending";
    });
  }

  function highlighted(text, pieces) {
    if (pieces.includes("")) return [make("mark", {}, text)];
    const nodes = [];
    for (let at = 0; ; ) {
      const [start, piece] = pieces.map((each) => [text.indexOf(each, at), each]).filter(([place]) => place >= 0).sort((a, b) => a[0] - b[0])[0] ?? [];
      if (piece === undefined) return [...nodes, text.slice(at)];
      nodes.push(text.slice(at, start), make("mark", {}, piece));
      at = start + piece.length;
    }
  }

  function panel({ title, kind, sides, link: other }) {
    const side = ([name, tally, lines]) =>
      make("div", {}, make("p", {}, make("b", {}, name), tally && `: ${tally}`), make("pre", {}, lines.join("\n")));
    return make("aside", { className: "panel" }, make("p", { className: "aside" }, kind), make("p", {}, make("b", {}, title)),
      ...sides.map(side), other && make("p", {}, link(other, "Open the passing run")));
  }

  function entry([role, number, step, name, depth, seconds], at, panels) {
    const text = transcripts().texts[number];
    const pieces = panels.flatMap((each) => each.marks.filter(([place]) => place === at).map(([, piece]) => piece));
    const beside = panels.filter((each) => each.marks.length > 0 && each.marks[0][0] === at);
    const label = [step !== null && `step ${step}`, name, seconds >= 0.001 && duration(seconds)].filter(Boolean).join(" · ");
    const heading = [make("b", {}, role), " ", make("span", { className: "aside" }, label)];
    const body = make("pre", {}, ...highlighted(text, pieces));
    const isSought = search.value.trim() !== "" && text.toLowerCase().includes(search.value.trim().toLowerCase());
    const size = make("span", { className: "aside" }, ` · ${count(text.length)} characters · ${text.slice(0, 60)}…`);
    const own = text.length > FOLDED && !pieces.length
      ? make("details", { open: isSought }, make("summary", {}, ...heading, size), body)
      : make("div", {}, make("p", {}, ...heading), body);
    const turn = make("div", { className: `turn ${beside.length ? "guilty" : ""}` }, own, beside.length > 0 && make("div", {}, ...beside.map(panel)));
    turn.dataset.role = role;
    turn.style.marginLeft = `${Math.min(depth, 4) * 20}px`;
    return turn;
  }

  function open() {
    const row = rows.find((each) => `#run-${each.id}` === location.hash);
    if (!row) return view.close();
    const [entries, panels] = transcripts().runs[row.id];
    const turns = entries.map((each, at) => entry(each, at, panels));
    const given = entries.findIndex(([role]) => !["input", "setting", "score", "origin", "left out"].includes(role));
    const isMarked = panels.some((each) => each.marks.some(([at]) => at < given));
    const facts = [row.task && `task ${row.task}`, `${row.started} UTC`, row.score !== null && `score ${row.score}`,
      row.tokens !== null && `${count(row.tokens)} tokens`, row.seconds !== null && duration(row.seconds)];
    view.replaceChildren(
      make("header", {}, make("h3", {}, row.pipeline, " ", make("code", {}, row.id.slice(0, 8)), " ", pill(row)),
        make("button", { type: "button", onclick: () => view.close() }, "Close")),
      make("p", { className: "aside" }, facts.filter(Boolean).join(" · ")),
      ...row.findings.map((each) => make("p", { className: "caution" }, each)),
      ...panels.filter((each) => !each.marks.length).map(panel),
      ...(given > 0 ? [make("details", { open: isMarked || given <= 2 }, make("summary", {}, "Inputs and settings"), ...turns.slice(0, given))] : []),
      ...turns.slice(given),
    );
    if (!view.open) view.showModal();
    view.scrollTop = 0;
    view.querySelector("mark")?.scrollIntoView({ block: "center" });
  }

  byId("run-list").tHead.rows[0].append(...columns.map(([key, title]) => {
    const sort = () => {
      order = [key, order[0] === key ? -order[1] : 1];
      list();
    };
    return make("th", { scope: "col" }, make("button", { type: "button", onclick: sort }, title));
  }));
  const pipelines = [...new Set(rows.map((row) => row.pipeline))].sort(collator.compare);
  pipeline.append(...pipelines.map((name) => make("option", { value: name }, name)));
  pipeline.hidden = pipelines.length < 2;
  for (const control of [search, result, pipeline]) {
    control.oninput = () => {
      shown = PAGE;
      list();
    };
  }
  byId("run-more").onclick = () => {
    shown *= 4;
    list();
  };
  view.onclose = () => view.open || !location.hash.startsWith("#run-") || history.replaceState(null, "", "#runs");
  addEventListener("hashchange", open);
  list();
  open();
})();
