# Raise it with any change to what `sync` writes or warns of: a stamp is trusted for as long as this stays the same.
VERSION = "0.1.0"
