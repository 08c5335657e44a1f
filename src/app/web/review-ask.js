// The form for a version: its questions, columns, model, thresholds and rules.

import { byId, element } from "./dom.js";
import { addQuestion, readQuestions } from "./questions.js";
import { asJson, buildQuestions } from "./request.js";
import { action, call, project, refresh, saveFile, say } from "./review-project.js";

const USES = { columns: "Read as text", media: "Photo or clip", "": "Leave out" };

let filledFrom = null; // the id of the version that the form began as
let loaded = null; // the questions as they came, which a form could only spell otherwise
let columnNames = [];

// The server lists each option as [name, description], a noul's no first.
function asFormHasIt(question) {
  if (question.type === "score") return { ...question, options: question.options.map(([name, level]) => [level || name]) };
  return question.type === "noul" ? { ...question, options: question.options.toReversed() } : question;
}

function showQuestions({ questions, source }) {
  byId("questions").replaceChildren();
  for (const question of questions) addQuestion(asFormHasIt(question));
  loaded = { source, form: JSON.stringify(readQuestions()) };
}

function questionsText() {
  const questions = readQuestions();
  return loaded?.form === JSON.stringify(questions) ? loaded.source : asJson(buildQuestions(questions));
}

async function readDocument(kind, file) {
  const read = await call("POST", `documents/${kind}`, file);
  if (read.is_legacy) say("The file is not UTF-8, and was read as Windows-1252. Check its accents.");
  return read;
}

export async function loadQuestions(file) {
  showQuestions(await readDocument("questions", file));
}

function showColumns(all, chosen) {
  columnNames = all.map(([name]) => name);
  byId("columns-card").hidden = !all.length;
  const rows = all.map(([name, cell]) => {
    const uses = Object.entries(USES).map(([value, text]) => element("option", { value }, text));
    const use = element("select", { ariaLabel: `Column ${name}` }, ...uses);
    use.value = ["media", "columns"].find((list) => chosen[list].includes(name)) ?? "";
    return element("label", {}, element("span", {}, name), element("span", { className: "hint" }, cell), use);
  });
  byId("columns").replaceChildren(...rows);
}

// A model notices the order of its columns, so those that it had keep theirs.
function readColumns(list) {
  const had = project.version?.[list] ?? [];
  const uses = byId("columns").querySelectorAll("select");
  const chosen = columnNames.filter((_, i) => uses[i].value === list);
  return [...new Set([...had.filter((name) => chosen.includes(name) || !columnNames.includes(name)), ...chosen])];
}

const asPercent = (share) => (share === null ? "" : Number((100 * share).toPrecision(12)));
const asShare = (id) => (byId(id).value ? Number((byId(id).value / 100).toPrecision(12)) : null);

async function enter() {
  const { version, status } = project;
  byId("apply").textContent = version ? "Try it" : "Answer the rows";
  byId("ask-hint").textContent = version?.has_heads
    ? "A new wording or model starts without what was learned. The labels stay."
    : "";
  if (filledFrom === status.current) return;
  filledFrom = status.current;
  if (version) {
    showQuestions(version);
    byId("model").value = version.model;
    byId("rules").value = version.rules;
    for (const id of ["act", "unsure"]) byId(id).value = asPercent(version[id]);
  }
  if (!version?.has_heads) byId("model").value ||= status.default_model;
  if (!byId("questions").hasChildNodes()) addQuestion({ type: "choice" });
  const guess = await call("GET", "columns");
  showColumns(guess.all, version ?? guess);
}

function noteOn(recipe, old) {
  if (!old) return "First questions";
  const parts = { source: "questions", model: "model", columns: "columns", media: "media", rules: "rules", act: "threshold", unsure: "threshold" };
  const differing = Object.keys(parts).filter((key) => JSON.stringify(recipe[key]) !== JSON.stringify(old[key]));
  if (!differing.length) throw new Error("Nothing has changed.");
  return `Changed the ${[...new Set(differing.map((key) => parts[key]))].join(", ")}`;
}

byId("request").onsubmit = action(async () => {
  const recipe = {
    source: questionsText(),
    model: byId("model").value.trim(),
    columns: readColumns("columns"),
    media: readColumns("media"),
    rules: byId("rules").value,
    act: asShare("act"),
    unsure: asShare("unsure"),
  };
  if (columnNames.length && !recipe.columns.length && !recipe.media.length) throw new Error("Choose a column for the model to read.");
  const { id } = await call("POST", "versions", { ...recipe, note: noteOn(recipe, project.version) });
  await refresh();
  location.hash = project.status.trial === id ? "improve" : "queue";
});
byId("add-question").onclick = () => addQuestion().querySelector(".instructions").focus();
byId("save-questions").onclick = action(async () => {
  const file = new Blob([questionsText()]);
  await readDocument("questions", file);
  saveFile("questions.json", file);
});
byId("save-rules").onclick = () => saveFile("rules.yaml", new Blob([byId("rules").value]));
for (const kind of ["questions", "rules"]) {
  byId(`load-${kind}`).onclick = () => byId(`${kind}-file`).click();
  byId(`${kind}-file`).onchange = action(async ({ target }) => {
    const [file] = target.files;
    target.value = "";
    if (kind === "questions") await loadQuestions(file);
    else byId("rules").value = (await readDocument(kind, file)).source;
  });
}

export const askStep = { enter };
