// One row under review: what the model read, and its options as buttons.

import { byId, element } from "./dom.js";
import { fetchFile, optionLabel, percent } from "./review-project.js";

const SHOWN_OPTIONS = 9;
export const NO_QUEUE = "(none)";

let mediaUrls = [];

// A part is a question or the queue: { title, options: [{ name, label, chance }], pick }.
export function partsOf(row, version) {
  let first = 0;
  return version.questions.map((question, i) => {
    const chances = row.probabilities.slice(first, first + question.options.length);
    first += question.options.length;
    const options = question.options.map(([name], k) => ({ name, label: optionLabel(question, k), chance: chances[k] }));
    const labelled = Object.entries(row.label ?? {}).find(([id]) => id === question.id)?.[1];
    const pick = options.find(({ name }) => name === labelled) ?? options[row.winners?.[i]];
    // Few options keep their keys from row to row.
    if (options.length > SHOWN_OPTIONS && row.winners) options.sort((a, b) => b.chance - a.chance);
    return { id: question.id, title: question.instructions || question.id, options, pick };
  });
}

export function queuePartOf(row, version) {
  const options = [...version.queues, NO_QUEUE].map((name) => ({ name, label: name }));
  const given = row.labelled_queue ?? row.queue ?? (row.winners && NO_QUEUE);
  return { title: "Which queue does it belong in?", options, pick: options.find(({ name }) => name === given) };
}

function optionButton(option, key, isPicked, onclick) {
  const bar = element("span", { className: "bar" });
  const hasChance = option.chance !== undefined;
  bar.style.width = `${100 * (option.chance ?? 0)}%`;
  return element(
    "button",
    { type: "button", className: isPicked ? "chance best" : "chance", ariaPressed: String(isPicked), onclick },
    element("kbd", { ariaHidden: "true" }, key),
    element("span", { className: "label", title: option.label }, option.label),
    ...(hasChance ? [element("span", { className: "track" }, bar), element("span", { className: "percent" }, percent(option.chance))] : []),
  );
}

const plain = (text) => text.toLowerCase().replaceAll("_", " ");

function finder(part, fill) {
  const label = `Find among ${part.options.length} options`;
  const input = element("input", { type: "search", ariaLabel: label, placeholder: label });
  input.oninput = () => {
    const wanted = plain(input.value).trim();
    const found = part.options.filter((option) => wanted.split(" ").every((word) => plain(option.label).includes(word)));
    fill(found.sort((a, b) => (plain(b.label) === wanted) - (plain(a.label) === wanted)));
  };
  input.onkeydown = (event) => {
    if (event.key === "Enter") input.previousElementSibling.firstChild?.click();
    if (event.key === "Escape") byId("row-title").focus();
  };
  return input;
}

export function showParts(parts, active, choose) {
  const blocks = parts.map((part, i) => {
    const list = element("div");
    const fill = (options) => {
      const buttons = options
        .slice(0, SHOWN_OPTIONS)
        .map((option, k) => optionButton(option, i === active ? String(k + 1) : "", option === part.pick, () => choose(i, option)));
      list.replaceChildren(...buttons);
    };
    const isPickHidden = part.options.indexOf(part.pick) >= SHOWN_OPTIONS;
    fill(isPickHidden ? part.options.toSpliced(SHOWN_OPTIONS - 1, 0, part.pick) : part.options);
    const className = i === active ? "answer active" : "answer";
    const block = element("div", { className, role: "group", ariaLabel: part.title }, element("h3", {}, part.title), list);
    if (part.options.length > SHOWN_OPTIONS) block.append(finder(part, fill));
    return block;
  });
  byId("row-answers").replaceChildren(...blocks);
}

async function loadMedium(place, row, kind, index) {
  try {
    const blob = await fetchFile(`rows/${row.id}/media/${index}`);
    if (!place.isConnected) return;
    const src = URL.createObjectURL(blob);
    mediaUrls.push(src);
    place.replaceWith(
      kind === "video"
        ? element("video", { src, controls: true, autoplay: true, muted: true, loop: true, ariaLabel: `Clip of row ${row.id}` })
        : element("img", { src, alt: `Photo of row ${row.id}` }),
    );
  } catch (error) {
    Object.assign(place, { className: "warning", textContent: error.message });
  }
}

export function showState(row) {
  const fields = row.state.map(([name, text]) =>
    element("p", {}, ...(row.state.length > 1 ? [element("span", { className: "hint" }, name)] : []), text),
  );
  if (row.error) fields.push(element("p", { className: "warning" }, row.error));
  byId("row-state").replaceChildren(...fields);
  for (const url of mediaUrls) URL.revokeObjectURL(url);
  mediaUrls = [];
  const places = row.media.map(() => element("p", { className: "hint" }, "Loading…"));
  byId("row-media").replaceChildren(...places);
  for (const [index, kind] of row.media.entries()) loadMedium(places[index], row, kind, index);
}
