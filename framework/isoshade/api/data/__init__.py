"""Arrays, pictures and colours as people have them, into what a device holds."""
