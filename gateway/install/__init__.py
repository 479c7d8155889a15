"""Installing: asked of a person, isolated, version-locked and atomic."""
