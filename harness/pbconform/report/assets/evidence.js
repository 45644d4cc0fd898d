// What an opened case shows of its result on one target.

const ARROWS = { sent: "→", received: "←", step: "", omitted: "⋯" };

// A pane scrolls, so the keyboard must be able to reach it.
function pane(name, className, ...children) {
  return Object.assign(element(name, `pane ${className}`, ...children), { tabIndex: 0 });
}

function titled(title, content) {
  return element("section", "", element("h4", "", title), content);
}

function table(className, heads, lines) {
  const head = heads && element("tr", "", heads.map((text) => element("th", "", text)));
  const body = lines.map(([kind, ...texts]) => element("tr", kind, texts.map((text) => element("td", "", text))));
  return pane("div", "", element("table", className, head, body));
}

function mismatches(cell) {
  const lines = cell.mismatches.map((wrong) => [
    "",
    [wrong.what, element("small", "", `line ${wrong.line}`)],
    wrong.expected,
    wrong.observed,
  ]);
  return table("mismatches", ["", "Expected", "Observed"], lines);
}

function source(cell) {
  const blamed = new Set([cell.problem_line, ...(cell.mismatches ?? []).map((wrong) => wrong.line)]);
  const lines = cell.source.flatMap((excerpt, index) => [
    ...(index ? [["", "⋯", ""]] : []),
    ...excerpt.text.split("\n").map((text, offset) => {
      const line = excerpt.line + offset;
      const code = element("div", "", text);
      // A long line wraps beneath its own start, so that the nesting stays readable.
      code.style.setProperty("--hang", `${text.search(/\S|$/) + 4}ch`);
      return [blamed.has(line) ? "blamed" : "", String(line), code];
    }),
  ]);
  return table("source", null, lines);
}

function timeline(cell) {
  const lines = cell.timeline.map((event) => [
    event.kind,
    event.kind === "omitted" ? "" : `${(event.seconds * 1000).toFixed(1)} ms`,
    ARROWS[event.kind],
    [event.text, event.line && element("small", "", `line ${event.line}`)],
  ]);
  return table("timeline", null, lines);
}

function log([before, cause, after]) {
  return pane("pre", "log", before, cause && element("mark", "blamed", cause), after);
}

function command(text) {
  // A browser would break a line between the two hyphens of an option, unless each word is a box.
  const words = text.split(/( )/).map((word) => (word === " " ? word : element("span", "", word)));
  const shown = element("pre", "pane command", words);
  const button = element("button", "copy", "Copy");
  button.ariaLive = "polite";
  button.onblur = () => (button.textContent = "Copy");
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      // A page that is served over plain HTTP has no clipboard object.
      getSelection().selectAllChildren(shown);
      button.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    }
  };
  return element("div", "repeat", shown, button);
}

function evidence(cell, column, cells) {
  const isPlainPass = (one) => one.outcome === "passed" && !one.reason;
  if (!cell || (isPlainPass(cell) && cells.some((other) => other && !isPlainPass(other)))) return null;
  const facts = [`${cell.file}:${cell.line}`, `${(cell.seconds ?? 0).toFixed(2)} s`];
  if (!cell.outcome.startsWith(cell.observed)) facts.push(`observed: ${cell.observed}`);
  const sharing = sharingReason(cell, column);
  const others = sharing > 1 && link({ reason: cell.reason_id, target: several ? column : "" }, `${sharing} cases with this reason`);
  const logged = cell.log && titled("Log", log(cell.log));
  const hasCause = Boolean(cell.log?.[1]);
  return element(
    "div",
    "evidence",
    element("p", "facts", several && [chip(cell), element("b", "", data.targets[column])], element("span", "", facts.join(" · ")), others),
    cell.reason && element("p", `reason ${cell.effect}`, cell.reason),
    cell.problem && pane("pre", "problem", cell.problem),
    cell.mismatches && mismatches(cell),
    cell.memory_reports?.map((text) => titled("Memory error", pane("pre", "memory", text))),
    hasCause && logged,
    cell.command && titled("To repeat it", command(cell.command)),
    element("div", "beside", cell.source && titled("Case", source(cell)), cell.timeline && titled("Timeline", timeline(cell))),
    !hasCause && logged,
  );
}

// A log opens at the cause of a crash and a case at the line that failed. Otherwise the news is last.
function scrollToFailure(box) {
  const blamed = box.querySelector(".blamed");
  if (blamed) {
    const lead = box.clientHeight * (box.matches(".log") ? 0.25 : 0.7);
    box.scrollTop += blamed.getBoundingClientRect().top - box.getBoundingClientRect().top - lead;
  } else if (box.matches(".log, :has(.timeline)")) box.scrollTop = box.scrollHeight;
}
