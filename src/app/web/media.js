// Photos and clips: from files, by dropping or pasting, and from the camera.

import { button, byId, changed, element, showError } from "./dom.js";

const MOST_BYTES = 35 * 2 ** 20; // as base64, this fills a request's 48 MiB
const CLIP_MILLISECONDS = 4000;

// Each is { url, video, bytes }.
export const media = [];

function dataUrl(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    // A recorder's type, such as video/webm;codecs=vp8,opus, is no part of a data URL.
    reader.readAsDataURL(file.slice(0, file.size, file.type.split(";")[0]));
  });
}

// Files are read one after another, and a request waits for those that are on their way.
let reading = Promise.resolve();
export const mediaRead = () => reading;

function addFile(file) {
  reading = reading.then(() => read(file));
}

async function read(file) {
  if (media.reduce((sum, medium) => sum + medium.bytes, file.size) > MOST_BYTES)
    return showError(`${file.name} does not fit: a request holds 35 MiB of photos and clips.`);
  let url;
  try {
    url = await dataUrl(file);
  } catch {
    return showError(`${file.name} cannot be read.`);
  }
  const video = file.type.startsWith("video/") || file.name.endsWith(".mkv");
  const medium = { url, video, bytes: file.size };
  const src = URL.createObjectURL(file);
  const preview = video
    ? element("video", { src, muted: true, loop: true, autoplay: true, ariaLabel: file.name })
    : element("img", { src, alt: file.name });
  const item = element("li", { title: file.name }, preview);
  medium.remove = () => {
    media.splice(media.indexOf(medium), 1);
    URL.revokeObjectURL(src);
    item.remove();
    changed();
  };
  const remove = () => {
    medium.remove();
    byId("pick").focus();
  };
  item.append(button("×", `Remove ${file.name}`, remove));
  media.push(medium);
  byId("media").append(item);
  changed();
}

export function addCanvas(canvas, name) {
  const type = "image/jpeg";
  const text = atob(canvas.toDataURL(type, 0.92).split(",")[1]);
  addFile(new File([Uint8Array.from(text, (byte) => byte.charCodeAt(0))], name, { type }));
}

function addFiles(files) {
  for (const file of files) addFile(file);
}

async function openCamera() {
  if (!navigator.mediaDevices) return showError("A browser shows the camera only on localhost or HTTPS.");
  try {
    const wanted = { video: { width: 640, height: 480, facingMode: "environment" } };
    byId("viewfinder").srcObject = await navigator.mediaDevices.getUserMedia(wanted);
    await byId("viewfinder").play();
    byId("camera").showModal();
  } catch (error) {
    showError(`The camera cannot be used: ${error.message}`);
  }
}

function takePhoto() {
  const view = byId("viewfinder");
  const canvas = element("canvas", { width: view.videoWidth, height: view.videoHeight });
  canvas.getContext("2d").drawImage(view, 0, 0);
  byId("camera").close();
  addCanvas(canvas, "camera.jpg");
}

function record() {
  const recorder = new MediaRecorder(byId("viewfinder").srcObject);
  const label = byId("record").textContent;
  recorder.ondataavailable = ({ data }) => {
    Object.assign(byId("record"), { disabled: false, textContent: label });
    if (byId("camera").open) addFile(new File([data], "camera clip", { type: data.type }));
    byId("camera").close();
  };
  Object.assign(byId("record"), { disabled: true, textContent: "Recording…" });
  recorder.start();
  setTimeout(() => recorder.state === "recording" && recorder.stop(), CLIP_MILLISECONDS);
}

export function listenForMedia() {
  const dragging = (event, on) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dragging", on);
  };
  document.ondragover = (event) => dragging(event, true);
  document.ondragleave = (event) => dragging(event, false);
  document.ondrop = (event) => {
    dragging(event, false);
    addFiles(event.dataTransfer.files);
  };
  document.onpaste = (event) => void addFiles(event.clipboardData.files);
  byId("pick").onclick = () => byId("files").click();
  byId("files").onchange = ({ target }) => {
    addFiles(target.files);
    target.value = "";
  };
  byId("use-camera").onclick = openCamera;
  byId("take-photo").onclick = takePhoto;
  byId("record").onclick = record;
  byId("close-camera").onclick = () => byId("camera").close();
  byId("camera").onclose = () => {
    for (const track of byId("viewfinder").srcObject.getTracks()) track.stop();
  };
}
