"""Finding trained objects in photos."""
