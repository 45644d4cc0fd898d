"use strict";
// The report's data, and the small elements that the other scripts share. page.py joins them all.
// Every text from a run goes through append(), which makes text nodes and never markup.

const data = JSON.parse(document.getElementById("data").textContent);
const several = data.targets.length > 1;
const byId = (entries) => new Map(entries.map((entry) => [entry.id, entry]));
const rows = byId(data.rows);
const reasons = byId(data.reasons);
const requirements = byId(data.requirements);

for (const entry of [...data.requirements, ...data.reasons]) entry.rows = [];
for (const row of data.rows) {
  for (const id of row.covers) requirements.get(id).rows.push(row);
  for (const id of new Set(row.cells.map((cell) => cell?.reason_id))) reasons.get(id)?.rows.push(row);
}

function sharingReason(cell, column) {
  const sharing = reasons.get(cell.reason_id)?.rows ?? [];
  return sharing.filter((row) => row.cells[column]?.reason_id === cell.reason_id).length;
}

function element(name, className, ...children) {
  const made = document.createElement(name);
  if (className) made.className = className;
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

function link(filters, ...children) {
  return Object.assign(element("a", "", ...children), { href: addressOf(filters) });
}

function chip(cell) {
  return element("span", `chip ${cell?.effect ?? "absent"}`, cell?.outcome ?? "not run");
}

// Each chip carries its target's name, which shows where there is no room for columns.
function chips(chipFor) {
  const slot = (target, column) => element("span", "slot", several && element("span", "target", target), chipFor(column));
  return element("span", "chips", data.targets.map(slot));
}
