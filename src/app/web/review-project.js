// What the review page knows of the project, and how it calls the server.

import { byId, element, showError } from "./dom.js";

export const project = { status: null, version: null };

export const count = (number) => number.toLocaleString("en");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${(100 * share).toFixed(1)}%`;

export function say(message) {
  byId("status").textContent = message;
}

// A body is a file, or else is sent as JSON.
async function send(method, path, body) {
  const key = byId("key").value.trim();
  const isFile = body instanceof Blob;
  const headers = {
    "Content-Type": isFile ? "application/octet-stream" : "application/json",
    ...(key && { Authorization: `Bearer ${key}` }),
  };
  const response = await fetch(`api/${path}`, { method, headers, body: isFile ? body : JSON.stringify(body) }).catch(() => {
    throw new Error("The server cannot be reached, so nothing is saved now. Start eligo review again.");
  });
  if (response.ok) return response;
  const reply = await response.json().catch(() => ({}));
  let message = reply.error?.message ?? `The server answered with status ${response.status}.`;
  if (response.status === 401) {
    byId("key-field").hidden = false;
    message = key ? "That API key is wrong." : "This server needs an API key. Enter it above.";
  }
  throw Object.assign(new Error(message[0].toUpperCase() + message.slice(1)), { status: response.status });
}

export const call = async (method, path, body) => (await send(method, path, body)).json();
export const fetchFile = async (path) => (await send("GET", path)).blob();

export function saveFile(name, blob) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// An event's handler, whose failure is shown.
export function action(work) {
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    showError("");
    try {
      await work(event);
    } catch (error) {
      say("");
      showError(error.message);
    }
  };
}

let lastRefresh = Promise.resolve();

// One at a time, so that an old status never replaces a newer one.
export function refresh() {
  const read = async () => {
    const status = await call("GET", "status");
    if (status.current !== (project.version?.id ?? 0)) project.version = await call("GET", `versions/${status.current}`);
    project.status = status;
    document.dispatchEvent(new Event("refreshed"));
  };
  lastRefresh = lastRefresh.then(read, read);
  return lastRefresh;
}

// Waits for the reading or the learning that was just asked for.
export async function finishJob() {
  await refresh();
  while (project.status.busy) {
    await new Promise((resolve) => setTimeout(resolve, 200));
    await refresh();
  }
  if (project.status.job_fault) throw new Error(project.status.job_fault);
}

// A score's options are numbered, and their descriptions are what people know them by.
export function optionLabel({ type, options }, index) {
  return (type === "score" && options[index][1]) || options[index][0];
}

export function listItem(text, note, onclick, className = "") {
  const main = onclick
    ? element("button", { type: "button", className: "text", title: text, onclick }, text)
    : element("span", { className: "text" }, text);
  return element("li", {}, main, element("span", { className: `hint ${className}` }, note));
}
