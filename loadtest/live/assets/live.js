// Starts, steers and saves a run. The server holds its state, and frames bring it here.

import { chartWidth, clearLanes, setText, showFrame } from "./lanes.js";

const $ = (selector) => document.querySelector(selector);
const form = $("form");
const faultButtons = document.querySelectorAll("[data-fault]");

const fields = () => new URLSearchParams(new FormData(form));
// The fields that a run cannot change once it has begun.
const basis = () => [...form.querySelectorAll("[data-restarts]")].map((field) => field.value).join(" ");

let runID = $("main").dataset.run;
let running = false;
let stream = null;
let streamWidth = 0;
let shownValues = {}; // the knobs, as of the last frame
let runBasis = basis();

async function request(path, options) {
  const response = await fetch(`/live/${path}`, options).catch(() => {
    throw new Error("the service does not answer");
  });
  const body = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(body.error ?? `the service answered ${response.status}`);
  return body;
}

const post = (path, values) => request(path, { method: "POST", body: new URLSearchParams(values) });
const tellRun = (action, values) => post(`runs/${runID}/${action}`, values);

function showProblem(text) {
  setText($("#problem"), text);
  $("#problem").hidden = !text;
}

// Actions take turns, so that the server gets them in the order in which they were made.
let lastAction = Promise.resolve();
function act(action) {
  showProblem("");
  lastAction = lastAction.then(action).catch((error) => showProblem(error.message));
}

// Returns action, put off until calls pause: a slider moved by keys changes at every step.
function whenSettled(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, 250);
  };
}

function showState(isRunning, status, faults = []) {
  running = isRunning;
  setText($("#status"), status);
  setText($("#start"), running ? "Stop" : "Start");
  setText($("#save"), running ? "Stop and save" : "Save report");
  $("#save").disabled = !runID;
  $("#expire").disabled = !running || faults.includes("redis");
  $("#outside-write").disabled = !running;
  for (const button of faultButtons) {
    button.disabled = !running;
    button.ariaPressed = running && faults.includes(button.dataset.fault);
  }
}

// Follows knobs that another viewer moved, but not while this one is moving them.
function showKnobs(values) {
  for (const [name, value] of Object.entries(values)) {
    const number = form.elements[name];
    const movedElsewhere = value !== shownValues[name] && Number(number.value) === shownValues[name];
    if (movedElsewhere) {
      number.value = number.nextElementSibling.value = value;
      act(showCommand);
    }
  }
  shownValues = values;
}

function onFrame(event) {
  const frame = JSON.parse(event.data);
  if (frame.ended) stream.close();
  showFrame(frame);
  showKnobs(frame.setup.values);
  showState(!frame.ended, frame.ended ?? "running", frame.faults);
  setText($("#clock"), `${Math.floor(frame.elapsed_ms / 1000)} s`);
}

function watch() {
  stream?.close();
  streamWidth = chartWidth();
  stream = new EventSource(`/live/runs/${runID}/frames?width=${streamWidth}`);
  stream.onmessage = onFrame;
  stream.onerror = () => {
    stream.close();
    showState(false, "disconnected");
    showProblem("this run cannot be watched: the service has stopped, or the run has too many viewers");
  };
}

async function start() {
  if (!form.reportValidity()) return;
  if (running) await tellRun("stop");
  runBasis = basis();
  runID = (await post("runs", fields())).id;
  // The first drawing is the dearest. Beside the first requests, it would widen the cold burst.
  await new Promise((resolve) => setTimeout(resolve, 150));
  history.replaceState(null, "", `?run=${runID}`); // so that a reload, or a second tab, finds it
  shownValues = {};
  clearLanes();
  $("#saved").replaceChildren();
  showState(true, "running");
  watch();
}

// An ended run's charts must not stand under another strategy's name.
function leaveRun() {
  runID = "";
  stream = null;
  history.replaceState(null, "", "/");
  clearLanes();
  showState(false, "ready");
  setText($("#clock"), "");
}

async function showCommand() {
  if (form.checkValidity()) setText($("#command"), (await request(`command?${fields()}`)).command);
}

function showHow(select) {
  setText(select.nextElementSibling, select.selectedOptions[0].dataset.how);
}

function link(text, href) {
  return Object.assign(document.createElement("a"), { textContent: text, href, target: "_blank" });
}

async function showReports() {
  const items = (await request("reports")).map((report) => {
    const item = document.createElement("li");
    item.append(link(report.name, report.url));
    return item;
  });
  $("#reports").replaceChildren(...items);
}

async function save() {
  const report = await tellRun("save");
  $("#saved").replaceChildren("Saved as ", link(report.name, report.url));
  await showReports();
}

function showStory(text) {
  setText($("#story"), text);
  $("#story").hidden = !text;
}

async function tell(preset) {
  for (const [name, value] of new URLSearchParams(preset.form)) {
    const field = form.elements[name];
    field.value = value;
    if (field.tagName === "SELECT") showHow(field);
    else field.nextElementSibling.value = value;
  }
  showStory(preset.story);
  await Promise.all([start(), showCommand()]);
  const told = runID;
  const sqlAfter = Number(preset.sqlAfter);
  if (sqlAfter) setTimeout(() => running && runID === told && act(() => tellRun("outside-write")), sqlAfter);
}

// A new basis restarts both lanes, so that they stay comparable.
const applyForm = whenSettled(() => act(async () => {
  if (!form.reportValidity()) return;
  showStory("");
  const switched = basis() !== runBasis;
  if (running) await (switched ? start() : tellRun("controls", fields()));
  else if (switched) leaveRun();
  await showCommand();
}));

$("#start").addEventListener("click", () => act(running ? () => tellRun("stop") : () => running || start()));
$("#save").addEventListener("click", () => act(save));
$("#expire").addEventListener("click", () => act(() => tellRun("expire")));
$("#outside-write").addEventListener("click", () => act(() => tellRun("outside-write")));
for (const button of faultButtons) {
  button.addEventListener("click", () => {
    const on = button.ariaPressed !== "true";
    act(() => tellRun(`faults/${button.dataset.fault}`, { on }));
  });
}
for (const button of document.querySelectorAll("[data-story]")) {
  button.addEventListener("click", () => act(() => tell(button.dataset)));
}
for (const knob of form.querySelectorAll(".knob")) {
  const [number, slider] = knob.querySelectorAll("input");
  number.addEventListener("input", () => (slider.value = number.value));
  slider.addEventListener("input", () => (number.value = slider.value));
}
for (const select of form.querySelectorAll("select")) {
  showHow(select);
  select.addEventListener("change", () => showHow(select));
}
form.addEventListener("change", applyForm);

// The server draws at the chart's own width, which keeps its text at one size.
addEventListener("resize", whenSettled(() => stream && chartWidth() !== streamWidth && watch()));
// A page that the browser keeps for its Back button is no viewer.
addEventListener("pagehide", () => stream?.close());
addEventListener("pageshow", () => runID && watch());

act(() => Promise.all([showCommand(), showReports()]));
