// The form's questions. Each is { id, type, instructions, options: [[name, description]] }.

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
    for (const option of given.length ? given : [[], []]) addOption(list, kind.value, option);
    list.hidden = more.hidden = kind.value === "noul";
    more.textContent = kind.value === "score" ? "Add a level" : "Add an option";
  };
  const remove = () => {
    card.remove();
    byId("add-question").focus();
    changed();
  };
  kind.value = type;
  kind.oninput = () => layOut(optionsOf(card));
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
