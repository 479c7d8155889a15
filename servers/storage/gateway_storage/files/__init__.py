"""Files under one root folder."""
