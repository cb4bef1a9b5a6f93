// Shows frames in the two lanes, and the numbers of the bucket under the cursor.

const BUCKET_MS = 100;

const lanes = [...document.querySelectorAll(".live-lane")].map((root) => ({
  root,
  chart: root.querySelector(".chart"),
  buckets: new Map(), // start in ms → its numbers
}));

let frame = null;
// The cursor stays under a pointer while the window moves; set by keys, it stays on its bucket.
let cursor = null; // {share} of the chart's width, or {ms}

export const chartWidth = () => lanes[0].chart.clientWidth;

export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// Failed requests and outdated reads harm users, so any at all raise an alarm.
function showFigure(figure, text) {
  setText(figure, text);
  const harmful = ["failed", "outdated"].includes(figure.dataset.figure);
  figure.parentElement.classList.toggle("alarm", harmful && parseInt(text) > 0);
}

export function clearLanes() {
  frame = null;
  for (const { root, buckets } of lanes) {
    buckets.clear();
    root.querySelector(".strips").replaceChildren();
    root.querySelector(".warning").hidden = true;
    for (const figure of root.querySelectorAll("[data-figure]")) showFigure(figure, "–");
  }
  showCursor();
}

export function showFrame(next) {
  frame = next;
  lanes.forEach(({ root, buckets }, i) => {
    const drawn = frame.lanes[i];
    for (const [start, numbers] of Object.entries(drawn.buckets)) buckets.set(Number(start), numbers);
    for (const start of buckets.keys()) if (start < frame.from_ms) buckets.delete(start);

    root.querySelector(".strips").innerHTML = drawn.svg; // the server escapes all its text
    for (const figure of root.querySelectorAll("[data-figure]")) showFigure(figure, drawn.figures[figure.dataset.figure]);
    const warning = root.querySelector(".warning");
    setText(warning, drawn.warning);
    warning.hidden = !drawn.warning;
  });
  showCursor();
}

const newestBucket = () => Math.floor(Math.max(frame.elapsed_ms - 1, 0) / BUCKET_MS) * BUCKET_MS;
const sharePerMS = () => (frame.right - frame.left) / (frame.to_ms - frame.from_ms);

function cursorBucket() {
  const ms = cursor.ms ?? frame.from_ms + (cursor.share - frame.left) / sharePerMS();
  return Math.min(Math.max(Math.floor(ms / BUCKET_MS) * BUCKET_MS, frame.from_ms), newestBucket());
}

function showCursor() {
  const start = frame && cursor ? cursorBucket() : null;
  for (const { chart, buckets } of lanes) {
    const line = chart.querySelector(".cursor");
    const numbers = chart.querySelector(".numbers");
    line.hidden = numbers.hidden = !buckets.has(start);
    if (line.hidden) continue;

    const share = frame.left + (start + BUCKET_MS / 2 - frame.from_ms) * sharePerMS();
    line.style.left = numbers.style.left = `${100 * share}%`;
    numbers.classList.toggle("before", share > 0.5);
    setText(numbers, buckets.get(start));
    Object.assign(chart, {
      ariaValueMin: frame.from_ms, ariaValueMax: newestBucket(), ariaValueNow: start, ariaValueText: buckets.get(start),
    });
  }
}

function moveCursor(to) {
  cursor = to;
  showCursor();
}

const keySteps = {
  ArrowLeft: -BUCKET_MS, ArrowDown: -BUCKET_MS, ArrowRight: BUCKET_MS, ArrowUp: BUCKET_MS,
  PageDown: -1000, PageUp: 1000, Home: -Infinity, End: Infinity,
};

function onKey(event) {
  if (event.key === "Escape") moveCursor(null);
  if (!frame || !(event.key in keySteps) || event.altKey || event.metaKey) return;
  event.preventDefault();
  const from = cursor ? cursorBucket() : newestBucket();
  moveCursor({ ms: Math.min(from + keySteps[event.key], newestBucket()) });
}

for (const { chart } of lanes) {
  const point = (event) => moveCursor({ share: (event.clientX - chart.getBoundingClientRect().left) / chart.clientWidth });
  chart.addEventListener("pointermove", point);
  chart.addEventListener("pointerdown", point);
  // A finger leaves as soon as it lifts; its cursor stays until the next tap elsewhere.
  chart.addEventListener("pointerleave", (event) => event.pointerType === "touch" || moveCursor(null));
  chart.addEventListener("focus", () => frame && !cursor && moveCursor({ ms: newestBucket() }));
  chart.addEventListener("blur", () => moveCursor(null));
  chart.addEventListener("keydown", onKey);
}
