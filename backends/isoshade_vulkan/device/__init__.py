"""From the loader to an open device, and what that device can do."""
