// Trying a version against the current one, learning and certifying.

import { byId, element } from "./dom.js";
import { action, call, count, finishJob, listItem, percent, plural, project, refresh, say } from "./review-project.js";
import { reviewRow } from "./review-queue.js";

let shownFor = "";

function verdictOn({ compared, fixed, broken, sample, right_before: before, right_after: after, p_value: chance }) {
  if (!compared) return ["There are no labelled rows to compare the two on."];
  const direction = after > before ? "better" : "worse";
  const reading = chance < 0.05 ? `It is ${direction} by more than chance explains.` : "That could be chance; more random labels would tell.";
  return [
    sample
      ? `On ${plural(sample, "random row")}, the accuracy goes from ${percent(before / sample)} to ${percent(after / sample)}. ${reading}`
      : "No random rows are labelled, so its accuracy is not known.",
    `Of ${plural(compared, "labelled row")} that neither learned from, it mends ${count(fixed)} and breaks ${count(broken)}.`,
  ];
}

async function showTrial() {
  const { trial, versions, waiting, trial_waiting: trialWaiting } = project.status;
  byId("trial").hidden = !trial;
  if (!trial) return;
  const changes = waiting + trialWaiting ? null : await call("GET", "changes");
  const sentences = changes ? verdictOn(changes) : [`Answering the labelled rows: ${count(waiting + trialWaiting)} to go…`];
  byId("trial-title").textContent = `On trial: version ${trial}. ${versions.find(({ id }) => id === trial).note}`;
  byId("trial-verdict").replaceChildren(...sentences.map((text) => element("p", {}, text)));
  const items = (changes?.rows ?? []).map(({ id, text, fixed, before, after }) =>
    listItem(text, `${fixed ? "Mended" : "Broken"}: ${before} → ${after}`, () => reviewRow(id), fixed ? "" : "broken"),
  );
  byId("changes").replaceChildren(...items);
}

async function choose(route, version) {
  await call("PUT", route, { version });
  await refresh();
}

function versionItem({ id, note, model }) {
  const { current, trial } = project.status;
  const item = listItem(`${id}. ${note}`, [model, id === current && "in use", id === trial && "on trial"].filter(Boolean).join(" · "));
  const onclick = action(() => choose("trial", id));
  if (id !== current && id !== trial) item.append(element("button", { type: "button", ariaLabel: `Try version ${id}`, onclick }, "Try"));
  return item;
}

async function update() {
  const { current, trial, revision, waiting, trial_waiting: trialWaiting, versions, labelled, drawn, busy } = project.status;
  const key = [current, trial, revision, waiting, trialWaiting, versions.length].join();
  byId("learn-button").disabled = busy;
  if (key === shownFor) return;
  byId("learn-hint").textContent = `It learns from the ${plural(labelled - drawn, "row")} outside the random sample, whose ${count(drawn)} then judge the result.`;
  byId("versions").replaceChildren(...versions.map(versionItem));
  await showTrial();
  shownFor = key;
}

// A sentence encoder learns quickly and well, but sees no pictures.
function enter() {
  const { model, media, has_heads: hasHeads } = project.version;
  byId("base").value ||= hasHeads || media.length || project.status.kind === "folder" ? model : "minilm";
  return update();
}

byId("keep").onclick = action(async () => {
  await choose("current", project.status.trial);
  say(`Version ${project.status.current} is in use`);
});
byId("discard").onclick = action(() => choose("current", 0));
byId("learn").onsubmit = action(async () => {
  await call("POST", "learn", { base: byId("base").value.trim() });
  say("Learning…");
  await finishJob();
  say("Learned. Compare, and keep it if it is better.");
});
byId("certify").onsubmit = action(async () => {
  await call("POST", "certify", { max_error: byId("max-error").value / 100 });
  await refresh();
  say(project.version.note);
});

export const improveStep = { enter, update };
