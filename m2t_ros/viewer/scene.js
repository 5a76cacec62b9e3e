// Draws the map in layers: the floor plan, the point cloud, the line overlay and the text labels.

const COLORS = { room: "#232933", wall: "#8e99aa", selected: "#ffd91a", path: "#33e673", camera: "#58a6ff", line: "#fff", place: "#ff8ad8" };
// Two corners of a box share an edge if their indices differ in one bit.
const BOX_EDGES = [0, 1, 2, 3, 4, 5, 6, 7].flatMap((corner) =>
  [1, 2, 4].filter((bit) => !(corner & bit)).map((bit) => [corner, corner | bit]));
const ARROWHEAD_POLAR_POINTS = [[0, 0.28], [2.4, 0.2], [0, 0], [-2.4, 0.2], [0, 0.28]];
const MAX_LABELS = 80;
const MIN_LABEL_GAP_PX = 6;

const getElement = (id) => document.getElementById(id);
const getBoxEdges = (object) => BOX_EDGES.map((edge) => edge.map((corner) => object.corners[corner]));
const getTopCenter = ({ center, corners }) => [center[0], center[1], Math.max(...corners.map((corner) => corner[2]))];
const hasOverlap = (a, b, gap) => a.left < b.right + gap && b.left < a.right + gap && a.top < b.bottom + gap && b.top < a.bottom + gap;

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children); // a string becomes a text node, never markup
  return element;
}

class Scene {
  filteredObjects = [];
  selection = { objects: [] }; // an answer, or one object in the same format

  constructor(map) {
    this.map = map;
    this.camera = new OrbitCamera(getElement("lines"));
    this.renderCloud = map.cloud && createCloudRenderer(getElement("cloud"), map.cloud);
  }

  projectToFloor(points) {
    return points.map(([x, y]) => [x, y, this.map.floorZ]);
  }

  fitMap() {
    const { rooms, trajectory } = this.map;
    const outlines = rooms.flatMap((room) => this.projectToFloor(room.outline));
    this.camera.fitPoints([...this.filteredObjects.flatMap((object) => object.corners), ...outlines, ...trajectory], 3);
  }

  fitSelection() {
    const { objects, line = [], legs = [] } = this.selection;
    const route = this.projectToFloor(legs.flatMap((leg) => [...leg.path, leg.goal]));
    this.camera.fitPoints([...objects.flatMap((object) => object.corners), ...route, ...line], 7);
  }

  // Returns the object with the smallest projected bounds that contain the pixel: a cup rather than its table.
  pickObject(x, y) {
    const candidates = this.filteredObjects.map((object) => {
      const pixels = this.camera.projectPolyline(object.corners);
      const [xs, ys] = [0, 1].map((axis) => pixels.map((pixel) => pixel[axis]));
      const [left, right, top, bottom] = [Math.min(...xs), Math.max(...xs), Math.min(...ys), Math.max(...ys)];
      return { object, isHit: left <= x && x <= right && top <= y && y <= bottom, area: (right - left) * (bottom - top) };
    });
    return candidates.filter((candidate) => candidate.isHit).sort((a, b) => a.area - b.area)[0]?.object;
  }

  requestRedraw() {
    this.animationFrameId ||= requestAnimationFrame(() => {
      this.animationFrameId = 0;
      this.drawFrame();
    });
  }

  drawFrame() {
    const controls = getElement("controls").elements;
    this.camera.updateProjection();
    const [width, height] = [this.camera.width, this.camera.height].map((size) => Math.round(size * devicePixelRatio));
    for (const canvas of document.querySelectorAll("canvas")) {
      if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    }
    const cutoffZ = controls.cutoff.value === controls.cutoff.max ? 1e9 : this.map.floorZ + controls.cutoff.valueAsNumber;
    this.drawFloor(this.resetContext("floor"));
    this.renderCloud?.(this.camera, cutoffZ, getElement("filters").elements.outside.checked);
    this.drawOverlay(this.resetContext("lines"), controls);
    this.drawLabels(controls.labels.checked);
  }

  resetContext(canvasId) {
    const context = getElement(canvasId).getContext("2d");
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, this.camera.width, this.camera.height);
    return Object.assign(context, { lineJoin: "round", lineCap: "round" });
  }

  strokeLines(context, polylines, strokeStyle, lineWidth, globalAlpha = 1) {
    Object.assign(context, { strokeStyle, lineWidth, globalAlpha }).beginPath();
    for (const polyline of polylines) {
      this.camera.projectPolyline(polyline).forEach((pixel, index) => context[index ? "lineTo" : "moveTo"](...pixel));
    }
    context.stroke();
  }

  // The dark outline keeps the lines visible on a point cloud of any colour.
  strokeOutlinedLines(context, polylines, color, alpha = 1) {
    this.strokeLines(context, polylines, "#000", 5.5, 0.6 * alpha);
    this.strokeLines(context, polylines, color, 3, alpha);
  }

  drawFloor(context) {
    context.fillStyle = COLORS.room;
    for (const { outline } of this.map.rooms) {
      this.strokeLines(context, [this.projectToFloor([...outline, ...outline.slice(0, 1)])], COLORS.room, 1);
      context.fill();
    }
    this.strokeLines(context, this.map.walls.map((wall) => this.projectToFloor(wall)), COLORS.wall, 3);
  }

  drawOverlay(context, controls) {
    const { objects, path = [], line = [], legs = [], point, search_pose: searchPose } = this.selection;
    if (controls.boxes.checked) {
      const alpha = objects.length ? 0.3 : 0.8;
      for (const object of this.filteredObjects) this.strokeLines(context, getBoxEdges(object), object.color, 1.2, alpha);
    }
    if (controls.trajectory.checked) this.strokeLines(context, [this.map.trajectory], COLORS.camera, 2);
    for (const object of objects) this.strokeOutlinedLines(context, getBoxEdges(object), COLORS.selected, object.strength);
    this.strokeOutlinedLines(context, [path, ...legs.slice(1).map((leg) => leg.path)].map((points) => this.projectToFloor(points)), COLORS.path);
    this.strokeOutlinedLines(context, [line], COLORS.line);
    for (const leg of legs) this.drawPose(context, leg.goal, COLORS.path);
    if (searchPose) this.drawPose(context, searchPose, COLORS.line);
    if (point) this.drawCross(context, point, COLORS.line);
    for (const place of this.map.places) this.drawCross(context, [...place.position, this.map.floorZ], COLORS.place);
    if (this.map.pose) this.drawPose(context, this.map.pose, COLORS.camera);
  }

  drawCross(context, center, color) {
    const lines = [[1, 0, 0], [0, 1, 0]].map((axis) => [-0.1, 0.1].map((offset) => addVectors(center, axis, offset)));
    this.strokeOutlinedLines(context, lines, color);
  }

  drawPose(context, [x, y, yaw], color) {
    const toPoint = ([angle, radius]) => [x + radius * Math.cos(yaw + angle), y + radius * Math.sin(yaw + angle)];
    this.strokeOutlinedLines(context, [this.projectToFloor(ARROWHEAD_POLAR_POINTS.map(toPoint))], color);
  }

  // Returns the labels in order of priority: the selection, the robot, places, then other objects by apparent size.
  listLabels(includesUnselected) {
    const { objects, line = [], answer } = this.selection;
    const labels = [];
    if (line.length === 2) {
      labels.push({ text: answer, point: addVectors(...line).map((sum) => sum / 2), className: "selected" });
    }
    for (const object of objects) {
      labels.push({ text: object.caption, point: getTopCenter(object), className: object.strength > 0.5 ? "selected" : "" });
    }
    if (this.map.pose) labels.push({ text: "me", point: this.projectToFloor([this.map.pose])[0] });
    if (!includesUnselected) return labels;
    for (const { name, position } of this.map.places) {
      labels.push({ text: name, point: [...position, this.map.floorZ], color: COLORS.place });
    }
    const getApparentSize = (object) => Math.hypot(...object.size) / this.camera.toCameraFrame(object.center)[2];
    const unselected = this.filteredObjects.filter((object) => !objects.some(({ id }) => id === object.id));
    for (const object of unselected.sort((a, b) => getApparentSize(b) - getApparentSize(a))) {
      labels.push({ text: object.caption, point: getTopCenter(object), color: object.color });
    }
    return labels;
  }

  // A label that overlaps one of higher priority is omitted.
  drawLabels(includesUnselected) {
    const { width, height } = this.camera;
    const elements = this.listLabels(includesUnselected)
      .map((label) => ({ ...label, pixel: this.camera.projectPolyline([label.point])[0] }))
      .filter(({ pixel }) => pixel && pixel[0] > 0 && pixel[0] < width && pixel[1] > 0 && pixel[1] < height)
      .slice(0, MAX_LABELS)
      .map(({ text, className = "", color = "", pixel: [x, y] }) =>
        createElement("span", { className, style: `left: ${x}px; top: ${y}px; translate: -50% -130%; color: ${color}` }, text));
    getElement("labels").replaceChildren(...elements);
    const reservedBounds = [];
    for (const [element, bounds] of elements.map((element) => [element, element.getBoundingClientRect()])) {
      if (reservedBounds.some((other) => hasOverlap(bounds, other, MIN_LABEL_GAP_PX))) element.remove();
      else reservedBounds.push(bounds);
    }
  }
}
