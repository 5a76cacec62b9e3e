// The lists of answers and objects, the selection, and the detail panel.

const LAYERS = ["furniture", "small", "ceiling", "outside"]; // in the order of the list

const map = JSON.parse(getElement("content").textContent);
const scene = new Scene(map);
const formatPercent = (fraction) => `${Math.round(100 * fraction)}%`;
const formatLengths = (values, separator) => `${values.map((value) => value.toFixed(2)).join(separator)} ${map.unit}`.trim();

function createThumbnail(object, properties) {
  const src = map.thumbnails[object.id];
  return src ? [createElement("img", { src, ...properties })] : [];
}

function createObjectDetail(object) {
  return [
    ...createThumbnail(object, { alt: object.caption }),
    createElement("h3", {}, object.caption),
    createElement("p", {}, `Size ${formatLengths(object.size, " × ")}`),
    createElement("p", {}, `Centre ${formatLengths(object.center, ", ")}`),
    createElement("p", {}, `Confidence ${formatPercent(object.confidence)}`),
    ...(map.isServed ? createObjectEditor(object) : []),
  ];
}

function createAnswerText(tag, { status, answer }) {
  if (status === "ok") return createElement(tag, {}, answer);
  return createElement(tag, { className: "refused" }, `${status.replaceAll("_", " ")}: ${answer}`);
}

function createAnswerDetail(answer) {
  const steps = answer.trace.split("\n").filter((line) => !/^<\/?(think|answer)>/.test(line));
  const summary = createElement("summary", {}, `Reasoning, by ${answer.source === "vlm" ? "the VLM" : "geometry"}`);
  const directions = answer.legs.length ? answer.legs.flatMap((leg) => leg.directions) : answer.directions;
  const editButton = createElement("button", { onclick: () => applyEdit(answer.edit) }, "Apply this edit");
  return [
    createElement("p", {}, answer.question),
    createAnswerText("h3", answer),
    ...(map.isServed && answer.edit.length ? [editButton] : []),
    createElement("ol", {}, ...directions.map((step) => createElement("li", {}, step))),
    createElement("details", { open: !directions.length }, summary, createElement("pre", {}, steps.join("\n"))),
  ];
}

function setSelection(button, selection, detailElements) {
  for (const other of document.querySelectorAll("#answers button, #objects button")) other.setAttribute("aria-pressed", other === button);
  button?.scrollIntoView({ block: "nearest" });
  getElement("detail").replaceChildren(...detailElements);
  getElement("detail").hidden = !button;
  scene.selection = selection;
  scene.requestRedraw();
}

const clearSelection = () => setSelection(null, { objects: [] }, []);
const selectAnswer = (answer) => setSelection(answer.button, answer, createAnswerDetail(answer));
const selectObject = (object) => setSelection(object.button, { objects: [{ ...object, strength: 1 }] }, createObjectDetail(object));

function createToggleButton(onSelect, ...children) {
  const button = createElement("button", {}, ...children);
  button.onclick = () => {
    if (button.getAttribute("aria-pressed") === "true") return clearSelection();
    onSelect();
    scene.fitSelection();
  };
  return button;
}

function appendAnswer(answer) {
  const question = createElement("small", {}, answer.question);
  answer.button = createToggleButton(() => selectAnswer(answer), question, createAnswerText("strong", answer));
  getElement("answers").append(answer.button);
  getElement("answers").hidden = false;
}

function appendObject(object) {
  const thumbnail = createThumbnail(object, { alt: "", loading: "lazy" });
  const caption = createElement("span", { style: `border-color: ${object.color}`, title: object.caption }, object.caption);
  object.button = createToggleButton(() => selectObject(object), ...thumbnail, caption);
  getElement("objects").append(object.button);
}

function showObjects() {
  const compareCaptions = (a, b) => a.caption.localeCompare(b.caption, "en", { numeric: true });
  map.objects.sort((a, b) => LAYERS.indexOf(a.layer) - LAYERS.indexOf(b.layer) || compareCaptions(a, b));
  getElement("objects").replaceChildren();
  map.objects.forEach(appendObject);
  for (const layer of LAYERS) {
    getElement(`${layer}-count`).textContent = map.objects.filter((object) => object.layer === layer).length;
  }
  applyFilter();
}

// A text filter searches every layer.
function applyFilter() {
  const filters = getElement("filters").elements;
  const minConfidence = filters.confidence.valueAsNumber;
  filters.confidenceText.value = formatPercent(minConfidence);
  const filterText = getElement("filter").value.trim().toLowerCase();
  for (const object of map.objects) {
    const isMatch = filterText ? object.caption.toLowerCase().includes(filterText) : filters[object.layer].checked;
    object.button.hidden = !isMatch || object.confidence < minConfidence;
  }
  scene.filteredObjects = map.objects.filter((object) => !object.button.hidden);
  getElement("summary").textContent = formatSummary();
  scene.requestRedraw();
}

function resetView(yaw, pitch) {
  Object.assign(scene.camera, { yaw, pitch });
  scene.fitMap();
  scene.requestRedraw();
}

function formatSummary() {
  return [
    `${map.objects.length} object${map.objects.length === 1 ? "" : "s"}`,
    scene.filteredObjects.length < map.objects.length && `${scene.filteredObjects.length} shown`,
    map.unit ? map.area && `${map.area.toFixed(1)} m² of floor` : "no scale",
    map.exploredFraction && `${formatPercent(map.exploredFraction)} explored`,
    map.cloud && !scene.renderCloud && "no cloud, as this browser has no WebGL",
  ].filter(Boolean).join(", ");
}

function handleCanvasClick(x, y) {
  if (map.isServed) setPlacePosition(x, y);
  const object = scene.pickObject(x, y);
  if (object) selectObject(object);
  else clearSelection();
}

document.title = getElement("title").textContent = map.title;
getElement("warnings").append(...map.warnings.map((message) => createElement("p", { className: "refused" }, message)));
getElement("cutoff-control").hidden = !scene.renderCloud;
getElement("answers").hidden = true;
map.answers.forEach(appendAnswer);
for (const layer of map.defaultLayers) getElement("filters").elements[layer].checked = true;
if (map.isServed) enableEditing();

const { yaw: initialYaw, pitch: initialPitch } = scene.camera;
getElement("fit-view").onclick = () => resetView(initialYaw, initialPitch);
getElement("top-view").onclick = () => resetView(Math.PI / 2, Math.PI / 2);
getElement("filter").oninput = getElement("filters").oninput = applyFilter;
getElement("controls").oninput = window.onresize = () => scene.requestRedraw();
document.onkeydown = (event) => {
  if (event.key === "Escape") clearSelection();
};
scene.camera.attachControls(() => scene.requestRedraw(), handleCanvasClick);
showObjects();
resetView(initialYaw, initialPitch);
if (map.answers.length) selectAnswer(map.answers[0]);
