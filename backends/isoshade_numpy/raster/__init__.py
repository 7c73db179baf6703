"""From vertices to pixels, by the rules of the Vulkan specification."""
