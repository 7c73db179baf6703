"""Texture filtering, by the equations in the Vulkan specification's chapter on image operations."""
