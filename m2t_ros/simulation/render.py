"""Ray-casts a scene. Shading does not depend on the viewpoint, so stereo can match it."""

from dataclasses import dataclass
from functools import lru_cache
from weakref import WeakKeyDictionary

import cv2
import numpy as np
import open3d

from m2t_ros.geometry.camera import PinholeCamera
from m2t_ros.geometry.pose import Array, Pose, transform_points
from m2t_ros.simulation.scene import Scene, Thing
from m2t_ros.simulation.textures import PERIODS_M, TEXTURE_SIZE, TEXTURES, get_texture_atlas

NO_OBJECT = -1
LIGHT = np.array([0.12, 0.26, 0.42])  # the brightness that a surface gains by facing along each axis
AMBIENT = 0.66


@dataclass(frozen=True, eq=False)
class _Mesh:
    """Per-triangle arrays."""

    triangles: Array
    ids: Array
    colors: Array
    texture_rows: Array  # where its texture starts in the atlas
    texels: Array  # (n, 3, 2): at the first corner, and the steps to the other two


_meshes: WeakKeyDictionary[Thing, _Mesh] = WeakKeyDictionary()


class Rendering:
    """The ray cast of a scene from one camera pose."""

    def __init__(self, scene: Scene, camera: PinholeCamera, pose: Pose) -> None:
        self._mesh, caster = _build_raycasting_scene(scene)
        rays = np.empty((camera.height, camera.width, 6), np.float32)
        rays[..., :3], rays[..., 3:] = pose[:3, 3], cv2.transform(_compute_ray_directions(camera), pose[:3, :3])
        hits = caster.cast_rays(open3d.core.Tensor.from_numpy(rays))
        distance = hits["t_hit"].numpy()  # in lengths of the direction, which makes it the depth
        self._is_hit = np.isfinite(distance)
        self._triangles = np.where(self._is_hit, hits["primitive_ids"].numpy(), 0).astype(np.intp)
        self._weights = hits["primitive_uvs"].numpy()
        self.depth: Array = np.where(self._is_hit, distance, np.float32(0))

    def render_instances(self) -> Array:
        """Return the object id at each pixel, or NO_OBJECT."""
        return np.where(self._is_hit, self._mesh.ids[self._triangles], NO_OBJECT)

    def render_color(self) -> Array:
        """Return the image as RGB bytes."""
        texels = self._mesh.texels.take(self._triangles, axis=0)
        first, second = self._weights[..., 0], self._weights[..., 1]
        u, v = (texels[..., 0, k] + first * texels[..., 1, k] + second * texels[..., 2, k] for k in range(2))
        columns, rows = (u - np.floor(u)) * (TEXTURE_SIZE - 1), (v - np.floor(v)) * (TEXTURE_SIZE - 1)
        texture = cv2.remap(
            get_texture_atlas(), columns, rows + self._mesh.texture_rows[self._triangles], cv2.INTER_LINEAR
        )
        image = cv2.convertScaleAbs(texture * self._mesh.colors.take(self._triangles, axis=0))
        return cv2.GaussianBlur(image, (3, 3), 0.6)  # lens blur, which also reduces aliasing


@lru_cache(maxsize=4)
def _compute_ray_directions(camera: PinholeCamera) -> Array:
    return camera.unproject_depth(np.ones((camera.height, camera.width), np.float32)).astype(np.float32)


@lru_cache(maxsize=2)
def _build_raycasting_scene(scene: Scene) -> tuple[_Mesh, open3d.t.geometry.RaycastingScene]:
    objects = (scene.shell, *scene.objects)
    for scene_object in objects:
        if scene_object not in _meshes:
            _meshes[scene_object] = _build_mesh(scene_object)
    columns = zip(*(vars(_meshes[scene_object]).values() for scene_object in objects), strict=True)
    mesh = _Mesh(*map(np.concatenate, columns))
    vertices = mesh.triangles.reshape(-1, 3)
    caster = open3d.t.geometry.RaycastingScene()
    caster.add_triangles(vertices, np.arange(len(vertices), dtype=np.uint32).reshape(-1, 3))
    return mesh, caster


def _build_mesh(scene_object: Thing) -> _Mesh:
    counts = [len(part.triangles) for part in scene_object.parts]
    local = np.concatenate([part.triangles for part in scene_object.parts])
    normals = np.cross(local[:, 1] - local[:, 0], local[:, 2] - local[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-12
    shade = AMBIENT + normals**2 @ LIGHT

    scaled = []
    for part in scene_object.parts:
        if part.texture in PERIODS_M:
            scaled.append(part.triangles / PERIODS_M[part.texture])
        else:
            scaled.append((part.triangles - part.triangles.min(axis=(0, 1))) / np.ptp(part.triangles, axis=(0, 1)))
    plane_axes = np.array([[1, 2], [0, 2], [0, 1]])[np.abs(normals).argmax(axis=1)]
    texels = np.take_along_axis(np.concatenate(scaled), plane_axes[:, None], axis=2)
    texels[:, 1:] -= texels[:, :1]
    return _Mesh(
        triangles=transform_points(scene_object.pose, local).astype(np.float32),
        ids=np.full(len(local), scene_object.id, np.int32),
        colors=(np.repeat([part.color for part in scene_object.parts], counts, axis=0) * shade[:, None]).astype(
            np.float32
        ),
        texture_rows=np.repeat(
            [TEXTURES.index(part.texture) * TEXTURE_SIZE for part in scene_object.parts], counts
        ).astype(np.float32),
        texels=texels.astype(np.float32),
    )
