// A camera that orbits a target, with z up. In the camera frame, x is right, y is up and z is forward.

const FOCAL_LENGTH_RATIO = 1.3; // to the shorter side of the viewport
const NEAR_PLANE = 0.05;
const MAX_CLICK_TRAVEL_PX = 4;
const PIXELS_PER_RADIAN = 200;
const ARROW_KEY_STEPS = { ArrowLeft: [-25, 0], ArrowRight: [25, 0], ArrowUp: [0, -25], ArrowDown: [0, 25] };
const ZOOM_KEY_FACTORS = { "+": 1.2, "=": 1.2, "-": 1 / 1.2 };

const computeDotProduct = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const addVectors = (a, b, scale = 1) => a.map((value, axis) => value + scale * b[axis]);
const subtractVectors = (a, b) => addVectors(a, b, -1);
const computeDistance = (a, b) => Math.hypot(...subtractVectors(a, b));
const clampValue = (value, low, high) => Math.min(high, Math.max(low, value));

class OrbitCamera {
  target = [0, 0, 0];
  distance = 10;
  yaw = 1.1;
  pitch = 0.95;

  constructor(element) {
    this.element = element;
  }

  updateProjection() {
    const [cosYaw, sinYaw] = [Math.cos(this.yaw), Math.sin(this.yaw)];
    const [cosPitch, sinPitch] = [Math.cos(this.pitch), Math.sin(this.pitch)];
    this.axes = [
      [sinYaw, -cosYaw, 0],
      [cosYaw * sinPitch, sinYaw * sinPitch, cosPitch],
      [cosYaw * cosPitch, sinYaw * cosPitch, -sinPitch],
    ];
    this.position = addVectors(this.target, this.axes[2], -this.distance);
    this.width = this.element.clientWidth;
    this.height = this.element.clientHeight;
    this.focalLength = FOCAL_LENGTH_RATIO * Math.min(this.width, this.height);
  }

  toCameraFrame(point) {
    const offset = subtractVectors(point, this.position);
    return this.axes.map((axis) => computeDotProduct(axis, offset));
  }

  toPixel([x, y, z]) {
    return [this.width / 2 + (this.focalLength * x) / z, this.height / 2 - (this.focalLength * y) / z];
  }

  // Returns the pixels of a polyline in the map frame, clipped at the near plane.
  projectPolyline(points) {
    const cameraPoints = points.map((point) => this.toCameraFrame(point));
    const clippedPoints = [];
    for (const [index, point] of cameraPoints.entries()) {
      const previous = cameraPoints[index - 1] ?? point;
      const isVisible = point[2] > NEAR_PLANE;
      if (isVisible !== previous[2] > NEAR_PLANE) {
        const fraction = (NEAR_PLANE - previous[2]) / (point[2] - previous[2]);
        clippedPoints.push(addVectors(previous, subtractVectors(point, previous), fraction));
      }
      if (isVisible) clippedPoints.push(point);
    }
    return clippedPoints.map((point) => this.toPixel(point));
  }

  // Returns the x and y at which the ray through a pixel meets the floor, or null if it does not.
  intersectFloor(pixelX, pixelY, floorZ) {
    const [right, up, forward] = this.axes;
    const horizontalRay = addVectors(forward, right, (pixelX - this.width / 2) / this.focalLength);
    const ray = addVectors(horizontalRay, up, (this.height / 2 - pixelY) / this.focalLength);
    const depth = (floorZ - this.position[2]) / ray[2];
    return depth > 0 && Number.isFinite(depth) ? addVectors(this.position, ray, depth).slice(0, 2) : null;
  }

  // Sets the target and the distance so that the viewport contains all points.
  fitPoints(points, minDistance) {
    if (!points.length) return;
    const reduceAxis = (reducer, axis) => points.reduce((result, point) => reducer(result, point[axis]), points[0][axis]);
    this.target = [0, 1, 2].map((axis) => (reduceAxis(Math.min, axis) + reduceAxis(Math.max, axis)) / 2);
    this.distance = 0;
    this.updateProjection();
    this.distance = minDistance;
    for (const [x, y, z] of points.map((point) => this.toCameraFrame(point))) {
      const requiredDistance = 2.3 * this.focalLength * Math.max(Math.abs(x) / this.width, Math.abs(y) / this.height) - z;
      this.distance = Math.max(this.distance, requiredDistance || 0);
    }
  }

  rotateView(rightPx, downPx) {
    this.yaw -= rightPx / PIXELS_PER_RADIAN;
    this.pitch = clampValue(this.pitch + downPx / PIXELS_PER_RADIAN, 0, Math.PI / 2);
  }

  panView(rightPx, downPx) {
    const metersPerPixel = this.distance / this.focalLength;
    this.target = addVectors(this.target, this.axes[0], -rightPx * metersPerPixel);
    this.target = addVectors(this.target, this.axes[1], downPx * metersPerPixel);
  }

  zoomView(factor) {
    this.distance = clampValue(this.distance / factor, 0.3, 1e5);
  }

  // Adds mouse, touch and keyboard controls. onClick receives the pixel of a press that was not a drag.
  attachControls(onChange, onClick) {
    const pointerPositions = new Map();
    let travelPx = 0;
    const addListener = (type, listener) => this.element.addEventListener(type, listener);
    addListener("contextmenu", (event) => event.preventDefault());
    addListener("pointerdown", (event) => {
      this.element.setPointerCapture(event.pointerId);
      travelPx = pointerPositions.size || event.button ? Infinity : 0;
      pointerPositions.set(event.pointerId, [event.offsetX, event.offsetY]);
    });
    addListener("pointermove", (event) => {
      const previous = pointerPositions.get(event.pointerId);
      if (!previous) return;
      const current = [event.offsetX, event.offsetY];
      const delta = subtractVectors(current, previous);
      const secondPointer = [...pointerPositions].find(([id]) => id !== event.pointerId)?.[1];
      pointerPositions.set(event.pointerId, current);
      travelPx += Math.hypot(...delta);
      if (secondPointer) {
        this.zoomView((1 + computeDistance(current, secondPointer)) / (1 + computeDistance(previous, secondPointer)));
        this.panView(delta[0] / 2, delta[1] / 2);
      } else if (event.shiftKey || event.buttons > 1) this.panView(...delta);
      else this.rotateView(...delta);
      onChange();
    });
    addListener("pointercancel", (event) => pointerPositions.delete(event.pointerId));
    addListener("pointerup", (event) => {
      if (pointerPositions.delete(event.pointerId) && travelPx < MAX_CLICK_TRAVEL_PX) onClick(event.offsetX, event.offsetY);
    });
    addListener("wheel", (event) => {
      event.preventDefault();
      this.zoomView(Math.exp(-event.deltaY / 700));
      onChange();
    });
    addListener("keydown", (event) => {
      const delta = ARROW_KEY_STEPS[event.key];
      if (delta && event.shiftKey) this.panView(...delta);
      else if (delta) this.rotateView(...delta);
      this.zoomView(ZOOM_KEY_FACTORS[event.key] ?? 1);
      onChange();
    });
  }
}
