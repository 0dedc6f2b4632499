"""The plugins that need no cloud. Like anyone's plugins, they use only the public API."""
