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

function block(question, answer, stage) {
  const chances = chancesOf(question, answer);
  const best = chances.reduce((a, b) => (b[1] > a[1] ? b : a));
  const notes = ["score", "confidence"].filter((key) => key in answer).map((key) => `${key} ${answer[key].toFixed(2)}`);
  if (stage) notes.push(`answered by ${stage}`);
  return element(
    "div",
    { className: "answer" },
    element("h3", {}, question.instructions || question.id),
    ...chances.map((chance) => row(chance, chance === best)),
    element("p", { className: "hint" }, notes.join(", ")),
  );
}

function duration(milliseconds) {
  if (milliseconds >= 1000) return `${(milliseconds / 1000).toFixed(2)} s`;
  return `${milliseconds.toFixed(milliseconds < 10 ? 1 : 0)} ms`;
}

// The server percent-encodes a header's text, and may cut it inside a character.
function textOf(headers, name) {
  const decode = (run) => new TextDecoder().decode(Uint8Array.from(run.match(/\w\w/g), (hex) => parseInt(hex, 16)));
  return (headers.get(name) ?? "").replace(/(%[0-9A-F]{2})+/g, decode);
}

// The header is "id=stage, id=stage", in the questions' order. An id may hold both marks.
function stagesOf(header, ids) {
  const stages = new Map();
  let rest = `, ${header}`;
  for (const [i, id] of ids.entries()) {
    if (!rest.startsWith(`, ${id}=`)) break;
    rest = rest.slice(`, ${id}=`.length);
    const end = i + 1 < ids.length ? rest.indexOf(`, ${ids[i + 1]}=`) : rest.length;
    if (end < 0) break;
    stages.set(id, rest.slice(0, end));
    rest = rest.slice(end);
  }
  return stages;
}

function warningsOf(headers) {
  const [fallback, notice] = [textOf(headers, "x-eligo-fallback"), textOf(headers, "x-eligo-notice")];
  return [fallback && `A stage failed, so another's answer stands. ${fallback}`, notice && `Note: ${notice}.`]
    .filter(Boolean)
    .map((text) => element("p", { className: "warning" }, text));
}

export function showAnswers(questions, reply, headers, milliseconds) {
  const timeOf = (name) => Number(headers.get("Server-Timing")?.match(`${name};dur=([\\d.]+)`)?.[1] ?? 0);
  const stages = stagesOf(textOf(headers, "x-eligo-stage"), questions.map(({ id }) => id));
  const action = textOf(headers, "x-eligo-action");
  const facts = [
    ...(action ? [["Action", action]] : []),
    ["Round trip", duration(milliseconds)],
    ["In the model", duration(timeOf("forward"))],
    ...(timeOf("media") ? [["On media", duration(timeOf("media"))]] : []),
    ["Input tokens", reply.usage.input_tokens.toLocaleString("en")],
  ];
  byId("answers").replaceChildren(
    ...warningsOf(headers),
    ...questions.map((q) => block(q, reply.answers[q.id], stages.get(q.id))),
  );
  byId("facts").replaceChildren(
    ...facts.map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value))),
  );
}
