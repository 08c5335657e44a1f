// The page: models, examples, asking and copying.

import { showAnswers } from "./answers.js";
import { byId, changed, element, followTheme, showError } from "./dom.js";
import { EXAMPLES } from "./examples.js";
import { addCanvas, listenForMedia, media, mediaRead } from "./media.js";
import { addQuestion, readQuestions } from "./questions.js";
import { asCurl, asJson, asPython, buildRequest } from "./request.js";

const ENDPOINT = new URL("v1/systemone", location).href;
const LOADING_MILLISECONDS = 1500;
const MAX_REMEMBERED = 1_000_000; // characters of a state

const seeing = new Set(); // the models that read media
let writeCode = asCurl;
let running = null; // the AbortController of the request under way

function readForm() {
  const [model, state, isJson] = [byId("model").value, byId("state").value, byId("is-json").checked];
  return { model, state, isJson, media, questions: readQuestions() };
}

async function call(url, options = {}) {
  const key = byId("key").value.trim();
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(url, { ...options, headers }).catch(() => {
    throw new Error("The server cannot be reached.");
  });
  const body = await response.json().catch(() => ({}));
  if (response.ok) return { body, headers: response.headers };
  const error = new Error(body.error?.message ?? `The server answered with status ${response.status}.`);
  if (response.status === 401) {
    byId("key-field").hidden = false;
    byId("key").focus();
    error.message = key ? "That API key is wrong." : "This server needs an API key. Enter it above.";
  }
  throw Object.assign(error, { status: response.status });
}

function explain(error) {
  return error instanceof SyntaxError ? `The state is not JSON: ${error.message}` : error.message;
}

async function listModels() {
  try {
    const { body } = await call("v1/models");
    // A router lists its chat models too, which answer no questions.
    const models = body.data.filter(({ architecture }) => architecture?.output_modalities.includes("decisions"));
    for (const { id, architecture } of models) if (architecture.input_modalities.includes("image")) seeing.add(id);
    byId("model").replaceChildren(...models.map(({ id }) => element("option", { value: id }, id)));
    byId("status").textContent = "";
    showError(models.length ? "" : "This server only routes chats. Start it with -m MODEL to ask questions here.");
    changed();
  } catch (error) {
    if (error.status !== 503) return showError(explain(error));
    byId("status").textContent = "The model is loading…";
    setTimeout(listModels, LOADING_MILLISECONDS);
  }
}

function setRunning(controller, status) {
  running = controller;
  byId("result").ariaBusy = String(Boolean(controller));
  byId("ask").textContent = controller ? "Stop" : "Ask";
  byId("status").textContent = status;
}

async function ask() {
  showError("");
  setRunning(new AbortController(), "Asking…");
  await mediaRead();
  const form = readForm();
  const start = performance.now();
  try {
    const request = { method: "POST", body: asJson(buildRequest(form)), signal: running.signal };
    const { body, headers } = await call(ENDPOINT, request);
    showAnswers(form.questions, body, headers, performance.now() - start);
    byId("result").classList.remove("stale");
    setRunning(null, `Answered by ${body.model}`);
    byId("answers-title").scrollIntoView({ block: "nearest" });
  } catch (error) {
    const stopped = running.signal.aborted;
    setRunning(null, stopped ? "Stopped" : "");
    showError(stopped ? "" : explain(error));
  }
}

function codeFor(form) {
  return writeCode(buildRequest(form), ENDPOINT, !byId("key-field").hidden);
}

function showCode() {
  const shortened = media.map((medium) => ({ ...medium, url: `${medium.url.slice(0, 40)}…` }));
  try {
    byId("code").textContent = codeFor({ ...readForm(), media: shortened });
  } catch (error) {
    byId("code").textContent = explain(error);
  }
}

function refresh() {
  const form = readForm();
  const blind = Boolean(form.model) && !seeing.has(form.model);
  byId("state").classList.toggle("json", form.isJson);
  byId("result").classList.toggle("stale", byId("facts").hasChildNodes());
  byId("drop-hint").textContent = blind ? "This model reads no photos or clips" : "Drop or paste a photo or a clip";
  for (const control of document.querySelectorAll("#drop button, .needs-sight")) control.disabled = blind;
  showCode();
}

// Outside localhost and HTTPS there is no navigator.clipboard.
async function toClipboard(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  const copy = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", copy, { once: true });
  document.execCommand("copy");
}

async function copyAs(writer, name) {
  writeCode = writer;
  try {
    showCode();
    await toClipboard(codeFor(readForm()));
    byId("status").textContent = `Copied as ${name}`;
  } catch (error) {
    showError(explain(error));
  }
}

function load({ state, isJson = false, questions, draw }) {
  byId("state").value = state;
  byId("is-json").checked = isJson;
  byId("questions").replaceChildren();
  for (const question of questions) addQuestion(question);
  for (const medium of [...media]) medium.remove();
  changed();
  if (!draw) return;
  const canvas = element("canvas", { width: 384, height: 288 });
  draw(canvas.getContext("2d"));
  addCanvas(canvas, "example.jpg");
}

// The form outlasts a reload, for as long as its tab is open. Media may be too large for that.
function remember() {
  const { state, isJson, questions } = readForm();
  sessionStorage.removeItem("form");
  if (state.length < MAX_REMEMBERED) sessionStorage.setItem("form", JSON.stringify({ state, isJson, questions }));
}

followTheme();
for (const example of EXAMPLES) {
  const className = example.draw ? "needs-sight" : "";
  byId("examples").append(element("button", { type: "button", className, onclick: () => load(example) }, example.title));
}
byId("request").oninput = byId("model").oninput = refresh;
byId("request").onsubmit = (event) => {
  event.preventDefault();
  if (running) running.abort();
  else ask();
};
byId("add-question").onclick = () => {
  addQuestion().querySelector(".instructions").focus();
  changed();
};
byId("copy-curl").onclick = () => copyAs(asCurl, "curl");
byId("copy-python").onclick = () => copyAs(asPython, "Python");
byId("key").onchange = listModels;
document.onkeydown = (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  if (!running) ask();
};
listenForMedia();
load(JSON.parse(sessionStorage.getItem("form")) ?? EXAMPLES[0]);
addEventListener("pagehide", remember);
listModels();
