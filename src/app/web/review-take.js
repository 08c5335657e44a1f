// The files to download, and the commands that use them.

import { byId, element } from "./dom.js";
import { action, fetchFile, plural, project, saveFile, say } from "./review-project.js";

let shownFor = 0;

const quoted = (word) => (/^[\w./=:,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
const flag = (name, value) => (value === null || value === "" ? [] : value.toString().startsWith("-") ? [`${name}=${value}`] : [name, String(value)]);

function filesOf({ has_heads: hasHeads, is_certified: isCertified, rules }) {
  return [
    ["sorted.xlsx", "Every row with its answers and your corrections, for Excel"],
    ["sorted.csv", "The same, as CSV"],
    ["labels.csv", "The rows that you labelled, for eligo eval and eligo learn"],
    ["questions.json", "The questions"],
    rules && ["rules.yaml", "The rules"],
    hasHeads && ["heads.learned", "What was learned"],
    isCertified && ["calibration.json", "The certified threshold"],
  ].filter(Boolean);
}

function downloadItem([name, meaning]) {
  const onclick = action(async () => {
    say(`Making ${name}…`);
    saveFile(name, await fetchFile(`files/${name}`));
    say(`Downloaded ${name}`);
  });
  return element("li", {}, element("span", { className: "text" }, meaning), element("button", { type: "button", ariaLabel: `Download ${name}`, onclick }, name));
}

function showCommands(version) {
  const decider = [
    ...flag("-m", version.has_heads ? "heads.learned" : version.model),
    ...flag("--calibration", version.is_certified ? "calibration.json" : ""),
    ...flag("--act", version.act),
    ...flag("--unsure", version.unsure),
    ...flag("--rules", version.rules && "rules.yaml"),
  ];
  const columns = [...version.columns.flatMap((name) => flag("--columns", name)), ...version.media.flatMap((name) => flag("--image-column", name))];
  const input = project.status.kind === "log" ? "NEW.csv" : project.status.input.replace(/^-/, "./-");
  const output = project.status.kind === "records" ? "answers.jsonl" : "answers.csv";
  byId("batch-command").textContent = ["eligo", "batch", input, ...decider, "-q", "questions.json", ...columns, "-o", output].map(quoted).join(" ");
  byId("serve-command").textContent = ["eligo", "serve", ...decider].map(quoted).join(" ");
}

function update() {
  const { status, version } = project;
  byId("unfinished").hidden = status.answered >= status.rows;
  byId("unfinished").textContent = `The model has yet to answer ${plural(status.rows - status.answered, "row")}, which a table made now would lack answers for.`;
  if (shownFor === version.id) return;
  shownFor = version.id;
  byId("downloads").replaceChildren(...filesOf(version).map(downloadItem));
  showCommands(version);
}

export const takeStep = { enter: update, update };
