// The review page: its steps, and the line that says how far the work is.

import { byId, element, followTheme } from "./dom.js";
import { askStep } from "./review-ask.js";
import { improveStep } from "./review-improve.js";
import { count, plural, project, refresh } from "./review-project.js";
import { qualityStep } from "./review-quality.js";
import { queueStep } from "./review-queue.js";
import { rowsStep } from "./review-rows.js";
import { takeStep } from "./review-take.js";

// A step has enter(), and may have update(), which is called whenever the status has been read.
const STEPS = { rows: rowsStep, ask: askStep, queue: queueStep, quality: qualityStep, improve: improveStep, take: takeStep };
let shown = null;

function isReady(name) {
  return name === "rows" || (name === "ask" ? project.status.rows > 0 : Boolean(project.version));
}

function showFault(message) {
  if (byId("fault").textContent !== message) byId("fault").textContent = message;
  byId("fault").hidden = !message;
}

function showStatus() {
  const { rows, answered, failed, labelled, activity, notices, fault } = project.status;
  const isAnswering = Boolean(project.version) && answered < rows;
  const parts = [isAnswering ? `${count(answered)} of ${plural(rows, "row")} answered` : plural(rows, "row")];
  if (failed) parts.push(`${count(failed)} failed`);
  parts.push(`${count(labelled)} labelled`);
  byId("counts").textContent = [...(rows ? parts : []), ...(activity ? [activity] : [])].join(" · ");
  Object.assign(byId("progress"), { hidden: !isAnswering, max: rows || 1, value: answered });
  byId("notices").hidden = !notices.length;
  byId("notices").firstChild.textContent = plural(notices.length, "notice");
  const list = byId("notices").lastChild;
  if (list.textContent !== notices.join("")) list.replaceChildren(...notices.map((text) => element("li", {}, text)));
  showFault(fault && `The rows cannot be answered: ${fault}`);
}

async function showStep() {
  const wanted = location.hash.slice(1);
  const name = Object.hasOwn(STEPS, wanted) && isReady(wanted) ? wanted : ["queue", "ask", "rows"].find(isReady);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "step" : null;
    link.ariaDisabled = String(!isReady(link.hash.slice(1)));
  }
  if (name === shown) return STEPS[name].update?.();
  shown = name;
  history.replaceState(null, "", `#${name}`);
  for (const step of document.querySelectorAll(".step")) step.hidden = step.id !== `${name}-step`;
  byId(`${name}-step`).querySelector("h2").focus();
  await STEPS[name].enter();
}

async function poll() {
  await refresh().catch((error) => showFault(error.message));
  setTimeout(poll, 1000);
}

// The key comes after '#', which a browser never sends.
byId("key").value = location.hash.match(/^#key=(\w+)$/)?.[1] ?? sessionStorage.getItem("key") ?? "";
byId("key").oninput = () => sessionStorage.setItem("key", byId("key").value);
byId("key").oninput();
followTheme();
document.addEventListener("refreshed", () => {
  showStatus();
  showStep().catch((error) => showFault(error.message));
});
addEventListener("hashchange", () => refresh().catch((error) => showFault(error.message)));
poll();
