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

function setTheme(dark) {
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  byId("theme").textContent = dark ? "Light" : "Dark";
  byId("theme").ariaLabel = `Use the ${dark ? "light" : "dark"} theme`;
  byId("theme").onclick = () => setTheme(!dark);
}

export function followTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  system.onchange = () => setTheme(system.matches);
  setTheme(system.matches);
}
