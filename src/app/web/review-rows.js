// The first step: files from the user's computer become the project's rows.

import { byId } from "./dom.js";
import { loadQuestions } from "./review-ask.js";
import { action, call, finishJob, plural, project, say } from "./review-project.js";
import { SAMPLE_QUESTIONS, sampleTable } from "./review-sample.js";

const MAX_BYTES = 48 << 20;

const isHidden = (path) => path.split("/").some((part) => part.startsWith("."));
const isMedium = (file) => /^(image|video)\/|\/pdf$/.test(file.type) || /\.(heic|heif|mkv)$/i.test(file.name);

// Files are [path, file]. One that is no photo or clip is a table or a log. Others make a folder.
async function takeIn(given) {
  const files = given.filter(([path]) => !isHidden(path));
  if (!files.length) throw new Error("There are no files in that.");
  const large = files.find(([, file]) => file.size > MAX_BYTES);
  if (large) throw new Error(`${large[0]} is over 48 MiB. Name it, or its folder, on the command line: eligo review FILE`);
  const isTable = files.length === 1 && !files[0][0].includes("/") && !isMedium(files[0][1]) && project.status.kind !== "folder";
  const before = project.status.rows;
  for (const [i, [path, file]] of files.entries()) {
    say(`Copying file ${i + 1} of ${files.length}…`);
    const parts = [...(isTable ? [] : ["folder"]), ...path.split("/")];
    await call("PUT", `uploads/${parts.map(encodeURIComponent).join("/")}`, file);
  }
  await call("POST", "input", { name: isTable ? files[0][0] : "folder" });
  await finishJob();
  say(`${plural(project.status.rows - before, "new row")}`);
  location.hash = project.version ? "queue" : "ask";
}

async function filesUnder(entry) {
  if (entry.isFile) return [[entry.fullPath.slice(1), await new Promise((resolve, reject) => entry.file(resolve, reject))]];
  const reader = entry.createReader();
  const files = [];
  for (;;) {
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!entries.length) return files;
    for (const inner of entries) files.push(...(await filesUnder(inner)));
  }
}

async function takeDropped({ dataTransfer }) {
  const items = [...dataTransfer.items].filter(({ kind }) => kind === "file");
  const dropped = items.map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const lists = await Promise.all(dropped.map(([entry, file]) => (entry ? filesUnder(entry) : [[file.name, file]])));
  await takeIn(lists.flat());
}

const carriesFiles = (event) => !byId("rows-step").hidden && event.dataTransfer.types.includes("Files");

document.ondragover = (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  document.body.classList.remove("dragging");
  action(takeDropped)(event);
};
for (const name of ["file", "folder"]) {
  byId(`pick-${name}`).onclick = () => byId(name).click();
  byId(name).onchange = action(({ target }) => {
    const files = [...target.files].map((file) => [file.webkitRelativePath || file.name, file]);
    target.value = "";
    return takeIn(files);
  });
}
byId("use-sample").onclick = action(async () => {
  await loadQuestions(new Blob([JSON.stringify(SAMPLE_QUESTIONS)]));
  byId("model").value = "minilm";
  await takeIn([["sample.csv", new File([sampleTable()], "sample.csv")]]);
});

function update() {
  const { input, rows } = project.status;
  byId("project").textContent = project.status.project;
  byId("use-sample").hidden = rows > 0;
  byId("input").textContent = rows ? `The rows so far are from ${input}. Only new ones are added.` : "";
}

export const rowsStep = { enter: update, update };
