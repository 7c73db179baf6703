"""Shadertoys: read from an export, a folder or one file, and run as the site runs them."""
