"""The pinhole camera model, in the optical frame: x right, y down, z forward."""

from dataclasses import dataclass

import numpy as np

from m2t_ros.geometry.pose import Array

DEFAULT_FOCAL_RATIO = 0.8  # focal length over the longer image side: 64 degrees, as in a typical phone or webcam
MIN_PROJECTION_DEPTH_M = 1e-3


@dataclass(frozen=True)
class PinholeCamera:
    """Image size and intrinsics in pixels. Pixel centres have integer coordinates."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def from_image_size(cls, width: int, height: int) -> "PinholeCamera":
        """Return default intrinsics for an uncalibrated camera."""
        focal_length = DEFAULT_FOCAL_RATIO * max(width, height)
        return cls(width, height, focal_length, focal_length, (width - 1) / 2, (height - 1) / 2)

    @property
    def matrix(self) -> Array:
        """The 3 x 3 intrinsic matrix K."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def scale_to_size(self, width: int, height: int) -> "PinholeCamera":
        """Return the camera of the same image after resizing it to `width` x `height`."""
        scale_x = width / self.width
        scale_y = height / self.height
        cx = (self.cx + 0.5) * scale_x - 0.5
        cy = (self.cy + 0.5) * scale_y - 0.5
        return PinholeCamera(width, height, self.fx * scale_x, self.fy * scale_y, cx, cy)

    def limit_pixel_count(self, pixel_count: int) -> "PinholeCamera":
        """Return the camera scaled down to about `pixel_count` pixels. It is never scaled up."""
        scale = min(1.0, (pixel_count / (self.width * self.height)) ** 0.5)
        return self.scale_to_size(round(self.width * scale), round(self.height * scale))

    def contains_pixels(self, columns: Array, rows: Array) -> Array:
        """Return a mask of the pixel coordinates that lie inside the image."""
        in_image: Array = (np.minimum(columns, rows) >= 0) & (columns < self.width) & (rows < self.height)
        return in_image

    def project_points(self, points: Array) -> tuple[Array, Array]:
        """Return the columns and rows of `points` (..., 3). Points behind the camera get the column -1e6."""
        depth = points[..., 2]
        inverse_depth = 1 / np.maximum(depth, MIN_PROJECTION_DEPTH_M)
        columns = points[..., 0] * inverse_depth * self.fx + self.cx
        rows = points[..., 1] * inverse_depth * self.fy + self.cy
        return np.where(depth > MIN_PROJECTION_DEPTH_M, columns, -1e6), rows

    def compute_rays(self, columns: Array, rows: Array) -> Array:
        """Return the points (..., 3) at depth 1 that project to these pixels."""
        x, y = np.broadcast_arrays((columns - self.cx) / self.fx, (rows - self.cy) / self.fy)
        return np.stack([x, y, np.ones_like(x)], axis=-1)

    def unproject_depth(self, depth: Array) -> Array:
        """Return the points (height, width, 3) of a depth image."""
        columns = np.arange(self.width, dtype=np.float32)
        rows = np.arange(self.height, dtype=np.float32)[:, None]
        points: Array = self.compute_rays(columns, rows) * depth[..., None]
        return points

    def unproject_valid_pixels(self, depth: Array, stride: int) -> Array:
        """Return the points (n, 3) of the nonzero pixels in every `stride`-th row and column, in row-major order."""
        rows, columns = (stride * indices for indices in np.nonzero(depth[::stride, ::stride]))
        rays = self.compute_rays(columns.astype(np.float32), rows.astype(np.float32))
        points: Array = rays * depth[rows, columns, None]
        return points
