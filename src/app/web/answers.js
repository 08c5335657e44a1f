// A reply, as bars and figures.

import { byId, element } from "./dom.js";

function chancesOf({ type, options }, answer) {
  if (type === "noul") return [["Yes", answer.noul], ["No", 1 - answer.noul]];
  return options.map(([name], level) => [name, answer.probabilities[type === "score" ? level : name]]);
}

function row([label, chance], best) {
  const bar = element("div", { className: "bar" });
  bar.style.width = `${100 * chance}%`;
  return element(
    "div",
    { className: best ? "chance best" : "chance" },
    element("span", { className: "label", title: label }, label),
    element("div", { className: "track" }, bar),
    element("span", { className: "percent", title: chance }, `${(100 * chance).toFixed(1)}%`),
  );
}

function block(question, answer) {
  const chances = chancesOf(question, answer);
  const best = chances.reduce((a, b) => (b[1] > a[1] ? b : a));
  const notes = ["score", "confidence"].filter((key) => key in answer);
  return element(
    "div",
    { className: "answer" },
    element("h3", {}, question.instructions || question.id),
    ...chances.map((chance) => row(chance, chance === best)),
    element("p", { className: "hint" }, notes.map((key) => `${key} ${answer[key].toFixed(2)}`).join(", ")),
  );
}

function duration(milliseconds) {
  if (milliseconds >= 1000) return `${(milliseconds / 1000).toFixed(2)} s`;
  return `${milliseconds.toFixed(milliseconds < 10 ? 1 : 0)} ms`;
}

// `timing` is the header Server-Timing.
export function showAnswers(questions, reply, timing, milliseconds) {
  const stage = (name) => Number(timing?.match(`${name};dur=([\\d.]+)`)?.[1] ?? 0);
  const facts = [
    ["Round trip", duration(milliseconds)],
    ["In the model", duration(stage("forward"))],
    ...(stage("media") ? [["On media", duration(stage("media"))]] : []),
    ["Input tokens", reply.usage.input_tokens.toLocaleString("en")],
  ];
  byId("answers").replaceChildren(...questions.map((q) => block(q, reply.answers[q.id])));
  byId("facts").replaceChildren(
    ...facts.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))),
  );
}
