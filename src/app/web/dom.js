// Building elements. Text only ever becomes a text node or a property, so it is never markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function button(text, label, onclick) {
  return element("button", { type: "button", className: "quiet", ariaLabel: label, onclick }, text);
}

// Tells the page that the request is no longer what it was.
export function changed() {
  byId("request").dispatchEvent(new Event("input"));
}

export function showError(message) {
  byId("error").textContent = message;
  byId("error").hidden = !message;
}
