"""Each module here describes one client's way to lay out a plugin. `known.LAYOUTS` lists them."""
