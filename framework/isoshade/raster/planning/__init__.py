"""From a render pass to the launches that draw it."""
