"""The marker for a plugin's hooks: `isoshade_backends`, `isoshade_code_targets`, `isoshade_scenes`.

Each takes no argument, and returns the objects to register.
"""

import pluggy

hookimpl = pluggy.HookimplMarker("isoshade")
