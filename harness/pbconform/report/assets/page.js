// Keeps the form, the list, the address and the browser's history in step.
//
// Each choice of filters is one entry of the history, and so is a search, however many keys it took.
// Opening a case or showing more rows only amends the entry. The browser restores the scroll position
// of an entry itself, which works because the list is drawn whole before popstate returns.

const PAGE_SIZE = 200;
// With less room than this for a case's name, the targets' columns become a labelled stack.
const NARROWEST_NAME = 320;

const results = document.getElementById("results");
const form = document.getElementById("filters");
const list = document.getElementById("list");
const found = document.getElementById("found");
const reasonButton = document.getElementById("reason");
const selects = [...form.querySelectorAll("select")];

let state;
let usual;
let shown = PAGE_SIZE;
let isTyping = false;

function drawForm() {
  for (const tab of form.elements.view) tab.checked = tab.value === state.view;
  if (form.elements.search.value !== state.search) form.elements.search.value = state.search;
  for (const select of selects) {
    select.querySelector(".lacking")?.remove();
    const value = state[select.name];
    if (![...select.options].some((option) => option.value === value))
      select.append(Object.assign(new Option(`${value} (not in this report)`, value), { className: "lacking" }));
    select.value = value;
  }
  reasonButton.hidden = !state.reason;
  reasonButton.firstElementChild.textContent = reasons.get(state.reason)?.text ?? state.reason;
}

function lackingFilters() {
  const names = selects.filter((select) => select.querySelector(".lacking")).map((select) => select.name);
  if (!VIEWS.has(state.view)) names.push("view");
  if (state.reason && !reasons.has(state.reason)) names.push("reason");
  return names.map((name) => `This report has no ${name} “${state[name]}”.`);
}

function lackingFolds() {
  const lacking = (kind, known) => [...state[kind]].filter((id) => !known.has(id)).map((id) => `This report has no ${kind} “${id}”.`);
  return [...lacking("requirement", requirements), ...lacking("case", rows)];
}

// The kind and id of what the list opens when the address does not say.
function usuallyOpen(entries) {
  const [first] = entries;
  if (state.view === "requirements" && entries.length === 1) return ["requirement", first.id];
  if (!state.view && first && (entries.length === 1 || failsRun(first, state))) return ["case", first.id];
  return null;
}

function drawEntries(entries, view, start) {
  list.append(...entries.slice(start, shown).map((entry) => view.draw(entry, state)));
  const left = entries.length - shown;
  if (left <= 0) return;
  const more = element("button", "more", `Show ${Math.min(left, PAGE_SIZE)} more of ${left}`);
  more.onclick = () => {
    const last = more.previousElementSibling;
    more.remove();
    drawEntries(entries, view, (shown += PAGE_SIZE) - PAGE_SIZE);
    (last.nextElementSibling.querySelector("summary") ?? last.nextElementSibling).focus();
    history.replaceState({ shown }, "");
  };
  list.append(more);
}

function draw() {
  drawForm();
  const lacking = lackingFilters();
  const view = VIEWS.get(state.view) ?? VIEWS.get("");
  const entries = lacking.length ? [] : view.find(state);
  usual = usuallyOpen(entries);
  if (usual && !state.saysWhatIsOpen) state[usual[0]].add(usual[1]);
  const open = state.view ? state.requirement : state.case;
  const lastOpen = entries.findLastIndex((entry) => open.has(entry.id));
  shown = Math.max(shown, Math.ceil((lastOpen + 1) / PAGE_SIZE) * PAGE_SIZE);
  list.replaceChildren(...lackingFolds().map((text) => element("p", "remark", text)));
  drawEntries(entries, view, 0);
  for (const kind of FOLDS)
    for (const details of list.querySelectorAll(`details.${kind}`)) if (state[kind].has(details.dataset.id)) details.unfold();
  found.textContent = `${entries.length} of ${view.all.length} ${view.noun}`;
  if (!entries.length) list.append(element("p", "nothing", lacking.join(" ") || "Nothing matches.", " ", link({}, "Show all cases")));
}

// Shows what the reader has just chosen.
function go(address, { replace = false } = {}) {
  const before = JSON.stringify(filtersOf(state));
  state = stateOf(address);
  // The entry is made before the list changes, so that the old one keeps its scroll position.
  if (!replace && JSON.stringify(filtersOf(state)) !== before) history.pushState(null, "");
  shown = PAGE_SIZE;
  draw();
  history.replaceState({ shown }, "", addressOf(state));
}

function choose(filters, options) {
  go(addressOf({ ...filtersOf(state), ...filters }), options);
  if (results.getBoundingClientRect().top < 0) results.scrollIntoView();
}

// Shows an address that the browser has gone to. Only one that is new to the page has no state.
function followAddress() {
  const isNew = !history.state;
  isTyping = false;
  state = stateOf(location.hash);
  shown = history.state?.shown ?? PAGE_SIZE;
  draw();
  history.replaceState({ shown }, "");
  if (!isNew || location.hash.length < 2) return;
  results.scrollIntoView();
  const opened = state.saysWhatIsOpen && (list.querySelector(".case[open]") ?? list.querySelector("[open]"));
  if (opened && opened !== list.firstChild) {
    opened.scrollIntoView();
    uncover(opened);
  }
}

function uncover(target) {
  const hidden = form.getBoundingClientRect().bottom - target.getBoundingClientRect().top;
  if (hidden > 0) scrollBy(0, -hidden);
}

// The list opens and closes its own entries, since a toggle event does not say who caused it.
list.addEventListener("click", (event) => {
  const details = event.target.closest("summary")?.parentElement;
  if (!details) return;
  event.preventDefault();
  if (details.open) for (const each of [details, ...details.querySelectorAll("details")]) each.open = false;
  else details.unfold();
  for (const kind of FOLDS) state[kind] = new Set([...list.querySelectorAll(`.${kind}[open]`)].map((open) => open.dataset.id));
  // An address needs to say that nothing is open only if the list would otherwise open something.
  state.saysWhatIsOpen = state.case.size + state.requirement.size > 0 || Boolean(usual);
  isTyping = false;
  history.replaceState({ shown }, "", addressOf(state));
});

list.addEventListener("focusin", ({ target }) => {
  // A pointer's target is already in view, and moving it between press and release would lose the click.
  if (target.matches(":focus-visible")) uncover(target);
});

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", ({ target }) => {
  const replace = isTyping && target.name === "search";
  isTyping = target.name === "search";
  choose({ [target.name]: target.value }, { replace });
});
form.elements.search.addEventListener("change", () => (isTyping = false));
reasonButton.addEventListener("click", () => {
  choose({ reason: "" });
  found.focus({ preventScroll: true });
});

document.addEventListener("click", (event) => {
  const address = event.target.closest("a")?.getAttribute("href");
  if (!address || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  isTyping = false;
  go(address);
  results.scrollIntoView();
  found.focus({ preventScroll: true });
});

function startSearch(event) {
  event.preventDefault();
  form.elements.search.focus();
  form.elements.search.select();
}
document.getElementById("skip").addEventListener("click", startSearch);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.ctrlKey && !event.metaKey && event.target !== form.elements.search) startSearch(event);
});

function fitColumns() {
  const column = parseFloat(getComputedStyle(results).getPropertyValue("--column"));
  results.classList.toggle("stacked", results.clientWidth - column * data.targets.length < NARROWEST_NAME);
}
addEventListener("resize", fitColumns);
addEventListener("popstate", followAddress);
fitColumns();
followAddress();
