"""From a project and its sources to what each scope gets. Nothing here knows a client."""
