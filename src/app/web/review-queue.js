// Reviewing: which row comes next, saving its label, and the keys.

import { byId, element } from "./dom.js";
import { partsOf, queuePartOf, showParts, showState } from "./review-card.js";
import { action, call, listItem, optionLabel, percent, plural, project, refresh, say } from "./review-project.js";

const RANDOM_EVERY = 3; // of the least sure rows, every third gives way to one of the sample

let row = null; // the one shown
let parts = [];
let active = 0; // the part that the digits choose in
let isBusy = false; // a key must never reach a row that has not been seen
let answeredWhenListed = 0;
let turn = 0;
let wantedId = 0; // the row that another step asked for
let filtersOf = 0; // the version that the filters were made for
const done = []; // for undo: each row as it was, with the revision that replaced it

function fillFilters() {
  const { id, questions, queues } = project.version;
  const option = (text, filter) => element("option", { value: JSON.stringify(filter) }, text);
  const groups = questions.map((asked, question) =>
    element("optgroup", { label: asked.id }, ...asked.options.map((_, k) => option(optionLabel(asked, k), { question, option: k }))),
  );
  if (queues.length) groups.unshift(element("optgroup", { label: "Queue" }, ...queues.map((queue) => option(queue, { queue }))));
  byId("only").replaceChildren(option("All answers", {}), ...groups);
  byId("label-by-field").hidden = !queues.length;
  if (!queues.length) byId("label-by").value = "answer";
  filtersOf = id;
}

async function listRows() {
  if (filtersOf !== project.version.id) fillFilters();
  answeredWhenListed = project.status.answered;
  const order = byId("order").value;
  // A filter would bias the sample.
  byId("only").disabled = byId("search").disabled = order === "random";
  const rows = await call("POST", "queue", { order, search: byId("search").value, ...JSON.parse(byId("only").value) });
  const items = rows.map(({ id, text, top, error }) => {
    const item = listItem(text || `Row ${id}`, top === null ? (error ? "failed" : "") : percent(top), () => exclusively(() => showRow(id)));
    item.firstChild.value = id;
    return item;
  });
  byId("next").replaceChildren(...items);
  return rows;
}

async function showNothing() {
  const { answered, failed, rows } = project.status;
  const text = answered < rows ? "Waiting for the model's answers…" : "No rows are left here.";
  const [first] = failed ? await call("POST", "queue", { order: "failed" }) : [];
  row = null;
  showState({ state: [["", text]], media: [], error: first && `${plural(failed, "row")} failed, such as row ${first.id}: ${first.error}` });
  showParts([]);
  byId("row-title").textContent = "Review";
  byId("row-kind").textContent = "";
  byId("accept").disabled = byId("skip").disabled = true;
}

async function showRow(id, kind = "") {
  const fetched = await call("GET", `rows/${id}`);
  if (fetched.version !== project.version.id) await refresh();
  row = fetched;
  parts = byId("label-by").value === "queue" ? [queuePartOf(row, project.version)] : partsOf(row, project.version);
  active = 0;
  showState(row);
  showParts(parts, active, choose);
  byId("row-title").textContent = `Row ${id}`;
  const notes = [kind, row.revision && "Labelled", !row.winners && !row.error && "Not answered yet", row.queue && `Queue: ${row.queue}`];
  byId("row-kind").textContent = notes.filter(Boolean).join(" · ");
  byId("accept").disabled = byId("skip").disabled = false;
  for (const item of byId("next").querySelectorAll("button")) item.ariaCurrent = String(Number(item.value) === id);
  if (!document.activeElement.closest("#filter, header")) byId("row-title").focus({ preventScroll: true });
}

async function showNext() {
  const rows = await listRows();
  const order = byId("order").value;
  const isMixed = order === "unsure" && byId("only").value === "{}" && !byId("search").value;
  const drawn = isMixed && rows.length && turn % RANDOM_EVERY === RANDOM_EVERY - 1 ? await call("POST", "queue", { order: "random" }) : [];
  // Rows that stay in their list when labelled are gone through in turn.
  const next = drawn[0] ?? (["labelled", "failed"].includes(order) ? rows.find(({ id }) => !done.slice(done.length - turn).some((old) => old.id === id)) : rows[0]);
  if (next) await showRow(next.id, drawn.length || order === "random" ? "Drawn at random" : "");
  else await showNothing();
}

const exclusively = (work) =>
  isBusy ||
  action(async () => {
    isBusy = true;
    byId("row").ariaBusy = "true";
    try {
      await work();
    } finally {
      isBusy = false;
      byId("row").ariaBusy = "false";
      byId("undo").disabled = !done.length;
    }
  })();

async function putLabel(id, label) {
  try {
    return (await call("PUT", `rows/${id}/label`, label)).revision;
  } catch (error) {
    if (error.status === 409) await showRow(id);
    throw error;
  }
}

async function save(label, verb) {
  const revision = await putLabel(row.id, { ...label, revision: row.revision });
  done.push({ ...row, revision });
  turn++;
  say(`Row ${row.id} ${verb}`);
  await showNext();
}

function accept() {
  if (!row) return;
  if (parts.some(({ pick }) => !pick)) throw new Error("The model has not answered this row, so choose the answers yourself.");
  if (byId("label-by").value === "queue") return save({ answers: row.label ?? {}, queue: parts[0].pick.name }, "saved");
  const answers = Object.fromEntries(parts.map(({ id, pick }) => [id, pick.name]));
  return save({ answers: { ...row.label, ...answers } }, "saved");
}

function choose(index, option) {
  exclusively(() => {
    parts[index].pick = option;
    if (index + 1 === parts.length) return accept();
    active = index + 1;
    showParts(parts, active, choose);
    byId("row-title").focus({ preventScroll: true });
  });
}

// A row that has a label keeps it.
const skip = () => row && save({ answers: row.label ?? {}, queue: row.labelled_queue }, "skipped");

async function undo() {
  const last = done.at(-1);
  if (!last) return;
  const revision = await putLabel(last.id, { answers: last.label, queue: last.labelled_queue, revision: last.revision }).catch((error) => {
    if (error.status === 409) done.pop();
    throw error;
  });
  done.pop();
  const earlier = done.findLast(({ id }) => id === last.id);
  if (earlier) earlier.revision = revision;
  turn = Math.max(turn - 1, 0);
  say(`Row ${last.id} undone`);
  await listRows();
  await showRow(last.id);
}

function move(step) {
  active = Math.min(Math.max(active + step, 0), parts.length - 1);
  showParts(parts, active, choose);
}

document.addEventListener("keydown", (event) => {
  if (byId("queue-step").hidden || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.closest("input, select, video") || (event.key === "Enter" && event.target.closest("a, button, summary"))) return;
  const block = byId("row-answers").querySelector(".active");
  const keys = {
    enter: () => exclusively(accept),
    s: () => exclusively(skip),
    u: () => exclusively(undo),
    "/": () => block?.querySelector("input")?.focus(),
    ...(row && parts.length > 1 && { arrowdown: () => move(1), arrowup: () => move(-1) }),
  };
  const press = /^[1-9]$/.test(event.key) ? () => block?.querySelectorAll("button")[event.key - 1]?.click() : keys[event.key.toLowerCase()];
  if (!press) return;
  event.preventDefault();
  press();
});

async function restart() {
  while (isBusy) await new Promise((resolve) => setTimeout(resolve, 20));
  turn = 0;
  await exclusively(async () => {
    const id = wantedId;
    wantedId = 0;
    if (id) await listRows();
    await (id ? showRow(id) : showNext());
  });
}

byId("accept").onclick = () => exclusively(accept);
byId("skip").onclick = () => exclusively(skip);
byId("undo").onclick = () => exclusively(undo);
byId("filter").oninput = restart;
byId("filter").onsubmit = action(() => byId("row-title").focus());

export function reviewRow(id) {
  wantedId = id;
  location.hash = "queue";
}

export function reviewAtRandom() {
  byId("order").value = "random";
  location.hash = "queue";
}

// A row stays as it is while someone may be deciding on it.
function update() {
  if (!row && !isBusy && project.status.answered !== answeredWhenListed) restart();
}

export const queueStep = { enter: restart, update };
