// The form's questions. Each is { id, type, instructions, options: [[name, description]] }.
// A noul's options are yes and no, in that order.

import { button, byId, changed, element } from "./dom.js";

const TYPES = { noul: "Yes or no", choice: "Choice", score: "Score" };

function field(className, label, value = "") {
  return element("input", { className, ariaLabel: label, placeholder: label, value });
}

function addOption(list, type, [name, description] = []) {
  const row = element("div", { className: "row" });
  const remove = () => {
    row.remove();
    list.nextElementSibling.focus();
    changed();
  };
  row.append(field("name", type === "score" ? "Level, lowest first" : "Option", name));
  if (type === "choice") row.append(field("description", "Description (optional)", description));
  row.append(button("×", "Remove this option", remove));
  list.append(row);
  return row;
}

function addMeaning(list, answer, [, description] = []) {
  const name = element("input", { type: "hidden", value: answer });
  list.append(element("div", { className: "row" }, name, field("description", `What ${answer} means (optional)`, description)));
}

function optionsOf(card) {
  return [...card.querySelectorAll(".options .row")].map((row) =>
    [...row.querySelectorAll("input")].map((input) => input.value),
  );
}

function freeId() {
  const taken = new Set([...document.querySelectorAll(".question .id")].map((id) => id.value));
  let number = 1;
  while (taken.has(`q${number}`)) number++;
  return `q${number}`;
}

export function addQuestion({ id = freeId(), type = "noul", instructions, options = [] } = {}) {
  const card = element("fieldset", { className: "card question", ariaLabel: "Question" });
  const kinds = Object.entries(TYPES).map(([value, text]) => element("option", { value }, text));
  const kind = element("select", { className: "type", ariaLabel: "Type" }, ...kinds);
  const list = element("div", { className: "options" });
  const more = button("", null, () => addOption(list, kind.value).firstChild.focus());
  const layOut = (given) => {
    list.replaceChildren();
    if (kind.value === "noul") for (const [i, answer] of ["yes", "no"].entries()) addMeaning(list, answer, given[i]);
    else for (const option of given.length ? given : [[], []]) addOption(list, kind.value, option);
    more.hidden = kind.value === "noul";
    more.textContent = kind.value === "score" ? "Add a level" : "Add an option";
  };
  const remove = () => {
    card.remove();
    byId("add-question").focus();
    changed();
  };
  kind.value = type;
  // A choice's options become a score's levels, and come back if the question was a noul between.
  let listed = [];
  kind.oninput = () => {
    if (!list.querySelector("[type=hidden]")) listed = optionsOf(card);
    layOut(kind.value === "noul" ? [] : listed);
  };
  const head = [field("id", "Id", id), kind, field("instructions", "Question", instructions)];
  head.push(button("×", "Remove this question", remove));
  card.append(element("div", { className: "row" }, ...head), list, more);
  layOut(options);
  byId("questions").append(card);
  return card;
}

export function readQuestions() {
  return [...document.querySelectorAll(".question")].map((card) => ({
    id: card.querySelector(".id").value,
    type: card.querySelector(".type").value,
    instructions: card.querySelector(".instructions").value,
    options: optionsOf(card).filter((option) => option.some(Boolean)),
  }));
}
