"""Takes checked work to a driver: encoding, merging, submitting, lifetimes and cached plans."""
