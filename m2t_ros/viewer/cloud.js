// Renders the point cloud with WebGL. Coordinates are fractions of `cloud.span`, measured from `cloud.origin`.

const VERTEX_SHADER = `
  attribute vec3 point, color;
  uniform mat3 axes;
  uniform vec3 cameraPosition;
  uniform vec2 zoom;
  uniform float span, cutoff, size;
  varying vec3 pointColor;
  void main() {
    vec3 cameraPoint = (point * span - cameraPosition) * axes;
    gl_Position = point.z * span > cutoff ? vec4(2, 2, 2, 1) : vec4(cameraPoint.xy * zoom, cameraPoint.z - 0.2, cameraPoint.z);
    gl_PointSize = clamp(size / cameraPoint.z, 1.5, 40.0);
    pointColor = color;
  }`;
const FRAGMENT_SHADER = `
  precision mediump float;
  varying vec3 pointColor;
  void main() { gl_FragColor = vec4(pow(pointColor, vec3(0.8)), 1); }`;

function decodeBase64(base64) {
  const text = atob(base64);
  return new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
}

// Returns a function that draws the cloud below cutoffZ, or null if the browser has no WebGL.
function createCloudRenderer(canvas, cloud) {
  const gl = canvas.getContext("webgl", { antialias: false });
  if (!gl) return null;
  const program = gl.createProgram();
  for (const [type, source] of [[gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, FRAGMENT_SHADER]]) {
    const shader = gl.createShader(type);
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  gl.useProgram(program);
  gl.enable(gl.DEPTH_TEST);
  const [points, colors] = [decodeBase64(cloud.points), decodeBase64(cloud.colors)];
  for (const [name, bytes, type] of [["point", points, gl.UNSIGNED_SHORT], ["color", colors, gl.UNSIGNED_BYTE]]) {
    const location = gl.getAttribLocation(program, name);
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ARRAY_BUFFER, bytes, gl.STATIC_DRAW);
    gl.enableVertexAttribArray(location);
    gl.vertexAttribPointer(location, 3, type, true, 0, 0);
  }
  const getUniform = (name) => gl.getUniformLocation(program, name);
  return (camera, cutoffZ, includesOutside) => {
    gl.viewport(0, 0, canvas.width, canvas.height);
    gl.uniformMatrix3fv(getUniform("axes"), false, camera.axes.flat());
    gl.uniform3fv(getUniform("cameraPosition"), subtractVectors(camera.position, cloud.origin));
    gl.uniform2f(getUniform("zoom"), (2 * camera.focalLength) / camera.width, (2 * camera.focalLength) / camera.height);
    gl.uniform1f(getUniform("span"), cloud.span);
    gl.uniform1f(getUniform("cutoff"), cutoffZ - cloud.origin[2]);
    gl.uniform1f(getUniform("size"), (cloud.spacing * camera.focalLength * canvas.width) / camera.width);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.drawArrays(gl.POINTS, 0, includesOutside ? colors.length / 3 : cloud.insideCount);
  };
}
