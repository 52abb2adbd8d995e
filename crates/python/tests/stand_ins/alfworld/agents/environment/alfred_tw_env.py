"""A stand-in for the module of ALFWorld's wrappers."""

AlfredDemangler = object()
