// The question box and the map edits of `m2t view --serve`.

const MAX_MERGE_OPTIONS = 20; // the nearest objects

let followUpContext = "";

// Returns the server's reply to an action, or null after showing its error.
async function postAction(action, body, progressText) {
  showStatus(progressText);
  try {
    const response = await fetch(action, { method: "POST", body: JSON.stringify(body), referrerPolicy: "same-origin" });
    const reply = await response.json();
    showStatus(reply.error ?? "", !response.ok);
    return response.ok ? reply : null;
  } catch {
    showStatus("The server did not respond. Check that m2t view --serve is running.", true);
    return null;
  }
}

function showStatus(text, isError = false) {
  Object.assign(getElement("status"), { textContent: text, className: isError ? "refused" : "" });
}

async function askQuestion(question) {
  const answer = await postAction("ask", { question, context: followUpContext }, "Answering…");
  if (!answer) return;
  followUpContext = answer.context;
  appendAnswer(answer);
  selectAnswer(answer);
  scene.fitSelection();
}

// editArguments are the words that follow `m2t edit MAP`.
async function applyEdit(editArguments, objectIdToSelect) {
  const update = await postAction("edit", { arguments: editArguments.map(String) }, "Saving…");
  if (!update) return;
  Object.assign(map, update);
  followUpContext = "";
  clearSelection();
  showObjects();
  showEdits();
  const object = map.objects.find(({ id }) => id === objectIdToSelect);
  if (object) selectObject(object);
}

function showEdits() {
  getElement("edits").replaceChildren(...map.edits.map((text) => createElement("li", {}, text)));
  getElement("undo").disabled = !map.edits.length;
}

function setSubmitHandler(form, handler) {
  form.onsubmit = (event) => {
    event.preventDefault();
    handler(form.elements);
  };
  return form;
}

function createEditForm(input, buttonText, getEditArguments, objectId) {
  const form = createElement("form", { className: "row" }, input, createElement("button", {}, buttonText));
  return setSubmitHandler(form, () => applyEdit(getEditArguments(input.value), objectId));
}

function createObjectEditor(object) {
  const createInput = (ariaLabel, value) => createElement("input", { ariaLabel, value, placeholder: ariaLabel, required: true });
  const getDistance = (other) => computeDistance(other.center, object.center);
  const others = map.objects.filter((other) => other !== object).sort((a, b) => getDistance(a) - getDistance(b));
  const options = others.slice(0, MAX_MERGE_OPTIONS).map(({ id, caption }) => createElement("option", { value: id }, caption));
  const duplicate = createElement("select", { ariaLabel: "Duplicate", required: true }, ...options);
  return [
    createEditForm(createInput("Label", object.label), "Relabel", (label) => ["relabel", object.id, label], object.id),
    createEditForm(createInput("Name", object.name), "Set name", (name) => ["name", object.id, name], object.id),
    createEditForm(duplicate, "Merge", (otherId) => ["merge", object.id, otherId], object.id),
    createElement("button", { onclick: () => applyEdit(["delete", object.id]) }, "Delete"),
  ];
}

function setPlacePosition(pixelX, pixelY) {
  const point = scene.camera.intersectFloor(pixelX, pixelY, map.floorZ);
  const { x, y } = getElement("place-form").elements;
  if (point) [x.value, y.value] = point.map((coordinate) => coordinate.toFixed(2));
}

function enableEditing() {
  for (const element of document.querySelectorAll(".served")) element.hidden = false;
  setSubmitHandler(getElement("question-form"), ({ question }) => {
    askQuestion(question.value);
    question.value = "";
  });
  setSubmitHandler(getElement("place-form"), ({ place, x, y }) => applyEdit(["add-place", place.value, x.value, y.value]));
  getElement("undo").onclick = () => applyEdit(["undo"]);
  showEdits();
}
