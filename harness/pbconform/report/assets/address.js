// The address is the whole state of the page: its filters, and what is open.
//
// The form and the list are both drawn from that state, and never read back, so they cannot disagree
// with it. A value that this report lacks stays in the state, where it matches nothing.

const FILTERS = ["view", "search", "family", "outcome", "target", "reason"];
const FOLDS = ["requirement", "case"];

function stateOf(address) {
  const given = new URLSearchParams(address.replace(/^#/, ""));
  const state = Object.fromEntries(FILTERS.map((name) => [name, given.get(name) ?? ""]));
  if (state.view === "cases") state.view = "";
  for (const name of FOLDS) state[name] = new Set(given.getAll(name).filter(Boolean));
  // Unless the address says what is open, the list opens its first failure. "case=" says: nothing.
  state.saysWhatIsOpen = FOLDS.some((name) => given.has(name));
  return state;
}

function addressOf(state) {
  const filters = FILTERS.map((name) => [name, state[name] ?? ""]).filter(([, value]) => value !== "");
  const open = FOLDS.flatMap((name) => [...(state[name] ?? [])].map((id) => [name, id]));
  if (state.saysWhatIsOpen && !open.length) open.push(["case", ""]);
  // A slash needs no escape here, and every case's id has some.
  return `#${new URLSearchParams([...filters, ...open])}`.replaceAll("%2F", "/");
}

function filtersOf(state) {
  return Object.fromEntries(FILTERS.map((name) => [name, state[name]]));
}
