"""The steps that every command takes, from reading the project to writing it, and the shortcuts past them."""
