"""From model files to labelled pictures. All of it is written on isoshade's public API."""

from isoshade.models.files import ModelWarning
from isoshade.models.lights import DirectionalLight, PointLight
from isoshade.models.loading import load
from isoshade.models.materials import Map, Material
from isoshade.models.model import Model, Part
from isoshade.models.renderer import Renderer
from isoshade.models.shading import Ambient, Incident, SurfacePoint, lambert, metallic_roughness, unlit
from isoshade.models.viewing import cameras_around, turntable

__all__ = [
    "Ambient",
    "DirectionalLight",
    "Incident",
    "Map",
    "Material",
    "Model",
    "ModelWarning",
    "Part",
    "PointLight",
    "Renderer",
    "SurfacePoint",
    "cameras_around",
    "lambert",
    "load",
    "metallic_roughness",
    "turntable",
    "unlit",
]
