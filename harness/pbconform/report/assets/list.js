// Chooses the entries that fit the filters, and draws them as cases, requirements or reasons.

const EFFECTS = ["fails", "excused", "passes", "skipped"];

function columnsOf({ target }) {
  return [...data.targets.keys()].filter((column) => target === "" || String(column) === target);
}

function cellText(cell) {
  const wrong = (cell.mismatches ?? []).flatMap((one) => [one.what, one.expected, one.observed]);
  const events = (cell.timeline ?? []).map((event) => event.text);
  const parts = [cell.outcome, cell.observed, cell.effect === "excused" ? "excused" : "", `${cell.file}:${cell.line}`];
  parts.push(cell.reason, reasons.get(cell.reason_id)?.text, cell.problem, cell.log?.join(""), ...wrong, ...events, ...(cell.memory_reports ?? []));
  return parts.join("\n").toLowerCase();
}

function requirementText(id) {
  return `${id}\n${requirements.get(id).says}`.toLowerCase();
}

function hasOutcome(row, column, outcome) {
  const cell = row.cells[column];
  if (outcome === "not-run") return !cell;
  if (outcome === "differs") return row.differing.includes(column);
  return Boolean(cell) && [cell.outcome, cell.effect, ""].includes(outcome);
}

// The columns in which the row fits every filter. Its words may come from any of `covered`.
function fitting(row, state, covered = row.covers) {
  if (state.family && !row.families.includes(state.family)) return [];
  const words = state.search.toLowerCase().split(/\s+/).filter(Boolean);
  const own = words.length ? [`${row.id}\n${row.title}`.toLowerCase(), ...covered.map(requirementText)].join("\n") : "";
  return columnsOf(state).filter((column) => {
    const cell = row.cells[column];
    if (!hasOutcome(row, column, state.outcome) || (state.reason && cell?.reason_id !== state.reason)) return false;
    return words.every((word) => own.includes(word) || (cell && (cell.text ??= cellText(cell)).includes(word)));
  });
}

function failsRun(row, state) {
  return columnsOf(state).some((column) => row.cells[column]?.fails_run);
}

function failuresFirst(entries, fails) {
  return [...entries.filter(fails), ...entries.filter((entry) => !fails(entry))];
}

function findCases(state, among = data.rows, covered) {
  const found = among.filter((row) => fitting(row, state, covered).length);
  return failuresFirst(found, (row) => failsRun(row, state));
}

function findRequirements(state) {
  const found = data.requirements
    .filter(({ id }) => !state.family || id.split("-")[0] === state.family)
    .map((entry) => ({ ...entry, found: findCases(state, entry.rows, [entry.id]) }))
    .filter((entry) => entry.found.length);
  return failuresFirst(found, (entry) => failsRun(entry.found[0], state));
}

function findReasons(state) {
  const counted = data.reasons.map((entry) => {
    const columns = entry.rows.flatMap((row) => fitting(row, state).filter((column) => row.cells[column]?.reason_id === entry.id));
    return { ...entry, total: columns.length, counts: data.targets.map((_, column) => columns.filter((one) => one === column).length) };
  });
  const order = (entry) => EFFECTS.indexOf(entry.effect);
  return counted.filter((entry) => entry.total).sort((one, other) => order(one) - order(other) || other.total - one.total);
}

// A body is built when it is first opened. `kind` is the name under which the address lists it.
function folded(kind, id, summary, body) {
  const details = element("details", kind, element("summary", "", summary));
  Object.assign(details.dataset, { kind, id });
  details.unfold = () => {
    details.open = true;
    if (details.children.length > 1) return;
    details.append(element("div", "body", body()));
    for (const box of details.querySelectorAll(".pane")) scrollToFailure(box);
  };
  return details;
}

function whyOnRow(cell, column) {
  const reason = reasons.get(cell?.reason_id);
  if (!reason) return null;
  const sharing = sharingReason(cell, column);
  return element(
    "span",
    `why ${cell.effect}`,
    element("span", "", several && element("b", "", `${data.targets[column]}: `), cell.gist || reason.text),
    sharing > 1 && element("small", "", `${sharing} cases`),
  );
}

function drawCase(row, state) {
  const chosen = columnsOf(state);
  const columns = failuresFirst([...data.targets.keys()], (column) => row.cells[column]?.fails_run);
  const why = columns.filter((column) => chosen.includes(column)).map((column) => whyOnRow(row.cells[column], column));
  const summary = [
    chips((column) => chip(row.cells[column])),
    element("span", "name", element("code", "", row.id), element("span", "title", row.title), why),
    element("span", "covers", row.covers.flatMap((id) => [element("span", "", id), " "])),
  ];
  return folded("case", row.id, summary, () => [
    ...columns.map((column) => evidence(row.cells[column], column, row.cells)),
    ...row.covers.map((id) => element("p", "says", element("b", "", id), " ", requirements.get(id).says)),
  ]);
}

function score(cases, column) {
  const cells = cases.map((row) => row.cells[column]).filter(Boolean);
  const ran = cells.filter((cell) => cell.observed !== "unsupported");
  if (!ran.length) return chip(cells[0]);
  const passed = ran.filter((cell) => cell.observed === "passed").length;
  const effect = EFFECTS.find((one) => ran.some((cell) => cell.effect === one));
  return element("span", `chip ${effect}`, `${passed} of ${ran.length} pass`);
}

function drawRequirement({ id, says, should, rows: cases, found }, state) {
  const summary = [
    chips((column) => score(cases, column)),
    element("span", "name", element("code", "", id, should && element("small", "", "should")), element("span", "title", says)),
  ];
  return folded("requirement", id, summary, () => found.map((row) => drawCase(row, state)));
}

function drawReason({ id, effect, text, counts }, state) {
  const count = (number) => element("span", `chip ${number ? effect : "absent"}`, `${number} case${number === 1 ? "" : "s"}`);
  const kind = { fails: "Fails the run", excused: "Excused", passes: "Passes", skipped: "Unsupported" }[effect];
  const name = element("span", "name", element("span", "", text), element("span", "title", kind));
  const row = link({ ...filtersOf(state), view: "", reason: id }, chips((column) => count(counts[column])), name);
  row.className = "row";
  return row;
}

const VIEWS = new Map([
  ["", { noun: "cases", all: data.rows, find: findCases, draw: drawCase }],
  ["requirements", { noun: "requirements", all: data.requirements, find: findRequirements, draw: drawRequirement }],
  ["reasons", { noun: "reasons", all: data.reasons, find: findReasons, draw: drawReason }],
]);
