// The figures. All of them are from the random sample, which nothing learns from.

import { byId, element } from "./dom.js";
import { call, count, listItem, optionLabel, percent, plural, project } from "./review-project.js";
import { reviewAtRandom, reviewRow } from "./review-queue.js";

let cases = []; // each is [its lowest top probability, whether all its answers are right]
let shownFor = "";

function showTrade() {
  const threshold = byId("threshold").value / 100;
  const automated = cases.filter(([top]) => top >= threshold);
  const wrong = automated.filter(([, isRight]) => !isRight).length;
  const [right, errors] = byId("shares").children;
  right.style.width = percent((automated.length - wrong) / cases.length);
  errors.style.width = percent(wrong / cases.length);
  byId("threshold-value").textContent = byId("threshold").ariaValueText = percent(threshold);
  byId("trade").textContent = automated.length
    ? `${percent(automated.length / cases.length)} of the rows are automated, and ${count(wrong)} of those ${count(automated.length)} are wrong (${percent(wrong / automated.length)}).`
    : "No row is that sure, so people would see them all.";
}

function labelOf(id, name) {
  const question = project.version.questions.find((asked) => asked.id === id);
  const index = question?.options.findIndex(([option]) => option === name) ?? -1;
  return index < 0 ? name : optionLabel(question, index);
}

function optionTable({ question, options, scores }) {
  const share = (value) => (value === null ? "–" : percent(value));
  const head = ["Option", "Rows", "Found", "Right when given"].map((text) => element("th", { scope: "col" }, text));
  const rows = options
    .map((name, k) => ({ name, ...scores[k] }))
    .filter(({ labelled, given }) => labelled || given)
    .map(({ name, labelled, recall, precision }) =>
      element(
        "tr",
        {},
        element("th", { scope: "row" }, labelOf(question, name)),
        ...[count(labelled), share(recall), share(precision)].map((text) => element("td", {}, text)),
      ),
    );
  const table = element("table", {}, element("thead", {}, element("tr", {}, ...head)), element("tbody", {}, ...rows));
  return element("div", { className: "card" }, element("h3", {}, question), table);
}

function verdictOn({ more_for_interval: forInterval, more_for_threshold: forThreshold }) {
  const { drawn, rows, skipped, waiting } = project.status;
  const room = Math.floor(rows / 2) - drawn;
  return [
    "Only rows that were drawn at random count here, since the unsure ones are harder than most.",
    forInterval > 0 && `Label about ${count(Math.ceil(forInterval))} more of them to know the accuracy to within 5 points.`,
    forThreshold > 0 && `A threshold with at most 5% errors needs at least ${count(Math.ceil(forThreshold))} more.`,
    Math.max(forInterval, forThreshold) > room &&
      `The sample takes at most half of the rows, since learning needs the others, and ${room > 0 ? `has room for ${count(room)} more` : "is full"}. So add rows.`,
    skipped > 0 && `The figures leave out ${plural(skipped, "skipped row")}. If you skip the hard ones, they are too good.`,
    waiting > 0 && `The model has yet to answer ${plural(waiting, "labelled row")}.`,
  ].filter(Boolean);
}

async function update() {
  const { current, revision, waiting } = project.status;
  const key = [current, revision, waiting].join();
  if (key === shownFor) return;
  const quality = await call("GET", "quality");
  const { cases: tally, queues, confusion, mistakes, threshold } = quality.report;
  shownFor = key;
  cases = quality.cases;
  const figures = [["Rows in the sample", count(tally.count)]];
  if (tally.count) figures.unshift(["Accuracy", percent(tally.accuracy)], ["Likely between", `${percent(tally.low)} and ${percent(tally.high)}`]);
  if (queues) figures.push(["In the right queue", `${count(queues.right)} of ${count(queues.count)}`]);
  byId("figures").replaceChildren(...figures.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))));
  byId("verdict").replaceChildren(element("p", {}, verdictOn(quality).join(" ")));
  byId("measured").hidden = !cases.length;
  byId("options").replaceChildren(...[...confusion, ...(queues ? [queues] : [])].map(optionTable));
  const items = mistakes.map(({ id, state, question, answer, expected, probability }) =>
    listItem(state, `${labelOf(question, answer)} (${percent(probability)}), labelled ${labelOf(question, expected)}`, () => reviewRow(Number(id))),
  );
  byId("mistakes").replaceChildren(...(items.length ? items : [listItem("There are none in the sample.", "")]));
  byId("threshold").value = 100 * threshold;
  showTrade();
}

byId("threshold").oninput = showTrade;
byId("label-more").onclick = reviewAtRandom;

export const qualityStep = { enter: update, update };
