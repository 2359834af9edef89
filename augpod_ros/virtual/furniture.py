"""Reading the Sweet Home 3D furniture libraries: zip files of OBJ models with a catalogue."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np
import trimesh

from augpod_ros.errors import InputError
from augpod_ros.virtual.meshes import Model, Part, Texture, Vector, assemble

LIBRARIES = ("BlendSwap-CC-0", "BlendSwap-CC-BY", "KatorLegaz", "Reallusion", "Scopia")
MAX_TEXTURE_SIDE = 256
GLASS_COLOUR = np.array([0.72, 0.82, 0.88])


@dataclass(frozen=True, eq=False)
class Entry:
    archive: Path
    member: PurePosixPath  # the OBJ file
    size: Vector  # width, height, depth in metres
    rotation: Vector  # (3, 3), stands the OBJ file upright
    title: str
    creator: str
    licence: str


class Furniture:
    """The models of all libraries, under names such as 'scopia/toaster'."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._entries: dict[str, Entry] = {}
        for library in LIBRARIES:
            archive = folder / f"{library}.sh3f"
            if not archive.is_file():
                raise InputError(
                    f"{archive} is missing: install the apt package sweethome3d-furniture, "
                    "or name its folder with --furniture"
                )
            self._entries |= _read_catalogue(archive)

    def entry(self, name: str) -> Entry:
        if name not in self._entries:
            raise InputError(
                f"{self._folder}: no model '{name}'; sweethome3d-furniture 1.8 is needed"
            )
        return self._entries[name]

    def load(self, name: str) -> Model:
        entry = self.entry(name)
        with zipfile.ZipFile(entry.archive) as archive:
            files = {
                member.rpartition("/")[2]: io.BytesIO(archive.read(member))
                for member in archive.namelist()
                if member.startswith(f"{entry.member.parent}/")
            }
        scene = trimesh.load_scene(
            files[entry.member.name], "obj", trimesh.resolvers.ZipResolver(files), process=False
        )
        meshes = [mesh for _, mesh in sorted(scene.geometry.items())]
        return assemble([_part(mesh, entry.rotation) for mesh in meshes], entry.size)


def _read_catalogue(archive: Path) -> dict[str, Entry]:
    try:
        with zipfile.ZipFile(archive) as opened:
            text = opened.read("PluginFurnitureCatalog.properties").decode("unicode_escape")
    except (zipfile.BadZipFile, KeyError) as error:
        raise InputError(f"{archive}: not a furniture library: {error}") from error
    values = dict(line.split("=", 1) for line in text.splitlines() if "=" in line)
    entries = {}
    for number in (key.removeprefix("model") for key in values if key.startswith("model#")):
        member = PurePosixPath(values[f"model{number}"].lstrip("/"))
        centimetres = [values[side + number] for side in ("width", "height", "depth")]
        rotation = values.get(f"modelRotation{number}", "1 0 0 0 1 0 0 0 1")
        entries[f"{member.parts[0]}/{member.stem}"] = Entry(
            archive,
            member,
            size=np.array(centimetres, float) / 100,
            rotation=np.array(rotation.split(), float).reshape(3, 3),
            title=values[f"name{number}"],
            creator=values[f"creator{number}"],
            licence=" ".join(values["license"].split()),
        )
    return entries


def _part(mesh: trimesh.Trimesh, rotation: Vector) -> Part:
    count = len(mesh.vertices)
    material = getattr(mesh.visual, "material", None)
    uvs = getattr(mesh.visual, "uv", None)
    texture = None if uvs is None or material is None else _texture(material)
    colour = np.ones(3) if texture is not None or material is None else _colour(material)
    return Part(
        positions=np.asarray(mesh.vertices) @ rotation.T,
        normals=_normals(mesh) @ rotation.T,
        uvs=np.zeros((count, 2)) if texture is None else np.asarray(uvs),
        colours=np.tile(colour, (count, 1)),
        faces=np.asarray(mesh.faces),
        texture=texture,
    )


def _normals(mesh: trimesh.Trimesh) -> Vector:
    """Weighted by area, so that a bevel does not bend the flat side next to it."""
    sums = np.zeros(mesh.vertices.shape)
    np.add.at(sums, mesh.faces, mesh.triangles_cross[:, None])
    return np.asarray(trimesh.unitize(sums * 1e6))


def _texture(material: trimesh.visual.material.SimpleMaterial) -> Texture | None:
    # trimesh gives a material without a picture a 2x2 placeholder.
    if material.image is None or max(material.image.size) <= 2:
        return None
    image = material.image.convert("RGBA")
    image.thumbnail((MAX_TEXTURE_SIDE, MAX_TEXTURE_SIDE))
    return np.asarray(image)


def _colour(material: trimesh.visual.material.SimpleMaterial) -> Vector:
    """Glass is drawn opaque and pale, so that each pixel shows one object."""
    opacity = float(np.ravel(material.kwargs.get("d", 1))[0])
    return opacity * material.diffuse[:3] / 255 + (1 - opacity) * GLASS_COLOUR
